"""GitHub Copilot, of which memtui knows the instruction files."""

from memtui.integration import Integration

INTEGRATION = Integration("copilot", "GitHub Copilot")
