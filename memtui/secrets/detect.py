"""Find keys, tokens and passwords in text, at two levels: all that may be one, and those that are likely.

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
WEBHOOK = "webhook URL"  # hidden, but no finding: web pages publish these
SHAPES = {  # by their kind and a text that each holds
    ("private key", "PRIVATE KEY"): r"(?P<secret>-{4,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,8}-{4,5}"
    # Up to the END line; if that was cut off, the lines of base64 that follow.
    r"(?:(?:(?!-{4} ?BEGIN )[^\0])*?-{4,5} ?END [A-Z0-9 ]{1,50}-{4,5}"
    r"|(?:[\s>]++(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S++))++))",
    ("password in a URL", "://"): r"://[^\s:/@]{0,200}:(?!\d{1,5}[/?#\0])"
    r"(?!(?:[$<{%*]\S{0,60}[>}*A-Z_]|\[REDACTED\w*\]|pass(?:word)?)@)"
    r"(?P<secret>[^\s\"'`/]{1,200}|[^\s\"'`@]{1,200})@[\w\[]",
    ("key in a URL", "://"): r"(?:://(?=[\da-f]{32,64}@)|/api/webhooks/\d{1,30}/)(?P<secret>[\w-]{32,}+)",
    (WEBHOOK, "://hook"): r"://hooks?\.[\w.-]{1,60}/(?P<secret>[a-z\d]{32,}+)",
    ("JSON Web Token", "eyJ"): EDGE + r"(?P<secret>eyJ[\w-]{8,}+={0,2}(?:\.[\w-]{2,}+={0,2}){1,4})",
}
# Families that the library lacks.
API_KEY = (
    rf"{EDGE}(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|gl[a-z]{{2,4}}-|hf_|AIza|"
    r"ya29\.|GOCSPX-|xox[a-z]-|xapp-|xai-|gsk_|pypi-|whsec_|do[opr]_v1_|shp[a-z]{2}_|hv[sb]\.|lin_api_|"
    r"dckr_pat_|AKCp|sbp_|tskey-|AGE-SECRET-KEY-)(?=[\w-]{0,80}?[^\W_]{12})(?=[\w-]{0,80}?[\dA-Z])[\w-]{16,}+"
    rf"|{EDGE}(?!sha|blake|hash|msg_|resp_|rs_|fc_)[a-z]{{2,8}}_(?:[a-z]{{2,8}}_)?[\da-f]{{48,}}+"
)
# The library's rules for these match only a part, take any digest for a key, or can run for minutes.
REPLACED_RULES = ("Private Key", "Basic Auth", "JSON Web Token", "Azure Storage", "Artifactory")
# Turns each character of a key into "a". A search for fixed text is many times faster than one for a class.
WORD_BYTES = bytes(ord("a" if chr(code).isalnum() or chr(code) in "_+/-" else " ") for code in range(128)).ljust(256)
LONG_WORD = b"a" * 16 + b"a*"
PLAIN_NAME = re.compile(r"(?:(?:[A-Z]?[a-z]*+\d{0,5}+|[a-z\d]{1,11}+)(?:[_/-]|$))++")
MIXED_WORD = r"(?=.{0,200}?(?:\d|[A-Z]{8}|[A-Z][a-z]*+[A-Z]))[\w+/-]{20,}+={0,2}"
# Unlabelled and random, yet public: parts of addresses, digests, public keys and embedded files.
PUBLIC = r"(?i)//\S*$|sha\d{1,3}[:-]$|ssh-\w+ $|nistp\d+ $|base64,$"
# An unlabelled random word is a likely secret if the last of these before it is of the first group.
HINT = (
    r"(?i)(secret|token|keys?(?![a-z])|pass(?:w|ph)|credential|bearer|chave|clave|sleutel|schlüssel|ключ|токен|密钥)"
    r"|(?<![a-z])ids?(?![a-z])|(?-i:[a-z]Id)|public(?:.key)?|pubkey|address|wallet|mint|hash|fingerprint|digest"
)
# Stand-ins, well-known defaults, and what is public by its shape: wallets and publishable keys.
HARMLESS = (
    r"(?i)x{6}|(?-i:EXAMPLE)|placeholder|redacted|change.?me|\byour[_-]|^(?:pk_(?:live|test)|phc)_|^0x[\da-f]{40}$|"
    r"^(?:\W+|[a-z]{1,5}|(?-i:[A-Z_]{1,19})|example|postgres|secret|minioadmin)$|^-{4,5} ?BEGIN(?![\s\S]*[\w+/]{20})"
)
ID_OR_NAME = r"1(?:[\w-]{32}|[\w-]{43})$|(?:[A-Z\d_]{0,8}[A-Z][a-z]{2,}+){5}"  # of Google Drive, or in CamelCase
FILE_LINK = r"\]\([^\n()?=@:]{1,300}\.\w{1,5}(?:#[\w-]*)?(?:>?\)| \")|\]: +[\w./-]+\.md\b|\[\[(?!REDAC)[\w./#-]+[]|]"
RULES_FILE = "secret-rules.json"


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


def find_secrets(text: str, *, likely_only: bool = False) -> list[Secret]:
    """Return all that may be a secret, in order and without overlaps. This level guards models and agents."""
    names = re.finditer(FILE_LINK, text) if not likely_only else ()  # a file may have been named after a key
    keys = (key for name in names for key in re.compile(API_KEY).finditer(text, *name.span()))
    found = [Secret(*key.span(), "API key") for key in keys if not PLAIN_NAME.fullmatch(key[0])]
    text = blank_links(text).replace("\\n", " \n").replace("\\r", " \n")  # line breaks in JSON, at the same offsets
    found += [
        Secret(*match.span("secret"), kind)
        for (kind, cue), pattern in SHAPES.items()
        if cue in text and not (likely_only and kind == WEBHOOK)
        for match in re.finditer(pattern, text)
    ]
    found += _long_words(text, likely_only)
    found += (Secret(*span) for span in find_labelled(text, likely_only))
    return merged([secret for secret in found if text[secret.start : secret.end] != PURGED])


def find_likely_secrets(text: str) -> list[Secret]:
    """Return only the secrets that are sure enough to tell the owner about."""
    found = find_secrets(text, likely_only=True)
    found = [secret for secret in found if not re.search(HARMLESS, text[secret.start : secret.end])]
    # A password that repeats the user's name, as in db://shop:shop@localhost, is a default.
    return [secret for secret in found if not text.endswith(f"//{text[secret.start : secret.end]}:", 0, secret.start)]


def blank_links(text: str) -> str:
    """Return the text with NULs for each link's file name, and for the brackets around a URL, which may hold a key."""
    text = re.sub(FILE_LINK, lambda link: "\0" * len(link[0]), text)
    return re.sub(r"\]\(([^\s()]+)\)", "\0\0\\1\0", text)


def merged(secrets: list[Secret]) -> list[Secret]:
    """Return the secrets in order, with those that overlap joined."""
    result: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if result and secret.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(secret.end, result[-1].end))
        else:
            result.append(secret)
    return result


def _long_words(text: str, likely_only: bool) -> Iterator[Secret]:
    """Yield the keys in a vendor's format, and the words that look random."""
    runs = re.finditer(LONG_WORD, text.encode("ascii", "replace").translate(WORD_BYTES))  # the offsets hold
    spans = [run.span() for run in runs if not PLAIN_NAME.fullmatch(text, *run.span())]
    for start, end in spans:  # a prefix that ends in a dot stands just before the word
        yield from (Secret(*key.span(), "API key") for key in re.compile(API_KEY).finditer(text, start - 5, end))
    words = [word for start, end in spans if (word := re.compile(MIXED_WORD).match(text, start, end + 2))]
    # Most text has no such word, and then never pays for loading the library.
    for start, end, _ in merged([Secret(max(0, word.start() - 80), word.end() + 80, "") for word in words]):
        for kind, pattern, flags in _library_rules():
            for match in re.compile(pattern, flags).finditer(text, start, end):
                # Some rules capture the secret, and others only a prefix or nothing.
                captured = match.lastindex and len(match[match.lastindex]) >= 20
                yield Secret(*match.span(match.lastindex or 0 if captured else 0), kind)
    for word in words:
        before = text[max(0, word.start() - 200) : word.start()]
        if not _is_random(word[0]) or re.search(PUBLIC, before) or re.match(r"//|sha\d+-", word[0]):
            continue
        hints = re.findall(HINT, before) or [len(word[0]) == 40]  # as long as the secret half of an AWS key
        if not likely_only or (hints[-1] and not re.match(ID_OR_NAME, word[0])):
            yield Secret(*word.span(), "random-looking token")


def _is_random(word: str) -> bool:
    """Return whether digits, capitals and small letters alternate as in random base62: at 6 places in 10."""
    if len(word) < 32 or not all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", r"[^\W_]{14}")):
        return False
    kinds = [(char.isdigit(), char.isupper()) for char in word if char.isalnum()]
    return sum(a != b for a, b in pairwise(kinds)) > 0.45 * len(kinds)


@cache
def _library_rules() -> list[tuple[str, str, int]]:
    """Return the library's rules from the cache folder, since importing it takes longer than most commands."""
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
    """Return vendors' key formats from detect-secrets. Only its patterns are used, so nothing is checked online."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.base import RegexBasedDetector

    return [
        (kind, rf"(?:{EDGE}|(?=\W))(?:{rule.pattern})", rule.flags)  # from inside a word, some take quadratic time
        for kind, plugin in get_mapping_from_secret_type_to_class().items()
        if issubclass(plugin, RegexBasedDetector) and not kind.startswith(REPLACED_RULES)
        for rule in plugin().denylist
    ]
