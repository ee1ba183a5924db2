"""Memories that repeat or contradict CLAUDE.md or AGENTS.md."""

import os
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted, titled, trashing
from memtui.memory import text_of
from memtui.review.finding import Code, Finding
from memtui.stores.instructions import Instructions, Rule


def instructions(context: CheckContext) -> Iterator[Finding]:
    read: dict[str, list[Rule]] = {}
    for project, memories in context.facts.items():
        rules = Instructions(context.stores, project, read)
        for memory in memories:
            opposed = rules.contradicted_by(memory)
            if rule := opposed or rules.repeated_by(memory, memory.store):
                name, verb = os.path.basename(rule.path), "contradicts" if opposed else "repeats"
                source = f"{rule.path}, line {rule.line}"
                yield context.finding(
                    Code(f"{verb}-instructions"),
                    memory,
                    f"{titled(memory)} {verb} {name}.",
                    key=rule.text,
                    evidence=[f"The memory: {quoted(text_of(memory), 400)}", f"{source}: {quoted(rule.text)}"],
                    fix=trashing(memory),
                    advice=f"If the memory is right, change {name} yourself." if opposed else "",
                )
