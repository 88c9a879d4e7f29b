"""Masking secrets, before any model, index or memory sees them. A secret is known by its label or by its shape."""

import regex

MASK = "[secret]"

_START = r"(?:(?<!\p{Latin})|(?-i:(?<=\p{Ll})(?=\p{Lu})))"
_PASSWORD = (
    r"(?<!\b1)pass(?:word|wd|code|wort)|pwd|\bpw|mot de passe|contraseña|senha|wachtwoord|пароль"
    r"|密码|密碼|パスワード|비밀번호"
)
_CREDENTIAL = r"secret(?! to | of )|token|credentials?|(?:api|access|secret|private|license)[ _-]?key|密钥|令牌"
_CODE = r"pin(?: code| number)?|cv[vc]|otp|ssn|(?:door|alarm|access|security|verification|recovery|2fa) code|验证码"
_OF = r"(?: (?:for|to|of|on|at)(?: [\w.@'-]{1,40}){1,4}?)?"
_SIGN = r"""["'*]{0,2}[ \t]{0,8}(?:=>|[:=：])[*]{0,2}\s{0,8}"""
_VERB = r"(?:(?: (?:is|was|to|ist|lautet|est|es|[éè–—-])(?: now)?:?|'s)\s{1,8}|[是为は는] ?)"
_QUOTED = r""""[^"\n]{1,200}"|'[^'\n]{1,200}'|`[^`\n]{1,200}`|“[^”\n]{1,200}”"""
_RUN = r"[^\s，。]*[^\s.,;，。]"
_ODD = rf"(?=[^\s，。]{{0,200}}?(?:\d|[^\w\s.,;!?'’)，。-]|_|(?-i:\p{{Ll}}\p{{Lu}})))(?=\S{{3}}){_RUN}"
_WITH_DIGIT = rf"(?=\S{{0,200}}?\d){_RUN}"
_STATE = r"(?:wrong|incorrect|invalid|expired|required|missing|weak|strong|changed|reset)\b"
_LAST_WORD = rf"(?!{_STATE})[\w!-]{{4,200}}(?=[.,;]?[ \t]*(?:\n|$)|[.,;] | and )"
_KEY_CHARACTER = r"[A-Za-z0-9_-]"  # Not `\w`: Chinese and Japanese put no space before a key.

# What follows `\K` is masked. Every repeat that can fail is bounded or starts only once, so time stays linear.
_LABELLED = (
    rf"{_START}(?:pass|seed |recovery )phrase{_OF}(?:{_SIGN}|{_VERB})\K[^\n.]+",
    rf"(?:{_PASSWORD}|{_CREDENTIAL})>\K[^<\n]{{1,200}}(?=</)",
    rf"(?:{_PASSWORD}){_OF}{_SIGN}\K(?:{_QUOTED}|{_RUN})",
    rf"(?:{_PASSWORD}){_OF}{_VERB}\K(?:{_QUOTED}|{_ODD}|{_LAST_WORD})",
    rf"(?:{_PASSWORD}) \K(?:{_QUOTED}|(?=\S{{6}})(?!\w{{1,40}}:\s){_ODD})",
    rf"(?<!\S)(?=\S{{6,200}}+ is (?:my|our|the) (?:\w{{1,20}} )?(?:{_PASSWORD})){_ODD}",
    rf"{_START}(?:{_CREDENTIAL}){_OF}{_SIGN}\K(?:{_QUOTED}|(?=\S{{4}}){_ODD}|[a-z-]{{16,}}|(?<==)[a-z]{{8,}})",
    rf"{_START}(?:{_CREDENTIAL}){_OF}{_VERB}\K(?:{_QUOTED}|(?=\S{{7}}){_ODD}|[a-z-]{{16,}})",
    rf"{_START}(?:{_CREDENTIAL}) \K(?=[\w+/-]{{12}}){_WITH_DIGIT}",
    rf"{_START}pass{_SIGN}\K(?=\S{{6}}){_WITH_DIGIT}",
    rf"{_START}(?:key|sig|session_?id){_SIGN}[\"']?\K(?=[a-z]{{0,200}}\d)[a-z0-9+/]{{16,}}={{0,2}}",
    rf"{_START}(?:{_CODE})(?:{_OF}(?:{_SIGN}|{_VERB})| )[\"']?\K[a-z]{{0,4}}\d{{3}}(?:[ -]?\d|[a-z])*",
    r"\b(?:bearer|authorization: basic) \K[\w.~+/=-]{16,}",
    r"://[^\s:/@]{0,200}:\K[^\s/]{1,200}(?=@)",
    r"\bcurl\b[^\n]{0,200}? (?:-u|--user) [^\s:]{1,64}:\K[^\s'\"]+",
    r"\bmysql[^\n]{0,200}? (?-i:-p)\K\S+",
    r"hooks\.slack\.com/services/\K[\w/]+",
)
_PREFIX = r"[sr]k[-_]|gh[opusr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|pypi-|AIza"
_SHAPED = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----(?s:.*?)(?:-----END [A-Z ]{1,40}-----|\Z)",
    rf"(?<!{_KEY_CHARACTER})(?:eyJ{_KEY_CHARACTER}{{8,}}+|SG)\.{_KEY_CHARACTER}{{8,}}+\.{_KEY_CHARACTER}*",
    r"(?<![A-Za-z0-9])(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])",
    rf"(?<!{_KEY_CHARACTER})(?:{_PREFIX})(?={_KEY_CHARACTER}*[0-9A-Z]){_KEY_CHARACTER}{{16,}}",
)
_SECRET = regex.compile("|".join([*_SHAPED, *(f"(?i:{pattern})" for pattern in _LABELLED)]))
# Each pattern above holds one of these. Most texts have none, and are spared the far slower search.
_CUE = regex.compile(
    rf"{_PASSWORD}|{_CREDENTIAL}|{_CODE}|pass|phrase|key|sig|session|bearer|basic|://|curl|mysql|hooks|"
    rf"eyj|sg\.|akia|asia|{_PREFIX.lower()}"
)
_MASKED = regex.compile(rf"{regex.escape(MASK)}\W*")
_LONG_RUN = regex.compile(r"(?<![A-Za-z0-9_+/.-])[A-Za-z0-9+/_-]{32,}={0,2}")
_CASE_OR_DIGIT_CHANGE = regex.compile(r"[a-z](?=[A-Z\d])|\d(?=[A-Za-z])")
_CARD = regex.compile(
    rf"(?<!{_KEY_CHARACTER}|[.+])[2-6]\d{{3}}"
    r"(?:\d{9,15}|([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![A-Za-z0-9_])"
)


def mask(text: str) -> str:
    if _CUE.search(text.lower()):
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
