"""Copy conversations into HarnMem's journal, from which its own extraction learns."""

import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from memtui.integrations.harnmem.layout import Layout
from memtui.plan import Plan
from memtui.secrets import redact
from memtui.stores.files import json_object
from memtui.transcripts import sources
from memtui.transcripts.exchanges import exchanges
from memtui.transcripts.turns import Conversation, Speaker

LONGEST_TEXT = 4096  # UTF-16 units


def can_export() -> bool:
    """Return whether HarnMem is set up, in a version that we can write for."""
    layout = Layout()
    return os.path.isfile(layout.version) and not layout.newer()


def export(plan: Plan, conversations: Iterable[Conversation]) -> None:
    """Stage the turns of these conversations that the journal lacks."""
    layout = Layout()
    entries: dict[str, list[dict[str, object]]] = {}
    for conversation in conversations:
        name = re.sub(r"[^\w-]", "-", f"{conversation.agent}_{conversation.id}")
        for day, entry in _entries(conversation):
            entries.setdefault(layout.path("sessions", day, f"{name}.jsonl"), []).append(entry)
    plan.excerpting = redact  # these files grow with each turn, and hold whatever HarnMem's own adapter wrote
    for path, wanted in entries.items():
        text = plan.text(path)
        # HarnMem's own adapter may have written the same turns, with times of its own.
        held = set(map(_mark, _records(text)))
        if lines := [json.dumps(entry, ensure_ascii=False) + "\n" for entry in wanted if _mark(entry) not in held]:
            gap = "\n" if text and not text.endswith("\n") else ""
            plan.write(path, text + gap + "".join(lines))


def _entries(conversation: Conversation) -> Iterator[tuple[str, dict[str, object]]]:
    for said, replies, _, withheld in exchanges(sources.turns(conversation)):
        if not (withheld or said.copied):
            day = time.strftime("%Y%m%d", time.localtime(said.time))
            for later, (role, text) in enumerate(
                [(Speaker.USER, said.text), *((Speaker.ASSISTANT, reply) for reply in replies)]
            ):
                units = redact(text).encode("utf-16-le")[: 2 * LONGEST_TEXT]
                cut = units.decode("utf-16-le", errors="ignore")
                yield day, {"ts": int(said.time * 1000) + later, "role": role, "text": cut, "cwd": conversation.folder}


def _records(text: str) -> Iterator[dict[str, object]]:
    for line in text.removeprefix("\ufeff").split("\n"):
        with suppress(ValueError):
            yield json_object(json.loads(line))


def _mark(entry: dict[str, object]) -> str:
    return f"{entry.get('role')} {str(entry.get('text'))[:200]}"
