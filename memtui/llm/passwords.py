"""Find secrets that have no shape of their own, by the words around them."""

import re
from collections.abc import Iterator
from itertools import pairwise

PASSWORD = (
    r"(?P<password>pass(?:word|wd|phrase|code|wort)|kennwort|mot de passe|contraseña|(?<![a-z])(?:pwd?|(?-i:PIN))|"
    r"(?<=_)pass)"
)
TOKEN = (
    r"secret(?:_key_base)?|token|(?:api|access|account|auth|app|client|encryption|licen[cs]e|master|private|"
    r"secret|service|signing)[ _-]?key"
)
VAGUE = (
    r"log-?in|credentials?|creds|(?<![a-z])(?:pass|auth|"
    r"(?<!partition )(?<!sort )(?<!hash )(?<!s3 )(?<!object )(?<!cache )(?<!primary )(?<!foreign )(?<!redis )key)"
)
LABEL = rf"(?:{PASSWORD}|(?P<token>{TOKEN})|{VAGUE})(?![a-z])"
VALUE = (
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n]{1,200}?)\\?(?P=quote)(?!\w)"
    r"|[\"'`]?(?P<bare>(?:(?!\\\")[^\s\"`]){1,1000}+))"
)
USER = r"(?P<user>`?[\w.@+-]{1,60}`?(?:(?P<pair> ?/ ?|:)| and | with ))"
WHOSE = r"(?: (?:for|to|of|on|in|at)(?: [^\s:=]{1,60}){1,5}?)?"
ASSIGNED = r"[\\\"'`*\]]{0,3}[ \t]{0,20}(?P<sign>:=|=>|[:=])\*{0,2}[ \t]{0,20}"
SAID = (
    r"(?:'s| (?:(?:has been |was |is )?(?:changed|set|reset|rotated) to|is|was|are|ist|lautet|est|es))"
    r"(?: now| still| just)?:?\s{1,4}"
)
OPTION = (
    r"curl\b[^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,60}:|mysql\w{0,5} [^\n]{0,200}?(?<= )(?-i:-p)"
    r"|sshpass -p ?|--password |identified by (?=['\"])|<password>"
    r"|(?:docker|podman|helm registry) login\b[^\n]{0,200}? (?-i:-p) |redis-cli\b[^\n]{0,200}? (?-i:-a) "
    r"|machine \S{1,200} login \S{1,100} password |cookie: ?[\w-]{0,40}(?:sess|sid|token|auth)[\w-]{0,40}="
    r"|(?<![\w.:/-])(?:[\w-]+\.[\w.-]+|localhost):\d{4,5}:[\w*-]{1,63}:[a-z_][\w.-]{0,62}:"  # a line of .pgpass
)
# Each pattern looks ahead, so that a label inside a rejected value is still seen.
PATTERNS = (
    rf"{LABEL}(?={WHOSE}(?:{ASSIGNED}|{SAID}){VALUE})",
    rf"(?:{PASSWORD}|(?P<token>{TOKEN}|bearer|authorization: basic))"
    rf"(?=(?P<loose>{WHOSE} to | {{1,20}}[|–—-] {{1,20}}|:\s{{1,9}}| ){VALUE})",
    rf"(?:log-?in|credentials|creds)(?={WHOSE}(?:: |{SAID}){USER}{VALUE})",
    rf"(?:log|sign)(?:ged|ed)?[ -]?in(?:to)?(?=(?: \S{{1,60}}){{0,4}}? (?:with|as|using) {USER}{VALUE})",
    rf"(?P<loose>use )(?={VALUE} (?:as|for) (?:the |your |my )?(?:\w{{1,20}} )?{PASSWORD}\b)",
    rf"(?:use|with|enter|type)(?: the)?(?: \w{{1,20}})? {PASSWORD}(?= {VALUE}(?: (?:when|if|to|for)\b|[.,;]|$))",
    rf"(?P<token>(?<![a-z])key)(?= {VALUE})(?= [\"'`]?[\da-f]{{32}}\b)",
    rf"(?P<password>(?P<sign>{OPTION}))(?={VALUE})",
)
# Says where a secret is, stands in for one, or is a term of the trade.
REFERENCE = (
    r"\$[{(]|\$[A-Z_][A-Z\d_]*$|\$[a-z_]+$|\{\{|\{\w*$|<.*>|%\w+%|\[REDACTED|[*x.…]+$|"
    r"[~.]{0,2}/[\w.-]+(?:/|$)|\w+://|[A-Z]+(?:_[A-Z\d]+)+$|[A-Za-z_.]+[(\[](?!\d)|"
    r"[A-Za-z_-]+(?:\.[A-Za-z_]+)+$|[a-z][\w.+-]+@[\w-]+\.[a-z.]+$|(?:[a-z_.-]+/)+[\w.-]+\.[a-z]{1,4}$|"
    r"(?i:your[_-]|1password|oauth2|base64|argon2|sha-?\d|[ehr]s256|pbkdf2|ed25519|auth0|2fa$|"
    r"(?:ctrl|alt|cmd|shift)\+)|\d{1,3}-[a-z]+$|v?\d+(?:\.\d+)+$|\d{4}-\d\d-\d\d$"
)
# What people say about a password, as opposed to what they choose as one.
DESCRIPTION = (
    r"(?i)a|an|the|in|on|at|not|no|yes|never|always|also|only|too|under|from|for|with|same|set|kept|sent|read|"
    r"see|ask|use|my|your|our|their|its|it|this|that|what|whatever|one|be|to|of|here|there|wrong|right|"
    r"correct|incorrect|invalid|valid|weak|strong|short|long|empty|blank|optional|mandatory|required|unknown|"
    r"unset|unchanged|hashed|hidden|broken|fine|ok|safe|secure|random|different|null|none|nil|undefined|"
    r"true|false|str|string|bytes|text|password|secret|input|field|reset|vault|bitwarden|keychain|bcrypt|"
    r"manager|hash|hashing|auth|authentication|login|policy|rotation|grant|flow|prompt|form|file|store|protection"
)
ADJECTIVE = r"[a-z-]+(?:ed|ing|ly|less|able|ive)"
CLAUSE_END = r"[.,;)]|[ \t]*(?:$|[\r\n(])| (?:and|for|on|so|but|when|if) "
CUE = (
    r"pass|pw|pin|secret|token|key|log|sign|cred|auth|bearer|curl|mysql|identif|redis|cookie|kennwort|contraseña|"
    r":\d{4,5}:"
)


def find_labelled(text: str) -> Iterator[tuple[int, int, str]]:
    for match in _candidates(text):
        start, end = match.span("quoted" if match["quoted"] else "bare")
        if match["bare"]:
            end = start + len(re.sub(r"</\w+>.*", "", match["bare"]).rstrip(".,;:)}'*"))
            if match[0].lower() == "passphrase":
                end += _rest_of_phrase(text[end : end + 200])
        parts = match.groupdict() | {"label": match[0].lower()}
        if _is_secret(text[start:end], parts, bool(re.match(CLAUSE_END, text[end : end + 20]))):
            yield start, end, "token" if parts.get("token") else "password"


def _candidates(text: str) -> Iterator[re.Match[str]]:
    """The patterns are slow, so they see only the lines that have a cue, each with the line after it."""
    start = 0
    for line, following in pairwise([*text.split("\n"), ""]):
        if re.search(CUE, line.lower()):
            end = start + len(line) + 1 + len(following)
            for pattern in PATTERNS:
                yield from re.compile(pattern, re.IGNORECASE).finditer(text, start, end)
        start += len(line) + 1


def _rest_of_phrase(following: str) -> int:
    words = re.match(r"(?: [^\s.,;]+){2,}", following)
    if not words or any(re.fullmatch(DESCRIPTION, word) for word in words[0].split()[:2]):
        return 0
    return words.end()


def _is_secret(value: str, parts: dict[str, str | None], ends_clause: bool) -> bool:
    """The weaker the label, the more the value itself must look like a secret."""
    if len(value) < 4 or re.match(REFERENCE, value):
        return False
    amount = re.fullmatch(r"[\d,._]+\w{1,2}", value)
    odd = bool(re.search(r"[^\W\d_]", value) and re.search(r"\d|[!@#$%^&*+=]", value) and not amount)
    described = re.fullmatch(DESCRIPTION, value) or (not parts.get("sign") and re.fullmatch(ADJECTIVE, value))
    if parts.get("loose"):  # "password reset" and "token budget" are only words
        if parts.get("password"):
            return odd or (parts["quote"] in ("'", '"') and not described)
        return odd and len(value) >= 16 and " " not in value
    if parts.get("password"):
        stated = parts.get("sign") not in (None, ":") or parts["quoted"] or ends_clause or not value.isalpha()
        return odd or bool(stated and not described)
    if parts.get("user"):
        if value.isalpha() and value.isupper():  # SSO/SAML
            return False
        return odd or bool(parts["pair"] and ends_clause and not described)
    if " " in value or len(value) < 6:
        return False
    if parts.get("token"):
        return odd or bool(len(value) >= 16 and value.isalnum() and parts.get("sign"))
    versioned = parts["label"] == "auth" and re.fullmatch(r"[A-Za-z]+\d{1,2}", value)  # a product, such as Keycloak22
    return odd and not versioned and not re.search(r"[_:/{]", value)
