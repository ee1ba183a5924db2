"""claude-mem, whose worker has a model turn an agent's tool calls into thousands of rows of one SQLite file."""

from memtui.integration import Integration, Role, part

INTEGRATION = Integration(
    "claude-mem",
    "claude-mem",
    rank=150,
    variables=("CLAUDE_MEM_DATA_DIR",),
    store=part(__name__, "store:ClaudeMemStore"),
    role=Role.LOG,
)
