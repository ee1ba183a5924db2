"""Noticing changes in a process that stays: the app, `memtui watch` and the MCP server."""
