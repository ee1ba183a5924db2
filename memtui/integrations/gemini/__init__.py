"""Gemini CLI, of which memtui knows the instruction files."""

from memtui.integration import Integration

INTEGRATION = Integration("gemini", "Gemini CLI")
