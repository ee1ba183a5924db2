"""OpenCode 1.x and 2.x. It has no memory of its own: its plugins' are tools of their own here."""

from memtui.integration import Agent, Integration, folder_from, part

INTEGRATION = Integration(
    "opencode",
    "OpenCode",
    transcripts=part(__name__, "transcripts:READER"),
    agent=Agent(folder_from("XDG_CONFIG_HOME", "~/.config", "opencode"), names_provider=True),
    installer=part(__name__, "installer:OpenCodeInstaller"),
    backend=part(__name__, "backend:connect"),
    loading=part(__name__, "loading:OpenCodeLoader"),
    generations=("1", "2"),
)
