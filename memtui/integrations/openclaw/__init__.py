"""OpenClaw."""

from memtui.integration import Integration

INTEGRATION = Integration("openclaw", "OpenClaw")
