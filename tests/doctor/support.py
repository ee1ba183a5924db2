import json

from memtui.integrations.localmemory.store import folder_hash
from memtui.testing import run


def findings(*more):
    ran = run("doctor", "--json", *more)
    found = json.loads(ran.out)
    assert ran.code == bool(found), ran
    return found


def codes(*more):
    return [finding["code"] for finding in findings(*more)]


def only(code):
    (found,) = [finding for finding in findings() if finding["code"] == code]
    return found


def accept(code):
    """Apply the fix of the one finding with this code, and return the codes that remain."""
    return codes("--accept", only(code)["id"])


def accept_all(code):
    """Apply the fixes of every finding with this code, and return the codes that remain."""
    return codes("--accept", *(finding["id"] for finding in findings() if finding["code"] == code))


def repository(folder, *files):
    (folder / ".git").mkdir(parents=True, exist_ok=True)
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def local_folder(home, project=None):
    place = f"projects/{folder_hash(str(project))}" if project else "user"
    (folder := home / ".config/opencode/localmemory" / place / "memory").mkdir(parents=True, exist_ok=True)
    return folder


def write_local(folder, name, body="Some body.", hook="About it"):
    header = f"name: {name}\ndescription: About it\ntype: project\ntags: []"
    (folder / f"{name}.md").write_text(f"---\n{header}\n---\n\n{body}\n", encoding="utf-8")
    with open(folder / "MEMORY.md", "a", encoding="utf-8") as index:
        index.write(f"- [{name}]({name}.md) — {hook}\n")
