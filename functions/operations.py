"""A handler for each operation, and one for every other route."""

from dreamstore.runtime.aws import fallback_handler, operation_handler

fallback = fallback_handler()

create_memory_store = operation_handler("CreateMemoryStore")
get_memory_store = operation_handler("GetMemoryStore")
update_memory_store = operation_handler("UpdateMemoryStore")
delete_memory_store = operation_handler("DeleteMemoryStore")
list_memory_stores = operation_handler("ListMemoryStores")
list_memory_store_scopes = operation_handler("ListMemoryStoreScopes")
list_memory_store_requests = operation_handler("ListMemoryStoreRequests")
add_memories = operation_handler("AddMemories")
get_memory_task = operation_handler("GetMemoryTask")
list_memory_tasks = operation_handler("ListMemoryTasks")
search_memories = operation_handler("SearchMemories")
list_memories = operation_handler("ListMemories")
get_memory = operation_handler("GetMemory")
update_memory = operation_handler("UpdateMemory")
delete_memory = operation_handler("DeleteMemory")
list_memory_store_messages = operation_handler("ListMemoryStoreMessages")
