"""The sample home, laid out from the invented content in this package's TOML files."""

import json
import os
import re
import time
import tomllib
from datetime import date
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

from memtui.demo.conversations import STEP_SECONDS, session_of, write_conversation
from memtui.demo.writers import WRITERS, SampleMemory, append, claude_folder
from memtui.engine.describe import DAY
from memtui.memory import short_id

FIRST_TICKET, OLDEST_LOG_DAYS, DAYS_BETWEEN_LOGS = 112, 185, 3
VERDICTS = ("SHIPPED", "DONE", "MERGED", "CLOSED")
PROOFS = (
    "Checked on staging against last summer's bookings",
    "Deployed, and the desk has seen no more of it",
    "Two review rounds, with a regression test added",
)


class Sample:
    """Writes the sample memories, projects and conversations into a home folder."""

    def __init__(self, home: Path) -> None:
        self._home, self._now = home, time.time()
        self._content = self._read("sample.toml")
        self.project = home / "src" / self._content["start"]
        self._folder = claude_folder(home, self.project)

    def furnish(self) -> None:
        """Write all that is there before memtui first scans the home."""
        content, source = self._content, self._home / "src"
        for name, text in (content["files"] | self._read("instructions.toml")).items():
            append(source / name, text, self._ago(60))
        append(self.project / "CLAUDE.md", _fare_table(**content["fares"]), self._ago(20))
        for project in content["launched_in"]:
            append(self._home / ".claude/history.jsonl", json.dumps({"project": str(source / project)}) + "\n")
        for values in (*content["memory"], *self._work_logs(), *content["newest"]):
            self._write(values)
        for chat in content["conversation"]:
            self._talk(chat, [("Read", {"file_path": str(self._folder / name)}) for name in chat["reads"]])
        os.utime(self._folder / "MEMORY.md", (self._ago(3),) * 2)

    def let_the_agent_work(self) -> None:
        """Write, edit and delete a few memories, each in a conversation."""
        for chat in self._content["later"]:
            moment = self._ago(chat["days"]) - 3 * STEP_SECONDS
            if new := chat.get("writes"):
                self._write(new | {"session": session_of(chat["turns"][0])}, moment)
                os.utime(self._folder / "MEMORY.md", (moment, moment))
                call = "Write", {"file_path": str(self._folder / f"{_stem(new)}.md")}
            elif "edits" in chat:
                path = self._folder / chat["edits"]
                path.write_bytes(path.read_bytes().replace(chat["old"].encode(), chat["new"].encode()))
                os.utime(path, (moment, moment))
                call = "Edit", {"file_path": str(path)}
            else:
                (self._folder / chat["deletes"]).unlink()
                call = "Bash", {"command": f"rm {(self._folder / chat['deletes']).as_posix()}"}
            self._talk(chat, [call])

    def _read(self, name: str) -> dict[str, Any]:
        text = (files(__package__) / name).read_text("utf-8")
        return tomllib.loads(re.sub(r"<(\d+) days ago>", lambda found: self._day(int(found[1])), text))

    def _ago(self, days: float) -> float:
        return self._now - days * DAY

    def _day(self, days: float) -> str:
        return date.fromtimestamp(self._ago(days)).isoformat()

    def _write(self, values: dict[str, Any], moment: float | None = None) -> None:
        values = dict(values)
        name = values.pop("project", self._content["start"])
        project = self._home / "src" / name if name else None
        store, moment = values.pop("store", "claude"), moment or self._ago(values.pop("days"))
        if text := values.pop("index_text", ""):
            append(self._folder / "MEMORY.md", text)
        WRITERS[store](self._home, SampleMemory(project, moment, stem=_stem(values), **values))

    def _talk(self, chat: dict[str, Any], calls: list[tuple[str, dict[str, str]]]) -> None:
        write_conversation(self._home, self.project, self._ago(chat["days"]), chat["turns"], calls)

    def _work_logs(self) -> list[dict[str, Any]]:
        logs = []
        for number, (subject, fault, fix) in enumerate(self._read("work_logs.toml")["logs"]):
            days, ticket = OLDEST_LOG_DAYS - DAYS_BETWEEN_LOGS * number, FIRST_TICKET + 7 * number
            verdict = f"{VERDICTS[number % len(VERDICTS)]} {self._day(days)} (PR {ticket + 2})"
            slug = re.sub(r"[^a-z]+", "-", subject.lower().replace("é", "e"))
            trivia = (  # of the kind that agents leave in an index
                f"Commit {short_id(subject)[:7]} on branch fix/{slug}; {640 + 9 * number} tests green in "
                f"{38 + number} s; the leftovers were filed as {ticket + 3} and {ticket + 4}, and neither is urgent."
            )
            logs.append(
                {
                    "days": days,
                    "name": f"project-{ticket}-{slug}",
                    "title": f"{subject} ({ticket})",
                    "description": f"{verdict} - {fix}",
                    "hook": f"{verdict}: {fault}; {fix}. {PROOFS[number % len(PROOFS)]}. {trivia}",
                    "body": f"{verdict}.\n\nBefore: {fault}.\n\nAfter: {fix}.",
                    "index_text": "" if number else "\n## Work log\n",
                }
            )
        return logs


def _stem(values: dict[str, Any]) -> str:
    """Return the file name that an agent gives a memory whose name starts with its type."""
    name: str = values["name"]
    return name.replace("-", "_") if name.startswith(f"{values.get('type', 'project')}-") else name


def _fare_table(piers: list[str], tickets: dict[str, int]) -> str:
    routes = [(start, end) for start, end in product(piers, piers) if start != end]
    rows = []
    for (number, (start, end)), (ticket, cents) in product(enumerate(routes), tickets.items()):
        prices = " | ".join(str(cents * (season + number) // 100 * 10) for season in (8, 10, 13))
        rows.append(f"| {start} to {end} | {ticket} | {prices} |\n")
    return "".join(rows)
