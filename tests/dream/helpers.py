"""The labelled folder, and a stand-in model that knows its labels."""

import json
import re
from pathlib import Path

from memtui.markdown.header import parse
from memtui.testing import ok, run
from tests.support import FIXTURES

LABELS = json.loads((FIXTURES / "dream/labels.json").read_text(encoding="utf-8"))
MODEL = ("--model", "openai:any")
NOTE = re.compile(r"(?s)<(?:note|instructions) (\d+)([a-z ]*)>\n(.*?)\n\n(.*?)\n</(?:note|instructions)>")


def note(folder, name, body, description=None, *, day="2026-03-01", more="", kind="project", hook=""):
    """An indexed memory. `more` holds further header lines."""
    path = folder / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    header = [f"name: {path.stem}", description and f"description: {description}", f"type: {kind}", more]
    header.append(day and f"modified: {day}T09:00:00Z")
    path.write_text("\n".join(["---", *filter(None, header), "---", "", body, ""]), encoding="utf-8")
    with open(folder / "MEMORY.md", "a", encoding="utf-8") as index:
        index.write(f"- [{path.stem}]({name}.md){hook and ' — '}{hook}\n")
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


class Sheet:
    """A prompt's numbered notes, in which a scripted model points at text by quoting it."""

    def __init__(self, prompt):
        self.numbers, self.spans, self.due = {}, {}, []
        for number, marks, header, body in NOTE.findall(prompt):
            file = re.match(r"file: (.*)", header)
            name = file[1].removesuffix(".md") if file else f"fact{number}"
            self.numbers[name] = int(number)
            self.spans[name] = {int(n): text for n, text in re.findall(r"(?s)\[(\d+)\] (.*?)(?=\[\d+\] |\Z)", body)}
            self.due += [name] * ("due" in marks)

    def __getitem__(self, name):
        return self.numbers[name]

    def at(self, name, start="", end=None):
        """The passage from the span that holds `start` to the one that holds `end`. An empty `end` is the last."""
        spans = self.spans[name]
        first = next(number for number, text in spans.items() if start in text)
        last = first if end is None else max(number for number, text in spans.items() if end in text)
        return {"note": self[name], "first": first, "last": last, "words": " ".join(spans[first].split()[:3])}

    def all(self, name):
        return [self.at(name, "", "")]


def filled(value, schema):
    """The value with every key that the schema requires."""
    if schema["type"] == "object":
        empty = {"array": [], "string": "", "integer": 0}
        return {key: filled(value.get(key, empty.get(s["type"])), s) for key, s in schema["properties"].items()}
    return [filled(item, schema["items"]) for item in value] if schema["type"] == "array" else value


def is_second_round(request):
    return "withdraw" in request.schema["properties"]


def answering(first=lambda sheet: {}, second=lambda sheet: {}):
    """A model whose answer in each round is a function of the numbered notes."""

    def answer(request):
        return filled((second if is_second_round(request) else first)(Sheet(request.prompt)), request.schema)

    return answer


def joining(sheet, name, home, **more):
    return {"home": sheet[home], "move": sheet.all(name), **more}


def correct(fixture):
    """A model that knows the labels."""
    labels = json.loads((FIXTURES / fixture / "labels.json").read_text(encoding="utf-8"))

    def first(sheet):
        groups = [[Path(file).stem for file in group] for group in labels["paraphrase_duplicates"]]
        pairs = [(Path(pair["old"]).stem, Path(pair["new"]).stem) for pair in labels["superseded"]]
        groups = [[name for name in group if name in sheet.numbers] for group in groups]
        return {
            "fold": [joining(sheet, name, home) for home, *others in groups for name in others],
            "archive": [{"note": sheet[old], "evidence": [sheet.at(new)]} for old, new in pairs],
        }

    return answering(first)


def body_of(path):
    return parse(path.read_text(encoding="utf-8"))[1]


def archived_text(folder):
    return all_text(folder.with_name("memory-archive"))
