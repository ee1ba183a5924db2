"""List the labels that announce a secret, and where its value stands beside each. `passwords.py` judges the values."""

from typing import NamedTuple


class KeywordRule(NamedTuple):
    strength: str  # "password", "token" or "vague": how much the label alone says
    labels: tuple[str, ...]  # in lower case. Each starts with fixed letters, which is what makes the search fast
    after: tuple[str, ...]  # what may follow the label
    around: tuple[str, ...] = ()  # phrases that start before it


VALUE = (  # never runs into a link's target, which has been blanked with NULs
    r"(?:\\?(?P<quote>[\"'`])(?P<quoted>[^\n\0]{1,200}?)\\?(?P=quote)(?!\w)"
    r"|[\"'`]?(?:\[(?=[^]\n\0]{0,200}\0))?+(?P<bare>(?:(?!\\\")[^\s\0\"`，。、]){1,1000}+))"
)
OF = "for|to|of|on|in|at|d[aeou]|del|para|pour|van|voor|von|für|для|от"
WHOSE = rf"(?: (?:{OF})(?: [^\s:=]{{1,60}}){{1,5}}?| \([^()\n]{{1,60}}\))?"
ASSIGNED = r"[\\\"'`*\]]{0,3}[ \t]{0,20}(?P<sign>:=|=>|[:=：])\*{0,2}[ \t]{0,20}"
SAID = (
    r"(?:'s| (?:(?:has been |was |is )?(?:changed|set|reset|rotated) to|is|was|are|ist|lautet|est|es))"
    r"(?: now| still| just)?:?\s{1,4}"
)
USER = r"(?P<user>`?[\w.@+-]{1,60}`?(?:(?P<pair> ?/ ?|:)| and | with ))"
STATED = rf"{WHOSE}(?:{ASSIGNED}|{SAID}){VALUE}"
LOOSE = (
    rf"(?P<loose>{WHOSE} to | {{1,20}}(?:[|–—→-]|->) {{1,20}}|:\s{{1,9}}| |[_\d]\w{{0,20}}[\"']? ?[:=] ?"
    rf"|[\"']?,?\s{{1,20}}[\"']?value[\"']? ?[:=] ?){VALUE}"
)
# Later in the sentence, unless the label only names a topic, as in "password reset".
FAR = (
    r"(?! (?:reset|field|hash|polic|manager|form|page|prompt|strength|rule|check|valid|auth|login|bug|test))"
    r"(?P<far>(?:(?!\. )[^\n;]){0,60}?(?:(?:\b(?:is|now|é|è|ist|lautet|est|es)|--body|:) |[是为は：] ?))"
    rf"(?=[^\s\d]{{0,40}}\d){VALUE}"
)
# Alone on the next line that says anything: under a sentence or a heading, in a code fence, or after a file's header.
BELOW = (
    r"(?P<rest>[^\n]{0,80}+)(?:(?:\n[ \t]{0,8}[\w-]{1,40}:[^\n]{0,200}+){0,8}\n---\r?)?\n"
    r"(?P<below>(?:[ \t>]{0,20}+(?:(?:`{3,9}|~{3,9})[\w-]{0,20}|[-=]{3,80})?[ \t\r]{0,20}+\n){0,5}+)"
    rf"[ \t>]{{0,20}}+(?:[-*+] )?(?:\*\*)?{VALUE}(?=[.*`\"']{{0,3}}[ \t\r]{{0,20}}(?:\n|\Z| [(#—–]))"
)
ALONE = rf"{VALUE}(?:(?<=[.,;])| (?:when|if|to|for)\b|[.,;]|$)"
OPTIONS = r"[^\n]{0,200}?"
TRANSLATIONS = (
    *("kennwort", "mot de passe", "contraseña", "senha", "wachtwoord", "lösenord", "salasana", "hasło", "heslo"),
    *("jelszó", "şifre", "mật khẩu", "пароль", "密码", "密碼", "口令", "パスワード", "비밀번호"),
)
PASSWORDS = (
    r"pass(?:word|wd|phrase|code|wort|(?<=_pass)|(?<=keypass)|(?<=storepass|quirepass))",
    *(r"pw(?<![a-z]..)d?", r"pin(?<![a-z]...)", r" code(?:(?<=door code)|(?<=alarm code)|(?<=recovery code))"),
)
KEYS = ("api", "access", "account", "auth", "app", "client", "encryption", "licence", "license", "master", "private")
SECRET_KEY = "|".join(rf"(?<={kind}key)|(?<={kind}[ _-]key)" for kind in (*KEYS, "secret", "service", "signing"))
NAMES = ("partition", "sort", "hash", "s3", "object", "cache", "primary", "foreign", "redis", "public", "gpg", "pgp")
VAGUE_KEY = r"(?<![a-z]key)" + "".join(rf"(?<!{kind} key)" for kind in NAMES)
VAGUE = ("log-?in", "cred(?:entials?|s)", "pass(?<![a-z]....)", "auth(?<![a-z]....)", f"key{VAGUE_KEY}")
TOKENS = (
    *("secret(?:_key_base)?", "token(?<!design token)", f"key(?:{SECRET_KEY})", "_auth", "psk", "totp seed", "bearer"),
    *("authorization: basic", "segredo", "токен", "секрет", "密钥", "令牌", "トークン"),
)


def _option(command: str, option: str = "") -> KeywordRule:
    """Return a rule that takes the value of a command's option for a password."""
    return KeywordRule("password", (command,), (rf"(?P<sign>{option}){VALUE}",))


RULES = (
    KeywordRule(
        "password",
        (*PASSWORDS, *TRANSLATIONS),
        (STATED, LOOSE, FAR, BELOW),
        (
            rf"\b(?P<loose>use ){VALUE} (?:as|for) (?:the |your |my )?(?:\w{{1,20}} )?pass",
            rf"\b(?:use|with|enter|type)(?: the)?(?: \w{{1,20}})? pass(?:word|phrase|code) {ALONE}",
            rf"(?P<far>(?<!\S)){VALUE} is (?:the|my|our) (?:\w{{1,20}} ){{0,2}}pass",
        ),
    ),
    KeywordRule("token", TOKENS, (STATED, LOOSE, BELOW)),
    KeywordRule("vague", VAGUE, (STATED, rf"(?<=key) (?=[\"'`]?[\da-f]{{32}}\b){VALUE}")),
    KeywordRule(
        "vague",
        ("log(?:ged)?[ -]?in(?:to)?", "sign(?:ed)?[ -]?in(?:to)?", "cred(?:entials|s)", "basic auth"),
        (rf"{WHOSE}(?:: |{SAID}){USER}{VALUE}", rf"(?: \S{{1,60}}){{0,4}}? (?:with|as|using) {USER}{VALUE}"),
    ),
    KeywordRule(
        "password", ("user(?:name)?:? ", "account "), (rf"(?P<loose>\S{{1,60}}(?: /|,? (?:and )?pass) ){VALUE}",)
    ),
    KeywordRule("password", (" -u ",), (rf"(?P<loose>\S{{1,60}} -p |[\w.\\-]{{1,60}}%){VALUE}",)),
    KeywordRule("password", (r", password ",), (ALONE,)),
    KeywordRule("password", (r"@[\w.-]{1,60}\.[a-z]{2,12}", "admin"), (rf"(?P<far>[`*]{{0,3}} / ){VALUE}",)),
    _option(r"curl\b", rf"{OPTIONS} (?:-u|--user) ?[\"']?[^\s:]{{1,60}}:"),
    _option(r"mysql\w{0,5} ", rf"{OPTIONS}(?<= )(?-i:-p)"),
    _option(r" login(?:(?<=docker login|podman login)|(?<=registry login))", rf"{OPTIONS} (?-i:-p) "),
    _option(r"redis-cli", rf"{OPTIONS} (?-i:-a) "),
    _option(r"ldap[a-z]+", rf"{OPTIONS} (?-i:-w) "),
    _option(r"unzip ", r"(?-i:-P) "),
    _option(r"sshpass ", r"-p ?"),
    _option(r"htpasswd -\w?b\w? ", r"\S{1,200} \S{1,60} "),
    _option(r"echo ", r"(?=\S{1,200} ?\| ?sudo -S)"),
    _option(r"--password "),
    _option(r"<password>"),
    _option(r"identified by ", r"(?=['\"])"),
    _option(r"auth=\(", r"[^\s,()]{1,60}, ?(?=['\"])"),
    _option(r"machine ", r"\S{1,200} login \S{1,100} password "),
    _option(r"cookie: ?", r"[\w-]{0,40}(?:sess|sid|token|auth)[\w-]{0,40}="),
    _option(r":(?<=[a-z\d]:)\d{4,5}:", r"[\w*-]{1,63}:[a-z_][\w.-]{0,62}:"),  # a line of .pgpass
)
