"""`dreamstore erase`."""

from dataclasses import dataclass
from typing import Annotated

import typer

from dreamstore.cli import output
from dreamstore.cli.options import AsJson, InScope, Yes, not_empty, with_options
from dreamstore.core.errors import InvalidRequest


@dataclass
class InNamedTenant(InScope):
    """No default and no environment variable chooses whom to erase, or spares a part of them."""

    tenant: Annotated[str, typer.Option(help="The tenantId. Required.", show_default=False)] = ""
    agent: Annotated[str | None, typer.Option(help="Only this agent.", callback=not_empty)] = None
    run: Annotated[str | None, typer.Option(help="Only this run.", callback=not_empty)] = None


@with_options
def erase(
    at: InNamedTenant,
    message_ids: Annotated[
        list[str] | None, typer.Option("--message", help="Only this message, and what came of it. May be repeated.")
    ] = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a tenant's data for good: all of it, or that of one agent, run or message."""
    if not at.tenant:
        raise InvalidRequest("--tenant is required: it names whose data to erase")
    at.client.get_memory_store(at.store)
    what = (
        f"{output.counted(len(message_ids), 'message')}, with all derived from them," if message_ids else "everything"
    )
    output.confirm(f"erase {what} in {'/'.join(map(str, at.reach.values()))} of the store {at.store}", yes)
    started = at.client.erase_memories(at.store, scope=at.reach, message_ids=message_ids or None)
    output.warn(started.warnings)
    with output.progress(f"Erasing ({started.erasure_id})"):
        erasure = at.client.wait_for_erasure(at.store, erasure_id=started.erasure_id, timeout=None)
    counts = (
        ", ".join(f"{kind.replace('_', ' ')}: {number}" for kind, number in erasure.erased if number)
        or "nothing was there"
    )
    fields = {"Erasure": started.erasure_id, "Status": erasure.status, "Erased": counts}
    output.report(erasure, as_json, output.details(fields))
