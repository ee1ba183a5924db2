"""Which memories bear on a prompt. A search always has a best match; here the usual answer is none."""

import math
import sqlite3

from memtui import remote
from memtui.engine.core import Engine
from memtui.engine.serving.view import View
from memtui.memory import Memory
from memtui.search.language import STOP_WORDS
from memtui.search.query import Query
from memtui.search.selection import Selection
from memtui.search.terms import Reader, Term
from memtui.text import readable

FIRST_WORDS, LAST_WORDS = 40, 30  # a request stands before or after what was pasted
MOST_TERMS = 24
CANDIDATES = 20
UNSEEN = 20  # memories assumed to lack a word, since a small project cannot show that one is common
IN_BODY = 0.6  # of a word in the title or description
USUAL_BODY = 2_000  # characters; a longer one holds any word more easily
NEEDED = 0.42  # times the root of the prompt's length in words
NEAR_BEST = 0.5
NEAR, NEAR_NEAREST = 0.35, 0.85  # a cosine, and a share of the best one
# What people say to an agent whatever the topic.
CHATTER = STOP_WORDS | frozenset(
    """add after again ahead all also always another anything back before better cannot change check code
    continue decide decided didn doesn don done each else every everything explain file files find fine first
    fix get give go going good got great hello help here hey hi isn just keep know last let lets like look looks
    make many may maybe might more much must need needs never new next no not now off ok okay one only other out
    over please proceed put really recall remember remind right run same say see show something start still sure
    take tell thank thanks thing things think through time today too try under up us use used using very want
    way well work working works write wrong yeah yes yet
    """.split()  # noqa: SIM905
)


class _ExactReader(Reader):
    def _repair(self, word: str) -> list[str]:
        return []  # most words of a prompt are in no memory, and are not typos


def relevant(view: View, prompt: str, *, strict: bool = True) -> list[Memory]:
    """Best first. Each shared word counts by how rare it is here; `strict` asks for enough of them."""
    db, (where, values) = view.engine.catalog.cache.db, Selection(view.project).where()
    where += " AND scope != 'agent'"
    (size,) = db.execute(f"SELECT count(*) FROM memories WHERE {where}", values).fetchone()
    terms = _terms(db, prompt) if size else []
    holding = f"SELECT rowid FROM words WHERE words MATCH ? AND +rowid IN (SELECT row FROM memories WHERE {where})"
    evidence: dict[int, list[float]] = {}  # from its heading, and from its body
    for term in [term for term in terms if term.spellings][:MOST_TERMS]:
        expression = term.expression(completed=False)
        if rows := db.execute(holding, [expression, *values]).fetchall():
            headed = set(db.execute(holding, [f"{{title summary}} : {expression}", *values]))
            rarity = math.log((size + UNSEEN) / len(rows)) / math.log(size + UNSEEN)
            for row in rows:
                evidence.setdefault(row[0], [0, 0])[not (term.exact or row in headed)] += rarity
    likely = sorted(evidence, key=lambda row: -evidence[row][0] - IN_BODY * evidence[row][1])[: 2 * CANDIDATES]
    scores = {
        memory: evidence[row][0] + IN_BODY * evidence[row][1] / max(1, len(memory.body) / USUAL_BODY) ** 0.25
        for row, memory in view.at(likely).items()
    }
    needed = max(NEEDED * min(len(terms), MOST_TERMS) ** 0.5, NEAR_BEST * max(scores.values(), default=0))
    best = sorted(scores, key=lambda memory: (-scores[memory], not memory.pinned, -memory.modified))
    by_words = [memory for memory in best if scores[memory] >= needed or not strict]
    # Loading the embedding model would take ten times as long as all the rest, so meaning needs `watch`.
    asked = {"prompt": " ".join(_words(prompt))}
    near = (terms and view.engine.settings.semantic and remote.ask("near", view.project, asked)) or ()
    by_meaning = [memory for memory in view.at(near).values() if memory.scope != "agent"]
    both = sorted(by_meaning, key=lambda memory: memory not in by_words)
    return list(dict.fromkeys([*both[:1], *by_words[:2], *both, *by_words]))[:CANDIDATES]


def near_in_meaning(engine: Engine, prompt: str) -> list[int]:
    """The rows of the current project's memories that say much the same as the prompt."""
    probe = Memory("", "", "", "", "project", None, prompt, 0, project=engine.here)
    hits = engine.finder.similar(probe, CANDIDATES)
    return [row for row, cosine in hits if cosine >= max(NEAR, NEAR_NEAREST * hits[0].score) and engine.finder.semantic]


def _words(prompt: str) -> list[str]:
    words = readable(prompt).replace("\0", " ").split()
    return [word[:100] for word in words[:FIRST_WORDS] + words[FIRST_WORDS:][-LAST_WORDS:]]


def _terms(db: sqlite3.Connection, prompt: str) -> list[Term]:
    """Nothing in a prompt is a filter or an exclusion."""
    terms = _ExactReader(db, 3).terms(Query(_words(prompt), [], [], [], False))
    return [term for term in terms if term.typed not in CHATTER and not (term.typed.isdigit() and len(term.typed) < 3)]
