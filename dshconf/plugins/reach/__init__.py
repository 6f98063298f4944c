"""The one walk of the files that a plugin or an MCP server reaches. It reads them, and runs nothing."""
