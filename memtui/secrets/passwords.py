"""Find secrets that have no shape of their own, by the words around them."""

import re
from collections.abc import Iterator

from memtui.secrets.keywords import RULES, TRANSLATIONS, VALUE, WHOSE

# Says where a secret is, stands in for one, or is a term of the trade.
REFERENCE = (
    r"\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\{\{|\{\w*$|<.*>|%\w+%|\[REDACTED|~~~|[*x.…]+$|"
    r"[~.]{0,2}/[\w.-]+(?:/|$)|\w+://|[A-Z]+(?:_[A-Z\d]+)+$|[A-Za-z_.]+[(\[](?!\d)|"
    r"[A-Za-z_-]+(?:\.[A-Za-z_]+)+$|[a-z][\w.+-]+@[\w-]+\.[a-z.]+$|(?:[a-z_.-]+/)+[\w.-]+\.[a-z]{1,4}$|"
    r"(?i:your[_-]|1password|oauth2|base64|argon2|sha-?\d|[ehr]s256|pbkdf2|ed25519|auth0|2fa$|"
    r"(?:ctrl|alt|cmd|shift)\+)|\d{1,3}-[a-z]+$|v?\d+(?:\.\d+)+$|\d{4}-\d\d-\d\d$|[\d.]+:[\d:]+(?:/\w+)?$|:?-+:?$"
)
# What people say about a password, as opposed to what they choose as one.
DESCRIPTION = (
    r"(?i:a|an|the|in|on|at|not|no|yes|never|always|also|only|too|under|from|for|with|same|set|kept|sent|read|"
    r"see|ask|use|my|your|our|their|its|it|this|that|what|whatever|one|be|to|of|here|there|wrong|right|"
    r"correct|incorrect|invalid|valid|weak|strong|short|long|empty|blank|optional|mandatory|required|unknown|"
    r"unset|unchanged|hashed|hidden|broken|fine|ok|safe|secure|random|different|null|none|nil|undefined|"
    r"true|false|secretstr|str|string|bytes|text|password|secret|input|field|reset|vault|bitwarden|keychain|bcrypt|"
    r"manager|hash|hashing|auth|authentication|login|policy|rotation|grant|flow|prompt|form|file|store|protection)"
)
REST_OF_PHRASE = rf"(?: (?!{DESCRIPTION}(?![^\s.,;]))[^\s.,;\0[]+){{2}}(?: [^\s.,;\0[]+)*"
ADJECTIVE = r"[a-z-]+(?:ed|ing|ly|less|able|ive)"
CLAUSE_END = r"[.,;)\0]|[ \t]*(?:$|[\r\n(])| (?:and|for|on|so|but|when|if) "
# Plain words with perhaps a small number, such as orders.v2.created: what people call a thing.
NAME = r"(?:(?:[a-z]+\d?|\d{1,3}[a-z]*)[-_.+#])+(?:[a-z]+\d?|\d{1,3})"
# Identifiers, options, expressions, colours and hashes, and text in a script that has no spaces.
CODE = r"^(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+|_[a-z]+)+$|[ <().+-]|//|\\\$|\w+=[\w$]|#[\da-f]+$|$)|\$\w+\$|[\u2000-\ud7ff]"
ACCOUNT = r"(?i)(?:\b(?:as|user|username) |@)\S+$"
WORDS = r"[A-Za-z][a-z]*(?:[ -][A-Za-z][a-z]*)*"
MIXED = r"(?<![^\W_])(?=[^\W\d_]*\d)(?=\d*[^\W\d_])[^\W_]+"  # a run that has both letters and digits
HEADINGS = "|".join(("pass(?:word|phrase|wort)?", "pw", *TRANSLATIONS, "(?P<key>api[ _]key|secret)"))
COLUMN = rf"(?i)\|[ *]*(?:{HEADINGS})[ *]*\|.{{0,2000}}+\n(?=\|[ :|-]+\r?\n)"
ANNOUNCING = rf"{WHOSE}(?: is)?[*:：\s]*"  # all that follows a label which ends its line
SETTING = r"[\w.-]+[=:]|-|.*\w/\w.*/|.*\.[a-z]{1,4}(?::[\d-]+)?$"  # the next setting, an option or a path
LEAD, TRAIL = 120, 220  # characters around a label
WORD_END = r"(?!(?<=[a-z])[a-z])"
CUES = [(re.split(r"[(\[\\]|.\?", label)[0], label + WORD_END, rule) for rule in RULES for label in rule.labels]


def find_labelled(text: str, likely_only: bool) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and kind of each value that a label marks as a secret."""
    for strength, label, match in _candidates(text):
        start, end = match.span("quoted" if match["quoted"] else "bare")
        if match["bare"]:
            tail = r"</\w+>.*|[;&][A-Za-z_]{3,}=.*" if likely_only else r"</\w+>.*"  # a fix spares the next setting
            end = start + len(re.sub(tail, "", match["bare"]).rstrip(".,;:)}'*"))
            if label == "passphrase" and (rest := re.match(REST_OF_PHRASE, text[end : end + 200])):
                end += rest.end()
        ends_clause = bool(re.match(CLAUSE_END, text[end : end + 20]))
        checks = (_is_secret, _is_likely) if likely_only else (_is_secret,)
        if all(check(text[start:end], strength, label, match, ends_clause) for check in checks):
            yield start, end, "token" if strength == "token" else "password"


def _candidates(text: str) -> Iterator[tuple[str, str, re.Match[str]]]:
    """Yield each value with its rule's strength and label. Slow patterns run only where a label is found."""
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
    for heading in re.finditer(COLUMN, text) if "|" in text else ():  # a table's column of secrets
        column = text.count("|", text.rfind("\n", 0, heading.start()) + 1, heading.start())
        row = re.compile(rf"(?:\|[^|\n]*){{{column}}}\| *(?:{VALUE} *\|)?.*\n?")
        position = heading.end()
        while cell := row.match(text, position):
            position = cell.end()
            if cell["quoted"] or cell["bare"]:
                yield "token" if heading["key"] else "password", "password", cell


def _is_secret(value: str, strength: str, label: str, match: re.Match[str], ends_clause: bool) -> bool:
    """Return whether the value may be a secret. The weaker or further the label, the more the value must show."""
    parts = match.groupdict()
    if len(value) < 4 or re.match(REFERENCE, value):
        return False
    amount = re.fullmatch(r"[\d,._]+\w{1,2}", value)
    odd = bool(re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&*+=]", value) and not amount)
    sign = parts.get("sign")
    described = re.fullmatch(DESCRIPTION, value) or (sign is None and re.fullmatch(ADJECTIVE, value))
    if parts.get("below") is not None:
        if " " in value or value.isupper() or re.match(SETTING, value.rstrip("=")):
            return False
        if strength == "password" and re.fullmatch(ANNOUNCING, parts["rest"], re.I):
            is_code = parts["quoted"] or re.search("```|~~~", parts["below"])
            return len(value) >= 6 and (odd or bool(is_code and value.isalnum() and not described))
        return odd and len(value) >= (8 if strength == "password" else 16) and not re.fullmatch(NAME, value)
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


def _is_likely(value: str, strength: str, label: str, match: re.Match[str], ends_clause: bool) -> bool:
    """Return whether a possible secret is more likely to be one than to be prose, code or a name."""
    parts, value = match.groupdict(), value.lstrip("*")
    before = match.string[max(0, match.start() - 80) : max(0, match.start() - len(label))]
    assigned = parts.get("sign") not in (None, ":", "：") and " =" not in match[0]  # in a command or a setting
    is_cut_off = match[0].rstrip("`").endswith("...")
    if is_cut_off or re.search(CODE, value) or (label == "pin" and not value[0].isdigit()):
        return False
    if strength != "password" and not parts.get("user"):
        mixed = len("".join(re.findall(MIXED, value)))
        in_prose = strength == "vague" and (label == "key" or (value.islower() and re.search(r"\w $", before)))
        needed = 12 if in_prose and " " in match[0] else 4
        return len(value) >= 8 and (mixed >= needed or (assigned and strength == "token"))
    if re.fullmatch(WORDS, value):  # DESCRIPTION knows only English, so other labels need a sign or quotes
        named = label in ("password", "passphrase") or parts.get("user") or re.search(ACCOUNT, before)
        said = named and ends_clause and not re.fullmatch(r"[A-Z][a-z]+|\S+(?:ed|ly|less|able|ive)", value)
        quoted = parts["quoted"] and not (parts.get("loose") and " " in value)
        return len(value) >= 6 and bool(assigned or said or quoted)
    return " " not in value or assigned or label == "passphrase"
