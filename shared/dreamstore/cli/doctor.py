"""`dreamstore doctor`."""

from typing import TYPE_CHECKING

import typer

from dreamstore.cli import output
from dreamstore.cli.options import Service, with_options

if TYPE_CHECKING:
    from dreamstore.cli.checks import Trial

_REPLY_SECONDS = 35


@with_options
def doctor(at: Service) -> None:
    """Try a running service from end to end, in a scratch store, and name what is wrong. Needs an admin key."""
    from dreamstore.cli.checks import Trial
    from dreamstore.client._endpoint import locate

    endpoint = locate(at.url, at.key, at.data_dir)
    with endpoint.connect(_REPLY_SECONDS) as http:
        healthy = _examine(Trial(http, endpoint.api_key))
    raise typer.Exit(0 if healthy else 1)


def _examine(trial: "Trial") -> bool:
    from dreamstore.cli.checks import CHECKS, Problem, clean_up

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
    print(output.inert(f"{verdict:<8}{name:<12}{detail}".rstrip()), flush=True)
