"""Masking secrets, before any model, index or memory sees them. A secret is known by its label or by its shape."""

import regex

MASK = "[secret]"

_PASSWORD = r"pass(?:word|wd|code|wort)|pwd|mot de passe|contraseña|senha|wachtwoord|пароль|密码|密碼|パスワード"
_CREDENTIAL = r"secret|token|credentials?|(?:api|access|secret|private|license)[ _-]?key|pin(?: code)?|cv[vc]|otp"
_OF = r"(?: (?:for|to|of|on|at)(?: [\w.@'-]{1,40}){1,4}?)?"
_SIGN = r"""["'*]{0,2}[ \t]{0,8}(?:=>|[:=：])[*]{0,2}\s{0,8}"""
_VERB = r"(?:(?: (?:is|was|to|ist|lautet|est|es|é)(?: now)?:?|'s)\s{1,8}|[是为は] ?)"
_QUOTED = r""""[^"\n]{1,200}"|'[^'\n]{1,200}'|`[^`\n]{1,200}`|“[^”\n]{1,200}”"""
_RUN = r"[^\s，。]*[^\s.,;，。]"
_ODD = rf"(?=[^\s，。]{{0,200}}?(?:\d|[^\w\s.,;!?'’)，。-]|_|(?-i:\p{{Ll}}\p{{Lu}})))(?=\S{{3}}){_RUN}"
_LAST_WORD = r"[\w!-]{4,200}(?=[.,;]?[ \t]*(?:\n|$)|[.,;] | and )"
_START = r"(?<!\p{Latin})"

# What follows `\K` is masked. Every repeat that can fail is bounded or starts only once, so time stays linear.
_LABELLED = (
    rf"{_START}(?:pass|seed |recovery )phrase{_OF}(?:{_SIGN}|{_VERB})\K[^\n.]+",
    rf"(?:{_PASSWORD}){_OF}{_SIGN}\K(?:{_QUOTED}|{_RUN})",
    rf"(?:{_PASSWORD}){_OF}{_VERB}\K(?:{_QUOTED}|{_ODD}|{_LAST_WORD})",
    rf"(?:{_PASSWORD}) \K(?:{_QUOTED}|(?=\S{{6}}){_ODD})",
    rf"{_START}(?:{_CREDENTIAL}){_OF}(?:{_SIGN}|{_VERB})\K(?:{_QUOTED}|{_ODD}|[a-z-]{{16,}})",
    r"\b(?:bearer|authorization: basic) \K[\w.~+/=-]{16,}",
    r"://[^\s:/@]{0,200}:\K[^\s/]{1,200}(?=@)",
)
_SHAPED = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?s:.*?)(?:-----END [A-Z ]{1,40}-----|\Z)",
    r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"(?<![\w-])(?:[sr]k[-_]|gh[opusr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza)(?=[\w-]*[\dA-Z])[\w-]{16,}",
)
_SECRET = regex.compile("|".join([*_SHAPED, *(f"(?i:{pattern})" for pattern in _LABELLED)]))
_MASKED = regex.compile(rf"{regex.escape(MASK)}\W*")
_LONG_RUN = regex.compile(r"(?<![\w+/.=-])[A-Za-z0-9+/_-]{32,}={0,2}")
_CASE_OR_DIGIT_CHANGE = regex.compile(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])")
_CARD = regex.compile(r"(?<![\w.-])[2-6]\d{3}(?:\d{9,15}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?!\w)")


def mask(text: str) -> str:
    text = _SECRET.sub(lambda found: found[0] if _MASKED.fullmatch(found[0]) else MASK, text)
    text = _LONG_RUN.sub(lambda run: MASK if _looks_random(run[0]) else run[0], text)
    return _CARD.sub(lambda number: MASK if _passes_luhn(number[0]) else number[0], text)


def _looks_random(run: str) -> bool:
    """Unlike a long identifier or path. Hexadecimal, which has one case, is taken for a digest or an id."""
    mixed = run != run.lower() and run != run.upper()
    return mixed and len(_CASE_OR_DIGIT_CHANGE.findall(run)) > len(run) / 5


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
