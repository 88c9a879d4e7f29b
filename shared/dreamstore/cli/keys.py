"""`dreamstore keys`."""

import json
from typing import Annotated, Literal

import typer

from dreamstore.cli.options import AsJson
from dreamstore.cli.storage import DataDir, Env, opened
from dreamstore.core.scope import Confinement
from dreamstore.core.time import format_ms

app = typer.Typer(help="Make, list and revoke keys.", no_args_is_help=True)


@app.command()
def create(
    data_dir: DataDir = None,
    env: Env = None,
    role: Annotated[Literal["read", "write", "admin"], typer.Option(help="What the key may do.")] = "admin",
    store: Annotated[str | None, typer.Option(help="Confine the key to this store.")] = None,
    app_id: Annotated[str | None, typer.Option("--app", help="Confine the key to this appId.")] = None,
    tenant: Annotated[str | None, typer.Option(help="Confine the key to this tenantId.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and show its secret this once."""
    from dreamstore.features.access.keys import create_key
    from dreamstore.features.access.rows import Role

    with opened(data_dir, env) as wiring:
        credentials = create_key(wiring.db, wiring.secret, Role(role), Confinement(store, app_id, tenant))
    if as_json:
        print(credentials.model_dump_json())
        return
    for name, value in credentials.model_dump().items():
        print(f"{name:<16} {value}")
    print("\nKeep these now: they are not shown again.")


@app.command("list")
def list_all(data_dir: DataDir = None, env: Env = None, as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from dreamstore.features.access.keys import list_keys

    with opened(data_dir, env) as wiring:
        rows = [
            {
                "accessKeyId": key.id,
                "role": key.role.value,
                "store": key.confinement.store,
                "app": key.confinement.app,
                "tenant": key.confinement.tenant,
                "createdAt": format_ms(key.created_ms),
                "revokedAt": format_ms(key.revoked_ms) if key.revoked_ms else None,
            }
            for key in list_keys(wiring.db)
        ]
    if as_json:
        print(json.dumps(rows))
    elif not rows:
        print("There are no keys yet: `dreamstore keys create` makes one.")
    else:
        table = Table(box=None)
        for heading in ("Id", "Role", "Store", "App", "Tenant", "Created", "Revoked"):
            table.add_column(heading, overflow="fold", no_wrap=heading == "Id")
        for row in rows:
            table.add_row(*(Text((v or "")[:10] if name.endswith("At") else v or "any") for name, v in row.items()))
        Console().print(table)


@app.command()
def revoke(
    key_id: Annotated[str, typer.Argument(help="The key's accessKeyId.")],
    data_dir: DataDir = None,
    env: Env = None,
    as_json: AsJson = False,
) -> None:
    """Revoke a key. It stops working at once."""
    from dreamstore.features.access.keys import revoke_key

    with opened(data_dir, env) as wiring:
        revoke_key(wiring.db, key_id)
    print(json.dumps({"accessKeyId": key_id, "revoked": True}) if as_json else f"Revoked {key_id}.")
