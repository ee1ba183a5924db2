"""basic-memory, an MCP server that keeps notebooks of Markdown files with front matter."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "basic-memory",
    "basic-memory",
    rank=140,
    variables=("BASIC_MEMORY_CONFIG_DIR", "BASIC_MEMORY_HOME"),
    store=part(__name__, "store:BasicMemoryStore"),
)
