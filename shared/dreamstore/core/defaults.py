"""Where the command line and the MCP server work when nothing else is named."""

MEMORY_STORE = "default"
FILE_STORE = "files"
APP = "default"
TENANT = "me"
