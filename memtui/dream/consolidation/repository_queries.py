"""A model's read-only questions to a repository. They are answered from the last commit, and are taken literally."""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from memtui.config import own_folders
from memtui.git import GitFailed, Repository, git, literal
from memtui.memory import grouped, iso
from memtui.projects import checkout_of
from memtui.secrets.redaction import Placeholders
from memtui.text import beginning, counted, one_line, readable

MOST_PROBES, SHORTEST_TEXT = 40, 3
SHOWN_FILES, SHOWN_LINES, LINE_CHARS, LINES_ABOVE = 4, 2, 200, 40
OUTLINE_ENTRIES, RECENT_COMMITS = 60, 15
MAY_HOLD_SECRETS = re.compile(
    r"(?i)(?:^|/)(?:\.env[^/]*|[^/]*\.env|\.(?:npmrc|netrc|pypirc|ssh|aws|gnupg)|id_[a-z0-9]+)(?:/|$)"
    r"|secret|credential|passw|\.(?:pem|key|p12|pfx|jks|kdbx|tfvars|tfstate)$"
)
EXISTS, UNKNOWN = "It exists.", "Git could not answer this."


class ProbeResult(NamedTuple):
    """A probe, with its answer."""

    note: int
    path: str
    text: str
    answer: str

    @property
    def question(self) -> str:
        return " in ".join(f"'{part}'" for part in (self.text, self.path) if part)

    @property
    def facts(self) -> str:
        """Return what it shows to be so.

        The model chose the question's words, so they count only if they were found.
        """
        return self.path if self.answer == EXISTS else self.answer


class Prober:
    """Answers probes about one project's repository."""

    def __init__(self, project: str | None, memory_files: Collection[str]) -> None:
        """`memory_files` has file names. A repository may hold copies of memories, which prove nothing."""
        self._memory_files = memory_files
        is_checkout = project and os.path.isabs(project) and checkout_of(project) == project
        self._repository = Repository(project if project and is_checkout else "", own_folders().cache)

    @cached_property
    def head(self) -> str:
        """Return the commit that answers. It is empty if there is none, or if it has no files."""
        with suppress(GitFailed):
            if self._repository.folder and self._repository.files:
                return self._repository.head
        return ""

    @cached_property
    def outline(self) -> str:
        """Return the repository's top folders, and its latest commits."""
        entries = grouped(self._repository.files, lambda path: "/".join(path.split("/")[:-1][:2]) or ".")
        largest = sorted(sorted(entries, key=lambda name: -len(entries[name]))[:OUTLINE_ENTRIES])
        options = f"--max-count={RECENT_COMMITS}", "--format=%as %s", "--encoding=UTF-8", self.head
        log = readable(git(self._repository.folder, "rev-list", *options) or "")
        subjects = [beginning(line, LINE_CHARS) for line in log.split("\n") if line and not line.startswith("commit ")]
        folders = ", ".join(f"{name}/ ({len(entries[name])})" for name in largest)
        return "\n".join([f"folders, with their numbers of files: {readable(folders)}", "latest commits:", *subjects])

    def answer(self, path: str, text: str) -> str:
        """Return in words whether a path exists or, given a text, which lines hold it."""
        path = path.strip().removeprefix("./").rstrip("/")
        if "\0" in path + text or "\n" in path + text or re.search(r"^[/~\\]|^\w:|(?:^|[/\\])\.\.(?:[/\\]|$)", path):
            return "Only a path inside the repository, and a text of one line, can be probed."
        try:
            if text and (not path or self._holds(path)):
                return self._lines_with(text, path)
            return self._whereabouts(path)
        except GitFailed:
            return UNKNOWN

    def mentions(self, names: Collection[str]) -> dict[str, str]:
        """Return by file name a script or an agent's command that names it, and so may read it."""
        found: dict[str, str] = {}
        with suppress(GitFailed):
            files = self._files_with(names, "") if names and self.head else []
            for path in [path for path in files if path.startswith(".") or not path.endswith(".md")][:50]:
                content = self._content(path)
                found |= {name: path for name in names if re.search(rf"(?<![\w-]){re.escape(name)}", content)}
        return found

    def _holds(self, path: str) -> bool:
        return path in self._repository.files or any(file.startswith(f"{path}/") for file in self._repository.files)

    def _whereabouts(self, path: str) -> str:
        repository = self._repository
        if self._holds(path):
            return EXISTS
        facts = ["It is not in the last commit."]
        if os.path.lexists(os.path.join(repository.folder, path)):
            facts.append("It is on disk, untracked.")
        if git(repository.folder, "check-ignore", "--no-index", "-z", "--stdin", stdin=path):
            facts.append("Git ignores it, so it may well exist.")
        removed = [commit for name, commit in repository.removals.items() if f"/{path}/" in f"/{name}/"]
        if removed:
            last = max(removed, key=lambda commit: commit.time)
            new_path = (repository.renames(last) or {}).get(path)
            fate = f"renamed it to {new_path}" if new_path else "removed it"
            facts.append(f"Commit {last.hash[:8]} of {iso(last.time)[:10]} {fate}: '{last.subject}'.")
        else:
            facts.append("It was never tracked.")
        ending = f"/{path.rpartition('/')[2]}/"
        namesakes = {f"/{file}/".partition(ending)[0] for file in repository.files if ending in f"/{file}/"}
        if namesakes:
            facts.append(f"Of that name: {', '.join((above + ending).strip('/') for above in sorted(namesakes)[:4])}.")
        return readable(" ".join(facts))

    def _lines_with(self, text: str, path: str) -> str:
        if len(text) < SHORTEST_TEXT:
            return "The text is too short to search for."
        if MAY_HOLD_SECRETS.search(path):
            return "That may hold secrets, so it is not read."
        # A document may mention code that is long gone, so Markdown is searched only on request.
        files = [file for file in self._files_with([text], path) if path or not file.endswith(".md")]
        lines = [f"{file}: {line}" for file in files[:SHOWN_FILES] for line in self._matches(file, text)]
        if not lines:
            return (
                "That path exists, and does not hold the text."
                if path
                else "It is in no tracked file, apart from any Markdown."
            )
        more = [f"… and in {counted(len(files) - SHOWN_FILES, 'more file')}"] if len(files) > SHOWN_FILES else []
        return readable("\n".join(lines + more))

    def _matches(self, path: str, text: str) -> Iterator[str]:
        lines = self._content(path).split("\n")
        for at in [at for at, line in enumerate(lines) if text in line][:SHOWN_LINES]:
            # A secret's label may stand some lines above it.
            around = "\n".join(line[:2000] for line in lines[max(at - LINES_ABOVE, 0) : at + 1])
            line = Placeholders(around).masked(around).rpartition("\n")[2]
            if text in line:
                start = max(line.find(text) - LINE_CHARS // 2, 0)
                yield one_line(line[start : start + LINE_CHARS])

    def _files_with(self, texts: Collection[str], path: str) -> list[str]:
        patterns = [word for text in texts for word in ("-e", text)]
        options = "-l", "-z", "-I", "-F", "--no-textconv", "--no-color", "--no-recurse-submodules"
        paths = [literal(path)] if path else []
        listing = self._repository.ask("grep", *options, *patterns, self.head, "--", *paths)
        files = (entry.partition(":")[2] for entry in listing.split("\0") if entry)
        return [f for f in files if not MAY_HOLD_SECRETS.search(f) and f.rpartition("/")[2] not in self._memory_files]

    def _content(self, path: str) -> str:
        return readable(self._repository.ask("cat-file", "blob", self._repository.files[path]))
