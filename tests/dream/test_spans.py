"""How a body falls into spans, and what is left when some go."""

import random

import pytest

from memtui.markdown.spans import Outline

BODY = """\
# Kiln

The kiln is electric. It fires to cone 6, e.g. for `glaze.v2. Blue` (see the chart. It is old).
**Why:** gas was refused. Nobody minds.

## Steps

Do these:
1. Load it.
2. Candle it overnight.
   - Open the lid.
3. Fire it.

```sh
fire --slow. Then wait

fire --fast
```

---

| Cone | Heat |
|---|---|
| 04 | 1060 |
| 6 | 1220 |

> Never open it hot.
> Wait a day."""


def without(body, *starts):
    outline = Outline(body)
    kept = {span for span in outline.spans if not outline.text(span).startswith(starts)}
    return outline.render(outline.with_structure(kept))


def test_no_span_ends_inside_code_brackets_or_an_abbreviation():
    outline = Outline(BODY)
    assert list(map(outline.text, outline.spans))[1:5] == [
        "The kiln is electric.",
        "It fires to cone 6, e.g. for `glaze.v2. Blue` (see the chart. It is old).",
        "**Why:** gas was refused.",
        "Nobody minds.",
    ]
    assert "```sh\nfire --slow. Then wait\n\nfire --fast\n```" in map(outline.text, outline.spans)


@pytest.mark.parametrize(
    ("body", "cut", "left"),
    [
        ("One goes. Two stays. Three goes.", ("One", "Three"), "Two stays."),
        ("One stays. Two goes\nfar. Three stays.", ("Two",), "One stays.\nThree stays."),
        ("## Old\n\nGone.\n\n## New\n\nKept.", ("Gone",), "## New\n\nKept."),
        ("## Old\n\nKept.", ("Old",), "## Old\n\nKept."),
        ("Steps:\n- Gone.\n\nKept.", ("Gone",), "Kept."),
        (
            "Never fire the big kiln on a night when nobody is in:\n- Gone.",
            ("Gone",),
            "Never fire the big kiln on a night when nobody is in.",
        ),
        ("1. A.\n2. Gone.\n3. C.\n\nAlso:\n1. D.", ("Gone",), "1. A.\n2. C.\n\nAlso:\n1. D."),
        ("- Parent.\n  - Gone.\n  - Kept.", ("Parent", "Gone"), "- Parent.\n  - Kept."),
        ("Kept.\n\n---\n\nGone.", ("Gone",), "Kept."),
        ("Kept.\n\n| A |\n|---|\n| gone |", ("| gone",), "Kept."),
        ("<!-- Gone.\n\nRetired. -->\n\nKept.", ("<!--",), "Kept."),
        ("1. Gone.\n2. Warm it.\n3. Repeat step 2.", ("Gone",), "2. Warm it.\n3. Repeat step 2."),
        ("窑是电的。要等一天。", ("要",), "窑是电的。"),
    ],
)
def test_structure_follows_what_stays(body, cut, left):
    assert without(body, *cut) == left


@pytest.mark.parametrize("seed", range(40))
def test_what_stays_keeps_its_text_and_its_order(seed):
    pick = random.Random(seed)
    body = "\n".join(pick.choices(BODY.split("\n"), k=30)).strip() if seed % 2 else BODY
    outline = Outline(body)
    assert outline.render(outline.spans) == body
    kept = outline.with_structure({span for span in outline.spans if pick.random() < 0.6})
    left, position = outline.render(kept), 0
    for span in sorted(kept):
        position = left.index(outline.text(span).rstrip(":"), position)
    assert len(left) <= len(body) + 2


def test_a_key_outlasts_edits_elsewhere_and_a_repaired_link():
    before, after = Outline("Gone now. See [it](a.md). Twice. Twice."), Outline("See [it](../old/a.md). Twice.")
    assert after.keys[0] == before.keys[1] and after.keys[1] not in before.keys
