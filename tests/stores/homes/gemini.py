from memtui.testing import Sample, snapshot
from tests.support import FIXTURES


def lay(home):
    """Copy what the real client wrote, with its projects under this home. Returns the orchard's memory folder."""
    source = FIXTURES / "gemini"
    for path in (path for path in source.rglob("*") if path.is_file() and path.parent.name != "hooks"):
        target = home / ".gemini" / path.relative_to(source)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(path.read_bytes().replace(b"/home/dev", home.as_posix().encode()))
    (home / "src/orchard/.git").mkdir(parents=True)
    return home / ".gemini/tmp/orchard/memory"


def prepare(home):
    folder = lay(home)
    return Sample(home / "src/orchard", lambda: snapshot(folder), "project")
