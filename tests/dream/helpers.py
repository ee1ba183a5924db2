"""The labelled folder, and a stand-in model that knows its labels."""

import json
import re
from pathlib import Path

from memtui.language.tokens import sentences
from memtui.markdown.header import parse
from tests.support import FIXTURES, ok, run

LABELS = json.loads((FIXTURES / "dream/labels.json").read_text(encoding="utf-8"))
MODEL = ("--model", "openai:any")
NOTE = re.compile(r'<note number="\d+">\ntitle: (.*)\n(?:description: (.*)\n)?(?:.+\n)*\n((?s:.*?))\n</note>')


def note(folder, name, body, description=None, *, day="2026-03-01", more=""):
    """An indexed memory. `more` holds further header lines."""
    path = folder / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = [f"name: {path.stem}", description and f"description: {description}", "type: project", more]
    header.append(day and f"modified: {day}T09:00:00Z")
    path.write_text("\n".join(["---", *filter(None, header), "---", "", body, ""]), encoding="utf-8")
    with open(folder / "MEMORY.md", "a", encoding="utf-8") as index:
        index.write(f"- [{path.stem}]({name}.md)\n")
    return path


def all_text(folder):
    return "\n".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.md"))


def kinds(proposals):
    return sorted(proposal["kind"] for proposal in proposals)


def files(proposals, kind):
    """The file names in each proposal of one kind."""
    names = {memory["id"]: Path(memory["path"]).name for memory in ok("list", "--status", "all")}
    return [[names[memory] for memory in proposal["memories"]] for proposal in proposals if proposal["kind"] == kind]


def attempt(*words):
    """The exit code and report of a dream that may fail."""
    ran = run("dream", *words, "--json")
    return ran.code, json.loads(ran.out)


def question(request):
    """What a request asks for: "relation", "merge", or the kind of a proposal."""
    fields = list(request.schema["properties"])
    return "merge" if "body" in fields else fields[0]


def notes(request):
    return NOTE.findall(request.prompt)


def faithful_merge(request):
    shown = notes(request)
    body = dict.fromkeys(sentence for _, _, text in shown for sentence in sentences(text))
    descriptions = dict.fromkeys(description for _, description, _ in shown)
    return {"description": shown[0][1], "body": "\n".join([*body, *list(descriptions)[1:]])}


def answering(**answers):
    """A model with these answers, or functions of the request, which otherwise proposes nothing."""

    def answer(request):
        asked = question(request)
        default = {"relation": {"relation": "distinct"}, "merge": faithful_merge}.get(asked, {asked: []})
        given = answers.get(asked, default)
        return given(request) if callable(given) else given

    return answer


def every_note(kind, **fields):
    return lambda request: {kind: [{"number": n, **fields} for n in range(1, len(notes(request)) + 1)]}


def correct(fixture):
    labels = json.loads((FIXTURES / fixture / "labels.json").read_text(encoding="utf-8"))
    folder = FIXTURES / fixture / "memory"
    named = {parse(path.read_text(encoding="utf-8"))[0].get("name"): path.name for path in folder.rglob("*.md")}

    def relation(request):
        first, second = (named.get(title) for title, _, _ in notes(request))
        if any({first, second} <= set(group) for group in labels["paraphrase_duplicates"]):
            return {"relation": "same"}
        pairs = {"first_outdated": {"old": first, "new": second}, "second_outdated": {"old": second, "new": first}}
        return {"relation": next((name for name, pair in pairs.items() if pair in labels["superseded"]), "distinct")}

    return answering(relation=relation)
