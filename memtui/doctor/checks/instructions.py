"""Memories that repeat or contradict CLAUDE.md or AGENTS.md."""

import os
from collections.abc import Iterator

from memtui.doctor.finding import Finding
from memtui.doctor.patient import Patient, quoted, titled
from memtui.memory import text_of
from memtui.stores.instructions import Instructions


def instructions(patient: Patient) -> Iterator[Finding]:
    for project, memories in patient.facts.items():
        rules = Instructions(patient.stores, project)
        for memory in memories:
            opposed = rules.contradicted_by(memory)
            if rule := opposed or rules.repeated_by(memory, memory.store):
                name, verb = os.path.basename(rule.path), "contradicts" if opposed else "repeats"
                source = f"{rule.path}, line {rule.line}"
                yield patient.finding(
                    f"{verb}-instructions",
                    memory,
                    f"{titled(memory)} {verb} {name}.",
                    key=rule.text,
                    evidence=[f"The memory: {quoted(text_of(memory), 400)}", f"{source}: {quoted(rule.text)}"],
                    fix=patient.trashing(memory),
                    advice=f"If the memory is right, change {name} yourself." if opposed else "",
                )
