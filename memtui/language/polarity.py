"""Whether a restatement turns round what its source asks for or refuses."""

import re

from memtui.language.compare import contradicts

# Other ways to put a negation, each with a plain one in its place. The order matters.
PLAINER = (
    # An opening "no" answers the agent, and negates nothing that follows.
    (r"^(?:(?:no|nope|nah|nein|non)(?: ?[,.!:;—–]+| -) *)+", ""),
    (r"^no (?=use (?!of)|(?:we|i|always|just|please) )", ""),
    (r"\b(?:do not|don['’]?t|never|must not) (?:forget|fail|neglect|hesitate)(?: to)?\b", ""),
    (r"\b(?:prohibited|banned|disallowed|off[ -]limits|ruled out|unwanted|unsupported)\b", "forbidden"),
    (r"\b(?:refrain from|steer clear of|stay away from|nobody|no one|forbids?|prohibits?|bans?)\b", "never"),
    (r"\b(?:quit|stop|cease)(?= \w+ing\b)", "never"),
    (r"\bstop\b", "stops"),  # any other "stop" is an ordinary verb
    (r"\b(?:skipped|skipping|omitted|omitting|avoided)\b", "skip"),
    (r"\b(?:leaves?|left)\b([^,.;]{0,80}?) (?:alone|untouched|unchanged|as (?:it is|they are|is))\b", r"never \1"),
    (r"\b(?:keeps?|kept|stays?|leave|left)\b([^,.;]{0,80}?) out of\b", r"never \1 in"),
    (r"\b(?:mustnt|cant|wont|doesnt|shouldnt|isnt|arent)\b", "not"),
    # "Only from A" and "from A, never from any other" say the same.
    (r"(?:[,;] (?:and )?| and )(?:never|not|no) (?:\w+ ){0,2}(?:other|else|elsewhere)\b[^,.;]{0,40}", ""),
)
NOT_UNTIL = r"(?i)\b(?:do not|don['’]?t|never|not)\b([^,.;]{0,80}?) (?:until|unless)\b"


def reverses(source: str, restatement: str) -> bool:
    """Return whether the restatement may say the opposite of its source, however each words a negation."""
    if re.search(r"(?i)\bonly\b", restatement):
        source = re.sub(NOT_UNTIL, r"only\1 after", source)
    return contradicts(_plain(source), _plain(restatement))


def _plain(text: str) -> str:
    for pattern, plain in PLAINER:
        text = re.sub(pattern, plain, text, flags=re.I)
    return text
