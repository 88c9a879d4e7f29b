"""The workflow table, which Step Functions and the local worker both run."""

from collections.abc import Callable
from importlib import import_module

from dreamstore.jobs.workflow import Outcome, Stage, Workflow

WORKFLOWS = {
    workflow.name: workflow
    for workflow in (
        Workflow(
            "ingest",
            (Stage("plan_memories", "ingest.stages", calls_models=True), Stage("store_memories", "ingest.stages")),
            give_up=Stage("fail_task", "ingest.stages"),
        ),
        Workflow(
            "dream",
            (
                Stage("expand_dream", "dreams.stages"),
                Stage("plan_dream", "dreams.stages", calls_models=True),
                Stage("apply_dream", "dreams.stages"),
                Stage("finish_dream", "dreams.stages"),
            ),
            give_up=Stage("fail_dream", "dreams.stages"),
        ),
        Workflow("schedule", (Stage("start_scheduled_dreams", "dreams.schedule"),)),
        Workflow("unlink", (Stage("unlink_items", "files.ranged"),)),
        Workflow("erase", (Stage("erase_rows", "erasure.stages"), Stage("finish_erasure", "erasure.stages"))),
        Workflow("retention", (Stage("expire_data", "erasure.retention"),)),
        Workflow("purge", (Stage("purge_store", "erasure.store_purge"),)),
    )
}


def stage_function(stage: Stage) -> Callable[..., Outcome]:
    function: Callable[..., Outcome] = getattr(import_module(f"dreamstore.features.{stage.module}"), stage.name)
    return function
