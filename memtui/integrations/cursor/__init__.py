"""Cursor, of which memtui knows the instruction files."""

from memtui.integration import InstructionFiles, Integration, part

INTEGRATION = Integration(
    "cursor",
    "Cursor",
    rank=90,
    loading=part(__name__, "loading:CursorLoader"),
    instruction_files=InstructionFiles(
        ("AGENTS.md", ".cursorrules", ".cursor/rules/*.mdc"), rule_header="---\nalwaysApply: true\n---\n"
    ),
)
