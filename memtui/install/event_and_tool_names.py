"""Names of events and tools, for the hooks and the set-up, which must not load the MCP SDK."""

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
READING = (
    "memory_search",
    "memory_read",
    "memory_list",
    "memory_status",
    "memory_consolidate",
    "memory_extract",
    "project_list",
)
PROPOSING = ("memory_propose",)  # it only adds to what waits for review
WRITING = (
    "memory_save",
    "memory_delete",
    "memory_pin",
    "memory_link",
    "project_create",
    "project_update",
    "project_delete",
)
