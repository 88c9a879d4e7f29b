"""Access follows from what an operation or a stage asks for."""

from types import SimpleNamespace

import pytest

from dreamstore.api.operations import OPERATIONS
from dreamstore.core.errors import Misconfigured
from dreamstore.features.access.rows import Role
from infra.access import CHANGES, Access, all_stages, of_operation, of_stage


def test_only_operations_that_write_may_change_anything():
    for operation in OPERATIONS.values():
        assert bool(of_operation(operation) & CHANGES) == (operation.role is not Role.READ), operation.name


def test_a_plain_read_reaches_no_index_and_no_model():
    assert of_operation(OPERATIONS["GetMemory"]) == Access.READ_SECRET | Access.READ_TABLE | Access.APPEND_AUDIT


def test_a_write_may_do_what_the_stages_do_that_it_runs_itself():
    access = of_operation(OPERATIONS["AddMemories"])

    assert Access.EMBED | Access.WRITE_INDEX | Access.START_WORKFLOWS in access
    assert Access.DELETE_AUDIT not in access


def test_no_stage_reads_the_secret():
    for stage in all_stages():
        assert Access.READ_SECRET not in of_stage(stage), stage.name


def test_a_part_of_unknown_needs_stops_the_synthesis():
    operation = SimpleNamespace(function=lambda request, *, tables: None, role=Role.WRITE)

    with pytest.raises(Misconfigured, match="`tables`"):
        of_operation(operation)


def test_only_what_asks_a_language_model_may_call_it():
    assert [name for name, each in OPERATIONS.items() if Access.CONVERSE in of_operation(each)] == ["AddMemories"]
    assert [stage.name for stage in all_stages() if Access.CONVERSE in of_stage(stage)] == [
        "plan_memories",
        "plan_dream",
    ]
