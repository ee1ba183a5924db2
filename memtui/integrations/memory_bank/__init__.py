"""memory banks."""

from memtui.integration import Integration

INTEGRATION = Integration("memory-bank", "memory banks")
