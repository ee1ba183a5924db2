"""Memories that repeat or contradict the instructions that their agent loads at the start."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted, titled, trashing
from memtui.loading.statements import Instructions
from memtui.memory import Memory, grouped, text_of
from memtui.review.finding import Code, Finding


def instructions(context: CheckContext) -> Iterator[Finding]:
    for project, memories in context.facts.items():
        for store, held in grouped(memories, lambda memory: memory.store).items():
            rules = Instructions(context.standing, store, project)
            yield from filter(None, (_finding(context, rules, memory) for memory in held))


def _finding(context: CheckContext, rules: Instructions, memory: Memory) -> Finding | None:
    opposed = rules.contradicted_by(memory)
    rule = opposed or rules.repeated_by(memory)
    if not rule:
        return None
    name, verb = os.path.basename(rule.path), "contradicts" if opposed else "repeats"
    return context.finding(
        Code.CONTRADICTS_INSTRUCTIONS if opposed else Code.REPEATS_INSTRUCTIONS,
        memory,
        f"{titled(memory)} {verb} {name}.",
        key=rule.text,
        evidence=[f"The memory: {quoted(text_of(memory), 400)}", f"{rule.path}, line {rule.line}: {quoted(rule.text)}"],
        fix=trashing(memory),
        advice=f"If the memory is right, change {name} yourself." if opposed else "",
    )
