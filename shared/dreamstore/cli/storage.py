"""How an operator's command reaches the storage itself, with no server between."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dreamstore.core.errors import InvalidRequest

if TYPE_CHECKING:
    from dreamstore.runtime.wiring import Wiring

DataDir = Annotated[
    Path | None, typer.Option(help="The data folder.", show_default="DREAMSTORE_DATA_DIR, or your user data folder")
]
Env = Annotated[str | None, typer.Option(help="An environment deployed on AWS, in place of a data folder.")]


@contextmanager
def opened(data_dir: Path | None, env: str | None = None) -> Iterator["Wiring"]:
    if env is not None:
        if data_dir is not None:
            raise InvalidRequest("give --env or --data-dir, not both")
        from dreamstore.runtime.deployments import deployed_wiring

        yield deployed_wiring(env)
        return
    from dreamstore.core.settings import Settings
    from dreamstore.runtime.local import LocalWiring

    with closing(LocalWiring(Settings.load(data_dir=data_dir))) as wiring:
        yield wiring
