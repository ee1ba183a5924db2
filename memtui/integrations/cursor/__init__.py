"""Cursor, of which memtui knows the instruction files."""

from memtui.integration import Integration, part

INTEGRATION = Integration(
    "cursor",
    "Cursor",
    loading=part(__name__, "loading:CursorLoader"),
)
