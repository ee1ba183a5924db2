"""One HarnMem record: reading it, and writing the part of YAML that HarnMem's own parser understands."""

import math
import os
import re
import time
from typing import Any

from memtui.errors import UsageError
from memtui.markdown import header
from memtui.memory import Fields, Link, MemoryKind, Predicate, Status, iso, short_id
from memtui.text import encode, is_marked, readable, utf16_length

Value = str | int | float | bool | tuple[str, ...] | None

BASE32 = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
IMPORTANCE = {"user": 8, "feedback": 7, "project": 6, "reference": 5}
USUAL_IMPORTANCE, USUAL_CONFIDENCE = 5, 0.8  # what HarnMem assumes for a record that gives none
LIMITS = {"title": 200, "description": 400}  # in UTF-16 units
LINKS = {"links": Predicate.ABOUT, "supersedes": Predicate.SUPERSEDES, "superseded_by": Predicate.SUPERSEDED_BY}
STATUSES = {"superseded": Status.SUPERSEDED, "archived": Status.ARCHIVED, "dropped": Status.ARCHIVED}
LAST_MOMENT = 32e12  # in the year 2984
MISREAD = re.compile(r"^- |^\w+:[ \t]*\S.*\n[ \t]+[^\s#]|^(?:created|updated): *\D?\d+-", re.M)


class Record:
    """A record's header values and body."""

    def __init__(self, text: str) -> None:
        self.values, self.body = header.parse(text)

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        return value if isinstance(value, str) and (key in LIMITS or value not in ("null", "~")) else None

    def number(self, key: str, fallback: float = 0) -> float:
        return _number(self.values.get(key), fallback)

    def flag(self, key: str) -> bool:
        return self.values.get(key) == "true"

    def items(self, key: str) -> tuple[str, ...]:
        return header.items(self.values.get(key))

    @property
    def status(self) -> Status:
        return STATUSES.get(self.text("status") or "", Status.ACTIVE)

    @property
    def sensitive(self) -> bool:
        return is_marked(self.text("sensitive"))

    @property
    def updated(self) -> float:
        return self.number("updated") or self.number("created")

    @property
    def newer(self) -> str | None:
        schema = self.text("schema") or "1"
        return None if schema == "1" else f"it has schema {schema[:20]!r}, and memtui writes only 1."

    def hotness(self, used: float, idle_hours: float) -> float:
        """Return the score by which HarnMem ranks records when it fills a prompt."""
        return (
            0.055 * self.number("importance", USUAL_IMPORTANCE)
            + 0.2 * self.number("confidence", USUAL_CONFIDENCE)
            + 0.1 * math.pow(0.995, idle_hours)
            + 0.1 * min(1, math.log(1 + used, 21))
            + 0.05 * self.flag("pinned")
        )

    def uses(self, usage: dict[str, Any]) -> float:
        return max(0, self.number("used_count"), _number(usage.get("usedCount")))

    def details(self, usage: dict[str, Any]) -> tuple[tuple[str, str], ...]:
        """Return the labels and values that are shown beside a record.

        Hotness falls by the hour and details are cached, so it is given as the range that it moves in.
        """
        used = self.uses(usage)
        since = max(self.number("last_used"), _number(usage.get("lastUsed"))) or self.updated
        hottest, coldest = (self.hotness(used, hours) for hours in (0, math.inf))
        found = {
            "category": self.text("category"),
            "entities": ", ".join(self.items("entities")),
            "importance": f"{self.number('importance', USUAL_IMPORTANCE):g} of 10",
            "confidence": f"{self.number('confidence', USUAL_CONFIDENCE):g}",
            "hotness": f"{hottest:.2f} on {iso(since / 1000)[:10]}, cooling to {coldest:.2f} while unused",
            "uses": f"{used:g}" if used else None,
        }
        return tuple((label, value) for label, value in found.items() if value)


def read(text: str, mtime: float, usage: dict[str, Any]) -> dict[str, Any]:
    """Return the file's part of a `Memory`."""
    record, lines = Record(text), header.cut(text).header
    session = record.text("source.session")
    misread = not (lines and text.startswith("---")) or MISREAD.search(lines)
    return _shared(record, mtime) | {
        "description": record.text("description"),
        "type": record.text("type"),
        "tags": record.items("tags"),
        "pinned": record.flag("pinned"),
        "sensitive": record.sensitive,
        "status": record.status,
        "session": session or None,
        "origin": " ".join(filter(None, (record.text("source.harness"), session and f"session {session}"))) or None,
        "links": tuple(Link(kind, memory_id(to)) for key, kind in LINKS.items() for to in record.items(key)),
        "details": record.details(usage),
        "importance": min(10, max(0, record.number("importance", USUAL_IMPORTANCE))),
        "uses": record.uses(usage),
        "problem": "HarnMem misreads its header: it takes one-line values and times in ms." if misread else None,
    }


def read_digest(record: Record, mtime: float) -> dict[str, Any]:
    """Return a digest's part of a `Memory`."""
    links = tuple(Link(Predicate.DERIVED_FROM, memory_id(source)) for source in record.items("sources"))
    return _shared(record, mtime) | {
        "kind": MemoryKind.DIGEST,
        "links": links,
        "origin": "a summary that HarnMem generated",
    }


def _shared(record: Record, mtime: float) -> dict[str, Any]:
    return {
        "title": record.text("title"),
        "name": record.text("title"),
        "modified": record.updated / 1000 or mtime,
        "dated": bool(record.updated),
        "readonly": record.newer,
        "body": record.body,
    }


def memory_id(record_id: str) -> str:
    """Return our id for a record. It follows HarnMem's rather than the path, so that it lasts through the trash."""
    return short_id("harnmem", record_id)


def now() -> int:
    """Return the time in milliseconds."""
    return time.time_ns() // 1_000_000


def new(fields: Fields, place: dict[str, Value], max_body_bytes: int) -> tuple[str, str]:
    """Return a new record's id and text. `place` holds the keys that name its shard."""
    moment, kind = now(), fields.type or "project"
    number = moment << 50 | int.from_bytes(os.urandom(7)) >> 6
    record_id = "mem_" + "".join(BASE32[number >> shift & 31] for shift in range(95, -1, -5))
    complete = fields._replace(description=fields.description or fields.name, type=kind, body=fields.body or "")
    given = checked(complete, max_body_bytes)
    before_source: dict[str, Value] = {
        "schema": 1,
        "id": record_id,
        "type": kind,
        **place,
        "title": given["title"],
        "description": given["description"],
        "tags": fields.tags or (),
        "entities": (),
        "importance": IMPORTANCE[kind],
        "confidence": 0.9 if kind == "user" else 0.75,
        "pinned": fields.pinned or kind == "user",
        "status": "active",
        "created": moment,
        "updated": moment,
        "used_count": 0,
        "valid_from": moment,
        "valid_to": None,
        "observed_at": moment,
        "evidence": 1,
    }
    return record_id, (
        "---\n"
        + "".join(f"{key}: {_written(value)}\n" for key, value in before_source.items())
        + f"source:\n  harness: memtui\n  ts: {moment}\n"
        + f"provenance: []\nlinks: []\nsupersedes: []\nsuperseded_by: null\nsensitive: false\n---\n\n{fields.body}\n"
    )


def checked(fields: Fields, max_body_bytes: int) -> dict[str, Value]:
    """Return the given fields as header values, refusing what HarnMem would reject or cut."""
    values = {"title" if key == "name" else key: value for key, value in fields.given().items()}
    for key, value in values.items():
        if value == "":
            raise UsageError(f"A record in HarnMem needs a {key}.")
        if key in LIMITS and utf16_length(value) > LIMITS[key]:
            raise UsageError(f"A {key} in HarnMem has a limit of {LIMITS[key]} characters.")
    if len(encode(values.pop("body", ""))) > max_body_bytes:
        raise UsageError(f"A body in HarnMem has a limit of {max_body_bytes:,} bytes.")
    return values


def rewrite(text: str, values: dict[str, Value], body: str | None = None) -> str:
    """Return a record's stored text with these header values and any new body."""
    text = text.removeprefix("\ufeff")  # it hides the header from HarnMem
    for key, value in values.items():
        text = header.with_field(text, key, _written(value))
    return text if body is None else header.with_body(text, body)


def stored(text: str) -> Record:
    """Return the record in a file's stored text."""
    return Record(readable(text))


def _written(value: Value) -> str:
    if isinstance(value, tuple):
        items = (_written(item) if re.fullmatch(r"[\w.:-]+", item) else header.quoted_item(item) for item in value)
        return f"[{', '.join(items)}]"
    if isinstance(value, str):
        return header.quoted(value) if re.fullmatch(r"-?[\d.]+", value) else header.scalar(value)
    return "null" if value is None else f"{value:.16g}" if isinstance(value, float) else str(value).lower()


def _number(value: object, fallback: float = 0) -> float:
    try:
        number = float(str(value))
    except ValueError:
        return fallback
    return number if 0 <= number < LAST_MOMENT else fallback
