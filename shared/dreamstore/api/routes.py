"""Which operation a request names, and the answers to requests that name none."""

import difflib
import json
from importlib.resources import files

from dreamstore.api.http import HttpReply, HttpRequest
from dreamstore.api.operations import OPERATIONS, Operation
from dreamstore.console.assets import console_asset
from dreamstore.core.errors import InvalidRequest, MethodNotAllowed, NotFound
from dreamstore.core.ids import new_id
from dreamstore.core.settings import Settings

_WIKI = frozenset({"GetWiki", "UpdateWiki", "IngestWiki", "ListWikiPages", "GetWikiPage", "SearchWikiPages"})


def operation_of(http: HttpRequest) -> Operation | None:
    """One vendor client doubles the slash."""
    return OPERATIONS.get(http.path.strip("/")) if http.method == "POST" else None


def answer_other(http: HttpRequest, settings: Settings) -> HttpReply:
    """These need no key, and read no data."""
    name, request_id = http.path.strip("/"), new_id()
    if name in OPERATIONS:
        return HttpReply.of_error(MethodNotAllowed(f"{name} takes POST"), request_id).with_headers({"allow": "POST"})
    if name in _WIKI:
        return HttpReply.of_error(InvalidRequest(f"{name} is not served: Dreamstore has no Wiki"), request_id)
    if http.method in ("GET", "HEAD") and name == "health":
        return HttpReply.of_json(json.dumps({"status": "ok", "extractionMode": settings.extraction_mode}), request_id)
    if http.method in ("GET", "HEAD") and name == "openapi.json":
        return HttpReply.of_json(files(__package__).joinpath("openapi.json").read_text("utf-8"), request_id)
    if http.method in ("GET", "HEAD") and (asset := console_asset(name)):
        return HttpReply(200, asset.headers, asset.body)
    if http.method in ("GET", "HEAD") and not name:
        return HttpReply(302, {"location": "/console"}, b"")
    nearest = "".join(
        f"; the nearest is POST /{close}" for close in difflib.get_close_matches(name[:64], OPERATIONS, 1)
    )
    return HttpReply.of_error(NotFound(f"no such operation{nearest}. GET /openapi.json lists them all"), request_id)
