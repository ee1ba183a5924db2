"""The sentences of standing instructions, and whether a fact repeats or contradicts one."""

import os
import re
from collections import Counter
from typing import NamedTuple

from memtui.language.compare import CLAUSE_BREAK, NEGATION, RIVALS, Relation, compare, parse, statements_of, terms
from memtui.language.literals import missing
from memtui.language.tokens import sentences, unwrapped, words
from memtui.loading.rule_files import header_of
from memtui.loading.standing_instructions import StandingInstructions
from memtui.markdown.index import BULLET, items
from memtui.memory import Fields, Memory, Scope
from memtui.stores.files import is_inside

SAME_RULE = 0.65  # the likeness at which opposite statements cannot both hold
LONGEST_REPEAT = 600  # characters; a longer memory is taken to say more than the rules
LABEL_WORDS = 3  # a description this short names a subject, and states nothing
CONDITION = re.compile(r"\b(?:only|unless|except|until|without|if|when|before|after|or|may)\b|[<>]")


class Rule(NamedTuple):
    """One sentence of standing instructions, and where it stands."""

    text: str  # one sentence
    path: str
    line: int


class Instructions:
    """The rules that one store's agent loads, indexed by their terms."""

    def __init__(self, standing: StandingInstructions, store: str, project: str | None) -> None:
        """Read the rules that a store's agent loads at the start of a project, or of any if there is none."""
        self._by_term: dict[str, list[Rule]] = {}
        self._paths: set[str] = set()
        self._preferences: set[str] = set()  # memories for every project, to which one may make an exception
        for row in standing.rows(store, project):
            self._paths.add(os.path.realpath(row.path))
            if row.scope == Scope.USER and "name" in header_of(standing.files.text(row.path)):
                self._preferences.add(row.path)
            for rule, topic in standing.files.memo(_read_rules, row.path, row.text, standing.files.text(row.path)):
                for term in topic:
                    self._by_term.setdefault(term, []).append(rule)

    def repeated_by(self, fact: Memory | Fields) -> Rule | None:
        """Return the rule that the fact starts with, if all that it says is in the rules."""
        description, body, first = fact.description or "", fact.body or "", None
        if len(body) > LONGEST_REPEAT or not self._by_term:
            return None
        if body and len(words(description)) <= LABEL_WORDS and not missing(description, body, with_names=False):
            description = ""
        for text in sentences(unwrapped(f"{body}\n\n{description}")):
            rule = next((r for r in self._near(text, fact) if _states(r, text)), None)
            if not rule:
                return None
            first = first or rule
        return first

    def contradicted_by(self, fact: Memory | Fields) -> Rule | None:
        """Return a rule that the fact opposes under the same conditions, unless another rule agrees with the fact."""
        for text in statements_of(fact) if self._by_term else ():
            pairs = [(rule, compare(text, rule.text)) for rule in self._near(text, fact)]
            pairs = [(rule, pair) for rule, pair in pairs if rule.path not in self._preferences]
            found = {pair.relation: rule for rule, pair in reversed(pairs) if pair.likeness >= SAME_RULE}
            rule = found.get(Relation.OPPOSITE)
            if rule and Relation.SAME not in found and _conditions(text) == _conditions(rule.text):
                return rule
        return None

    def _near(self, text: str, fact: Memory | Fields) -> list[Rule]:
        """Return the rules that have about half of the text's terms or their rivals.

        A memory that is itself a rule or an import is not compared with its like, or each would replace the other.
        """
        topic = set(terms(text))
        wanted = sorted(topic.union(*(RIVALS.get(term, ()) for term in topic)))
        shared = Counter(rule for term in wanted for rule in self._by_term.get(term, ()))
        near = [rule for rule, count in shared.items() if 2 * count >= len(topic)]
        if near and isinstance(fact, Memory) and os.path.realpath(fact.path) in self._paths:
            own = os.path.realpath(fact.path)
            return [
                rule for rule in near if (at := os.path.realpath(rule.path)) != own and not is_inside(at, fact.root)
            ]
        return near


def _states(rule: Rule, text: str) -> bool:
    """Return whether the rule, or its first clause, says just what the text does. A narrower rule does not."""
    stated = (rule.text, CLAUSE_BREAK.split(rule.text)[0])
    same = any(parse(s).topic == parse(text).topic and compare(text, s).relation is Relation.SAME for s in stated)
    return same and _conditions(text) == _conditions(rule.text) and not missing(text, rule.text, with_names=False)


def _conditions(text: str) -> set[str]:
    return set(CONDITION.findall(text.lower()))


def _read_rules(path: str, text: str, stored: str) -> list[tuple[Rule, set[str]]]:
    """Return the rules in the part of a file that loads, each with its terms. Lines are those of the stored text."""
    found: list[Rule] = []
    lead_in, position, line = "", 0, 1
    for item in items(text):
        start = max(position, stored.find(item.text.partition("\n")[0], position))
        position, line = start, line + stored.count("\n", position, start)
        if not BULLET.match(item.text):
            lead_in = ""
        # Under "Never:" or "What to avoid", a line means the reverse of what it says.
        if not (item.text.lstrip().startswith(("```", "~~~")) or NEGATION.search(f"{item.heading} {lead_in}")):
            found += (Rule(sentence, path, line) for sentence in sentences(unwrapped(item.text)))
        if item.text.rstrip("* ").endswith(":"):
            lead_in = item.text
    return [(rule, set(terms(rule.text))) for rule in found]
