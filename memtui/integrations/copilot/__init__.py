"""GitHub Copilot, of which memtui knows the instruction files, and the memory tool in VS Code."""

from memtui.integration import InstructionFiles, Integration, folder_from, part

INTEGRATION = Integration(
    "copilot",
    "GitHub Copilot",
    rank=100,
    store=part(__name__, "store:CopilotStore"),
    loading=part(__name__, "loading:CopilotLoader"),
    variables=("COPILOT_HOME",),
    instruction_files=InstructionFiles(
        (".github/copilot-instructions.md", ".github/instructions/*.instructions.md", "AGENTS.md"),
        ("copilot-instructions.md", "instructions/*.instructions.md"),
        folder_from("COPILOT_HOME", "~/.copilot"),
        rule_header='---\napplyTo: "**"\n---\n',
    ),
)
