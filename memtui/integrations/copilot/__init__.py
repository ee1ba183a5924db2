"""GitHub Copilot, of which memtui knows the instruction files."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "copilot",
    "GitHub Copilot",
    loading=part(__name__, "loading:CopilotLoader"),
)
