"""A handler for each workflow stage, one for the scheduled sweep, and one that creates the index."""

from dreamstore.runtime.aws import index_handler, stage_handler, sweep_handler

sweep = sweep_handler()
ensure_index = index_handler()

plan_memories = stage_handler("plan_memories")
store_memories = stage_handler("store_memories")
fail_task = stage_handler("fail_task")
expand_dream = stage_handler("expand_dream")
plan_dream = stage_handler("plan_dream")
apply_dream = stage_handler("apply_dream")
finish_dream = stage_handler("finish_dream")
fail_dream = stage_handler("fail_dream")
start_scheduled_dreams = stage_handler("start_scheduled_dreams")
unlink_items = stage_handler("unlink_items")
erase_rows = stage_handler("erase_rows")
finish_erasure = stage_handler("finish_erasure")
expire_data = stage_handler("expire_data")
purge_store = stage_handler("purge_store")
