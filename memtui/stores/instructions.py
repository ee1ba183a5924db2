"""The rules in CLAUDE.md and AGENTS.md, and whether a fact repeats or contradicts one. The files are only read."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memtui.file_state import text_in
from memtui.language.compare import CLAUSE_BREAK, NEGATION, RIVALS, Relation, compare, parse, statements_of, terms
from memtui.language.literals import missing
from memtui.language.tokens import sentences, unwrapped, words
from memtui.markdown.index import BULLET, items
from memtui.memory import Fields, Memory
from memtui.stores.contract import Store
from memtui.stores.files import is_inside

SAME_RULE = 0.65  # the likeness at which opposite statements cannot both hold
LONGEST_REPEAT = 600  # characters; a longer memory is taken to say more than the rules
LABEL_WORDS = 3  # a description this short names a subject, and states nothing
IMPORT = re.compile(r"(?m)(?:^| )@([\w./~-]+\.md)\b")
CONDITION = re.compile(r"\b(?:only|unless|except|until|without|if|when|before|after|or|may)\b|[<>]")


class Rule(NamedTuple):
    text: str  # one sentence
    path: str
    line: int


class Instructions:
    def __init__(self, stores: Mapping[str, Store], project: str | None, read: dict[str, list[Rule]]) -> None:
        """Read the rules that each store's agent loads in the project, or everywhere if there is none.

        `read` keeps each file's rules for the next project, which shares the user's files.
        """
        places = [project, None] if project and os.path.isabs(project) else [None]
        self._loaded_by: dict[Rule, set[str]] = {}
        self._by_term: dict[str, list[Rule]] = {}
        files = {name: [path for at in places for path in store.instructions(at)] for name, store in stores.items()}
        for path in sorted(set().union(*files.values())):
            if path not in read:
                read[path] = list(_read_rules(path))
            for rule in read[path]:
                self._loaded_by.setdefault(rule, set()).update(name for name in files if path in files[name])
        for rule in self._loaded_by:
            for term in set(terms(rule.text)):
                self._by_term.setdefault(term, []).append(rule)

    def repeated_by(self, fact: Memory | Fields, store: str) -> Rule | None:
        """Return the rule that the fact starts with, if all that it says is in rules that the store's agent loads."""
        description, body, first = fact.description or "", fact.body or "", None
        if len(body) > LONGEST_REPEAT:
            return None
        if body and len(words(description)) <= LABEL_WORDS and not missing(description, body, with_names=False):
            description = ""
        for text in sentences(unwrapped(f"{body}\n\n{description}")):
            rule = next((r for r in self._near(text, fact) if store in self._loaded_by[r] and _states(r, text)), None)
            if not rule:
                return None
            first = first or rule
        return first

    def contradicted_by(self, fact: Memory | Fields) -> Rule | None:
        """Return a rule that the fact opposes under the same conditions, unless another rule agrees with the fact."""
        for text in statements_of(fact) if self._by_term else ():
            pairs = [(rule, compare(text, rule.text)) for rule in self._near(text, fact)]
            found = {pair.relation: rule for rule, pair in reversed(pairs) if pair.likeness >= SAME_RULE}
            rule = found.get(Relation.OPPOSITE)
            if rule and Relation.SAME not in found and _conditions(text) == _conditions(rule.text):
                return rule
        return None

    def _near(self, text: str, fact: Memory | Fields) -> list[Rule]:
        """Return the rules that have about half of the text's terms or their rivals, but for the fact's own file."""
        topic = set(terms(text))
        wanted = sorted(topic.union(*(RIVALS.get(term, ()) for term in topic)))
        shared = Counter(rule for term in wanted for rule in self._by_term.get(term, ()))
        near = (rule for rule, count in shared.items() if 2 * count >= len(topic))
        return [r for r in near if isinstance(fact, Fields) or os.path.realpath(r.path) != os.path.realpath(fact.path)]


def _states(rule: Rule, text: str) -> bool:
    """Return whether the rule, or its first clause, says just what the text does. A narrower rule does not."""
    stated = (rule.text, CLAUSE_BREAK.split(rule.text)[0])
    same = any(parse(s).topic == parse(text).topic and compare(text, s).relation is Relation.SAME for s in stated)
    return same and _conditions(text) == _conditions(rule.text) and not missing(text, rule.text, with_names=False)


def _conditions(text: str) -> set[str]:
    return set(CONDITION.findall(text.lower()))


def _read_rules(path: str, follow: bool = True) -> Iterator[Rule]:
    text, lead_in = text_in(path), ""
    for item in items(text):
        if not BULLET.match(item.text):
            lead_in = ""
        # Under "Never:" or "What to avoid", a line means the reverse of what it says.
        if not (item.text.lstrip().startswith(("```", "~~~")) or NEGATION.search(f"{item.heading} {lead_in}")):
            yield from (Rule(sentence, path, item.start + 1) for sentence in sentences(unwrapped(item.text)))
        if item.text.rstrip("* ").endswith(":"):
            lead_in = item.text
    folder = os.path.dirname(os.path.realpath(path))
    for name in IMPORT.findall(text) if follow else ():
        imported = os.path.realpath(os.path.join(folder, name))
        if is_inside(imported, folder):  # a repository does not choose what else we read
            yield from _read_rules(imported, follow=False)
