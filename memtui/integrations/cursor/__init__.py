"""Cursor, of which memtui knows the instruction files."""

from memtui.integration import Integration

INTEGRATION = Integration("cursor", "Cursor")
