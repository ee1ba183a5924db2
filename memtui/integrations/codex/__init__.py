"""Codex, whose memory is one generated folder for all projects, steered through notes."""

from memtui.integration import Agent, InstructionFiles, Integration, folder_from, part

FOLDER = folder_from("CODEX_HOME", "~/.codex")
INTEGRATION = Integration(
    "codex",
    "Codex",
    rank=70,
    variables=("CODEX_HOME",),
    store=part(__name__, "store:CodexStore"),
    instruction_files=InstructionFiles(
        ("AGENTS.md", "AGENTS.override.md"), ("AGENTS.md", "AGENTS.override.md"), FOLDER
    ),
    transcripts=part(__name__, "transcripts:READER"),
    usage=part(__name__, "usage:USE_READER"),
    agent=Agent(FOLDER, repeats_context=True, result_bytes=10_000),
    installer=part(__name__, "installer:CodexInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:CodexLoader"),
)
