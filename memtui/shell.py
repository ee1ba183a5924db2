"""Commands as lines for a shell."""

import re
import shlex
import sys
from collections.abc import Sequence


def command_line(words: Sequence[str]) -> str:
    """Return the line for this system's usual shell, which on Windows is PowerShell."""
    if sys.platform != "win32":
        return shlex.join(words)
    quoted = list(map(_powershell_word, words))
    # Without the call operator, a quoted program is only a string. A line with no quotes also suits cmd.exe.
    return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])


def _powershell_word(word: str) -> str:
    if re.fullmatch(r"[\w.:/\\-]+", word):
        return word
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"  # curly quotes end a string too
