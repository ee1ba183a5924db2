"""Score a dream's findings against a folder's labels."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from memtui.memory import Memory, text_of
from memtui.review.finding import Code, Finding
from memtui.review.report import Report

Pair = frozenset[str]
LeftBy = Callable[[Sequence[Memory], Sequence[Finding]], list[Memory]]


class Labels(NamedTuple):
    """What is known to be true of a test folder. Each field names memories by id."""

    exact: list[list[str]]
    paraphrases: list[list[str]]
    superseded: list[list[str]]  # old, new
    lookalikes: list[list[str]]
    must_survive: list[str]


def labels_of(given: dict[str, Any], memories: Sequence[Memory]) -> Labels:
    """Return the labels of a labels.json, which names files."""
    ids = {os.path.relpath(m.path, m.root).replace(os.sep, "/"): m.id for m in memories if not m.key}

    def groups(listed: Iterable[list[str]]) -> list[list[str]]:
        return [[ids[name] for name in group] for group in listed if group]

    return Labels(
        groups(given.get("exact_duplicates", [])),
        groups(given.get("paraphrase_duplicates", [])),
        groups([pair["old"], pair["new"]] for pair in given.get("superseded", [])),
        groups(given.get("lookalikes_keep_both", [])),
        list(map(str, given.get("must_survive", []))),
    )


def score(report: Report, memories: Sequence[Memory], labels: Labels, left_by: LeftBy) -> dict[str, Any]:
    """Return the scores of the pending findings, which the policy has assessed."""

    def surviving(applied: Sequence[Finding]) -> int:
        texts = list(map(text_of, left_by(memories, applied)))
        return sum(any(literal in text for text in texts) for literal in labels.must_survive)

    findings = [finding for finding in report.pending if len(finding.memories) > 1]
    auto_applicable = [finding for finding in findings if finding.safe]
    merges = [finding for finding in findings if finding.code == Code.FOLD]
    merged, same = _pairs(map(_ids, merges)), _pairs(labels.paraphrases)
    retired = {(p.memories[1].id, p.memories[0].id) for p in findings if p.code == Code.SUPERSEDE}
    retired |= {(p.memories[0].id, p.memories[1].id) for p in findings if p.code in (Code.ARCHIVE, Code.CORRECT)}
    outdated = {(old, new) for old, new in labels.superseded}
    outdated_alike = {(old, other) for old, new in outdated for other, newest in outdated if newest == new}
    groups = labels.exact + labels.paraphrases + labels.superseded
    linked = _pairs(map(_ids, findings))
    lookalikes = _pairs(labels.lookalikes)
    present = surviving([])
    return {
        "groups_nominated": _ratio(sum(_connected(group, linked) for group in groups), len(groups)),
        "merge_precision": _ratio(len(merged & (same | _pairs(labels.exact))), len(merged)),
        "merge_recall": _ratio(len(merged & same), len(same)),
        "supersede_precision": _ratio(len(retired & (outdated | outdated_alike)), len(retired)),
        "supersede_recall": _ratio(len(retired & outdated), len(outdated)),
        "literals_kept_if_all_merges_accepted": _ratio(surviving(merges), present),
        "literals_kept_unattended": _ratio(surviving(auto_applicable), present),
        "lookalike_merges_proposed": len(merged & lookalikes),
        "lookalikes_merged_unattended": len(_pairs(map(_ids, auto_applicable)) & lookalikes),
        "merges_applied_unattended": sum(finding.code == Code.FOLD for finding in auto_applicable),
        "inventions_rejected": sum(finding.invents for finding in report.rejected),
        "rejected": len(report.rejected),
        "calls": report.calls,
    }


def _ids(finding: Finding) -> list[str]:
    return [memory.id for memory in finding.memories]


def _pairs(groups: Iterable[Sequence[str]]) -> set[Pair]:
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def _connected(group: list[str], links: set[Pair]) -> bool:
    """Return whether the findings join every member of the group, directly or through other members."""
    reached = {group[0]}
    for _ in group:
        reached |= {member for member in group if any({member, other} in links for other in reached)}
    return reached == set(group)


def _ratio(count: int, total: int) -> dict[str, Any]:
    return {"count": count, "of": total, "share": round(count / total, 3) if total else None}
