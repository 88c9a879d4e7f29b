"""`dreamstore serve` and `dreamstore fetch-models`."""

import json
import signal
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from dreamstore.cli.storage import DataDir
from dreamstore.core import defaults
from dreamstore.core.errors import Misconfigured
from dreamstore.core.scope import Confinement

_STORE = "notes"
_SCOPE = {"appId": defaults.APP, "tenantId": defaults.TENANT}
_FIRST_CALLS: dict[str, dict[str, object]] = {
    "CreateMemoryStore": {},
    "AddMemories": {"scope": _SCOPE, "text": "I start the day with green tea.", "sync": True},
    "SearchMemories": {"scope": _SCOPE, "query": "What do I drink?"},
}


def serve(
    data_dir: DataDir = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to listen on; 0 picks a free one.")] = 8470,
    tls_cert: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="A PEM certificate.")] = None,
    tls_key: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Its private key.")] = None,
) -> None:
    """Run the service on this machine."""
    from dreamstore.core.settings import Settings
    from dreamstore.features.access.keys import create_key, list_keys
    from dreamstore.features.access.rows import Role
    from dreamstore.runtime import server
    from dreamstore.runtime.local import LocalWiring
    from dreamstore.runtime.local_address import announced

    if (tls_cert is None) != (tls_key is None):
        raise Misconfigured("--tls-cert and --tls-key must be given together")
    wiring = LocalWiring(Settings.load(data_dir=data_dir))
    http = server.configure(server.asgi_app(wiring.handle), tls_cert, tls_key)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that either signal closes the files.
    with (
        suppress(KeyboardInterrupt),
        wiring.folder.exclusive(),
        server.listen(host, port) as listener,
        closing(wiring),
        wiring.running(),
        ExitStack() as serving,
    ):
        url = _url(host, listener.getsockname()[1], secure=tls_cert is not None)
        is_first_start = not list_keys(wiring.db)
        serving.enter_context(announced(wiring, url))
        print(f"Dreamstore is serving at {url}, with its data in {wiring.folder.path}")
        print(f"Its web console is at {url}/console")
        if wiring.settings.extraction_mode == "verbatim":
            print("There is no language model, so memories are kept in the speakers' own words.")
        if is_first_start:
            print(_welcome(url, create_key(wiring.db, wiring.secret, Role.ADMIN, Confinement()).api_key))
        print(flush=True)
        http.run([listener])


def fetch_models() -> None:
    """Download the embedding and reranking models, so that later starts need no network."""
    from dreamstore.core.settings import Settings
    from dreamstore.runtime import providers

    settings = Settings.load()
    space = providers.embedder(settings).space
    providers.reranker(settings)
    print(f"The models are ready. Embeddings come from {space}.")


def _url(host: str, port: int, *, secure: bool) -> str:
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"{'https' if secure else 'http'}://{f'[{reachable}]' if ':' in reachable else reachable}:{port}"


def _welcome(url: str, api_key: str) -> str:
    calls = [
        f"curl {url}/{name} -H 'Authorization: Bearer {api_key}' -d '{json.dumps({'memoryStoreName': _STORE, **body})}'"
        for name, body in _FIRST_CALLS.items()
    ]
    heading = f"\nYour first key, shown this once: {api_key}\nPaste these in another terminal to remember and recall:"
    return "\n\n".join([heading, *calls])
