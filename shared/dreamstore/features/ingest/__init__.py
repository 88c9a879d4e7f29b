"""AddMemories, and the tasks that turn its messages into memories."""
