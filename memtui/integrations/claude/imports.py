"""The `@path` words that Claude Code takes for imports."""

import re
from functools import lru_cache

WORD = re.compile(r"(?:^|\s)@((?:[^\s\\\0]|\\ )+)")
PATH_START = re.compile(r"~/|/.|[A-Za-z0-9._-]")
MAY_IMPORT = re.compile(r"@(?<![^\s*_>\[\])`~|]@)[\w./~-]")
CODE_SPAN = re.compile(r"`[^`\n]+`")
COMMENT = re.compile(r"<!--(?:(?!<!--)(?s:.))*?-->")


@lru_cache(256)
def imports_in(text: str) -> list[str]:
    """Return the paths as they are written, in order. Code and comments hold none."""
    if not MAY_IMPORT.search(CODE_SPAN.sub(" ", text)):
        return []
    from markdown_it import MarkdownIt

    blocks, spans = MarkdownIt().enable("table").disable("inline"), MarkdownIt()
    pieces = []
    for block in blocks.parse(text):
        if block.type == "inline" and "@" in block.content:
            inner = spans.parseInline(block.content)[0].children or ()
            pieces += [token.content for token in inner if token.type == "text"]
        elif block.type == "html_block" and block.content.lstrip().startswith("<!--"):
            pieces.append(COMMENT.sub("", block.content))
    words = (word.partition("#")[0].replace("\\ ", " ") for piece in pieces for word in WORD.findall(piece))
    return list(dict.fromkeys(word for word in words if PATH_START.match(word)))
