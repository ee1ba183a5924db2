"""Hold a model's fact against what the user said. A refusal ends it; a flag leaves it to a person."""

import calendar
import re
from datetime import date

from memtui.errors import ModelError
from memtui.extract.fact import Fact, FactKind, Quote
from memtui.extract.picked_options import offer_behind
from memtui.extract.windows import Piece, Window
from memtui.language.compare import ENVIRONMENTS
from memtui.language.dates import WRITTEN, made_absolute, relative_phrases, written_dates
from memtui.language.literals import listed, missing, numbers
from memtui.language.polarity import reverses
from memtui.language.tokens import sentences, share, stems, words
from memtui.llm.call import Json
from memtui.llm.notes import ELISION
from memtui.memory import Fields, Scope
from memtui.review.finding import Check
from memtui.secrets import find_secrets, redact
from memtui.secrets.redaction import PLACEHOLDER
from memtui.text import one_line, printable

QUOTED = "**Said on "  # starts the last line of a body
OWN_WORDS = 0.5  # of a fact's words, to be saved without review
RELATED = 0.2
MAIN_BRANCHES = ("", "HEAD", "main", "master", "trunk")
FRAMING = "user prefer want project repo repository should rule decide decided instead rather"
PASSING = re.compile(
    r"(?i)\b(?:(?:just|only) (?:for )?(?:this (?:once|time|one|experiment|task|run|session)|today|now))\b"
)
EVERYWHERE = re.compile(r"(?i)\b(?:in|for|across) (?:every|any|all(?: of)?(?: my| our)?) (?:project|repo)")
LASTING = re.compile(
    r"(?i)\b(?:always|never|every|each|all|whenever|from now on|in (?:general|future)|remember|prefer|must|only"
    r"|because|since|not|instead|rather|before|after)\b|n['’]t\b"
)
HEARSAY = re.compile(r"(?i)(?<!\bI )\b(?:says|said|thinks|claims|suggests)\b|\b(?:is|'s|was) wrong\b|\bdisagree")
ERRAND = re.compile(
    r"(?i)(?:(?:please|now|ok|okay|also|then|and|can you|could you),? )*(?:add|fix|run|give|check|show|tell|have|look"
    r"|name|make|create|implement|rename|delete|remove|update|change|find|open|read|list|try|refactor|continue|go)\b|/\w"
)


def is_whole(answer: Json, window: Window) -> None:
    """Raise if every fact only refers to the rest of its text, which is a failed answer and not a poor fact."""
    if answer["memories"] and all(_elides(item["fact"], window) for item in answer["memories"]):
        raise ModelError("the answer leaves text out and only refers to it")


def _elides(fact: str, window: Window) -> bool:
    def refers(text: str) -> bool:
        return bool(ELISION.search(re.sub(PLACEHOLDER, "", text)))

    return refers(fact) and not any(refers(piece.said.text) for piece in window)


def grounded(item: Json, window: Window, conversation: str, earlier: str) -> Fact:
    """Return a model's item as a fact, which may be flagged or refused.

    `earlier` is the text of the memory that it updates, whose details it may keep.
    """
    item = {name: one_line(printable(value)) if isinstance(value, str) else value for name, value in item.items()}
    name = "-".join(re.findall(r"[^\W_]+", (item["name"] or item["description"]).lower())[:8])
    fact = Fact(FactKind.NEW, Fields(name, type=item["type"]), scope=item["scope"])
    written = "\n".join(item[part] for part in ("name", "description", "fact"))
    if _holds_secret(written):
        return Fact(FactKind.NEW, Fields("a-secret")).refused("It holds a secret.")
    quote, piece = _quoted(item["quote"], substance(item["fact"]), window)
    if piece is None:
        return fact.refused("Its quote is in none of the user's turns.")
    day, turn = date.fromtimestamp(piece.said.time), piece.said.text
    source = Quote(conversation, piece.said.id, piece.said.time, quote, redact(one_line(printable(piece.said.branch))))
    fact = fact._replace(source=source)
    if EVERYWHERE.search(quote):
        fact = fact._replace(scope=Scope.USER)
    if not (name and item["fact"]):
        return fact.refused("It is empty.")
    if _elides(item["fact"], window):
        return fact.refused("It leaves text out, and only refers to it.")
    if why := _not_lasting(quote, piece):
        return fact.refused(why)

    statement, description = (_dated(text, day) for text in (item["fact"], item["description"] or item["fact"][:150]))
    text = f"{description}\n{statement}"
    said = f"{turn}\n{_dated(turn, day)}\n{earlier}"
    shown = "\n".join([said, *(f"{p.before}\n{p.said.text}\n{p.reply}" for p in window)])
    if invented := _added(text, shown, day, with_names=False):
        return fact.refused(f"It invents what the conversation does not have: {listed(invented)}.")
    if offer := offer_behind(substance(statement), quote, piece):
        body = f'{statement}\n\n{QUOTED}{day}{on_branch(source)}:** "{quote}", in answer to: "{offer}"'
        draft = fact.draft._replace(description=description, body=body)
        return fact._replace(draft=draft, offer=offer).flagged("The user picked it, and the words are the agent's.")
    own = share(substance(statement), stems(said))
    if own < RELATED or not substance(statement) & stems(quote):
        return fact.refused("Its quote does not say this.")

    checks = [Check(True, "Its quote is in the user's turn, word for word.")]
    if added := _added(text, said, day):
        checks.append(Check(False, f"The user's turn does not have: {listed(added)}."))
    if own < OWN_WORDS or share(substance(description), stems(f"{said} {statement}")) < RELATED:
        checks.append(Check(False, "Much of its wording is not the user's."))
    if reverses(quote, statement):
        checks.append(Check(False, "It may say the opposite of its quote."))
    if quote not in one_line(printable(re.sub(r"(?s)<pasted>.*?(?:</pasted>|$)", "\n", turn))):
        checks.append(Check(False, "Its quote is from pasted text, not the user's own words."))
    if any(map(HEARSAY.search, _around(quote, turn))):
        checks.append(Check(False, "Its sentence reports someone else's view, or rejects one."))
    if len(numbers(statement)) > 1 and _figures(statement, quote) != _figures(quote, statement):
        checks.append(Check(False, "Its numbers do not stand as they do in its quote."))
    if all(ERRAND.match(sentence) and not LASTING.search(sentence) for sentence in _around(quote, turn)):
        checks.append(Check(False, "Its quote reads like a request for one piece of work."))

    # These two are optional, so one that the user's words do not bear out is left out.
    reason, how = (_dated(item[part], day) for part in ("why", "how_to_apply"))
    extras = [
        f"**{label}:** {part}"
        for label, part, least in (("Why", reason, OWN_WORDS), ("How to apply", how, RELATED))
        if share(substance(part), stems(said)) >= least
        and not (part in statement or _holds_secret(part) or _added(part, said, day))
    ]
    body = "\n\n".join(filter(None, [statement, "\n".join(extras), f'{QUOTED}{day}{on_branch(source)}:** "{quote}"']))
    return fact._replace(draft=fact.draft._replace(description=description, body=body), checks=tuple(checks))


def on_branch(source: Quote) -> str:
    """Return the words that name its branch, unless that is the main one. A fact may hold only there."""
    return "" if source.branch in MAIN_BRANCHES else f", on the branch {source.branch}"


def substance(text: str) -> set[str]:
    """Return its stems, without dates and the words with which any fact is framed."""
    return stems(WRITTEN.sub(" ", text)) - stems(FRAMING)


def _figures(text: str, other: str) -> list[str]:
    """Return the numbers and environments that both texts have, in this one's order."""
    shared = set(words(other))
    return list(dict.fromkeys(w for w in words(text) if w in shared and (w.isdigit() or w in ENVIRONMENTS)))


def _quoted(quote: str, topic: set[str], window: Window) -> tuple[str, Piece | None]:
    """Return the quote and the piece that holds it.

    Only spacing, and marks that the model put around it, may differ. A single word must be a whole turn.
    """
    for wanted in (quote, quote.strip("\"“”'.… ")):
        pattern = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)", re.A)
        turns = (piece for piece in window if len(words(wanted)) > 1 or words(wanted) == words(piece.said.text) != [])
        found = [piece for piece in turns if pattern.search(one_line(printable(piece.said.text)))]
        if found:  # a choice such as "the second one" may be made several times
            return wanted, max(found, key=lambda piece: len(topic & stems(f"{piece.before} {piece.said.text}")))
    return quote, None


def _around(quote: str, turn: str) -> list[str]:
    """Return the whole sentences that a quote is taken from."""
    parts = sentences(quote)
    return [whole for whole in sentences(turn) if any(part in whole for part in parts)] or parts


def _not_lasting(quote: str, piece: Piece) -> str | None:
    around = _around(quote, piece.said.text)
    if piece.saved:
        return "The agent saved a memory of this turn itself."
    if piece.said.text.startswith("! "):
        return "Its quote is a shell command."
    if all(sentence.endswith(("?", "？")) and not LASTING.search(sentence) for sentence in around):
        return "Its quote is a question."
    if any(map(PASSING.search, around)):
        return "The user meant it for the moment only."
    return None


def _holds_secret(text: str) -> bool:
    return bool(re.search(r"(?i)redacted[_-]\d", text) or find_secrets(text))


def _dated(text: str, day: date) -> str:
    return made_absolute(text, relative_phrases(text), day)


def _added(text: str, source: str, day: date, *, with_names: bool = True) -> list[str]:
    """Return literals that the source lacks.

    A date is never called invented, only unconfirmed, since it may be counted.
    """
    dates = [match[0] for match in WRITTEN.finditer(text) if with_names and not _follows(match, source, day)]
    return dates + missing(WRITTEN.sub(" ", text), f"{source}\nThe user", with_names=with_names)


def _follows(written: re.Match[str], source: str, day: date) -> bool:
    """Return whether the source gives this date, or names its month and day, or its weekday."""
    named = set(words(source))
    for meant in written_dates(written[0]):
        month = calendar.month_name[meant.month].lower()
        has_day = not (written["day"] or written["before"] or written["after"]) or str(meant.day) in numbers(source)
        by_month = bool(named & {month, month[:3]}) and has_day and abs(meant - day).days < 366
        by_weekday = calendar.day_name[meant.weekday()].lower() in named and abs(meant - day).days <= 7
        return meant in (day, *written_dates(source)) or by_month or by_weekday
    return False
