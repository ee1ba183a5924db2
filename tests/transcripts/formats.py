"""Write a conversation in each agent's own format. The records follow those that the real clients wrote."""

import json
import os
import sqlite3
import time
import uuid
from contextlib import closing

from tests.transcripts.homes import REAL, WHEN, assistant, database, talk, user

FORMATS = ("claude", "v1", "v2", "codex", "gemini", "harnmem")


def converse(form, home, name, *prompts, reply="Right.", folder=None, job=False):
    """Append prompts, each with the reply. A `job` is marked as a memory tool's, in a format that can say so."""
    turns = [turn for prompt in prompts for turn in (("user", prompt), ("assistant", reply))]
    WRITERS[form](home, name, turns, str(folder or os.getcwd()), job)


def _claude(home, name, turns, folder, job):
    talk(home, *((user if role == "user" else assistant)(text) for role, text in turns), name=name, folder=folder)


def _codex(home, name, turns, folder, job):
    path = home / f".codex/sessions/2027/01/02/rollout-2027-01-02T09-00-00-{name}.jsonl"
    meta = {"id": name, "cwd": folder, "source": "cli", "thread_source": "memory_consolidation" if job else "user"}
    records = [] if path.exists() else [{"type": "session_meta", "payload": meta}]
    for role, text in turns:
        kind, block = ("UserMessage", "text") if role == "user" else ("AgentMessage", "Text")
        item = {"type": kind, "id": str(uuid.uuid4()), "content": [{"type": block, "text": text}]}
        records.append({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})
    _append(path, ({"timestamp": WHEN} | record for record in records))


def _gemini(home, name, turns, folder, job):
    directory = home / ".gemini/tmp" / os.path.basename(folder)
    path = directory / f"chats/session-2027-01-02T09-00-{name}.jsonl"
    records = [] if path.exists() else [{"sessionId": name, "kind": "subagent" if job else "main"}]
    for role, text in turns:
        said = {"type": "user", "content": [{"text": text}]} if role == "user" else {"type": "gemini", "content": text}
        records += [{"id": str(uuid.uuid4()), "timestamp": WHEN} | said, {"$set": {"lastUpdated": WHEN}}]
    _append(path, records)
    (directory / ".project_root").write_text(folder)


def _harnmem(home, name, turns, folder, job):
    records = ({"ts": time.time_ns() / 1e6, "role": role, "text": text, "cwd": folder} for role, text in turns)
    _append(home / f".harnmem/sessions/20270102/opencode_{name}.jsonl", records)


def _append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def _opencode(layout, sessions):
    def write(home, name, turns, folder, job):
        is_new = not database(home).exists()
        database(home).parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(database(home))) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            if is_new:
                db.execute("ATTACH ? AS real", [str(REAL / f"opencode/{layout}.sqlite")])
                for table in TABLES[layout]:
                    db.execute(f"CREATE TABLE {table} AS SELECT * FROM real.{table} WHERE 0")
            now = time.time_ns() / 1e6
            if not db.execute(f"SELECT 1 FROM {sessions} WHERE id = ?", [name]).fetchone():
                _insert(db, sessions, id=name, directory=folder, time_created=now, time_updated=now)
            for step, (role, text) in enumerate(turns):
                row = {"id": f"msg_{uuid.uuid4().hex}", "session_id": name, "time_created": now + step / 1000}
                data, part = {"agent": "opencode-memory-extract" if job else "build"}, {"type": "text", "text": text}
                if layout == "v1":
                    _insert(db, "message", **row, data=json.dumps(data | {"role": role}))
                    _insert(db, "part", id="prt_1", message_id=row["id"], data=json.dumps(part))
                else:
                    data |= {"text": text} if role == "user" else {"content": [part]}
                    _insert(db, "session_message", **row, type=role, seq=row["time_created"], data=json.dumps(data))

    return write


def _insert(db, table, **row):
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", list(row.values()))


TABLES = {"v1": ("session", "message", "part"), "v2": ("session_v2", "session_message")}
WRITERS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "harnmem": _harnmem}
WRITERS |= {layout: _opencode(layout, tables[0]) for layout, tables in TABLES.items()}
