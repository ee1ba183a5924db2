"""Trees with a marker line in every candidate file, and what each agent loads there at the start.

`test_rules.py` holds memtui to these lists, and `tests/clients/test_markers.py` holds the real clients to them.
"""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import tomlkit

from memtui.integrations.claude.layout import dir_name
from memtui.memory import short_id

AGENTS = ("claude", "codex", "opencode1", "opencode2", "gemini")
NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "AGENTS.local.md", "GEMINI.md", "CONTEXT.md", ".cursorrules")
IN_DOT_FOLDERS = (".claude/CLAUDE.md", ".claude/CLAUDE.local.md", ".claude/AGENTS.md", ".codex/AGENTS.md")
CLAUDE, CODEX = "~/.claude/settings.json", "~/.codex/config.toml"
OPENCODE, GEMINI = "~/.config/opencode/opencode.json", "~/.gemini/settings.json"
INDEX, SUMMARY = "~/.claude/projects/PROJECT/memory/MEMORY.md", "~/.codex/memories/memory_summary.md"
PRIVATE = "~/.gemini/tmp/apiary/memory/MEMORY.md"


class Link(str):
    """The target of a symlink."""


class Exactly(str):
    """A file's whole text, with no marker."""


class Tree(NamedTuple):
    """Paths start at the repository `~/src/apiary`, or with `~`. A file's marker replaces MARK, or else comes first."""

    files: dict
    start: dict  # by agent, the files that load, with spaces between them
    launch: str = "."
    settings: dict | None = None  # by file, what is added to it
    git: bool = True
    worktree: str = ""


def marked(*names, folders=("",)):
    return {folder + name: "" for folder in folders for name in names}


def instruction_files(choice):
    return {CLAUDE: {"pluginConfigs": {"agents-md@builtin": {"options": {"instructionFiles": choice}}}}}


def filler(size):
    return "".join(f"Frame {number:05} holds capped brood.\n" for number in range(size // 32))


EVERYTHING = {
    **marked(*NAMES, *IN_DOT_FOLDERS, ".gemini/GEMINI.md", folders=("", "api/", "api/deep/")),
    **marked("CLAUDE.md", "AGENTS.md", "GEMINI.md", folders=("../", "~/")),
    **marked("~/.claude/CLAUDE.md", "~/.claude/CLAUDE.local.md", "~/.claude/rules/own.md", "~/.codex/AGENTS.md"),
    **marked("~/.config/opencode/AGENTS.md", "~/.gemini/GEMINI.md", ".github/copilot-instructions.md"),
    **marked(".claude/rules/a.md", "api/.claude/rules/b.md", INDEX, PRIVATE, SUMMARY),
}
CLAUDE_AT_ROOT = (
    "~/.claude/CLAUDE.md ~/.claude/rules/own.md ~/CLAUDE.md ../CLAUDE.md CLAUDE.md .claude/CLAUDE.md "
    f".claude/rules/a.md CLAUDE.local.md {INDEX}"
)
IMPORTS = """
@docs/first.md and **@docs/bold.md**, then @docs/stop.md. Also @docs/part.md#hives and @docs/two\\ words.md

- @code.py
> @noext

Not these: mail@docs/mail.md (@docs/bracket.md) `@docs/span.md` @docs/missing.md @picture.png @docs @types/node

```
@docs/fence.md
```

~~~
@docs/tilde.md
~~~

    @docs/indented.md

<!-- @docs/comment.md -->

@~/outside.md @../above.md @docs/linked.md
"""
IMPORTED = {
    **marked(*(f"docs/{name}.md" for name in ("bold", "stop", "part", "two words", "mail", "bracket", "span"))),
    **marked(*(f"docs/{name}.md" for name in ("fence", "tilde", "indented", "comment", "hop6"))),
    **marked("code.py", "noext", "picture.png", "~/outside.md", "../above.md", "~/target.md", "~/mine.md"),
    **{f"docs/hop{number}.md": f"@hop{number + 1}.md" for number in range(2, 6)},
    "docs/first.md": "@hop2.md @first.md",
    "docs/linked.md": Link("../../../target.md"),
    "CLAUDE.md": IMPORTS,
    "GEMINI.md": IMPORTS,
    "AGENTS.md": "@docs/first.md",
    "~/.claude/CLAUDE.md": "@~/mine.md",
    "~/.gemini/GEMINI.md": "@../mine.md @beside.md",
    "~/.gemini/beside.md": "",
}
CLAUDE_IMPORTS = (
    "~/.claude/CLAUDE.md ~/mine.md CLAUDE.md docs/first.md docs/hop2.md docs/hop3.md docs/hop4.md docs/bold.md "
    "docs/stop.md docs/part.md docs/two+words.md code.py noext"
)
FALLBACKS = marked("AGENTS.md", ".claude/AGENTS.md", "api/AGENTS.md", "../AGENTS.md", "~/.claude/AGENTS.md")
ALL_FALLBACKS = " ".join(FALLBACKS)
RULES = {
    ".claude/rules/nested/plain.md": "",
    ".claude/rules/none.md": "---\npaths: []\n---\nMARK",
    ".claude/rules/all.md": '---\npaths: "**"\n---\nMARK',
    ".claude/rules/cursors.md": "---\nglobs: *.py\n---\nMARK",
    ".claude/rules/every.md": '---\npaths: ["**/*"]\n---\nMARK',
    ".claude/rules/listed.md": '---\npaths:\n  - "api/**"\n---\nMARK\n@../../imported.md',
    ".claude/rules/unquoted.md": "---\npaths: **/*.{py,pyi}, docs\n---\nMARK",
    ".claude/rules/windows.md": "\ufeff---\r\npaths:\r\n  - api/*.py\r\n---\r\nMARK\r\n",
    ".claude/rules/comment.md": "<!-- MARK -->\n",
    ".claude/rules/linked.md": Link("../../../../target.md"),
    ".claude/rules/inner.md": Link("../../shared.md"),
    "~/.claude/rules/narrow.md": "---\npaths: '*.py'\n---\nMARK",
    "~/.claude/rules/linked.md": Link("../../dotfile.md"),
    **marked(".claude/rules/other.mdc", ".claude/rules/other.txt", ".claude/rules/.dot/hidden.md"),
    **marked("~/target.md", "~/dotfile.md", "shared.md", "imported.md"),
}

TREES = {
    "every name, at the root": Tree(
        EVERYTHING,
        {
            "claude": CLAUDE_AT_ROOT,
            "codex": "~/.codex/AGENTS.md AGENTS.md",
            "opencode1": "~/.config/opencode/AGENTS.md AGENTS.md",
            "opencode2": "~/.config/opencode/AGENTS.md AGENTS.md ../AGENTS.md ~/AGENTS.md",
            "gemini": f"~/.gemini/GEMINI.md GEMINI.md {PRIVATE}",
        },
    ),
    "every name, in a sub-folder": Tree(
        EVERYTHING,
        {
            "claude": f"{CLAUDE_AT_ROOT} api/CLAUDE.md api/.claude/CLAUDE.md api/.claude/rules/b.md "
            "api/CLAUDE.local.md",
            "codex": "~/.codex/AGENTS.md AGENTS.md api/AGENTS.md",
            "opencode1": "~/.config/opencode/AGENTS.md api/AGENTS.md AGENTS.md",
            "opencode2": "~/.config/opencode/AGENTS.md api/AGENTS.md AGENTS.md ../AGENTS.md ~/AGENTS.md",
            "gemini": "~/.gemini/GEMINI.md GEMINI.md api/GEMINI.md",
        },
        "api",
    ),
    "outside git": Tree(
        marked("CLAUDE.md", "AGENTS.md", "GEMINI.md", folders=("", "api/", "~/", "~/../")),
        {
            "claude": "~/../CLAUDE.md ~/CLAUDE.md CLAUDE.md api/CLAUDE.md",
            "codex": "api/AGENTS.md",
            "opencode1": "api/AGENTS.md AGENTS.md ~/AGENTS.md ~/../AGENTS.md",
            "opencode2": "api/AGENTS.md AGENTS.md ~/AGENTS.md",
            "gemini": "api/GEMINI.md",
        },
        "api",
        git=False,
    ),
    "outside the home folder": Tree(
        marked("AGENTS.md", folders=("~/", "~/../", "~/../srv/", "~/../srv/site/")),
        {"opencode2": "~/../srv/site/AGENTS.md"},
        "~/../srv/site",
    ),
    "a checkout outside the home folder": Tree(
        marked("AGENTS.md", folders=("~/", "~/../", "~/../srv/", "~/../srv/site/")),
        {"opencode2": "~/../srv/site/AGENTS.md ~/../srv/AGENTS.md"},
        "~/../srv/site",
        worktree="../../../srv",
    ),
    "only CLAUDE.md": Tree(
        marked("CLAUDE.md", "api/CLAUDE.md", "api/CONTEXT.md", "~/.claude/CLAUDE.md"),
        {
            "claude": "~/.claude/CLAUDE.md CLAUDE.md api/CLAUDE.md",
            "codex": "",
            "opencode1": "~/.claude/CLAUDE.md api/CLAUDE.md CLAUDE.md",
            "opencode2": "",
            "gemini": "",
        },
        "api",
    ),
    "settings that name .claude/CLAUDE.md": Tree(
        {".claude/CLAUDE.md": "", "GEMINI.md": Exactly("@.claude/CLAUDE.md")},
        dict.fromkeys(AGENTS, ".claude/CLAUDE.md") | {"codex": ""},  # which takes no path for a name
        settings={
            CODEX: {"project_doc_fallback_filenames": [".claude/CLAUDE.md"]},
            "opencode.json": {"instructions": [".claude/CLAUDE.md"]},
        },
    ),
    "AGENTS.md imported from below": Tree(
        {".claude/CLAUDE.md": "@../AGENTS.md", "AGENTS.md": ""}, {"claude": ".claude/CLAUDE.md AGENTS.md"}
    ),
    "only AGENTS.md": Tree(
        FALLBACKS | marked("~/.claude/CLAUDE.md", ".claude/rules/a.md") | {"CLAUDE.md": Exactly("")},
        {"claude": f"~/.claude/CLAUDE.md .claude/rules/a.md {ALL_FALLBACKS}"},
        "api",
    ),
    "a personal file hides AGENTS.md": Tree(
        FALLBACKS | marked("../CLAUDE.local.md"), {"claude": "../CLAUDE.local.md"}, "api"
    ),
    "a CLAUDE.md with only a comment": Tree({"CLAUDE.md": "<!-- MARK -->\n", "AGENTS.md": ""}, {"claude": "AGENTS.md"}),
    "an excluded CLAUDE.md": Tree(
        marked("CLAUDE.md", "AGENTS.md"),
        {"claude": "AGENTS.md"},
        settings={CLAUDE: {"claudeMdExcludes": ["**/apiary/CLAUDE.md"]}},
    ),
    "both names, by a setting": Tree(
        FALLBACKS | marked("CLAUDE.md"),
        {"claude": f"CLAUDE.md {ALL_FALLBACKS}"},
        "api",
        instruction_files("claude-md-and-agents-md"),
    ),
    "no fallback, by a setting": Tree(marked("AGENTS.md"), {"claude": ""}, settings=instruction_files("claude-md")),
    "an import through a symlink": Tree(
        {"CLAUDE.md": Link("docs/main.md"), "GEMINI.md": Link("docs/main.md"), "docs/main.md": "@next.md"}
        | {"next.md": "", "docs/next.md": "---\npaths: api/**\n---\nMARK"},
        {"claude": "docs/main.md docs/next.md", "gemini": "docs/main.md next.md"},
    ),
    "a rule imports a rule": Tree(
        {".claude/rules/a.md": "@../../narrow.md @../../wide.md", "narrow.md": "---\npaths: api/**\n---\nMARK"}
        | {"wide.md": "", "CLAUDE.md": "@.claude/rules/b.md", ".claude/rules/b.md": "---\npaths: api/**\n---\nMARK"},
        {"claude": ".claude/rules/a.md wide.md CLAUDE.md .claude/rules/b.md"},
    ),
    "AGENTS.md imports": Tree(
        {"AGENTS.md": "@docs/a.md @~/outside.md", "docs/a.md": "", "~/outside.md": ""},
        {"claude": "AGENTS.md docs/a.md"},
    ),
    "launched in the home folder": Tree(
        marked("~/.claude/CLAUDE.md", "~/.claude/rules/own.md", "~/AGENTS.md", "~/GEMINI.md", "~/.gemini/GEMINI.md"),
        {
            "claude": "~/.claude/CLAUDE.md ~/.claude/rules/own.md ~/AGENTS.md",
            "gemini": "~/GEMINI.md ~/.gemini/GEMINI.md",
        },
        "~/.",
    ),
    "managed files only": Tree(
        marked("CLAUDE.md", "AGENTS.md", "~/.claude/CLAUDE.md", ".claude/rules/a.md", INDEX),
        {"claude": INDEX},
        settings=instruction_files("managed-only"),
    ),
    "one file with three names": Tree(
        {"AGENTS.md": "", "CLAUDE.md": Link("AGENTS.md"), "GEMINI.md": Link("AGENTS.md")},
        dict.fromkeys(AGENTS, "AGENTS.md"),
    ),
    "symlinks that leave the repository": Tree(
        {name: Link("../../target.md") for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md")} | marked("~/target.md"),
        dict.fromkeys(AGENTS, "~/target.md"),
    ),
    "imports": Tree(
        IMPORTED,
        {
            "claude": CLAUDE_IMPORTS,
            "codex": "AGENTS.md",
            "opencode1": "~/.claude/CLAUDE.md AGENTS.md",
            "opencode2": "AGENTS.md",
            "gemini": "~/.gemini/GEMINI.md ~/.gemini/beside.md GEMINI.md docs/first.md docs/hop2.md docs/hop3.md "
            "docs/hop4.md docs/hop5.md code.py noext picture.png docs/tilde.md docs/indented.md docs/comment.md",
        },
    ),
    "imports, from a sub-folder": Tree(IMPORTED, {"claude": "~/.claude/CLAUDE.md ~/mine.md CLAUDE.md"}, "api"),
    "approved imports": Tree(
        IMPORTED,
        {"claude": f"{CLAUDE_IMPORTS} ~/outside.md ../above.md ~/target.md"},
        "api",
        {"~/.claude.json": {"projects": {"ROOT": {"hasClaudeMdExternalIncludesApproved": True}}}},
    ),
    "rules": Tree(
        RULES,
        {
            "claude": ".claude/rules/nested/plain.md .claude/rules/none.md .claude/rules/all.md "
            ".claude/rules/cursors.md .claude/rules/.dot/hidden.md shared.md imported.md ~/dotfile.md"
        },
    ),
    "rules, from a sub-folder": Tree(
        RULES,
        {
            "claude": ".claude/rules/nested/plain.md .claude/rules/none.md .claude/rules/all.md "
            ".claude/rules/cursors.md .claude/rules/.dot/hidden.md ~/dotfile.md"
        },
        "api",
    ),
    "excludes": Tree(
        marked("~/CLAUDE.md", "api/CLAUDE.md", "~/.claude/rules/own.md", ".claude/rules/a.md", "api/b.md", "api/c.md")
        | {"api/CLAUDE.local.md": "@b.md @c.md", "CLAUDE.md": ""},
        {"claude": "~/CLAUDE.md CLAUDE.md api/CLAUDE.local.md api/c.md"},
        "api",
        {
            CLAUDE: {"claudeMdExcludes": ["**/api/CLAUDE.md", "CLAUDE.md", "~/CLAUDE.md"]},
            ".claude/settings.json": {"claudeMdExcludes": ["**/c.md"]},
            ".claude/settings.local.json": {"claudeMdExcludes": ["**/.claude/rules/**"]},
            "api/.claude/settings.json": {"claudeMdExcludes": ["ROOT/api/{a,b}.md"]},
        },
    ),
    "a worktree inside the repository": Tree(
        marked("CLAUDE.md", "CLAUDE.local.md", ".claude/rules/a.md", ".claude/worktrees/fix/CLAUDE.md", INDEX),
        {"claude": f"CLAUDE.local.md .claude/worktrees/fix/CLAUDE.md {INDEX}"},
        ".claude/worktrees/fix",
        worktree=".claude/worktrees/fix",
    ),
    "a worktree beside it": Tree(
        marked("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "../fix/AGENTS.md", INDEX),
        {"claude": f"../fix/AGENTS.md {INDEX}", "codex": "../fix/AGENTS.md", "opencode1": "../fix/AGENTS.md"},
        "../fix",
        worktree="../fix",
    ),
    "memory off by a setting": Tree(marked(INDEX), {"claude": ""}, settings={CLAUDE: {"autoMemoryEnabled": False}}),
    "memory off by a project's variable": Tree(
        marked(INDEX),
        {"claude": ""},
        settings={".claude/settings.json": {"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}},
    ),
    "the variable outranks the setting": Tree(
        marked(INDEX),
        {"claude": INDEX},
        settings={CLAUDE: {"autoMemoryEnabled": False, "env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "0"}}},
    ),
    "overrides": Tree(
        marked("AGENTS.override.md", "AGENTS.md", "api/AGENTS.md", "api/deep/CLAUDE.md", "~/.codex/AGENTS.md")
        | {"api/AGENTS.override.md": Exactly("\n"), "~/.codex/AGENTS.override.md": Exactly("")},
        {"codex": "~/.codex/AGENTS.md AGENTS.override.md api/deep/CLAUDE.md"},
        "api/deep",
        {CODEX: {"project_doc_fallback_filenames": ["CLAUDE.md"]}},
    ),
    "the budget": Tree(
        {
            "~/.codex/AGENTS.md": filler(40_000),
            "AGENTS.md": filler(30_000).replace("\n", "\r\n"),
            "api/AGENTS.md": filler(4_000),
            "api/deep/AGENTS.md": "",
        },
        {"codex": "~/.codex/AGENTS.md AGENTS.md api/AGENTS.md"},
        "api/deep",
    ),
    "a trusted project raises the budget": Tree(
        {"AGENTS.md": filler(40_000), "api/AGENTS.md": ""},
        {"codex": "AGENTS.md api/AGENTS.md"},
        "api",
        {
            CODEX: {"projects": {"ROOT": {"trust_level": "trusted"}}},
            ".codex/config.toml": {"project_doc_max_bytes": 50_000},
        },
    ),
    "another project cannot": Tree(
        {"AGENTS.md": filler(40_000), "api/AGENTS.md": ""},
        {"codex": "AGENTS.md"},
        "api",
        {".codex/config.toml": {"project_doc_max_bytes": 50_000}},
    ),
    "an untrusted project": Tree(
        marked("AGENTS.md", "~/.codex/AGENTS.md", "~/.codex/AGENTS.override.md"),
        {"codex": "~/.codex/AGENTS.override.md"},
        settings={CODEX: {"projects": {"ROOT": {"trust_level": "untrusted"}}}},
    ),
    "other marks of the root": Tree(
        marked("AGENTS.md", "GEMINI.md", folders=("", "../", "~/")) | {"../.top": Exactly("")},
        {"codex": "../AGENTS.md AGENTS.md", "gemini": "../GEMINI.md GEMINI.md"},
        settings={CODEX: {"project_root_markers": [".top"]}, GEMINI: {"context": {"memoryBoundaryMarkers": [".top"]}}},
    ),
    "a long summary": Tree(
        {SUMMARY: f"v1\nMARK\n{filler(30_000)}"}, {"codex": SUMMARY}, settings={CODEX: {"features": {"memories": True}}}
    ),
    "a summary that is not to be used": Tree(
        {SUMMARY: "v1\nMARK"},
        {"codex": ""},
        settings={CODEX: {"features": {"memories": True}, "memories": {"use_memories": False}}},
    ),
    "files that the settings name": Tree(
        marked("docs/a.md", "docs/inner/b.md", "docs/c.txt", "STYLE.md", "api/STYLE.md", "../STYLE.md", "~/notes/n.md")
        | marked("api/more.md", "api/dot.md"),
        dict.fromkeys(
            ("opencode1", "opencode2"),
            "docs/a.md docs/inner/b.md STYLE.md api/STYLE.md ~/notes/n.md api/more.md api/dot.md",
        ),
        "api",
        {
            OPENCODE: {"instructions": ["STYLE.md", "~/notes/*.md"]},
            "opencode.json": {"instructions": ["docs/**/*.md"]},
            "api/opencode.jsonc": {"instructions": ["./more.md"]},
            ".opencode/opencode.json": {"instructions": ["dot.md"]},
        },
    ),
    "an empty AGENTS.md": Tree({"AGENTS.md": Exactly(""), "CLAUDE.md": ""}, {"opencode1": ""}),
    "more names, and extensions": Tree(
        marked("AGENTS.md", "GEMINI.md", "TEAM.md", "~/.gemini/AGENTS.md", PRIVATE.replace("MEMORY", "GEMINI"))
        | marked("~/.gemini/extensions/on/NOTES.md", "~/.gemini/extensions/off/GEMINI.md"),
        {
            "gemini": "AGENTS.md GEMINI.md ~/.gemini/AGENTS.md ~/.gemini/extensions/on/NOTES.md "
            + PRIVATE.replace("MEMORY", "GEMINI")
        },
        settings={
            GEMINI: {"context": {"fileName": "TEAM.md"}},
            ".gemini/settings.json": {"context": {"fileName": ["AGENTS.md"]}},
            "~/.gemini/extensions/on/gemini-extension.json": {
                "name": "on",
                "version": "1",
                "contextFileName": "NOTES.md",
            },
            "~/.gemini/extensions/off/gemini-extension.json": {"name": "off", "version": "1"},
            "~/.gemini/extensions/extension-enablement.json": {"off": {"overrides": ["!ROOT/*"]}},
        },
    ),
}
CASES = [(agent, name) for agent in AGENTS for name, tree in TREES.items() if agent in tree.start]


class Planted:
    """A tree on disk."""

    def __init__(self, home, tree):
        self.home, self.tree, self.root = home, tree, home / "src" / "apiary"
        self.root.mkdir(parents=True)
        if tree.git:
            self.git("init")
        if tree.worktree:
            self.git("-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "--allow-empty", "-m", "x")
            self.git("worktree", "add", tree.worktree)
        self.launch = self.path(tree.launch)
        self.launch.mkdir(parents=True, exist_ok=True)
        self.markers = {}
        for name, content in tree.files.items():
            self.write(name, content)
        self.write("~/.gemini/tmp/apiary/.project_root", Exactly(self.root))
        for name, added in (tree.settings or {}).items():
            self.configure(self.path(name), added)

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.root, check=True, capture_output=True)

    def path(self, name):
        name = name.replace("PROJECT", dir_name(str(self.root))).replace("+", " ")
        return Path(os.path.normpath(self.home / name[2:] if name.startswith("~/") else self.root / name))

    def write(self, name, content):
        path, marker = self.path(name), f"marker-{short_id(name)}"
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
            return
        if not isinstance(content, Exactly):
            content = (content if "MARK" in content else f"MARK\n\n{content}\n").replace("MARK", marker)
            self.markers[marker] = name.replace(" ", "+")
        path.write_bytes(content.encode())

    def configure(self, path, added):
        form = tomlkit if path.suffix == ".toml" else json
        settings = json.loads(json.dumps(form.loads(path.read_text()))) if path.exists() else {}
        for key, value in json.loads(json.dumps(added).replace("ROOT", self.root.as_posix())).items():
            settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(form.dumps(settings))

    def named_in(self, text):
        """The files whose markers the text holds."""
        return sorted({self.markers[marker] for marker in re.findall(r"marker-\w{10}", text)})

    def said_by(self, rows):
        """The files that the rows of `loads --agent` say load at the start."""
        texts = (Path(row["path"]).read_text("utf-8") for row in rows if row["when"] == "start")
        return self.named_in("\n".join(texts))

    def expected(self, agent):
        return sorted(self.tree.start[agent].split())
