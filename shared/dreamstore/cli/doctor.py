"""`dreamstore doctor`."""

from typing import Annotated

import httpx
import typer

from dreamstore.cli.checks import CHECKS, Problem, Trial, clean_up
from dreamstore.core.errors import InvalidRequest

_REPLY_SECONDS = 35


def doctor(
    url: Annotated[str, typer.Option(envvar="DREAMSTORE_URL", help="The service.")] = "http://127.0.0.1:8470",
    key: Annotated[str, typer.Option(envvar="DREAMSTORE_API_KEY", help="An admin key that is not confined.")] = "",
) -> None:
    """Try a running service from end to end, in a scratch store, and name what is wrong."""
    if not (key.isascii() and key.isprintable()):
        raise InvalidRequest("the key holds characters that no key has")
    try:
        http = httpx.Client(base_url=url, timeout=_REPLY_SECONDS)
    except httpx.InvalidURL as error:
        raise InvalidRequest(f"the URL is not valid: {error}") from error
    with http:
        healthy = _examine(Trial(http, key.strip()))
    raise typer.Exit(0 if healthy else 1)


def _examine(trial: Trial) -> bool:
    healthy = True
    try:
        for position, check in enumerate(CHECKS, 1):
            try:
                _report("ok", check.name, check.run(trial))
            except Problem as problem:
                _report("FAILED", check.name, str(problem))
                healthy = False
                if check.is_essential:
                    for later in CHECKS[position:]:
                        _report("skipped", later.name)
                    break
    finally:
        try:
            clean_up(trial)
        except Problem as problem:
            _report("FAILED", "clean-up", f"the scratch store {trial.store} is left: {problem}")
            healthy = False
    return healthy


def _report(verdict: str, name: str, detail: str = "") -> None:
    print(f"{verdict:<8}{name:<12}{detail}".rstrip(), flush=True)
