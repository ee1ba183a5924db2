"""Counts and authors, from transcripts that the real agent programs wrote. docs/use.md says how to run this."""

import json
import os
import shutil

import pytest

from memtui.config import Settings, own_folders
from memtui.testing import ok
from memtui.transcripts import sources
from tests.clients.test_serving import QUESTION, SUBAGENT, TOOL_PREFIX, Call, once_offered, pytestmark, saving, world
from tests.support import by_file, claude_folder, write_memory
from tests.usage.support import BLOCKS, authors, counts

__all__ = ["pytestmark", "world"]
NAMES = ("read", "edited", "cited", "printed", "child", "served", "idle")


@pytest.fixture
def paths(world, home):
    for program in ("cat", "sed"):
        (home.parent / "bin" / program).symlink_to(shutil.which(program, path=os.defpath))
    return {name: str(write_memory(claude_folder(home), name, f"The {name} fact.")) for name in NAMES}


def reading_by_id(client):
    return Call(f"{TOOL_PREFIX[client]}memory_read", {"id": by_file("served.md")["id"][:6]})


def script(client, steps, child_steps):
    """Take the steps in the user's conversation, and the others in a subagent's. Codex's own jobs get none."""
    first = once_offered(client, steps.pop(0))

    def answer(request):
        if "child-brief" in request.prompt:
            return child_steps.pop(0) if child_steps else "Child done."
        if QUESTION not in request.prompt:
            return "Done."
        step = first(request)
        return steps.pop(0) if step == "Done." and steps else step

    return answer


def spawning(client):
    name, arguments, key = SUBAGENT[client]
    return Call(name, arguments | {key: "child-brief"})


def conversations():
    """The ids of the user's conversations, the oldest first."""
    return [found.id for found in sources.conversations(Settings()) if sources.opened(found)][::-1]


def check(expected, written, agent):
    """The same comes of the hook's own count with the transcripts, and of the transcripts alone."""
    first = conversations()[0]
    for _ in range(2):
        assert counts() == expected
        assert {name: authors(name)[0] for name in written} == dict.fromkeys(written, (agent, first))
        os.remove(os.path.join(own_folders().data, "use.sqlite"))


def test_claude_code(world, paths):
    new = os.path.join(os.path.dirname(paths["read"]), "new.md")
    ok("history", by_file("edited.md")["id"])
    steps = [
        Call("Read", {"file_path": paths["read"]}),
        Call("Read", {"file_path": paths["edited"]}),
        Call("Edit", {"file_path": paths["edited"], "old_string": "fact.", "new_string": "truth."}),
        Call("Write", {"file_path": new, "content": "---\nname: new\ndescription: d\ntype: project\n---\n\nNew.\n"}),
        Call("Bash", {"command": f"cat {paths['printed']}"}),
        reading_by_id("claude"),
        saving("claude", "heron"),
        spawning("claude"),
        Call("Read", {"file_path": paths["read"]}),
        '<cc-memory filenames="cited.md">So it is.</cc-memory>',
    ]
    more = ["--allowedTools", "Read,Write,Edit,Bash,Agent,mcp__memtui"]
    world.ask(
        "claude", QUESTION, more=more, script=script("claude", steps, [Call("Read", {"file_path": paths["child"]})])
    )
    world.ask("claude", "Go on.", Call("Read", {"file_path": paths["printed"]}), more=["-c", "--fork-session", *more])
    opened = dict.fromkeys(("read", "child", "served"), (1, 0, 0)) | {"printed": (2, 0, 0)}
    check(opened | {"cited": (0, 1, 0), "kiosk-deploy": (0, 0, 1)}, ("edited", "new", "heron-rule"), "claude")
    assert ok("show", by_file("idle.md")["id"])["use"]["summary"] == "not opened in 2 conversations"
    assert authors("edited")[1] == (None, None)


def test_codex(world, home, paths):
    folder = home / ".codex/memories"
    notes = folder / "extensions/ad_hoc/notes"
    notes.mkdir(parents=True)
    (folder / "MEMORY.md").write_text(BLOCKS.format(os.getcwd()))
    (folder / "memory_summary.md").write_text("v1\n\n## User Profile\nSails.\n")
    patch = f"*** Begin Patch\n*** Add File: {notes}/2027-01-01-rope.md\n+Bring rope.\n*** End Patch"
    entries = "<citation_entries>\nMEMORY.md:11-11|note=[winter]\n</citation_entries>"
    steps = [
        Call("exec_command", {"cmd": f"sed -n '1,5p' {folder}/MEMORY.md"}),
        Call("exec_command", {"cmd": "cat printed.md", "workdir": os.path.dirname(paths["printed"])}),
        Call("memories.read", {"path": "MEMORY.md", "line_offset": 13}),
        Call("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}),
        Call("memories.add_ad_hoc_note", {"filename": "2027-01-02T09-00-00-flares.md", "note": "Bring flares."}),
        spawning("codex"),
        reading_by_id("codex"),
        saving("codex", "heron"),
        Call("exec_command", {"cmd": f"read -t 3 <> <(:); cat {paths['printed']}"}),  # time for the subagent
        f"It starts in November.\n<oai-mem-citation>\n{entries}\n<rollout_ids>\n</rollout_ids>\n</oai-mem-citation>",
    ]
    more = ["-s", "danger-full-access", "-c", "features.memories=true", "-c", "memories.dedicated_tools=true"]
    child = [Call("exec_command", {"cmd": f"cat {paths['child']}"})]
    world.ask("codex", QUESTION, more=more, script=script("codex", steps, child))
    opened = dict.fromkeys(("Tide tables", "Moorings", "printed", "child", "served"), (1, 0, 0))
    written = ("Bring rope.", "Bring flares.", "heron-rule")
    check(opened | {"Ferry times": (0, 1, 0), "kiosk-deploy": (0, 0, 1)}, written, "codex")
    assert ok("show", by_file("idle.md")["id"])["use"]["summary"] == "not opened in 1 conversation"


@pytest.mark.parametrize(
    ("client", "key", "shell"), [("opencode1", "filePath", "bash"), ("opencode2", "path", "shell")]
)
def test_opencode(world, home, paths, client, key, shell):
    settings = home / ".config/opencode/opencode.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"permission": {"external_directory": "allow"}}))
    steps = [
        reading_by_id(client),
        Call("read", {key: paths["read"]}),
        Call("read", {key: paths["edited"]}),
        Call("edit", {key: paths["edited"], "oldString": "fact.", "newString": "truth."}),
        Call(
            "write",
            {key: os.path.join(os.path.dirname(paths["read"]), "new.md"), "content": "---\nname: new\n---\nNew."},
        ),
        Call(shell, {"command": f"cat {paths['printed']}", "description": "d"}),
        spawning(client),
        saving(client, "heron"),
    ]
    world.ask(client, QUESTION, script=script(client, steps, [Call("read", {key: paths["child"]})]))
    opened = dict.fromkeys(("read", "printed", "child", "served"), (1, 0, 0))
    check(opened | {"kiosk-deploy": (0, 0, 1)}, ("edited", "new", "heron-rule"), "opencode")
    assert ok("show", by_file("idle.md")["id"])["use"]["summary"] == "not opened in 1 conversation"
