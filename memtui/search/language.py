"""Which words carry no topic, and which are forms of one word."""

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does doing for from had has have
    having he her him his how i if in into is it its ll m me my of on or our re s she should so some t than that
    the their them then there these they this those to ve was we were what when where which who whom whose why
    will with would you your""".split()  # noqa: SIM905
)
_IRREGULAR = """begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    child children, choose chose chosen, come came, draw drew drawn, drive drove driven, eat ate eaten,
    fall fell fallen, feel felt, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go goes going went gone, grow grew grown, hang hung, hear heard,
    hide hid hidden, hold held, index indices, keep kept, know knew known, leave left, lose lost, make made,
    mean meant, meet met, pay paid, person people, run ran, say said, see saw seen, sell sold, send sent,
    speak spoke spoken, spend spent, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, win won, write wrote written"""
FAMILIES = {word: family for family in map(str.split, _IRREGULAR.split(",")) for word in family}


def stems(words: list[str]) -> list[str]:
    """Stems of words that share an alphabet."""
    import snowballstemmer

    stemmer = snowballstemmer.stemmer("russian" if "а" <= words[0][0] <= "я" else "english")
    found: list[str] = stemmer.stemWords([FAMILIES.get(word, [word])[0] for word in words])
    return found
