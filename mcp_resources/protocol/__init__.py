"""JSON-RPC and the MCP revisions. No Django, no I/O."""
