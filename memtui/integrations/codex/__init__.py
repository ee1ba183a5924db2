"""Codex, whose memory is one generated folder for all projects, steered through notes."""

from memtui.integration import Agent, Integration, folder_from, part

INTEGRATION = Integration(
    "codex",
    "Codex",
    variables=("CODEX_HOME",),
    store=part(__name__, "store:CodexStore"),
    transcripts=part(__name__, "transcripts:READER"),
    agent=Agent(folder_from("CODEX_HOME", "~/.codex"), repeats_context=True, result_bytes=10_000),
    installer=part(__name__, "installer:CodexInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:CodexLoader"),
)
