"""Too much text in one place: an overgrown memory, an index over its limit, a journal that holds lasting facts."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import pairwise

from memtui.changes.transfer import Destination
from memtui.dream.advice import guards
from memtui.dream.advice.topics import Topic
from memtui.language.literals import FENCED
from memtui.language.tokens import share, stems
from memtui.llm.call import Json
from memtui.llm.notes import opening, shown
from memtui.llm.schemas import array, line, one_of, record
from memtui.markdown.links import references
from memtui.memory import Fields, Memory, text_of
from memtui.plan import Plan
from memtui.review.finding import Check, Code, option
from memtui.review.steps import Create, CreateBeside, Edit
from memtui.stores.contract import Store
from memtui.text import one_line, trimmed

OVERGROWN_CHARS = 6000
SHOWN_PARAGRAPHS, PARAGRAPH_CHARS = 100, 200
LONG_HOOK, SHORT_HOOK = 80, 60
KNOWN = 0.7  # of a new memory's words, in one that exists or was trashed


def is_overgrown(memory: Memory) -> bool:
    return len(memory.body) > OVERGROWN_CHARS and len(_paragraphs(memory.body)) > 2 and not memory.key


def long_lines(store: Store, plan: Plan, shelf: Sequence[Memory]) -> list[Memory]:
    """If the index is over its size limit, the memories with the longest hooks: enough of them to bring it under."""
    if not (index := store.index_of(shelf[0].shelf)):
        return []
    text, found = plan.text(index), []
    for memory in sorted(shelf, key=lambda memory: -len(_hook(memory))):
        if len(_hook(memory)) <= LONG_HOOK or (load := store.load(text)).size <= load.max_size:
            break
        text = text.replace(_hook(memory), "x" * (SHORT_HOOK + 3), 1)
        found.append(memory)
    return found


def _paragraphs(body: str) -> list[int]:
    """Where each starts. A code block is never cut."""
    fences = [block.span() for block in FENCED.finditer(body)]
    gaps = (gap.end() for gap in re.finditer(r"\n[ \t]*\n(?=\S)|\n(?=#{1,6} )", body))
    starts = [0, *(at for at in gaps if not any(start < at < end for start, end in fences))]
    return starts[:: -(-len(starts) // SHOWN_PARAGRAPHS)]


def _pieces(body: str, starts: list[int]) -> list[str]:
    return [body[start:end] for start, end in pairwise([*starts, len(body)])]


def _outline(memory: Memory, number: int) -> str:
    texts = _pieces(memory.body, _paragraphs(memory.body))
    body = "\n".join(f"paragraph {n}: {one_line(opening(text, PARAGRAPH_CHARS))}" for n, text in enumerate(texts, 1))
    return shown(memory._replace(body=body), number, len(body))


def _split(memory: Memory, answer: Json) -> Json | None:
    starts = _paragraphs(memory.body)
    named = {part["first_paragraph"]: part for part in answer["parts"] if 1 < part["first_paragraph"] <= len(starts)}
    if not named:
        return None
    cuts = [starts[int(number) - 1] for number in sorted(named)]
    parts = tuple(
        Fields(one_line(part["name"]), one_line(part["description"]), memory.type, memory.tags or None, trimmed(text))
        for (_, part), text in zip(sorted(named.items()), _pieces(memory.body, cuts), strict=True)
    )
    headings = "\n".join(f"{(part.name or '').lower()}\n{part.description}" for part in parts)
    return {
        "message": f"'{memory.title}' has grown to {len(memory.body):,} characters, and would become {len(parts) + 1}.",
        "checks": (
            Check(True, "Code cut the text between paragraphs, and changed none of it."),
            guards.adds_nothing(headings, [memory]),
            guards.in_its_words(headings, text_of(memory)),
        ),
        "options": option(
            "Split it",
            Edit(memory.id, Fields(body=trimmed(memory.body[: cuts[0]]))),
            *(CreateBeside(memory.id, part) for part in parts),
        ),
    }


def _hook(memory: Memory) -> str:
    """What follows the link on its index line, if that line lists nothing else."""
    links = references(memory.index_line or "")
    return (memory.index_line or "")[links[0].span[1] :] if len(links) == 1 else ""


def _with_hook(memory: Memory, number: int) -> str:
    return shown(memory, number, 600, f"index text: {_hook(memory).lstrip(' —–-:')}")


def _shorten(memory: Memory, answer: Json) -> Json | None:
    old, new = _hook(memory), one_line(answer["hook"])
    if not new:
        return None
    rest = f"{new}\n{memory.title}\n{text_of(memory)}"
    checks = [
        guards.adds_nothing(new, [memory]),
        guards.keeps_all(old, rest),
        guards.in_its_words(new, f"{old} {text_of(memory)}"),
    ]
    if share(stems(old), stems(rest)) < guards.RESTATED:
        checks.append(Check(False, "The old line says something that the memory does not."))
    shorter = f"{(memory.index_line or '').removesuffix(old)} — {new}"
    return {
        "message": f"The index is longer than the agent loads, and the line of '{memory.title}' is among its longest.",
        "checks": tuple(checks),
        "options": option("Shorten its line", Edit(memory.id, Fields(index_line=shorter))),
    }


def _distil(store: Store, known: list[tuple[Memory, set[str]]], entry: Memory, answer: Json) -> Json | None:
    name, description = one_line(answer["name"]), one_line(answer["description"])
    draft = Fields(name, description, answer["type"], body=trimmed(answer["body"]))
    if not (name and (topic := stems(draft.body or ""))):
        return None
    for memory, has in known:
        if share(topic, has) >= KNOWN and len(has) <= 10 * len(topic):
            raise guards.Refused(f"'{memory.title}' says it already, and is {memory.status}.")
    text = f"{name.lower()}\n{text_of(draft)}"
    return {
        "message": f"The journal entry '{entry.title}' holds a lasting fact for {store.label}. The entry stays.",
        "checks": (guards.adds_nothing(text, [entry]), guards.in_its_words(text, text_of(entry))),
        "options": option(f"Save '{name}'", Create(Destination(store.name, "project", entry.project), draft)),
    }


def distilling(store: Store, known: Iterable[Memory]) -> Topic:
    """For one project's journal. `known` is what the project remembers, or has had trashed."""
    return Topic(
        Code.DISTIL,
        "These notes are entries of a work journal. Find those that record something that will still matter in months: "
        "a decision with its reason, a preference of the user's, a trap. Progress and finished steps do not count. "
        "Write each as a short memory in the entry's own words, and add nothing.",
        {"name": line(60), "description": line(200), "type": one_of(*store.types), "body": line(1000)},
        partial(_distil, store, [(memory, stems(text_of(memory))) for memory in known]),
    )


SPLIT = Topic(
    Code.SPLIT,
    "These notes are long, so only the start of each paragraph is shown. Find those that cover several separate "
    "subjects. The first subject stays in the note. For each later one, give the number of its first paragraph, a "
    "short name and a description of one line, in the note's own words.",
    {"parts": array(record(first_paragraph={"type": "integer"}, name=line(60), description=line(200)), 8)},
    _split,
    _outline,
)
SHORTEN = Topic(
    Code.SHORTEN,
    f"Each note has a text in an index that has grown too long. Find those whose index text can be cut to {SHORT_HOOK} "
    "characters and still tell a reader when to open the note. Give that shorter text as the hook, and add nothing.",
    {"hook": line(SHORT_HOOK)},
    _shorten,
    _with_hook,
)
