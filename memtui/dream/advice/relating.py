"""Ask how nominated pairs relate, then propose merges and supersessions."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import combinations

from msgspec.structs import replace

from memtui.dream.advice import guards
from memtui.dream.advice.asking import CUT_SHORT, NOTHING, Asker
from memtui.dream.duplicates import Editable, combining, contrasts, keeper_first, supersession
from memtui.errors import ModelError
from memtui.language.dates import evidence, saved_on
from memtui.llm.call import Json
from memtui.llm.notes import shown
from memtui.llm.schemas import line, one_of, record
from memtui.memory import Fields, Memory, is_fixed, text_of
from memtui.review.finding import Check, Code, Finding, Source, propose
from memtui.text import one_line, trimmed

LARGEST_GROUP = 4
MERGED_CHARS = 12_000
RELATE = """Say how the two notes relate.
- distinct: they are about different things, and both can be true. Notes that read alike but name another \
environment, customer, branch, size or ticket are distinct.
- same: they state one fact or rule in different words or languages. One of them may have more detail.
- first_outdated: they are about one thing and cannot both be true now, and note 2 is the one that holds.
- second_outdated: likewise, and note 1 is the one that holds.
Age alone does not make a note outdated. When in doubt, answer distinct."""
RELATION = record(relation=one_of("distinct", "same", "first_outdated", "second_outdated"))
MERGE = """These notes state one fact. Write the single note that replaces them, in the language of note 1.
Copy their sentences word for word, and leave out only a sentence that repeats another. Keep every number, path, \
command, address, link and name exactly as it is written, and add none. For the description, take the one that fits \
best. Write out the whole body."""
LONGEST_BOUND = 1900  # llama.cpp turns a length into a grammar, and refuses a much longer one


def clusters(findings: Iterable[Finding]) -> list[list[Finding]]:
    """The pairs that a model may see, with those that share a memory together."""
    found: list[tuple[set[str], list[Finding]]] = []
    for pair in findings:
        on_one_shelf = len({(memory.root, memory.scope) for memory in pair.memories}) == 1
        if pair.code == Code.SIMILAR and on_one_shelf and not any(m.sensitive or is_fixed(m) for m in pair.memories):
            ids, pairs = {memory.id for memory in pair.memories}, [pair]
            touching = [cluster for cluster in found if cluster[0] & ids]
            place = found.index(touching[0]) if touching else len(found)
            found = [cluster for cluster in found if cluster not in touching]
            earlier = [other for _, others in touching for other in others]
            found.insert(place, (ids.union(*(more for more, _ in touching)), earlier + pairs))
    return [pairs for _, pairs in found]


def relate(asker: Asker, pairs: list[Finding], editable: Editable, is_open: Callable[[Finding], bool]) -> None:
    relations = {frozenset(pair.memories): _relation(asker, pair.memories) for pair in pairs}
    successors: dict[Memory, list[tuple[Memory, Check]]] = {}
    for pair in pairs:
        relation = relations[frozenset(pair.memories)]
        if relation.endswith("outdated"):
            old, new, check = _direction(pair.memories, relation)
            successors.setdefault(old, []).append((new, check))
        elif relation == "distinct":
            asker.findings.append(replace(pair, message=f"{pair.message} The model finds them distinct."))
    for old, candidates in successors.items():
        # In a chain of three, the oldest gives way to the one that nothing replaces.
        lasting = [candidate for candidate in candidates if candidate[0] not in successors]
        for new, check in lasting or candidates:
            reason = f"The model finds that '{new.title}' contradicts '{old.title}', which would be archived."
            checks = (check, *(flag for flag in contrasts([new, old]) if not flag.passed))
            asker.findings.append(supersession(old, new, reason, by_model=True, checks=checks))

    def fit_together(group: set[Memory]) -> bool:
        agreed = all(relations.get(frozenset(two), "same") == "same" for two in combinations(group, 2))
        small = len(group) <= LARGEST_GROUP and sum(len(memory.body) for memory in group) <= MERGED_CHARS
        return (
            agreed
            and small
            and not group & successors.keys()
            and is_open(propose(Source.DREAM, Code.MERGE, list(group), ""))
        )

    groups: dict[Memory, frozenset[Memory]] = {}
    for pair in pairs:
        group = {member for memory in pair.memories for member in groups.get(memory, [memory])}
        if fit_together(group):
            groups |= dict.fromkeys(group, frozenset(group))
    for members in map(keeper_first, map(list, dict.fromkeys(groups.values()))):
        if asker.is_worth_asking(Code.MERGE, members):
            _ask_for_merge(asker, members, editable)


def _ask_for_merge(asker: Asker, members: list[Memory], editable: Editable) -> None:
    def is_whole(answer: Json) -> None:
        try:
            guards.whole(Fields(body=answer["body"]), members)
        except ModelError:
            # A model that cannot write this one would otherwise fail every run from now on.
            asker.remember(Code.MERGE, members, NOTHING if asker.recall(Code.MERGE, members) else CUT_SHORT)
            raise

    prompt = "\n\n".join(shown(memory, n, MERGED_CHARS) for n, memory in enumerate(members, 1))
    answer = asker.ask(MERGE, prompt, _merged(members), is_whole)
    asker.offer(Code.MERGE, members, partial(_merge, members, answer, editable))


def _relation(asker: Asker, pair: Sequence[Memory]) -> str:
    if (relation := asker.recall(Code.SIMILAR, pair)) is None:
        notes = (shown(m, n, more=f"saved: {saved_on(m)}" * m.dated) for n, m in enumerate(_in_order(pair), 1))
        relation = asker.ask(RELATE, "\n\n".join(notes), RELATION)["relation"]
        asker.remember(Code.SIMILAR, pair, relation)
    return str(relation)


def _in_order(pair: Sequence[Memory]) -> list[Memory]:
    return sorted(pair, key=lambda memory: memory.id)


def _direction(pair: Sequence[Memory], relation: str) -> tuple[Memory, Memory, Check]:
    """(old, new, why). Dates outrank the model."""
    old, new = _in_order(pair)[:: 1 if relation == "first_outdated" else -1]
    days = evidence(old, new)
    if days is None:
        return old, new, Check(False, "Nothing dates them, so only the model says which is newer.")
    if days[0] < days[1]:
        return old, new, Check(True, f"The one that stays is dated later: {days[1]} against {days[0]}.")
    return new, old, Check(False, f"The model would keep the other, but this is later: {days[0]} against {days[1]}.")


def _merged(members: list[Memory]) -> Json:
    """The schema. It bounds the lengths, since a small model may otherwise repeat itself without end."""
    whole = -(-sum(len(text_of(memory)) + 50 for memory in members) // 100) * 100
    body = line(whole) if whole <= LONGEST_BOUND else {"type": "string"}
    described = any(len(memory.description or "") > 200 for memory in members)
    return record(description=line(LONGEST_BOUND if described else 200), body=body)


def _merge(members: list[Memory], answer: Json, editable: Editable) -> Json:
    draft = Fields(description=one_line(answer["description"]) or members[0].description, body=trimmed(answer["body"]))
    titles = " and ".join(f"'{memory.title}'" for memory in members)
    return {
        "message": f"The model finds that {titles} say the same.",
        "checks": tuple(guards.merge_checks(draft, members)),
        "options": [combining(draft, members, editable)],
    }
