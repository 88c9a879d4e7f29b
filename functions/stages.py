"""A handler for each workflow stage, one for the scheduled sweep, and one that creates the index."""

from dreamstore.runtime.aws import index_handler, stage_handler, sweep_handler

sweep = sweep_handler()
ensure_index = index_handler()

plan_memories = stage_handler("plan_memories")
store_memories = stage_handler("store_memories")
fail_task = stage_handler("fail_task")
unlink_items = stage_handler("unlink_items")
purge_store = stage_handler("purge_store")
