"""Standing instructions, such as CLAUDE.md and AGENTS.md. Each tool names its own files, and this store shows them."""

from memtui.integration import Integration, Role, part

INTEGRATION = Integration(
    "instructions",
    "Instructions",
    rank=1000,
    store=part(__name__, "store:InstructionStore"),
    role=Role.INSTRUCTIONS,
)
