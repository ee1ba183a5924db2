"""Gemini CLI, of which memtui knows the instruction files."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "gemini",
    "Gemini CLI",
    loading=part(__name__, "loading:GeminiLoader"),
)
