"""Which memories bear on a prompt. A search always has a best match; here the usual answer is none."""

import math
import sqlite3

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
IN_BODY = 0.55  # of a word in the title or description
USUAL_BODY = 2_000  # characters; a longer one holds any word more easily
NEEDED = 0.42  # times the root of the prompt's length in words
NEAR_BEST = 0.5
# What people say to an agent whatever the topic.
CHATTER = STOP_WORDS | frozenset(
    """add again ahead all also always another anything back before after better cannot change check code continue
    didn doesn don done each else every everything explain file files find fine first fix get give go going good got
    great hello help here hey hi isn just keep know last let lets like look looks make many may maybe might more much
    must need needs never new next no not now off ok okay one only other out over please proceed put really right same
    say see show something start still sure take tell thank thanks thing things think through too try under up us use
    used using very want way well work working works wrong write yeah yes yet""".split()  # noqa: SIM905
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
            rarity = math.log((size + 4) / len(rows)) / math.log(size + 4)
            for row in rows:
                evidence.setdefault(row[0], [0, 0])[not (term.exact or row in headed)] += rarity
    likely = sorted(evidence, key=lambda row: -evidence[row][0] - IN_BODY * evidence[row][1])[: 2 * CANDIDATES]
    scores = {
        memory: evidence[row][0] + IN_BODY * evidence[row][1] / max(1, len(memory.body) / USUAL_BODY) ** 0.25
        for row, memory in view.at(likely).items()
    }
    needed = max(NEEDED * min(len(terms), MOST_TERMS) ** 0.5, NEAR_BEST * max(scores.values(), default=0))
    best = sorted(scores, key=lambda memory: (-scores[memory], not memory.pinned, -memory.modified))
    return [memory for memory in best if scores[memory] >= needed or not strict][:CANDIDATES]


def _terms(db: sqlite3.Connection, prompt: str) -> list[Term]:
    """Nothing in a prompt is a filter or an exclusion."""
    words = readable(prompt).replace("\0", " ").split()
    chunks = [word[:100] for word in words[:FIRST_WORDS] + words[FIRST_WORDS:][-LAST_WORDS:]]
    terms = _ExactReader(db, 3).terms(Query(chunks, [], [], [], False))
    return [term for term in terms if term.typed not in CHATTER and not (term.typed.isdigit() and len(term.typed) < 3)]
