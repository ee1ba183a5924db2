"""Dates in a memory: as evidence of which is newer, and relative ones that go stale."""

import calendar
import re
from contextlib import suppress
from datetime import date, timedelta

from memtui.memory import Memory, text_of

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = "jan|feb|mar|apr|may|june?|july?|aug|sept?|oct|nov|dec|january|february|march|april|august|\\w{4,6}ber"
WRITTEN = re.compile(
    rf"\b(?P<year>20\d\d)[-/年](?P<month>\d\d?)(?:[-/月](?P<day>\d\d?))?(?!\d)"
    rf"|\b(?:(?P<before>\d\d?)\w{{0,2}} )?(?P<name>{MONTH})\.? (?:(?P<after>\d\d?)\w{{0,2}},? )?(?P<of>20\d\d)\b",
    re.I | re.A,
)
DAYS = {"the day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1, "the day after tomorrow": 2}
STEPS = {"last": -1, "this": 0, "next": 1}
AMOUNTS = {"a": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}
RELATIVE = re.compile(
    r"""```.*?```|`[^`\n]*`|"[^"\n]*"|\[[^\]\n]*\](?:\([^)\n]*\))?"""  # code, quotations and links stay as they are
    r"|(?m:^(?: {4}|\t)[^\n]*)|<code>.*?</code>|(?<!\S)--[\w-]+[ =]\w+"
    rf"|(?<![\w/.-])(?:(?P<lead>since|until|by|from|of|for|before|after) )?(?P<phrase>{'|'.join(DAYS)}"
    r"|(?<!the )(?P<step>last|this|next) (?P<period>week|month|year)"
    rf"|(?P<amount>\d{{1,3}}|{'|'.join(AMOUNTS)}) (?P<unit>day|week|month)s? ago)(?![\w'’/(-]|\.\w)",
    re.I | re.S,
)


def written_dates(text: str) -> list[date]:
    """Return the valid dates in a text, in order. One without a day is the first of its month."""
    found = []
    for match in WRITTEN.finditer(text):
        with suppress(ValueError):
            month = int(match["month"] or MONTHS.index(match["name"][:3].lower()) + 1)
            day = int(match["day"] or match["before"] or match["after"] or 1)
            found.append(date(int(match["year"] or match["of"]), month, day))
    return found


def saved_on(memory: Memory) -> date:
    """Return the local day of a memory's last change."""
    return date.fromtimestamp(min(max(memory.modified, 86400), 2**33))  # a stored time can be anything


def evidence(first: Memory, second: Memory) -> tuple[date, date] | None:
    """Return when each was last known to hold, if both say so and it differs. A file's mtime is no evidence."""
    stated = [_stated(memory) for memory in (first, second)]
    recorded = [saved_on(m) if m.dated else day for m, day in zip((first, second), stated, strict=True)]
    # Any edit moves the recorded date, so dates in the text come first.
    return next(((one, other) for one, other in (stated, recorded) if one and other and one != other), None)


def _stated(memory: Memory) -> date | None:
    latest = saved_on(memory) if memory.dated else date.today()
    return max((day for day in written_dates(text_of(memory)) if day <= latest), default=None)


def relative_phrases(text: str) -> list[str]:
    """Return phrases such as "yesterday" that stand outside code, quotations and links, in lower case."""
    return list(dict.fromkeys(match["phrase"].lower() for match in RELATIVE.finditer(text) if match["phrase"]))


def made_absolute(text: str, phrases: list[str], anchor: date) -> str:
    """Return the text with dates in place of these relative phrases, counted from `anchor`."""

    def replace(match: re.Match[str]) -> str:
        if (match["phrase"] or "").lower() not in phrases:
            return match[0]
        preposition, when = _absolute(match, anchor)
        written = f"{match['lead'] or preposition} {when}"
        return written[0].upper() + written[1:] if match[0][0].isupper() else written

    return RELATIVE.sub(replace, text)


def _absolute(match: re.Match[str], anchor: date) -> tuple[str, str]:
    if match["step"]:
        unit, steps = match["period"].lower(), STEPS[match["step"].lower()]
    elif amount := match["amount"]:
        unit, steps = match["unit"].lower(), -(AMOUNTS.get(amount.lower()) or int(amount))
    else:
        unit, steps = "day", DAYS[match["phrase"].lower()]
    if unit == "day":
        return "on", str(anchor + timedelta(steps))
    if unit == "week":
        return "in", f"the week of {anchor + timedelta(7 * steps - anchor.weekday())}"
    if unit == "year":
        return "in", str(anchor.year + steps)
    year, month = divmod(anchor.year * 12 + anchor.month - 1 + steps, 12)
    return "in", f"{calendar.month_name[month + 1]} {year}"
