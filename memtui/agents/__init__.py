"""Thin front ends for agents: hooks, the MCP server, and the set-up that wires both in."""
