"""A handler for each workflow stage, and one for the scheduled sweep."""

from dreamstore.runtime.aws import stage_handler, sweep_handler

sweep = sweep_handler()

plan_memories = stage_handler("plan_memories")
store_memories = stage_handler("store_memories")
fail_task = stage_handler("fail_task")
purge_store = stage_handler("purge_store")
