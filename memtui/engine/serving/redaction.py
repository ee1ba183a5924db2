"""Taking secrets and invisible text out of memories. Scans for secrets are slow, so their verdicts are cached."""

import hashlib
from collections.abc import Iterable
from typing import Any

from memtui.engine.serving.sessions import Sessions
from memtui.invisible import stripped
from memtui.memory import Memory
from memtui.stores.files import stamp_of
from memtui.text import beginning

LONGEST_BODY = 40_000  # characters; more would not fit a tool's result
CUT = "\n[The rest of this memory is too long to serve.]"
FIELDS = ("title", "name", "description", "type", "index_line", "body")
INSTALLED = stamp_of(__file__)  # an upgrade may find secrets in what passed before


def screened(sessions: Sessions, memories: Iterable[Memory]) -> list[Memory]:
    """Return the memories as an agent may see them.

    Secrets are hidden before any text is cut, since a cut could part one from the label that gives it away.
    """
    shown, clean = [], {}
    for memory in memories:
        visible: dict[str, Any] = {field: stripped(text) for field in FIELDS if (text := getattr(memory, field))}
        memory = memory._replace(tags=tuple(map(stripped, memory.tags)), **visible)
        if len(memory.body) > LONGEST_BODY:
            memory = memory._replace(body=beginning(memory.body, LONGEST_BODY) + CUT)
        texts = [list(memory.tags), *(getattr(memory, field) for field in FIELDS)]
        key = f"clean {hashlib.sha256(ascii([INSTALLED, texts]).encode()).hexdigest()}"
        if not sessions.note(key):
            from memtui.secrets.redaction import Placeholders

            found = Placeholders(texts)
            if found.secrets:
                tags, *hidden = found.hidden
                memory = memory._replace(tags=tuple(tags), **dict(zip(FIELDS, hidden, strict=True)))
            else:
                clean[key] = True
        shown.append(memory)
    if clean:
        sessions.keep(clean)
    return shown
