"""The memory of OpenCode's localmemory plugin."""

from memtui.integration import Integration, PromptPlugin, part

INTEGRATION = Integration(
    "localmemory",
    "localmemory",
    rank=20,
    store=part(__name__, "store:LocalMemoryStore"),
    plugin=PromptPlugin("opencode", "opencode-localmemory", indexes=part(__name__, "loading:plugin_indexes")),
    read_by=("opencode",),
)
