"""`dreamstore mcp`."""

from dreamstore.cli.options import FileStore, InScope, with_options
from dreamstore.core.defaults import FILE_STORE
from dreamstore.core.errors import InvalidRequest
from dreamstore.core.scope import WILDCARD


@with_options
def mcp(at: InScope, file_store: FileStore = FILE_STORE) -> None:
    """Give an assistant memory and files over MCP, on standard input and output."""
    from dreamstore.mcp.server import build_server

    if WILDCARD in at.exact.values():
        raise InvalidRequest("an assistant's scope cannot hold *: leave out --agent or --run to recall across them")
    build_server(at.connect, store=at.store, file_store=file_store, home=at.exact, reach=at.reach).run()
