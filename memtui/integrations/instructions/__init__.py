"""Standing instructions, such as CLAUDE.md and AGENTS.md. Each tool names its own files, and this store shows them."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "instructions",
    "Instructions",
    store=part(__name__, "store:InstructionStore"),
    holds_instructions=True,
)
