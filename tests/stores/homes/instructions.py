from memtui.testing import Sample, ok, snapshot
from tests.support import append

FILES = {
    "CLAUDE.md": "# Orchard\n\nPruning plans.\n\n## Build\n\nRun `make`.\n\n### On a laptop\n\nUse two jobs.\n",
    "AGENTS.md": "Be brief.\n\n<!-- BEGIN rootstock -->\nIt writes this.\n<!-- END rootstock -->\n\nAsk first.\n",
    ".claude/rules/grafts.md": "---\npaths: **/*.graft\n---\n\nLabel each graft.\n",
    ".cursor/rules/rows.mdc": "---\nglobs: *.rows\n---\n# Rows\n\nNumber them from the gate.\n",
    ".cursorrules": "Prefer short names.\n",
}


def prepare(home):
    project = home / "orchard"
    for name, text in FILES.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())

    def add_section(title, body):
        append(project / "CLAUDE.md", f"\n## {title}\n\n{body}\n")
        return next(section for section in ok("list", "--store", "instructions") if section["title"] == title)

    return Sample(project, lambda: snapshot(project), "project", has_header=False, add=add_section)
