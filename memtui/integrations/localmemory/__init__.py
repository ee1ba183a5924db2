"""The memory of OpenCode's localmemory plugin."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "localmemory",
    "localmemory",
    store=part(__name__, "store:LocalMemoryStore"),
)
