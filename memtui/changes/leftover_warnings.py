"""Tell the user which of a tool's derived files still say what a change takes out of a memory."""

import re
from collections import Counter

from memtui.file_state import text_in
from memtui.language.tokens import sentences, stems
from memtui.memory import Collection, Memory, text_of
from memtui.plan import Plan
from memtui.stores.contract import Store

Line = tuple[str, int]  # a file, and a line's number in it
SHARE = 0.6  # of a sentence's words; a summary rewords the rest
FEWEST_WORDS = 2
COMMON = 200  # lines; a word in more of them tells nothing
MOST_NAMED = 5


def note_copies(plan: Plan, store: Store, old: Memory, new: Memory | None = None) -> None:
    """Add a note that names the files. `new` is what stays: the edited memory, or the one that replaces it."""
    lines_with = plan.memo(_lines_by_word, store, old.collection)
    if not lines_with:
        return
    kept = text_of(new) if new else ""
    kept_words = _words(kept)
    holders: set[str] = set()
    for sentence in set(sentences(text_of(old))) - set(sentences(kept)):
        words = {word for word in _words(sentence) if len(lines_with.get(word, ())) <= COMMON}
        shared = Counter(line for word in words for line in lines_with.get(word, ()))
        with_removed_word = {line for word in words - kept_words for line in lines_with.get(word, ())}
        holders.update(line[0] for line in with_removed_word if shared[line] >= max(FEWEST_WORDS, SHARE * len(words)))
    if paths := sorted(holders - {old.path}, key=lambda path: (len(path), path)):
        more = f" and {len(paths) - MOST_NAMED} more" if paths[MOST_NAMED:] else ""
        plan.note(f"{store.label} seems to keep what was taken out in {', '.join(paths[:MOST_NAMED])}{more}.")


def _lines_by_word(store: Store, collection: Collection) -> dict[str, list[Line]]:
    found: dict[str, list[Line]] = {}
    for path in store.derived(collection):
        for number, line in enumerate(text_in(path).split("\n")):
            for word in () if re.match(r"(?:applies_to|cwd|rollout_path):", line) else _words(line):
                found.setdefault(word, []).append((path, number))
    return found


def _words(text: str) -> set[str]:
    return stems(text) | set(re.findall(r"\d+", text))
