"""Which memories bear on a prompt. A search always has a best match; here the usual answer is none."""

import json
import math
import sqlite3
from typing import NamedTuple

from memtui import daemon_client
from memtui.engine.core import Engine
from memtui.engine.serving.view import AgentView
from memtui.language.stated_time import time_in_name
from memtui.memory import RULE_TYPES, Memory, Scope
from memtui.search import word_index
from memtui.search.filters import Condition
from memtui.search.folding import fold
from memtui.search.language_detection import foreign_stop_words
from memtui.search.query import Query
from memtui.search.query_expansion import QueryReader, Term
from memtui.search.selection import Selection
from memtui.search.word_forms import CHATTER, CHATTER_WEIGHT
from memtui.text import readable
from memtui.transcripts.opt_out import is_private

FIRST_WORDS, LAST_WORDS = 40, 30  # a request stands before or after what was pasted
LONGEST_PROMPT = 50_000  # characters for `watch`; it sends no server a prompt that is so long
MOST_TERMS = 24
SCORED = 20  # memories that words propose
UNSEEN = 20  # memories assumed to lack a word, since a small project cannot show that one is common
SATURATION, LENGTH_PENALTY, USUAL_WORDS = 2.0, 0.75, 250  # BM25's k1, b and average length
RULE, LOG = 1.25, 0.8  # a standing rule bears on more prompts than other notes, and the log of one day on fewer
MEANING, BY_CHANCE = 2.0, 0.08  # what a cosine counts for beside words, and how far above the average one must be
NEEDED, NEAR_BEST = 0.6, 0.65  # a score, and a share of the best one
# A terse prompt has too few words to score. This is the least for the only memory that has them all in its heading,
# or, for identifiers, anywhere.
SOLE_MATCH = 0.7


class Keyword(NamedTuple):
    """A word of a prompt, with how much it tells."""

    term: Term
    weight: float  # up to 1, for a word that only one memory holds

    def times_in(self, text: str) -> float:
        """Return how often a text in `index_form` holds it."""
        return sum(worth * text.count(f" {spelling} ") for spelling, worth in self.term.spellings.items())


class Ranking(NamedTuple):
    """The memories that a prompt may concern, with their scores."""

    scores: dict[Memory, float]  # best first
    keywords: list[Keyword]

    def relevant(self) -> list[Memory]:
        """Return those that score enough to be recalled."""
        needed = max(NEEDED, NEAR_BEST * max(self.scores.values(), default=0))
        return [memory for memory, score in self.scores.items() if score >= needed]


class _ExactReader(QueryReader):
    def _repair(self, word: str) -> list[str]:
        return []  # most words of a prompt are in no memory, and are not typos


def rank(view: AgentView, prompt: str) -> Ranking:
    """Score the likeliest memories by the sum of BM25F and, if `watch` has vectors, their nearness in meaning."""
    db, within = view.engine.catalog.cache.db, _covered(view.engine, view.project, view.subagent)
    request = " ".join(_ends(prompt))
    asked = _asked(db, request)
    if CHATTER.issuperset(keyword.term.typed for keyword in asked):
        return Ranking({}, [])
    keywords, rows = _proposed(db, asked, within)
    nearness: dict[int, float] = {}
    if view.settings.semantic:
        # Loading the embedding model would take ten times as long as all the rest, so meaning needs `watch`.
        folder = view.engine.folder if view.project == view.engine.here else view.project
        near = {"prompt": request, "rows": rows, "subagent": view.subagent, "whole": prompt[:LONGEST_PROMPT]}
        nearness = dict(daemon_client.ask("near", folder, near) or ())
    by_words = _by_words(db, asked, keywords, [*rows, *nearness])
    scores = {}
    for row, memory in view.at(by_words).items():
        score = by_words[row] + MEANING * (nearness.get(row, BY_CHANCE) - BY_CHANCE)
        scores[memory] = score * _prior(memory)
    best = sorted(scores, key=lambda memory: (-scores[memory], not memory.pinned, -memory.modified))
    return Ranking({memory: scores[memory] for memory in best}, keywords)


def keywords_of(view: AgentView, prompt: str) -> list[Keyword]:
    """Return those of a prompt's words that some memory holds."""
    db = view.engine.catalog.cache.db
    return _proposed(db, _asked(db, " ".join(_ends(prompt))), _covered(view.engine, view.project, view.subagent))[0]


def near_in_meaning(
    engine: Engine, prompt: str, rows: list[int], subagent: str | None, whole: str
) -> list[tuple[int, float]]:
    """Answer for `watch`: how near these rows, and the nearest others of the current project, are to the prompt.

    `prompt` holds only its ends. What goes to a server is cut from the `whole`, once its secrets are hidden."""
    if engine.settings.embeds_on_a_server and is_private(whole):
        return []
    text = whole if engine.settings.embeds_on_a_server else prompt
    return list(engine.finder.nearness(text, _covered(engine, engine.here, subagent), rows).items())


def _prior(memory: Memory) -> float:
    if memory.pinned:
        return RULE
    return (RULE if memory.type in RULE_TYPES else 1) * (LOG if time_in_name(memory) else 1)


def _covered(engine: Engine, project: str, subagent: str | None) -> Condition:
    """Return the condition for the main agent's memories, or for those of one subagent."""
    where, values = Selection(project).where()
    if subagent is None:
        return Condition(f"{where} AND scope != 'agent'", values)
    name = subagent.replace(":", "-")  # a plugin's subagent is PLUGIN:NAME
    roots = [
        collection.root
        for collection in engine.catalog.collections()
        if (collection.scope, collection.label) == (Scope.AGENT, name)
    ]
    own = "status = 'active' AND (project = ? OR project IS NULL) AND root IN (SELECT value FROM json_each(?))"
    return Condition(own, [project, json.dumps(roots)])


def _ends(prompt: str) -> list[str]:
    chunks = readable(prompt).replace("\0", " ").split()
    return [chunk[:100] for chunk in chunks[:FIRST_WORDS] + chunks[FIRST_WORDS:][-LAST_WORDS:]]


def _asked(db: sqlite3.Connection, request: str) -> list[Keyword]:
    """Return its words, the telling ones first. Nothing in a prompt is a filter or an exclusion."""
    empty = {" ".join(fold(word)) for word in foreign_stop_words(request)}

    def weight(typed: str) -> float:
        parts = typed.split()
        if typed in empty or empty.issuperset(parts) or len(typed) < (3 if typed.isdigit() else 2):
            return 0
        # In unspaced text a term is a pair of characters, and a stop word may also be half of a real word.
        return CHATTER_WEIGHT if typed in CHATTER or not empty.isdisjoint(parts) else 1

    terms = _ExactReader(db, 3).terms(Query(request.split(), [], [], [], False))
    keywords = [Keyword(term, weight(term.typed)) for term in terms]
    return sorted((keyword for keyword in keywords if keyword.weight), key=lambda keyword: -keyword.weight)


def _proposed(db: sqlite3.Connection, asked: list[Keyword], within: Condition) -> tuple[list[Keyword], list[int]]:
    """Return the keywords that some memory holds, weighted by rarity, and the rows that FTS5 ranks best for them."""
    listing = f"SELECT count(*), json_group_array(row) FROM memories WHERE {within.sql}"
    size, covered = db.execute(listing, within.values).fetchone()
    holding = "FROM words WHERE words MATCH ? AND +rowid IN (SELECT value FROM json_each(?))"
    keywords = []
    for term, weight in [keyword for keyword in asked if keyword.term.spellings][:MOST_TERMS]:
        (count,) = db.execute(f"SELECT count(*) {holding}", [term.expression(completed=False), covered]).fetchone()
        if count:
            # The root keeps one rare word, which may be there by chance, from outweighing several common ones.
            rarity = math.sqrt(math.log((size + UNSEEN) / count) / math.log(size + UNSEEN))
            keywords.append(Keyword(term, weight * rarity))
    if not keywords:
        return [], []
    anything = " OR ".join(keyword.term.expression(completed=False) for keyword in keywords)
    best = db.execute(f"SELECT rowid {holding} ORDER BY {word_index.RANK} LIMIT ?", [anything, covered, SCORED])
    return keywords, [row for (row,) in best]


def _by_words(db: sqlite3.Connection, asked: list[Keyword], found: list[Keyword], rows: list[int]) -> dict[int, float]:
    """Return BM25F by row. `found` holds those of the keywords that some memory has."""
    chosen = f"SELECT rowid, {word_index.TEXTS} FROM words WHERE rowid IN (SELECT value FROM json_each(?))"
    length = max(sum(keyword.weight for keyword in asked[:MOST_TERMS]), 1) ** 0.25  # more words match more by chance
    telling = {keyword.term.typed for keyword in asked} - CHATTER
    scores, complete = {}, []
    for row, *columns in db.execute(chosen, [json.dumps(rows)]):
        held = list(zip(found, _frequencies(found, columns), strict=True))
        scores[row] = sum(keyword.weight * times / (times + SATURATION) for keyword, times in held) / length
        heading = columns[0] + columns[1]
        named = {
            keyword.term.typed for keyword, times in held if times and (keyword.term.exact or keyword.times_in(heading))
        }
        if telling <= named:
            complete.append(row)
    if len(complete) == 1:
        scores[complete[0]] = max(scores[complete[0]], SOLE_MATCH)
    return scores


def _frequencies(keywords: list[Keyword], columns: list[str]) -> list[float]:
    """Return each keyword's weighted count.

    Words count for more in a short memory. A long body dilutes its own words, and not those of the heading.
    """
    texts = {name: text.split() for name, text in zip(word_index.WEIGHTS, columns, strict=True)}
    length = 1 - LENGTH_PENALTY + LENGTH_PENALTY * len(texts["body"]) / USUAL_WORDS
    fields = [
        (word_index.WEIGHTS[name] / (length if name == "body" else min(length, 1)), f" {' '.join(text)} ")
        for name, text in texts.items()
    ]
    return [sum(weight * keyword.times_in(text) for weight, text in fields) for keyword in keywords]
