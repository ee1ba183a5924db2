from memtui.testing import ok
from tests.support import write_memory


def store(folder, **bodies):
    for name, body in bodies.items():
        write_memory(folder, name, body, indexed=False)


def found(query, *options):
    return [memory["title"] for memory in ok("search", query, *options)]


def write_header(folder, name, body, **fields):
    header = "".join(f"{key}: {value}\n" for key, value in {"name": name, **fields}.items())
    (folder / f"{name}.md").write_text(f"---\n{header}---\n{body}\n", encoding="utf-8")
