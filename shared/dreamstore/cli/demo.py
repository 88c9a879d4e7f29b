"""`dreamstore demo`."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from dreamstore.cli import output, tasks
from dreamstore.cli.demo_data import CONVERSATIONS, FILES, Conversation
from dreamstore.cli.options import Service, with_options
from dreamstore.core.defaults import APP, TENANT
from dreamstore.core.errors import Conflict
from dreamstore.core.scope import DEFAULT

if TYPE_CHECKING:
    from dreamstore.client import Client
    from dreamstore.client.models import ScopeInput

_STORE = "demo"
_FILE_STORE = "demo_files"
_ABOUT = "Made-up data from dreamstore demo"
_NEXT = f"""
Try these:
  dreamstore search "What is my pet's name?" --store {_STORE}
  dreamstore memories list --store {_STORE}
  dreamstore dream run --store {_STORE}
  dreamstore files versions /trips/packing.md --store {_FILE_STORE}
"""


@with_options
def demo(at: Service) -> None:
    """Fill the stores demo and demo_files with made-up conversations and files."""
    client = at.client
    with output.progress("Filling the demo stores"):
        with suppress(Conflict):
            client.create_memory_store(_STORE, description=_ABOUT)
        with suppress(Conflict):
            client.create_memory_store(_FILE_STORE, description=_ABOUT, input_type="file", output_types=["file"])
        for conversation in CONVERSATIONS:
            _converse(client, conversation)
        _write_files(client)
    output.say(
        f"The store {_STORE} holds {len(CONVERSATIONS)} made-up conversations, and {_FILE_STORE} {len(FILES)} files."
    )
    output.say(_NEXT)
    output.say(f"Or browse them at {client.url}/console, with a key from `dreamstore keys create`.")


def _converse(client: "Client", conversation: Conversation) -> None:
    scope: ScopeInput = {
        "app_id": APP,
        "tenant_id": conversation.tenant,
        "agent_id": DEFAULT,
        "run_id": conversation.run,
    }
    if client.list_memory_store_messages(_STORE, scope=scope, limit=1).session.messages:
        return
    began = datetime.fromisoformat(conversation.began)
    written = client.add_memories(
        _STORE,
        scope=scope,
        messages=[
            {
                "role": role,
                "content": text,
                "message_id": f"{conversation.run}-{n}",
                "timestamp": began + timedelta(minutes=n),
            }
            for n, (role, text) in enumerate(conversation.turns)
        ],
    )
    tasks.check(client.wait_for_task(_STORE, request_id=written.request_id))


def _write_files(client: "Client") -> None:
    """Only the versions that a path lacks, so a second run keeps what the user has changed since."""
    from dreamstore.client._folder import Folder

    folder = Folder(client, _FILE_STORE, {"app_id": APP, "tenant_id": TENANT, "agent_id": DEFAULT, "run_id": DEFAULT})
    for path, contents in FILES.items():
        for content in contents[len(list(folder.versions(path))) :]:
            folder.write(path, content)
