"""Find secrets that have no shape of their own, by the words around them."""

import re
from collections.abc import Iterator

from memtui.secrets.keywords import RULES, VALUE

# Says where a secret is, stands in for one, or is a term of the trade.
REFERENCE = (
    r"\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\{\{|\{\w*$|<.*>|%\w+%|\[REDACTED|[*x.…]+$|"
    r"[~.]{0,2}/[\w.-]+(?:/|$)|\w+://|[A-Z]+(?:_[A-Z\d]+)+$|[A-Za-z_.]+[(\[](?!\d)|"
    r"[A-Za-z_-]+(?:\.[A-Za-z_]+)+$|[a-z][\w.+-]+@[\w-]+\.[a-z.]+$|(?:[a-z_.-]+/)+[\w.-]+\.[a-z]{1,4}$|"
    r"(?i:your[_-]|1password|oauth2|base64|argon2|sha-?\d|[ehr]s256|pbkdf2|ed25519|auth0|2fa$|"
    r"(?:ctrl|alt|cmd|shift)\+)|\d{1,3}-[a-z]+$|v?\d+(?:\.\d+)+$|\d{4}-\d\d-\d\d$|[\d.]+:[\d:]+(?:/\w+)?$|:?-+:?$"
)
# What people say about a password, as opposed to what they choose as one.
DESCRIPTION = (
    r"(?i)a|an|the|in|on|at|not|no|yes|never|always|also|only|too|under|from|for|with|same|set|kept|sent|read|"
    r"see|ask|use|my|your|our|their|its|it|this|that|what|whatever|one|be|to|of|here|there|wrong|right|"
    r"correct|incorrect|invalid|valid|weak|strong|short|long|empty|blank|optional|mandatory|required|unknown|"
    r"unset|unchanged|hashed|hidden|broken|fine|ok|safe|secure|random|different|null|none|nil|undefined|"
    r"true|false|secretstr|str|string|bytes|text|password|secret|input|field|reset|vault|bitwarden|keychain|bcrypt|"
    r"manager|hash|hashing|auth|authentication|login|policy|rotation|grant|flow|prompt|form|file|store|protection"
)
ADJECTIVE = r"[a-z-]+(?:ed|ing|ly|less|able|ive)"
CLAUSE_END = r"[.,;)]|[ \t]*(?:$|[\r\n(])| (?:and|for|on|so|but|when|if) "
# Plain words with perhaps a small number, such as orders.v2.created: what people call a thing.
NAME = r"(?:(?:[a-z]+\d?|\d{1,3}[a-z]*)[-_.+#])+(?:[a-z]+\d?|\d{1,3})"
COLUMN = r"(?i)\|[ *]*(?:pass(?:word|phrase)?|pw)[ *]*\|.*\n(?=\|[ :|-]+\r?\n)"
LEAD, TRAIL = 120, 220  # characters around a label
CUES = [(re.split(r"[(\[\\]|.\?", label)[0], label, rule) for rule in RULES for label in rule.labels]


def find_labelled(text: str) -> Iterator[tuple[int, int, str]]:
    for strength, label, match in _candidates(text):
        start, end = match.span("quoted" if match["quoted"] else "bare")
        if match["bare"]:
            end = start + len(re.sub(r"</\w+>.*", "", match["bare"]).rstrip(".,;:)}'*"))
            if label == "passphrase":
                end += _rest_of_phrase(text[end : end + 200])
        ends_clause = bool(re.match(CLAUSE_END, text[end : end + 20]))
        if _is_secret(text[start:end], strength, label, match.groupdict(), ends_clause):
            yield start, end, "token" if strength == "token" else "password"


def _candidates(text: str) -> Iterator[tuple[str, str, re.Match[str]]]:
    """The slow patterns are tried only where a quick search finds their label."""
    lower = text.replace("İ", "i").lower()  # the one letter that would shift the offsets
    for cue, labels, rule in CUES:
        for label in re.finditer(labels, lower) if cue in lower else ():
            start, end = label.span()
            if label[0] == "pin" and not text[start:end].isupper():
                continue
            found = [re.compile(pattern, re.I).match(text, end) for pattern in rule.after]
            for pattern in rule.around:
                found += re.compile(pattern, re.I).finditer(text, max(0, start - LEAD), end + TRAIL)
            yield from ((rule.strength, label[0], match) for match in found if match)
    if "|" in text and ("pass" in lower or "pw" in lower):
        yield from (("password", "", cell) for cell in _cells(text))


def _cells(text: str) -> Iterator[re.Match[str]]:
    """The values in a Markdown table's column of passwords."""
    for heading in re.finditer(COLUMN, text):
        column = text.count("|", text.rfind("\n", 0, heading.start()) + 1, heading.start())
        row = re.compile(rf"(?:\|[^|\n]*){{{column}}}\| *(?:{VALUE} *\|)?.*\n?")
        position = heading.end()
        while cell := row.match(text, position):
            position = cell.end()
            if cell["quoted"] or cell["bare"]:
                yield cell


def _rest_of_phrase(following: str) -> int:
    words = re.match(r"(?: [^\s.,;]+){2,}", following)
    if not words or any(re.fullmatch(DESCRIPTION, word) for word in words[0].split()[:2]):
        return 0
    return words.end()


def _is_secret(value: str, strength: str, label: str, parts: dict[str, str | None], ends_clause: bool) -> bool:
    """The weaker the label, and the further away, the more the value itself must look like a secret."""
    if len(value) < 4 or re.match(REFERENCE, value):
        return False
    amount = re.fullmatch(r"[\d,._]+\w{1,2}", value)
    odd = bool(re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&*+=]", value) and not amount)
    sign = parts.get("sign")
    described = re.fullmatch(DESCRIPTION, value) or (sign is None and re.fullmatch(ADJECTIVE, value))
    if parts.get("far") is not None:
        return odd and len(value) >= 7 and " " not in value and not (value.isupper() or re.fullmatch(NAME, value))
    if parts.get("loose"):  # "password reset" and "token budget" are only words
        if strength == "password":
            return odd or (parts["quote"] in ("'", '"') and not described)
        return odd and len(value) >= 16 and " " not in value
    if strength == "password":
        stated = sign not in (None, ":") or parts["quoted"] or ends_clause or not value.isalpha()
        return odd or bool(stated and not described)
    if parts.get("user"):
        if value.isalpha() and value.isupper():  # SSO/SAML
            return False
        return odd or bool(parts["pair"] and ends_clause and not described)
    if " " in value or len(value) < 6 or (re.fullmatch(NAME, value) and not (sign and strength == "token")):
        return False
    if strength == "token":
        return odd or bool(len(value) >= 16 and value.isalnum() and sign)
    versioned = label == "auth" and re.fullmatch(r"[A-Za-z]+\d{1,2}", value)  # a product, such as Keycloak22
    return odd and not versioned and not re.search(r"[_:/{]", value)
