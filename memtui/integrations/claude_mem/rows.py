"""One row of claude-mem's database as the fields of a memory."""

import json
from contextlib import suppress
from typing import Any

from memtui.integrations.claude_mem.tables import OBSERVATIONS
from memtui.memory import MemoryKind
from memtui.text import one_line, readable, trimmed

SUMMARY_HEADINGS = {
    "investigated": "Investigated",
    "learned": "Learned",
    "completed": "Completed",
    "next_steps": "Next steps",
    "notes": "Notes",
}
LAST_MILLISECOND = 32_000_000_000_000  # later times cannot be shown everywhere


def fields_of(table: str, row: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of `Store.memory` for a row."""
    project = _text(row, "merged_into_project") or _text(row, "project")
    moment = row.get("created_at_epoch")
    is_dated = isinstance(moment, int | float) and 0 < moment < LAST_MILLISECOND
    return {
        "key": f"{table} {row['id']}",
        "home": project.partition("/")[0] or None,  # a worktree's is REPOSITORY/WORKTREE
        "modified": row["created_at_epoch"] / 1000 if is_dated else 0,
        "dated": True,
        "kind": MemoryKind.JOURNAL,
        **(_observation(row) if table == OBSERVATIONS else _summary(row)),
    }


def _observation(row: dict[str, Any]) -> dict[str, Any]:
    name, kind = one_line(_text(row, "title")), _text(row, "type")
    facts = "\n".join(f"- {fact}" for fact in _listed(row, "facts"))
    body = "\n\n".join(filter(None, (_text(row, "narrative") or _text(row, "text"), facts)))
    return {
        "title": name or body.partition("\n")[0] or f"Observation {row['id']}",
        "name": name or None,
        "description": one_line(_text(row, "subtitle")) or None,
        "type": kind or None,
        "tags": tuple(dict.fromkeys(map(one_line, _listed(row, "concepts")))),
        "sensitive": kind == "sensitive",
        "body": body,
    }


def _summary(row: dict[str, Any]) -> dict[str, Any]:
    name = one_line(_text(row, "request"))
    parts = ((heading, _text(row, column)) for column, heading in SUMMARY_HEADINGS.items())
    body = "\n\n".join(f"**{heading}:** {text}" for heading, text in parts if text)
    return {"title": name or f"Session {row['id']}", "name": name or None, "type": "summary", "body": body}


def _text(row: dict[str, Any], column: str) -> str:
    value = row.get(column)
    return trimmed(readable(value)) if isinstance(value, str) else ""


def _listed(row: dict[str, Any], column: str) -> list[str]:
    """Return the texts of a JSON array. Any other text counts as one."""
    text = _text(row, column)
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(text), list):
            return [readable(item) for item in items if isinstance(item, str) and item.strip()]
    return [text] if text else []
