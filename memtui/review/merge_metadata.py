"""What a memory says outside its text: in its index line, and in header keys that no store knows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from memtui.changes.editor import Editor
from memtui.language.tokens import words
from memtui.markdown import header
from memtui.markdown.index import Item, items
from memtui.markdown.links import Reference, loose, path_of, stem
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.stores.abilities import index_of
from memtui.text import lines_of, one_line, readable, replace_lines

# Compared elsewhere, or kept by the owning tool about the file itself.
ACCOUNTED_FOR = (
    r"name|title|description|type|tags|id|created\w*|updated\w*|modified|origin\w*|node_type|source\.\w+"
    r"|last_used|used_count|valid_from|observed_at|evidence|provenance"
)


def lost_in_merge(plan: Plan, keeper: Memory, spare: Memory, *, rewritten: bool) -> list[str]:
    """Return the header keys, and unless the keeper is `rewritten` the texts, in which `spare` says something else."""
    ours, theirs = _header(plan, keeper), _header(plan, spare)
    lost = [key for key, value in theirs.items() if ours.get(key) != value and not re.fullmatch(ACCOUNTED_FOR, key)]
    for field in () if rewritten else ("description", "body"):
        if one_line(getattr(spare, field) or "") not in ("", one_line(getattr(keeper, field) or "")):
            lost.append(f"its {field}")
    return lost


def _header(plan: Plan, memory: Memory) -> dict[str, object]:
    text = "" if memory.key else readable(plan.text(memory.path))
    comments = re.findall(r"(?m)^#.*\S", header.cut(text).header)
    fields = {key.removeprefix("metadata."): value for key, value in header.parse(text)[0].items()}
    return fields | dict.fromkeys(comments, True)


@contextmanager
def keeping_hooks(editor: Editor, plan: Plan, successor: Memory) -> Iterator[None]:
    """Move the hook of each index line that the block removes to the successor's line, unless it has those words."""
    index = index_of(editor.stores[successor.store], successor.collection) or ""
    before = items(plan.text(index)) if index else ()
    yield
    after = items(plan.text(index)) if before else ()
    own = [item for item in after if item.is_pointer and any(_leads_to(link, index, successor) for link in item.links)]
    if not own:
        return
    old, new = {item.text for item in before}, {item.text for item in after}
    known = _flat(" ".join([*(new - old), *(item.text for item in own), plan.text(successor.path)]))
    line = first = lines_of(plan.text(index))[own[0].start].removeprefix("\ufeff").rstrip()
    for item in before:
        if item.is_pointer and item.text not in new and not _lists_several(item):
            hook = one_line(item.text[item.links[0].span[1] :]).lstrip(" *—–-:")
            if words(hook) and _flat(hook) not in known + _flat(line):
                line += f"{' —' if line.endswith(('.md)', ']]')) else ';'} {hook}"
    if line != first:
        plan.write(index, replace_lines(plan.text(index), own[0].start, own[0].start + 1, [line]))


def _leads_to(link: Reference, index: str, memory: Memory) -> bool:
    if link.kind == "wiki":
        return loose(link.target) == loose(stem(memory.path))
    return path_of(link, index) == memory.path


def _lists_several(item: Item) -> bool:
    """Return whether a line links to several files. Such a line only loses a link, and keeps its hook."""
    return len({link.target for link in item.links if link.kind == "markdown"}) > 1


def _flat(text: str) -> str:
    return f" {' '.join(words(text))} "
