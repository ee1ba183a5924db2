"""memsearch and opencode-memsearch: daily journals and two digests in each project's `.memsearch`."""

from memtui.integration import Integration, PromptPlugin, part

INTEGRATION = Integration(
    "memsearch",
    "memsearch",
    rank=30,
    variables=("MEMSEARCH_DIR",),
    store=part(__name__, "store:MemsearchStore"),
    plugin=PromptPlugin("opencode", "memsearch"),
    read_by=("claude", "codex", "opencode"),
)
