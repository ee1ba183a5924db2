"""Exact copies: equal bodies, where the body is what carries the fact."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from memtui.language.compare import differences, environments
from memtui.language.literals import FENCED, missing
from memtui.markdown.links import loose, references
from memtui.memory import Memory, grouped, is_fixed
from memtui.text import one_line

INDENTED_CODE = re.compile(r"(?:\A|\n\n)((?:(?: {4}|\t).*\n?)+)")


def equal_bodies(memories: Iterable[Memory]) -> list[list[Memory]]:
    """Return the groups of memories whose bodies differ at most in white space."""
    by_opening = grouped(memories, lambda memory: "".join(memory.body[:400].split())[:40])
    suspects = (memory for opening, group in by_opening.items() if opening and len(group) > 1 for memory in group)
    return [group for group in grouped(suspects, lambda memory: one_line(memory.body)).values() if len(group) > 1]


def say_the_same(first: Memory, second: Memory) -> bool:
    if _plain(first.body) != _plain(second.body) or "\ufffd" in first.body:  # that may stand for different bytes
        return False
    if os.path.dirname(first.path) != os.path.dirname(second.path) and _has_relative_link(first.body):
        return False
    one, other, body = one_line(first.description or ""), one_line(second.description or ""), one_line(first.body)
    if not (one or other) and first.name and second.name:  # then the name may be what says which thing is meant
        one, other = loose(first.name), loose(second.name)
    return one == other or (_carries(body, one) and _carries(body, other) and not differences([one, other]))


def copies(memories: Iterable[Memory], guarded: Collection[str]) -> Iterator[list[Memory]]:
    """Yield groups of one collection's memories in which the first holds all that the others do."""

    def worth_keeping(memory: Memory) -> tuple[object, ...]:
        stays = is_fixed(memory) or memory.path in guarded
        holds = len(memory.links), len(memory.details), bool(memory.description)
        return not stays, not memory.index_line, [-count for count in holds], _seniority(memory)

    for group in equal_bodies(memories):
        left = sorted(group, key=worth_keeping)
        while left:
            keeper, *others = left
            spare = [other for other in others if _is_spare(other, keeper)]
            left = [other for other in others if other not in spare]
            if spare:
                yield [keeper, *spare]


def _seniority(memory: Memory) -> tuple[object, ...]:
    return memory.modified if memory.dated else float("inf"), len(memory.path), memory.path, memory.key


def _is_spare(memory: Memory, keeper: Memory) -> bool:
    same_marks = set(memory.tags) == set(keeper.tags) and memory.sensitive == keeper.sensitive
    return (
        same_marks and set(memory.links) <= set(keeper.links) and not is_fixed(memory) and say_the_same(memory, keeper)
    )


def _plain(body: str) -> tuple[str, list[str]]:
    """Return a body in the form in which it is compared. White space counts only where it indents code."""
    blocks = (*(block[2] for block in FENCED.finditer(body)), *INDENTED_CODE.findall(body))
    return one_line(body), [line.rstrip() for block in blocks for line in block.splitlines()]


def _has_relative_link(body: str) -> bool:
    return any(link.kind == "markdown" for link in references(body))


def _carries(body: str, description: str) -> bool:
    return (
        len(body) >= 2 * len(description)
        and not missing(description, body, with_names=False)
        and environments(description) <= environments(body)
    )
