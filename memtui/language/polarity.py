"""Whether a restatement turns round what its source asks for or refuses."""

import re

from memtui.language.compare import contradicts

# Other ways to put a negation, each with a plain one in its place. The order matters.
PLAINER = tuple(
    (re.compile(pattern, re.I), plain)
    for pattern, plain in (
        # An opening "no" answers the agent, and negates nothing that follows.
        (r"^(?:(?:no|nope|nah|nein|non)\b[\s,.!:;—–-]*)+?(?=(?:use|we|i|always|just|please|keep|run)\b)", ""),
        (r"^(?:(?:no|nope|nah|nein|non) ?[,.!:;—–-]+ *)+", ""),
        (r"\b(?:do not|don['’]?t|never|must not) (?:forget|fail|neglect|hesitate)(?: to)?\b", ""),
        (r"\b(?:prohibited|banned|disallowed|off[ -]limits|ruled out|unwanted|unsupported|deprecated)\b", "forbidden"),
        (r"\b(?:refrain from|steer clear of|stay away from|nobody|no one|forbids?|prohibits?|bans?)\b", "never"),
        (r"(?:^|(?<=[.!] ))(?:please )?(?:quit|stop|cease|drop|ditch)\b", "never"),
        (r"\b(?:should|must|to|please) (?:quit|stop|cease)(?= \w+ing\b)", "never"),
        (
            r"\b(?:leave|leaves|left)\b([^,.;]{0,80}?) (?:alone|untouched|unchanged|as (?:it is|they are|is))\b",
            r"never \1",
        ),
        (r"\b(?:keep|keeps|kept|stay|stays|leave|left)\b([^,.;]{0,80}?) out of\b", r"never \1 in"),
        (r"\b(?:mustnt|cant|wont|doesnt|shouldnt|isnt|arent)\b", "not"),
        # "Only from A" and "from A, never from any other" say the same.
        (r"[,;]? (?:and )?(?:never|not|no) (?:\w+ ){0,2}(?:other|else|elsewhere)\b[^,.;]{0,40}", ""),
    )
)


def reverses(source: str, restatement: str) -> bool:
    """Return whether the restatement may say the opposite of its source, however each words a negation."""
    return contradicts(_plain(source), _plain(restatement))


def _plain(text: str) -> str:
    for pattern, plain in PLAINER:
        text = pattern.sub(plain, text)
    return text
