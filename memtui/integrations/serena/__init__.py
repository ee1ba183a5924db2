"""Serena, an MCP server that keeps a Markdown file for each memory in a project's `.serena/memories`."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "serena", "Serena", rank=110, variables=("SERENA_HOME",), store=part(__name__, "store:SerenaStore")
)
