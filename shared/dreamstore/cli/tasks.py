"""`dreamstore tasks`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from dreamstore.cli import output
from dreamstore.cli.options import AsJson, InScope, InStore, Limit, with_options
from dreamstore.core.errors import DreamstoreError, NotFound

if TYPE_CHECKING:
    from dreamstore.client.models import TaskView

app = typer.Typer(help="See what each write kept or dropped, and retry or undo it.", no_args_is_help=True)

TaskId = Annotated[str, typer.Argument(help="The write's requestId.")]
Status = Literal["queued", "running", "completed", "failed", "needs_reconcile"]


@app.command("list")
@with_options
def list_all(
    at: InScope,
    status: Annotated[Status | None, typer.Option(help="Only tasks in this state.")] = None,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List writes, run by run and newest first."""
    output.listing(
        at.client.paginate(at.client.list_memory_tasks, at.store, scope=at.reach, status=status),
        {
            "Id": lambda task: task.request_id,
            "Created (UTC)": lambda task: output.minute(task.created_at),
            "Status": lambda task: task.status,
            "Messages": lambda task: task.accepted_messages,
            "Memories": lambda task: len(task.derived_unit_ids),
            "Scope": lambda task: output.place(task.scope),
        },
        as_json,
        limit=limit,
        empty="There are no such tasks.",
    )


@app.command()
@with_options
def show(at: InStore, task_id: TaskId, as_json: AsJson = False) -> None:
    """Show a write, and what it did with each candidate memory."""
    _show(at, at.client.get_memory_task(at.store, request_id=task_id).task, as_json)


@app.command()
@with_options
def retry(at: InStore, task_id: TaskId, as_json: AsJson = False) -> None:
    """Resume a task that is failed or needs_reconcile, and wait for it."""
    at.client.retry_memory_task(at.store, request_id=task_id)
    await_and_show(at, task_id, as_json)


@app.command()
@with_options
def undo(at: InStore, task_id: TaskId, as_json: AsJson = False) -> None:
    """Retire the memories that a write made, and restore those that it replaced."""
    undone = at.client.undo_memory_task(at.store, request_id=task_id)
    skips = [f"Skipped {result.memory_id}: {result.reason}" for result in undone.results if result.status != "undone"]
    output.report(undone, as_json, "\n".join([f"Undid {output.counted(undone.undone, 'change')}.", *skips]))


def await_and_show(at: InStore, task_id: str, as_json: bool) -> None:
    with output.progress(f"Waiting for task {task_id}"):
        task = at.client.wait_for_task(at.store, request_id=task_id)
    _show(at, task, as_json)
    check(task)


def check(task: "TaskView") -> None:
    mend = f"`dreamstore tasks retry {task.request_id} --store {task.memory_store_name}` resumes it"
    if task.status == "failed":
        raise DreamstoreError(f"the messages are stored, but extraction failed ({task.last_error}). {mend}")
    if task.status == "needs_reconcile":
        output.warn([f"the memories are stored, but were not compared with the older ones. {mend}"])


def _show(at: InStore, task: "TaskView", as_json: bool) -> None:
    scope = f"{output.place(task.scope)} in the store {task.memory_store_name}"
    fields = {"Task": task.request_id, "Status": task.status, "Scope": scope, "Error": task.last_error}
    output.report(task, as_json, output.details(fields))
    if task.decisions and not as_json:
        output.say()
        output.table(
            task.decisions,
            {
                "Outcome": lambda decision: decision.outcome,
                "Why": lambda decision: decision.reason,
                "Memory": lambda decision: decision.memory_id,
                "Text": lambda decision: decision.text or _text(at, decision.memory_id),
            },
        )


def _text(at: InStore, memory_id: str | None) -> str:
    try:
        return at.client.get_memory(at.store, memory_id=memory_id).memory.text if memory_id else ""
    except NotFound:
        return "(deleted)"
