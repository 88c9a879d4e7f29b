"""`dreamstore add`, `search` and `memories`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from dreamstore.cli import output, tasks
from dreamstore.cli.options import AsJson, InScope, InStore, Limit, Yes, with_options
from dreamstore.core.errors import InvalidRequest
from dreamstore.core.scope import DEFAULT

if TYPE_CHECKING:
    from dreamstore.client.models import Hit, Unit

app = typer.Typer(help="List, read, correct and delete memories.", no_args_is_help=True)

MemoryId = Annotated[str, typer.Argument(help="The memory's id.")]
Metadata = Annotated[list[str] | None, typer.Option("--meta", metavar="NAME=VALUE", help="Metadata. May be repeated.")]


@with_options
def add(
    at: InScope,
    text: Annotated[str, typer.Argument(help="What to remember, or - for standard input.")],
    role: Annotated[str, typer.Option(help="The speaker's role.")] = "user",
    name: Annotated[str, typer.Option(help="The speaker's name.", show_default=False)] = "",
    metadata: Metadata = None,
    wait: Annotated[bool, typer.Option(help="Wait for the memories to be extracted.")] = True,
    as_json: AsJson = False,
) -> None:
    """Remember something."""
    from dreamstore.client._defaults import making_default

    content = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape").strip() if text == "-" else text
    if not content.strip():
        raise InvalidRequest("there is nothing to remember: the text is empty")
    written = making_default(
        at.client,
        at.store,
        lambda: at.client.add_memories(
            at.store,
            scope=at.exact,
            messages=[{"role": role, "content": content, "name": name}],
            metadata=_pairs(metadata),
        ),
    )
    if wait:
        tasks.await_and_show(at, written.request_id, as_json)
    else:
        output.report(written, as_json, f"Accepted as task {written.request_id}.")


@with_options
def search(
    at: InScope,
    query: Annotated[str, typer.Argument(help="A question, or keywords.")],
    limit: Annotated[int, typer.Option(min=1, max=50, help="The most results.")] = 5,
    metadata: Metadata = None,
    evidence: Annotated[bool, typer.Option("--evidence", help="Show the messages behind the results too.")] = False,
    rerank: Annotated[bool, typer.Option(help="Order the results with the reranking model.")] = True,
    as_json: AsJson = False,
) -> None:
    """Find memories by meaning and by keyword, across the tenant's agents and runs."""
    found = at.client.search_memories(
        at.store,
        scope=at.reach,
        query=query,
        top_k=limit,
        metadata=_pairs(metadata),
        include_evidence=evidence,
        enable_rerank=rerank,
    )
    if as_json:
        output.print_json(found)
        return
    told: output.Columns[Hit] = {"Date": lambda hit: hit.unit.date_bucket, "Text": lambda hit: _spoken(hit.unit)}
    scored: output.Columns[Hit] = {"Id": lambda hit: hit.unit.id, "Score": lambda hit: f"{hit.score:.2f}", **told}
    output.listing(found.results, scored, as_json, empty=f"Nothing was found in {output.place(found.scope)}.")
    if found.evidence:
        output.say("\nEvidence")
        output.table(found.evidence, told)
    output.warn(found.warnings)


@app.command("list")
@with_options
def list_all(at: InScope, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List live memories, run by run and oldest first."""
    output.listing(
        at.client.paginate(at.client.list_memories, at.store, scope=at.reach, limit=100),
        {
            "Id": lambda memory: memory.id,
            "Date": lambda memory: memory.date_bucket,
            "Run": lambda memory: memory.scope.run_id.replace(DEFAULT, "-"),
            "Text": _spoken,
        },
        as_json,
        limit=limit,
        empty=f"The tenant {at.tenant} has no memories here. `dreamstore stores scopes {at.store}` lists who has.",
    )


@app.command()
@with_options
def show(at: InStore, memory_id: MemoryId, as_json: AsJson = False) -> None:
    """Show one memory."""
    _show(at.client.get_memory(at.store, memory_id=memory_id).memory, as_json)


@app.command()
@with_options
def history(at: InStore, memory_id: MemoryId, as_json: AsJson = False) -> None:
    """Show each state that a memory has had, and what caused it."""
    output.listing(
        at.client.paginate(at.client.list_memory_history, at.store, memory_id=memory_id),
        {
            "Id": lambda state: state.memory.id,
            "From (UTC)": lambda state: output.minute(state.cause.at),
            "Cause": lambda state: f"{state.cause.action} by {state.cause.by}",
            "End": lambda state: f"{state.end.action} by {state.end.by}" if state.end else "live",
            "Text": lambda state: state.memory.text,
        },
        as_json,
        empty="The memory has no history.",
    )


@app.command()
@with_options
def update(
    at: InStore,
    memory_id: MemoryId,
    text: Annotated[str, typer.Argument(help="The new text.")],
    as_json: AsJson = False,
) -> None:
    """Correct a memory. Its history keeps the old text."""
    _show(at.client.update_memory(at.store, memory_id=memory_id, text=text).memory, as_json)


@app.command()
@with_options
def delete(at: InStore, memory_id: MemoryId, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a memory and its history."""
    memory = at.client.get_memory(at.store, memory_id=memory_id).memory
    output.confirm(f"delete the memory {memory.text[:80]!r} and its history", yes)
    output.report(at.client.delete_memory(at.store, memory_id=memory_id), as_json, f"Deleted {memory_id}.")


def _pairs(given: list[str] | None) -> dict[str, str]:
    if bad := next((pair for pair in given or () if "=" not in pair), None):
        raise InvalidRequest(f"--meta takes NAME=VALUE, and {bad!r} has no =")
    return {name: value for name, _, value in (pair.partition("=") for pair in given or ())}


def _spoken(memory: "Unit") -> str:
    return memory.text if memory.speaker in (None, "user") else f"{memory.speaker}: {memory.text}"


def _show(memory: "Unit", as_json: bool) -> None:
    retired = f"superseded by {memory.superseded_by}" if memory.superseded_by else "retracted"
    fields = {
        "Id": memory.id,
        "State": retired if memory.deleted else "live",
        "Version": memory.version,
        "Scope": output.place(memory.scope),
        "Date": memory.date_bucket,
        "Speaker": memory.speaker,
        "Title": memory.title,
        "Text": memory.text,
        "Metadata": "\n".join(f"{name}={value}" for name, value in memory.metadata.items()),
        "Messages": "\n".join(memory.source_turn_ids),
    }
    output.report(memory, as_json, output.details(fields))
