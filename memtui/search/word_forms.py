"""Which words carry no topic, and which are forms of one word."""

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could d did do does doing for from had has have
    having he her him his how i if in into is it its ll m me my of on or our re s she should so some t than that
    the their them then there these they this those to ve was we were what when where which who whom whose why
    will with would you your""".split()  # noqa: SIM905
)
# What people say to an agent whatever the topic.
CHATTER = STOP_WORDS | frozenset(
    """add after again ahead all also always another anything back before better cannot change check code
    continue decide decided didn doesn don done each else every everything explain file files find fine first
    fix get give go going good got great hello help here hey hi isn just keep know last let lets like look looks
    make many may maybe might more much must need needs never new next no not now off ok okay one only other out
    over please proceed put really recall remember remind right run same say see show something start still sure
    take tell thank thanks thing things think through time today too try under up us use used using very want
    way well work working works write wrong yeah yes yet
    """.split()  # noqa: SIM905
)
CHATTER_WEIGHT = 0.5  # what such a word counts for, however rare it is among the memories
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
