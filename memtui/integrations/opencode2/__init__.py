"""opencode2-memory (later agz-memory): notes, links and named projects in one SQLite file."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "opencode2",
    "opencode2-memory",
    rank=50,
    variables=("OPENCODE_MEMORY_DATABASE_PATH",),
    store=part(__name__, "store:OpenCode2Store"),
    read_by=("opencode",),
)
