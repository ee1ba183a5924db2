"""Find secrets that have no shape of their own, by the words around them."""

import re
from collections.abc import Iterator

PASSWORD = r"pass(?:word|wd|phrase|code)|(?<![a-z])(?:pwd?|pin)|(?<=_)pass"
TOKEN = (
    r"secret|token|(?:api|access|account|auth|app|client|encryption|licen[cs]e|master|private|secret|"
    r"service|signing)[ _-]?key"
)
LOGIN = r"log-?in|credentials?|creds|(?<![a-z])pass|(?<![a-z])key|(?<![a-z])auth"
LABEL = rf"(?:(?P<password>{PASSWORD})|(?P<token>{TOKEN})|{LOGIN})(?![a-z])"
BARE = r"(?:(?!\\[n\"])[^\s\"`]){1,4000}+"
VALUE = rf"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{{1,200}}?)\\?(?P=quote)(?!\w)|[\"'`]?(?P<bare>{BARE}))"
USER = r"(?P<user>`?[\w.@+-]{1,60}`?(?: ?/ ?|:| and | with ))"
WHOSE = r"(?: (?:for|to|of|on|in|at)(?: [^\s:=]{1,60}){1,5}?)?"
ASSIGNED = r"[\\\"'`*\]]{0,3}[ \t]{0,20}(?P<sign>:=|=>|[:=])\*{0,2}[ \t]{0,20}"
SAID = (
    r"(?:'s| (?:is|was|are|to|(?:has been |was |is )?(?:changed|set|reset) to))"
    r"(?: now| still| just)?:?\s{1,4}"
)
# Each pattern looks ahead, so that a label inside a rejected value is still seen.
PATTERNS = (
    rf"{LABEL}(?={WHOSE}(?:{ASSIGNED}|{SAID}){VALUE})",
    rf"(?:(?P<password>{PASSWORD})|(?P<token>{TOKEN}|bearer|authorization: basic))(?P<loose> )(?={VALUE})",
    rf"(?:log-?in|credentials|creds)(?={WHOSE}(?:: |{SAID}){USER}{VALUE})",
    rf"(?:log|sign)(?:ged|ed)?[ -]?in(?:to)?(?=(?: \S{{1,60}}){{0,4}}? (?:with|as|using) {USER}{VALUE})",
    rf"use (?={VALUE} (?:as|for) (?:the |your |my )?(?:\w{{1,20}} )?(?P<password>{PASSWORD})\b)",
    rf"(?P<password>curl\b[^\n]{{0,200}}? (?:-u|--user) ?[\"']?[^\s:]{{1,60}}:"
    rf"|mysql\w{{0,5}} [^\n]{{0,200}}?(?<= )-p"
    rf"|sshpass -p ?|--password |identified by |<password>)(?P<sign>)(?={VALUE})",
)
# Says where a secret is, or stands in for one.
REFERENCE = (
    r"\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\{\{|\{\w*\}|<.*>|%\w+%|\[REDACTED|[*x.…]+$|[~.]{0,2}/[\w.-]+(?:/|$)|"
    r"\w+://|[A-Z]+(?:_[A-Z\d]+)+$|[A-Za-z_.]+[(\[]|[A-Za-z_-]+(?:\.[A-Za-z_]+)+$|[\w.+-]+@[\w-]+\.[a-z.]+$|"
    r"(?:[a-z_.-]+/)+[\w.-]+\.[a-z]{1,4}$|(?i:your[_-]|1password|oauth2|base64|argon2|sha-?\d|[ehr]s256|"
    r"pbkdf2|ed25519|auth0|2fa$|(?:ctrl|alt|cmd|shift)\+)|\d+-[a-z]+$|v?\d+(?:\.\d+)+$|\d{4}-\d\d-\d\d$"
)
# What people say about a password, as opposed to what they choose as one.
DESCRIPTION = (
    r"(?i)\w+(?:ed|ing|ly|less|able|ive)|a|an|the|in|on|at|not|no|yes|never|always|also|only|too|under|from|"
    r"for|with|same|set|kept|sent|read|see|ask|use|my|your|our|their|its|it|this|that|what|whatever|one|"
    r"be|to|of|here|there|wrong|right|correct|incorrect|invalid|valid|weak|strong|short|long|empty|blank|"
    r"optional|mandatory|unknown|unset|hidden|broken|fine|ok|safe|secure|random|different|null|none|nil|"
    r"true|false|str|string|bytes|text|password|secret|input|field|reset|vault|bitwarden|keychain|bcrypt"
)


def find_labelled(text: str) -> Iterator[tuple[int, int, str]]:
    if not re.search(
        r"pass|pw|pin|secret|token|key|log|sign|cred|auth|bearer|curl|mysql|identif", text.lower()
    ):
        return
    for pattern in PATTERNS:
        for match in re.finditer(pattern, text, re.IGNORECASE):
            start, end = match.span("quoted" if match["quoted"] else "bare")
            if match["bare"]:
                end = start + len(re.sub(r"</\w+>.*", "", match["bare"]).rstrip(".,;:)}'*"))
                end = _end_of_phrase(text, start, end) if match[0].lower() == "passphrase" else end
            parts = match.groupdict()
            ends_clause = bool(
                re.match(r"[.,;)]|[ \t]*(?:$|[\r\n(]|\\n)| (?:and|for|on) ", text[end : end + 20])
            )
            if _is_secret(text[start:end], parts, ends_clause):
                yield start, end, "token" if parts.get("token") else "password"


def _end_of_phrase(text: str, start: int, end: int) -> int:
    words = re.match(r"(?: [^\s.,;]+){1,11}", text[end : end + 200])
    return end + words.end() if words and not re.fullmatch(DESCRIPTION, text[start:end]) else end


def _is_secret(value: str, parts: dict[str, str | None], ends_clause: bool) -> bool:
    if len(value) < 4 or re.match(REFERENCE, value):
        return False
    has_letter = bool(re.search(r"[^\W\d_]", value))
    odd = (
        has_letter
        and bool(re.search(r"\d|[!@#$%^&*+=]", value))
        and not re.fullmatch(r"[\d,._]+\w{1,2}", value)
    )
    if parts.get("loose"):  # "password reset" and "token budget" are only words
        if parts.get("password"):
            return odd or (bool(parts["quoted"]) and parts["quote"] != "`")
        return odd and len(value) >= 16 and " " not in value
    if parts.get("password"):
        stated = parts.get("sign") in ("=", "") or parts["quoted"] or ends_clause or not value.isalpha()
        return odd or (bool(stated) and not re.fullmatch(DESCRIPTION, value))
    if parts.get("user"):
        return odd or (
            ends_clause
            and not re.search(" and | with ", parts["user"] or "")
            and not re.fullmatch(DESCRIPTION, value)
        )
    if " " in value:
        return False
    if parts.get("token"):
        return (odd and len(value) >= 6) or (len(value) >= 16 and value.isalnum() and bool(parts.get("sign")))
    return odd and len(value) >= 6 and not re.search(r"[_:/{]", value)
