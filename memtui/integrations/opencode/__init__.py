"""OpenCode 1.x and 2.x. It has no memory of its own: its plugins' are tools of their own here."""

from memtui.integration import Agent, InstructionFiles, Integration, folder_from, part

FOLDER = folder_from("XDG_CONFIG_HOME", "~/.config", "opencode")
INTEGRATION = Integration(
    "opencode",
    "OpenCode",
    rank=40,
    instruction_files=InstructionFiles(("AGENTS.md", "CLAUDE.md"), ("AGENTS.md",), FOLDER),
    transcripts=part(__name__, "transcripts:READER"),
    usage=part(__name__, "usage:USE_READER"),
    agent=Agent(FOLDER, names_provider=True),
    installer=part(__name__, "installer:OpenCodeInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:OpenCodeLoader"),
    generations=("1", "2"),
)
