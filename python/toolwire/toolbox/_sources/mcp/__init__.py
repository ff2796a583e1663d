"""The tools of an MCP server. Imports the `mcp` extra."""
