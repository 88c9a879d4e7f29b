"""`dreamstore stores`."""

from typing import TYPE_CHECKING, Annotated

import typer

from dreamstore.cli import output
from dreamstore.cli.options import AsJson, Limit, Service, Yes, with_options

if TYPE_CHECKING:
    from dreamstore.client.models import StoreView

app = typer.Typer(help="Make, list, change and delete stores.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Up to 32 letters, digits or underscores.")]
Description = Annotated[str | None, typer.Option(help="What the store is for.")]
Instructions = Annotated[str | None, typer.Option(help="Guidance for the language model that extracts memories.")]
AcrossRuns = Annotated[bool | None, typer.Option(help="Compare a new memory with those of the agent's other runs.")]

_NOT_SETTINGS = {
    "memory_store_name",
    "ots_instance",
    "storage_mode",
    "input_type",
    "output_types",
    "wiki_reflection_enabled",
}


@app.command()
@with_options
def create(
    at: Service,
    name: Name,
    files: Annotated[bool, typer.Option("--files", help="Hold files, in place of memories.")] = False,
    description: Description = None,
    extract_instructions: Instructions = None,
    reconcile_across_runs: AcrossRuns = None,
    as_json: AsJson = False,
) -> None:
    """Make a store."""
    store = at.client.create_memory_store(
        name,
        description=description,
        extract_instructions=extract_instructions,
        reconcile_across_runs=reconcile_across_runs,
        input_type="file" if files else None,
        output_types=["file"] if files else None,
    )
    output.report(store, as_json, f"Made the store {name}.")


@app.command("list")
@with_options
def list_all(at: Service, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the stores."""
    output.listing(
        at.client.paginate(at.client.list_memory_stores),
        {
            "Name": lambda store: store.memory_store_name,
            "Holds": _holds,
            "Created": lambda store: store.created_at[:10],
            "Description": lambda store: store.description,
        },
        as_json,
        limit=limit,
        empty="There are no stores yet: `dreamstore add` or `dreamstore demo` makes one.",
    )


@app.command()
@with_options
def show(at: Service, name: Name, as_json: AsJson = False) -> None:
    """Show a store's settings."""
    _show(at.client.get_memory_store(name), as_json)


@app.command()
@with_options
def update(
    at: Service,
    name: Name,
    description: Description = None,
    extract_instructions: Instructions = None,
    reconcile_across_runs: AcrossRuns = None,
    as_json: AsJson = False,
) -> None:
    """Change a store's settings. Empty text clears one."""
    store = at.client.update_memory_store(
        name,
        description=description,
        extract_instructions=extract_instructions,
        reconcile_across_runs=reconcile_across_runs,
    )
    _show(store, as_json)


@app.command()
@with_options
def scopes(at: Service, name: Name, limit: Limit = 50, as_json: AsJson = False) -> None:
    """List the scopes that a store holds."""
    output.listing(
        at.client.paginate(at.client.list_memory_store_scopes, name, scope={"app_id": "*"}),
        {
            "App": lambda scope: scope.app_id,
            "Tenant": lambda scope: scope.tenant_id,
            "Agent": lambda scope: scope.agent_id,
            "Run": lambda scope: scope.run_id,
        },
        as_json,
        limit=limit,
        empty="The store is empty.",
    )


@app.command()
@with_options
def delete(at: Service, name: Name, yes: Yes = False, as_json: AsJson = False) -> None:
    """Delete a store and everything in it."""
    at.client.get_memory_store(name)
    output.confirm(f"delete the store {name} and everything in it", yes)
    output.report(at.client.delete_memory_store(name), as_json, f"Deleted the store {name}.")


def _holds(store: "StoreView") -> str:
    return " and ".join({"structured": "memories", "file": "files"}.get(kind, kind) for kind in store.output_types)


def _show(store: "StoreView", as_json: bool) -> None:
    settings = store.model_dump(exclude=_NOT_SETTINGS)
    shown = {name.replace("_", " ").capitalize(): value for name, value in settings.items()}
    output.report(store, as_json, output.details({"Name": store.memory_store_name, "Holds": _holds(store), **shown}))
