"""The options that say which service, store and scope a command works on."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dreamstore.core import defaults
from dreamstore.core.errors import NotFound
from dreamstore.core.scope import DEFAULT, WILDCARD

if TYPE_CHECKING:
    from dreamstore.client import Client
    from dreamstore.client.models import ScopeInput


def not_empty(value: str | None) -> str | None:
    """An unset shell variable must not choose another scope, or a wider one."""
    if value == "":
        raise typer.BadParameter("must not be empty")
    return value


def _option(about: str, variable: str, panel: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=about, envvar=f"DREAMSTORE_{variable}", rich_help_panel=panel, **more)


def _field(about: str, variable: str, *flags: str) -> Any:
    return _option(about, variable, "Scope", *flags, callback=not_empty)


Url = Annotated[str | None, _option("The service.", "URL", "Service", show_default="the local server")]
Key = Annotated[str | None, _option("An API key.", "API_KEY", "Service", show_default="the local server's")]
ServerFolder = Annotated[Path | None, _option("The local server's data folder.", "DATA_DIR", "Service")]
FileStore = Annotated[str, _field("The store of files.", "FILE_STORE")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Limit = Annotated[int, typer.Option(min=0, help="The most to list; 0 is all.")]


@dataclass
class Service:
    url: Url = None
    key: Key = None
    data_dir: ServerFolder = None

    def connect(self) -> "Client":
        from dreamstore.client import Client

        return Client(self.url, self.key, data_dir=self.data_dir)

    @functools.cached_property
    def client(self) -> "Client":
        return self.connect()


@dataclass
class InStore(Service):
    store: Annotated[str, _field("The store.", "STORE")] = defaults.MEMORY_STORE


@dataclass
class InScope(InStore):
    app: Annotated[str, _field("The appId.", "APP")] = defaults.APP
    tenant: Annotated[str, _field("The tenantId: whose memories.", "TENANT")] = defaults.TENANT
    agent: Annotated[str | None, _field("The agentId.", "AGENT")] = None
    run: Annotated[str | None, _field("The runId: one conversation.", "RUN")] = None

    @property
    def exact(self) -> "ScopeInput":
        """Where a write goes."""
        return self._scope(self.agent or DEFAULT, self.run or DEFAULT)

    @property
    def reach(self) -> "ScopeInput":
        """What a read covers: every agent and run, unless one is named."""
        return self._scope(self.agent or (DEFAULT if self.run else WILDCARD), self.run or WILDCARD)

    def _scope(self, agent: str, run: str) -> "ScopeInput":
        tenant = WILDCARD if self.app == WILDCARD else self.tenant
        return {"app_id": self.app, "tenant_id": tenant, "agent_id": agent, "run_id": run}


@dataclass
class InFiles(InScope):
    store: FileStore = defaults.FILE_STORE


def with_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of the command's first parameter, which is one of the classes above, as options."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @functools.wraps(command)
    def run(**given: Any) -> None:
        at = first.annotation(**{name: given.pop(name) for name in shared})
        try:
            command(at, **given)
        except NotFound as error:
            if isinstance(at, InStore) and str(error) == "memory store not found":
                raise NotFound(
                    f"there is no store {at.store!r} yet: `dreamstore stores list` shows the stores"
                ) from error
            raise
        finally:
            if "client" in vars(at):
                at.client.close()

    parameters = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
