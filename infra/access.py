"""What each function may do, worked out from what its operation or stage asks to be given."""

from collections.abc import Iterable
from enum import Flag, auto

from dreamstore.api.injection import needs
from dreamstore.api.operations import Operation
from dreamstore.api.workflows import WORKFLOWS, stage_function
from dreamstore.core.errors import Misconfigured
from dreamstore.features.access.rows import Role
from dreamstore.jobs.workflow import Stage
from dreamstore.runtime.wiring import Wiring


class Access(Flag):
    """Functions with the same access share a role."""

    READ_SECRET = auto()
    READ_TABLE = auto()
    WRITE_TABLE = auto()
    FIND_OVERDUE = auto()
    APPEND_AUDIT = auto()
    READ_AUDIT = auto()
    DELETE_AUDIT = auto()
    READ_INDEX = auto()
    WRITE_INDEX = auto()
    CREATE_INDEX = auto()
    START_WORKFLOWS = auto()
    CALL_OPERATIONS = auto()
    EMBED = auto()
    RERANK = auto()
    CONVERSE = auto()


NOTHING = Access(0)
CHANGES = Access.WRITE_TABLE | Access.DELETE_AUDIT | Access.WRITE_INDEX | Access.CREATE_INDEX | Access.START_WORKFLOWS

_TABLE = Access.READ_TABLE | Access.WRITE_TABLE
_DISPATCH = Access.READ_SECRET | Access.READ_TABLE | Access.APPEND_AUDIT
_OF_PART = {
    "settings": NOTHING,
    "clock": NOTHING,
    "metrics": NOTHING,
    "scrubber": NOTHING,
    "has_language_model": NOTHING,
    "secret": Access.READ_SECRET,
    "db": _TABLE,
    "trail": Access.READ_AUDIT | Access.DELETE_AUDIT,
    "finder": Access.READ_TABLE | Access.READ_INDEX,
    "indexer": _TABLE | Access.READ_INDEX | Access.WRITE_INDEX,
    "launcher": _TABLE | Access.START_WORKFLOWS,
    "runner": _TABLE,
    "embedder": Access.EMBED,
    "reranker": Access.RERANK,
    "language_model": Access.CONVERSE,
}

SWEEPER = _OF_PART["indexer"] | _OF_PART["launcher"] | Access.FIND_OVERDUE


def of_operation(operation: Operation) -> Access:
    parts = needs(operation.function)
    access = _DISPATCH | _of_parts(parts)
    if "runner" in parts:  # It runs its own feature's stages in its own function.
        for stage in all_stages():
            if stage.module.partition(".")[0] == operation.feature:
                access |= of_stage(stage)
    return access & ~CHANGES if operation.role is Role.READ else access


def of_stage(stage: Stage) -> Access:
    """A stage's function also hands a long job over, and gives up one that no retry can help."""
    endings = [each.give_up for each in WORKFLOWS.values() if each.give_up and stage in each.stages]
    return _of_parts(["launcher", *(part for run in (stage, *endings) for part in needs(stage_function(run)))])


def all_stages() -> list[Stage]:
    return list(dict.fromkeys(stage for workflow in WORKFLOWS.values() for stage in workflow.all_stages))


def _of_parts(names: Iterable[str]) -> Access:
    access = NOTHING
    for name in names:
        if name in _OF_PART:
            access |= _OF_PART[name]
        elif hasattr(Wiring, name):  # The rest come with the request.
            raise Misconfigured(f"infra/access.py does not say what a function needs in order to use `{name}`")
    return access
