"""basic-memory."""

from memtui.integration import Integration

INTEGRATION = Integration("basic-memory", "basic-memory")
