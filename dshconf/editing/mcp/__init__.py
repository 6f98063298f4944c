"""Add, import and remove MCP servers, and read the files in which other clients list theirs."""
