"""Find keys, tokens and passwords in text.

Every pattern starts at a fixed word or at a word's edge and looks a bounded way ahead, so time is linear.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from typing import NamedTuple

from memtui.config import own_folders, private_file
from memtui.secrets.passwords import find_labelled
from memtui.text import PURGED

EDGE = r"(?<![\w-])"
SHAPES = {  # by their kind and a text that each holds
    ("private key", "PRIVATE KEY"): r"(?P<secret>-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,8}-{4,5}"
    # Up to the END line; if that was cut off, the lines of base64 that follow.
    r"(?:(?:(?!-{4} ?BEGIN )[\s\S])*?-{4,5} ?END [A-Z0-9 ]{1,50}-{4,5}"
    r"|(?:[\s>]++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S++))++))",
    (
        "password in a URL",
        "://",
    ): r"://[^\s:/@]{0,200}:(?!\d{1,5}[/?#])(?!(?:[$<{%*]\S{0,60}[>}*A-Z_]|\[REDACTED\w*\]|pass(?:word)?)@)"
    r"(?P<secret>[^\s\"'`/]{1,200}|[^\s\"'`@]{1,200})@[\w\[]",
    ("key in a URL", "://"): r"://(?P<secret>[\da-f]{32,64})@",
    ("JSON Web Token", "eyJ"): EDGE + r"(?P<secret>eyJ[\w-]{8,}+={0,2}(?:\.[\w-]{2,}+={0,2}){1,4})",
}
# Families that the library lacks.
API_KEY = (
    rf"{EDGE}(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl[a-z]{{2,4}}-|hf_|AIza|"
    r"ya29\.|GOCSPX-|xox[a-z]-|xapp-|xai-|gsk_|pypi-|whsec_|do[opr]_v1_|shp[a-z]{2}_|hv[sb]\.|lin_api_|"
    r"dckr_pat_|AKCp|sbp_|tskey-|AGE-SECRET-KEY-)(?=[\w-]{0,80}?[^\W_]{12})(?=[\w-]{0,80}?[\dA-Z])[\w-]{16,}+"
)
# The library's rules for these match only a part, take any digest for a key, or can run for minutes.
REPLACED_RULES = (
    "Private Key",
    "Basic Auth Credentials",
    "JSON Web Token",
    "Azure Storage Account access key",
    "Artifactory Credentials",
)
# Turns each character of a key into "a". A search for fixed text is many times faster than one for a class.
WORD_BYTES = bytes(ord("a" if chr(code).isalnum() or chr(code) in "_+/-" else " ") for code in range(128)).ljust(256)
LONG_WORD = b"a" * 16 + b"a*"
PLAIN_NAME = re.compile(r"(?:(?:[A-Z]?[a-z]*+\d{0,5}+|[a-z\d]{1,11}+)(?:[_/-]|$))++")
MIXED_WORD = r"(?=.{0,200}?(?:\d|[A-Z]{8}|[A-Z][a-z]*+[A-Z]))[\w+/-]{20,}+={0,2}"
# Unlabelled and random, yet public: parts of addresses, digests, public keys and embedded files.
PUBLIC = r"(?i)//\S*$|sha\d{1,3}[:-]$|ssh-\w+ $|nistp\d+ $|base64,$"
RULES_FILE = "secret-rules.json"


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find_secrets(text: str) -> list[Secret]:
    """Where the secrets are, in order and without overlaps."""
    text = text.replace("\\n", " \n").replace("\\r", " \n")  # line breaks inside quoted JSON, at the same offsets
    found = [
        Secret(*match.span("secret"), kind)
        for (kind, cue), pattern in SHAPES.items()
        if cue in text
        for match in re.finditer(pattern, text)
    ]
    found += _long_words(text)
    found += (Secret(*span) for span in find_labelled(text))
    return merged([secret for secret in found if text[secret.start : secret.end] != PURGED])


def merged(secrets: list[Secret]) -> list[Secret]:
    result: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if result and secret.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(secret.end, result[-1].end))
        else:
            result.append(secret)
    return result


def _long_words(text: str) -> Iterator[Secret]:
    runs = re.finditer(LONG_WORD, text.encode("ascii", "replace").translate(WORD_BYTES))  # the offsets hold
    spans = [run.span() for run in runs if not PLAIN_NAME.fullmatch(text, *run.span())]
    if spans:
        yield from (Secret(*match.span(), "API key") for match in re.finditer(API_KEY, text))
    words = [word for start, end in spans if (word := re.compile(MIXED_WORD).match(text, start, end + 2))]
    # Most text has no such word, and then never pays for loading the library.
    for start, end, _ in merged([Secret(max(0, word.start() - 80), word.end() + 80, "") for word in words]):
        for kind, rule in _library_rules():
            for match in rule.finditer(text, start, end):
                # Some rules capture the secret, and others only a prefix or nothing.
                captured = match.lastindex and len(match[match.lastindex]) >= 20
                yield Secret(*match.span(match.lastindex or 0 if captured else 0), kind)
    for word in words:
        before = text[max(0, word.start() - 200) : word.start()]
        if _is_random(word[0]) and not re.search(PUBLIC, before) and not re.match(r"//|sha\d+-", word[0]):
            yield Secret(*word.span(), "random-looking token")


def _is_random(word: str) -> bool:
    """Random base62 switches between digits, capitals and small letters at 6 places in 10; names do not."""
    if len(word) < 32 or not all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", r"[^\W_]{14}")):
        return False
    kinds = [(char.isdigit(), char.isupper()) for char in word if char.isalnum()]
    return sum(a != b for a, b in pairwise(kinds)) > 0.45 * len(kinds)


@cache
def _library_rules() -> list[tuple[str, re.Pattern[str]]]:
    # Tried in the middle of a word, a rule can take quadratic time.
    start = rf"(?:{EDGE}|(?=\W))"
    return [(kind, re.compile(f"{start}(?:{pattern})", flags)) for kind, pattern, flags in _remembered()]


def _remembered() -> list[tuple[str, str, int]]:
    """Kept in the cache folder, since importing the library takes longer than most commands."""
    folder, library = own_folders().cache, find_spec("detect_secrets")
    installed = [os.stat(path).st_ctime_ns for path in (__file__, library and library.origin) if path]
    with suppress(OSError, ValueError, TypeError), open(os.path.join(folder, RULES_FILE), "rb") as file:
        stamp, known = json.load(file)
        if stamp == installed:
            return list(known)
    rules = _read_library()
    with suppress(OSError), open(private_file(folder, RULES_FILE), "wb") as draft:
        draft.write(json.dumps([installed, rules]).encode())
    return rules


def _read_library() -> list[tuple[str, str, int]]:
    """Vendors' key formats from detect-secrets. Only its patterns are used, so nothing is checked online."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    return [
        (kind, rule.pattern, rule.flags)
        for kind, plugin in get_mapping_from_secret_type_to_class().items()
        if issubclass(plugin, RegexBasedDetector) and kind not in REPLACED_RULES
        for rule in plugin().denylist
    ]
