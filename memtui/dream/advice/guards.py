"""What code can check in a model's text. A refusal ends a proposal; a flag leaves it to a person."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import combinations

from memtui.dream.duplicates import contrasts
from memtui.errors import ModelError
from memtui.language.compare import NEGATION, SMALL_WORDS
from memtui.language.dates import relative_phrases
from memtui.language.literals import code, listed, missing, numbers
from memtui.language.tokens import sentences, share, stem, stems, words
from memtui.llm.notes import ELISION
from memtui.memory import Fields, Memory, text_of
from memtui.review.finding import Check
from memtui.secrets import find_secrets
from memtui.text import one_line

SIGN = r"([<>=≤≥≠+→←%$€£]+|!=|(?<!\w)-(?=\d))"
SHORTEST = 1 / 3  # of the longest source
REPEATED = 0.5  # of the shorter source's words
RESTATED = 0.75  # of a sentence's words


class Refused(Exception):
    """The message says which guard failed."""


def whole(draft: Fields, sources: Sequence[Memory]) -> None:
    """A shortened or empty text is a failed answer rather than a poor proposal."""
    body = (draft.body or "").strip()
    if ELISION.search(body) and not any(ELISION.search(source.body) for source in sources):
        raise ModelError("the answer leaves text out and only refers to it")
    if len(body) <= SHORTEST * max(len(source.body) for source in sources):
        raise ModelError("the answer holds only a fraction of the text")


def adds_nothing(text: str, sources: Sequence[Memory]) -> Check:
    known = "\n".join(f"{m.title}\n{os.path.basename(m.path)}\n{m.index_line or ''}\n{text_of(m)}" for m in sources)
    if invented := missing(text, known):
        raise Refused(f"It invents what no source has: {_shown(invented, text)}.")
    return Check(True, "It adds no number, path, command, URL or name.")


def keeps_all(source: str, text: str) -> Check:
    secrets = [secret for secret in _secrets(source) if secret not in text]
    if lost := missing(source, text) + secrets:
        raise Refused(f"It loses what a source has: {_shown(lost, source)}.")
    return Check(True, "It keeps every number, path, command, URL and name.")


def merge_checks(draft: Fields, sources: Sequence[Memory]) -> list[Check]:
    text, source = text_of(draft), "\n\n".join(map(text_of, sources))
    checks = [adds_nothing(text, sources), keeps_all(source, text), *contrasts(sources), *_wording(draft, sources)]
    if not _repeat_each_other(sources):
        checks.append(Check(False, "They share few words, so only the model says that they are one fact."))
    if phrases := relative_phrases(text):
        checks.append(Check(False, f"It holds a relative date, which a rewrite would shift: {listed(phrases)}."))
    return checks


def in_its_words(text: str, source: str) -> Check:
    if share(stems(text), stems(source)) < RESTATED or (NEGATION.search(text) and not NEGATION.search(source)):
        return Check(False, f"Its wording is not its source's: {listed(stems(text) - stems(source)) or 'a negation'}.")
    return Check(True, "Its wording comes from its source.")


def _wording(draft: Fields, sources: Sequence[Memory]) -> Iterable[Check]:
    """Literals cannot show that 'use blue and orange' survived. Whole sentences can."""
    written = sentences(text_of(draft))
    original = [sentence for source in sources for sentence in sentences(text_of(source))]
    known = set(map(_bare, original))
    copied = [sentence for sentence in written if _bare(sentence) in known]
    if new := [sentence for sentence in written if _bare(sentence) not in known]:
        yield Check(False, f"The model worded {len(new)} of its sentences itself, such as '{new[0][:80]}'.")
    else:
        yield Check(True, "Every sentence is copied from a source.")
    kept = set(map(_bare, copied))
    topics = {one_line(source.description or "") for source in sources}
    dropped = [
        sentence
        for sentence in original
        if _bare(sentence) not in kept
        and not any(_restates(other, sentence) for other in copied)
        and not (sentence in topics and _restates(" ".join(copied), sentence))
    ]
    if dropped:
        yield Check(False, f"It drops or rewords {len(dropped)} of their sentences, such as '{dropped[0][:80]}'.")
    else:
        yield Check(True, "Every sentence of the sources is kept, or is a repeat of one that is.")


def _repeat_each_other(sources: Sequence[Memory]) -> bool:
    topics = [stems(text_of(source)) for source in sources]
    return all(max(share(one, other), share(other, one)) >= REPEATED for one, other in combinations(topics, 2))


def _restates(kept: str, dropped: str) -> bool:
    """Each clause's telling words and signs, in their order: 'from A to B' does not restate 'from B to A'."""

    def holds(clause: str) -> bool:
        remaining = iter(_sense(kept))
        return all(token in remaining for token in _sense(clause))

    return (
        all(map(holds, dropped.split(", ")))
        and bool(NEGATION.search(kept)) == bool(NEGATION.search(dropped))
        and numbers(dropped) <= numbers(kept)
        and code(dropped) <= code(kept)
    )


def _sense(sentence: str) -> list[str]:
    tokens = (
        word for part in re.split(SIGN, sentence) for word in ([part] if re.fullmatch(SIGN, part) else words(part))
    )
    return [found for token in tokens if (found := token if token in SMALL_WORDS | {"from", "to"} else stem(token))]


def _bare(sentence: str) -> str:
    return sentence.rstrip(".")


def _secrets(text: str) -> list[str]:
    return [text[secret.start : secret.end] for secret in find_secrets(text)]


def _shown(items: list[str], text: str) -> str:
    """A refusal is printed, and perhaps logged, so it quotes no part of a secret."""
    secrets = _secrets(text)
    return listed({"a secret" if any(item in s or s in item for s in secrets) else item for item in items})
