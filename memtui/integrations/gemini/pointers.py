"""How its index names a note. The model's file tool starts from the project, so the path is absolute."""

import os
import re

from memtui.integrations.gemini import FOLDER
from memtui.markdown import index
from memtui.markdown.links import escaped_path, written_path
from memtui.text import decode, encode

CODE_OR_IMPORT = re.compile(r"`[^`]*`|(?<!\S)(@[A-Za-z./][^\s`]*)")
# What stands for the memory folder on every machine. Sync knows a link's file by its relative path.
IN_LINKS, IN_PROSE = "](./", "~gemini-memory/"
RELATIVE_LINK = "](././"  # one that started with `./` in the first place


def line(title: str, path: str, hook: str, index_path: str) -> str:
    """Return the index line for a note."""
    relative = index.pointer(without_imports(title), path, without_imports(hook), index_path)
    target = f"{written_path(path, index_path)})"
    return relative.replace(f"]({target}", _link_start(os.path.dirname(index_path)) + target, 1)


def without_imports(text: str) -> str:
    """Return the text with backticks around each `@word`, which an index would take for a file to import."""
    return CODE_OR_IMPORT.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], text)


def portable(root: str, data: bytes) -> bytes:
    """Return a file's content without the path of its memory folder."""
    text = decode(data).replace(IN_LINKS, RELATIVE_LINK)
    # Gemini CLI tells its model the path without resolving symlinks.
    for folder in dict.fromkeys((root, root.replace(os.path.realpath(FOLDER()), FOLDER(), 1))):
        text = text.replace(_link_start(folder), IN_LINKS).replace(folder + os.sep, IN_PROSE)
    return encode(text)


def local(root: str, data: bytes) -> bytes:
    """Return what `portable` gave, for this memory folder."""
    forms = {RELATIVE_LINK: IN_LINKS, IN_LINKS: _link_start(root), IN_PROSE: root + os.sep}
    return encode(re.sub("|".join(map(re.escape, forms)), lambda found: forms[found[0]], decode(data)))


def _link_start(folder: str) -> str:
    return f"]({escaped_path(folder)}/"
