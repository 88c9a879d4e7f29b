"""`dreamstore verify`, `reindex` and `erasures`."""

import json
from collections import Counter
from contextlib import nullcontext
from typing import Annotated

import typer

from dreamstore.cli.operating import counting, opened_existing, sole_writer
from dreamstore.cli.storage import DataDir, Env
from dreamstore.core.errors import InvalidRequest
from dreamstore.core.time import parse_time, to_ms

OneStore = Annotated[str | None, typer.Option(help="Only this store.", show_default="all")]

_MEANINGS = {
    "missing": "records that the index lacks",
    "outdated": "documents that are behind their records",
    "stray": "documents whose records are gone",
    "otherModel": "records with another embedding model's vectors",
    "unfinishedRebuild": "tenants that a reindex has not finished",
}


def verify(
    mend: Annotated[bool, typer.Option("--mend", help="Put right what is wrong.")] = False,
    store: OneStore = None,
    data_dir: DataDir = None,
    env: Env = None,
) -> None:
    """Compare the search index with the table. Exits with 1 if they differ and --mend was not given."""
    from dreamstore.features.maintenance import repair, walks

    faults: Counter[repair.Fault] = Counter()
    tenants = 0
    with (
        opened_existing(data_dir, env) as wiring,
        sole_writer(wiring) if mend else nullcontext(),
        counting("Verifying") as advance,
    ):
        repairing = repair.Repair(wiring.db, wiring.index, wiring.indexer, wiring.embedder, advance)
        for tenant in walks.tenants(wiring.db, store):
            faults += repairing.verify(tenant, mend=mend)
            tenants += 1
    print(f"Tenants compared: {tenants}.")
    for fault, count in faults.items():
        print(f"{_MEANINGS[fault].capitalize()}: {count}.")
    if faults and not mend:
        print("Run `dreamstore verify --mend` to put this right.")
        raise typer.Exit(1)
    print("All of this is mended." if faults else "The index agrees with the table.")


def reindex(
    embedding_model: Annotated[
        str | None, typer.Option(help="Move to this model.", show_default="the one in the settings")
    ] = None,
    embedding_dimension: Annotated[
        int | None, typer.Option(help="Its dimension, if it is a hosted one.", min=1, max=2048)
    ] = None,
    data_dir: DataDir = None,
    env: Env = None,
) -> None:
    """Build the search index again from the table, with new vectors if the embedding model has changed."""
    from dreamstore.core.deadline import Deadline
    from dreamstore.core.settings import ENV_PREFIX
    from dreamstore.features.maintenance import repair, walks

    given = {"embedding_model": embedding_model, "embedding_dimension": embedding_dimension}
    chosen = {name: value for name, value in given.items() if value}
    with opened_existing(data_dir, env) as wiring, sole_writer(wiring), counting("Reindexing") as advance:
        wiring.settings = wiring.settings.model_copy(update=chosen)
        # A model that does not answer must show before the old index is gone.
        wiring.embedder.embed_documents(["A trial."], Deadline.after(walks.CALL_SECONDS))
        repair.close_searches(wiring.db)
        index = wiring.empty_index()
        repair.Repair(wiring.db, index, wiring.indexer, wiring.embedder, advance).rebuild()
    print(f"The index is rebuilt for {wiring.embedder.space}.")
    if chosen:
        variables = " and ".join(f"{ENV_PREFIX}{name.upper()}={value}" for name, value in chosen.items())
        print(f"The service must now run with {variables}.")


def erasures(
    since: Annotated[str | None, typer.Option(help="Only those asked for from this RFC 3339 time on.")] = None,
    store: OneStore = None,
    data_dir: DataDir = None,
    env: Env = None,
) -> None:
    """Print each erasure as the body of an EraseMemories request, to repeat it after a restore."""
    from dreamstore.features.erasure.operations import receipt
    from dreamstore.features.erasure.rows import Erasure
    from dreamstore.features.maintenance import walks

    try:
        since_ms = 0 if since is None else to_ms(parse_time(since))
    except ValueError as error:
        raise InvalidRequest(f"--since {error}") from None
    with opened_existing(data_dir, env) as wiring:
        for found in walks.stores(wiring.db, store):
            for erasure in walks.records(wiring.db, Erasure, Erasure.rows(found.id)):
                if erasure.created_ms >= since_ms:
                    asked = {"memory_store_name", "scope", "message_ids"}
                    print(json.dumps(receipt(found, erasure).model_dump(include=asked, exclude_none=True)))
