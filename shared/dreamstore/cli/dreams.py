"""`dreamstore dream`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dreamstore.cli import output
from dreamstore.cli.options import AsJson, InScope, InStore, Limit, with_options
from dreamstore.core.defaults import MEMORY_STORE
from dreamstore.core.errors import DreamstoreError, NotFound

if TYPE_CHECKING:
    from dreamstore.client.models import ActionResult, ActionView, DreamView

app = typer.Typer(help="Consolidate memories: run a Dream, review it, apply it and undo it.", no_args_is_help=True)

DreamId = Annotated[str, typer.Argument(help="The Dream's id.")]
ActionIds = Annotated[list[str] | None, typer.Argument(help="Only these actions.", show_default="all")]

_ACTIONS_A_CALL = 100


@app.command()
@with_options
def run(
    at: InScope,
    task_type: Annotated[
        Literal["memory", "skill", "profile"], typer.Option("--type", help="Skill and profile need a language model.")
    ] = "memory",
    auto: Annotated[bool, typer.Option("--auto", help="Apply the confident actions, but never a DELETE.")] = False,
    incremental: Annotated[bool, typer.Option("--incremental", help="Read only what is new.")] = False,
    instructions: Annotated[str | None, typer.Option(help="Guidance for the language model.")] = None,
    wait: Annotated[bool, typer.Option(help="Wait, and show what it proposes.")] = True,
    as_json: AsJson = False,
) -> None:
    """Start a Dream over a tenant's memories. Without --auto it changes nothing."""
    started = at.client.create_memory_dream_task(
        at.store,
        scopes=[at.reach],
        task_type=task_type,
        apply_mode="safe_auto" if auto else None,
        incremental=incremental,
        instructions=instructions,
    )
    if not wait:
        output.report(started, as_json, f"Started. Next: {_command('review', at, started.dream_id)}")
        return
    with output.progress(f"Dreaming ({started.dream_id})"):
        dream = at.client.wait_for_dream(at.store, dream_id=started.dream_id, timeout=None)
    _review(at, dream, as_json)
    if dream.status != "completed":
        raise DreamstoreError(f"the Dream ended as {dream.status}. {dream.last_error}".strip())


@app.command("list")
@with_options
def list_all(at: InScope, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List Dreams, newest first."""
    output.listing(
        at.client.paginate(at.client.list_memory_dream_tasks, at.store, scope=at.reach),
        {
            "Id": lambda dream: dream.dream_id,
            "Created (UTC)": lambda dream: output.minute(dream.created_at),
            "Type": lambda dream: dream.task_type,
            "Status": lambda dream: dream.status,
            "Actions": lambda dream: _counts(dream.actions.model_dump()),
        },
        as_json,
        limit=limit,
        empty="There are no Dreams yet: `dreamstore dream run` starts one.",
    )


@app.command()
@with_options
def review(at: InStore, dream_id: DreamId, as_json: AsJson = False) -> None:
    """Show a Dream's actions, each with the memories before (-) and after (+)."""
    _review(at, at.client.get_memory_dream_task(at.store, dream_id=dream_id), as_json)


@app.command()
@with_options
def apply(at: InStore, dream_id: DreamId, action_ids: ActionIds = None, as_json: AsJson = False) -> None:
    """Apply proposed actions. `dream undo` takes them back."""
    client = at.client
    proposed = client.paginate(client.list_memory_dream_actions, at.store, dream_id=dream_id, status="proposed")
    chosen = action_ids or [action.action_id for action in proposed]
    results: list[ActionResult] = []
    with output.progress("Applying"):
        for start in range(0, len(chosen), _ACTIONS_A_CALL):
            batch = chosen[start : start + _ACTIONS_A_CALL]
            results += client.apply_memory_dream_actions(at.store, dream_id=dream_id, action_ids=batch).results
    output.listing(
        results,
        {
            "Action": lambda result: result.action_id,
            "Status": lambda result: result.status,
            "Result": lambda result: result.error or result.skipped_reason or result.memory_id,
        },
        as_json,
        empty="The Dream has no proposed actions.",
    )
    _check([result.status for result in results])


@app.command()
@with_options
def undo(at: InStore, dream_id: DreamId, action_ids: ActionIds = None, as_json: AsJson = False) -> None:
    """Undo applied actions, and restore what they replaced."""
    results = at.client.undo_memory_dream_actions(at.store, dream_id=dream_id, action_ids=action_ids or None).results
    output.listing(
        results,
        {
            "Action": lambda result: result.action_id,
            "Status": lambda result: result.status,
            "Result": lambda result: result.reason or f"{len(result.restored_memory_ids or ())} restored",
        },
        as_json,
        empty="The Dream has no applied actions.",
    )
    _check([result.status for result in results])


@app.command()
@with_options
def cancel(at: InStore, dream_id: DreamId, as_json: AsJson = False) -> None:
    """Stop an unfinished Dream. What it has applied stays applied."""
    output.report(at.client.cancel_memory_dream_task(at.store, dream_id=dream_id), as_json, f"Cancelled {dream_id}.")


def _check(statuses: list[str]) -> None:
    if missing := statuses.count("not_found"):
        raise NotFound(f"{output.counted(missing, 'action')} not found in this Dream")
    if failed := statuses.count("failed"):
        raise DreamstoreError(f"{output.counted(failed, 'action')} failed")


def _review(at: InStore, dream: "DreamView", as_json: bool) -> None:
    actions = at.client.paginate(at.client.list_memory_dream_actions, at.store, dream_id=dream.dream_id)
    if as_json:
        output.print_json({"dream": dream, "actions": list(actions)})
        return
    memories = output.counted(dream.input.memory_count, "memory", "memories")
    fields = {
        "Dream": dream.dream_id,
        "Status": dream.status,
        "Read": f"{memories} in {output.counted(dream.input.scope_count, 'scope')}",
        "Actions": _counts(dream.actions.model_dump()),
        "Error": dream.last_error,
    }
    output.say(output.details(fields))
    for action in actions:
        output.say("\n" + _difference(action))
    output.warn(dream.warnings)
    if dream.actions.proposed:
        output.note(f"\nTo apply these: {_command('apply', at, dream.dream_id)}")


def _difference(action: "ActionView") -> str:
    status = f"{action.status}, {action.skipped_reason}" if action.skipped_reason else action.status
    lines = [("-", f"{memory.text}  [{output.place(memory.scope)}]") for memory in action.source_memories or ()]
    if action.new_memory:
        lines.append(("+", f"{action.new_memory.text}  [{output.place(action.target_scope)}]"))
    if extract := action.new_extract:
        lines.append(("+", f"{extract.name}: {extract.description}\n{extract.instructions}"))
    lines += [(" ", remark) for remark in (action.reason, action.error) if remark]
    marked = [f"  {mark} {line}" for mark, text in lines for line in text.splitlines()]
    return "\n".join([f"{action.action} {action.action_id} ({status}, confidence {action.confidence:.2f})", *marked])


def _counts(counts: dict[str, object]) -> str:
    names = ("proposed", "applied", "skipped", "failed")
    return ", ".join(f"{counts[name]} {name}" for name in names if counts[name]) or "none"


def _command(name: str, at: InStore, dream_id: str) -> str:
    return f"dreamstore dream {name} {dream_id}" + ("" if at.store == MEMORY_STORE else f" --store {at.store}")
