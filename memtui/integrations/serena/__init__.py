"""Serena."""

from memtui.integration import Integration

INTEGRATION = Integration("serena", "Serena")
