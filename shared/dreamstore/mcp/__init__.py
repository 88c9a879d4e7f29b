"""The MCP server: memory and file tools for an assistant, inside a fixed scope."""
