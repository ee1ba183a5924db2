"""OpenClaw, a personal assistant whose memory is Markdown in its workspace."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "openclaw",
    "OpenClaw",
    rank=130,
    variables=("OPENCLAW_PROFILE", "OPENCLAW_STATE_DIR", "OPENCLAW_WORKSPACE_DIR"),
    store=part(__name__, "store:OpenClawStore"),
)
