"""Symbols and source files that git took away after a memory named them."""

import random
import shutil
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.doctor.checks.source_code import defined
from memtui.testing import ok, run
from tests.doctor.support import accept, codes, findings, only
from tests.doctor.test_paths import Shop, needs_sh, wrap_git

DEFINITION = "def round_cents(price):\n    return price\n"
NOTE = "Always pass prices through `round_cents()`."


@pytest.fixture
def shop(home):
    shop = Shop(home)
    shop.write("src/money.py", f"import decimal\n{DEFINITION}")
    shop.commit(2)
    return shop


def drop(shop, day=20, subject="Round in the database"):
    shop.write("src/money.py", "import decimal\n")
    return shop.commit(day, subject)


def test_the_commit_and_the_line_are_cited(shop):
    shop.remember(f"Prices are decimals.\n\n{NOTE}")
    assert codes() == []
    sha = drop(shop)
    found = only("stale-code")
    assert found["evidence"] == [
        f"'round_cents' ('src/money.py') was removed: commit {sha[:8]} of 2025-03-20, 'Round in the database'. "
        f"The memory says: '{NOTE}'"
    ]
    assert found["fix"] is None and found["advice"] and not found["safe"]


def test_a_memory_has_one_finding_for_its_paths_and_symbols(shop):
    memory = shop.remember(f"{NOTE} Rates are in src/tax.py.")
    shop.move("src/tax.py", "src/vat.py")
    assert codes() == ["stale-path"]
    drop(shop, 21)
    assert codes("--fix") == ["stale-code"] and len(only("stale-code")["evidence"]) == 2
    accept("stale-code")
    assert "src/vat.py" in memory.read_text()


def test_a_log_of_finished_work_is_offered_for_the_archive(shop):
    memory = shop.remember(NOTE, description="Price rounding shipped")
    drop(shop)
    assert codes("--fix") == ["stale-code"] and memory.exists()
    assert accept("stale-code") == [] and not memory.exists()
    ok("undo")
    assert memory.exists()


def test_secrets_are_masked_and_no_memory_text_is_cached(shop):
    token = "ghp_" + "".join(random.Random(1).choices("abcdefghijkLMNOPQRSTUV0123456789", k=36))
    shop.remember(f"With {token} {'and so on ' * 6}call round_cents, then private_remark.")
    drop(shop, subject=f"Use {token}")
    assert token[-10:] not in str(only("stale-code"))
    cached = b"".join(path.read_bytes() for path in Path(own_folders().cache).glob("symbols-*"))
    assert b"round_cents" in cached and b"private_remark" not in cached


@pytest.mark.parametrize(
    "memory",
    [
        {"body": "~~Call round_cents.~~"},
        {"body": f"{NOTE}\n\nUpdate: round_cents was removed."},
        {"body": "See [[round_cents]], round_cents.md and round_cents_twice."},
        {"body": NOTE, "name": "session_2025-03-10"},
    ],
    ids=str,
)
def test_history_and_namesakes_need_no_correction(shop, memory):
    shop.remember(**memory)
    drop(shop)
    assert "stale-code" not in codes()


def test_a_removal_before_the_memory_does_not_count(shop):
    shop.remember(NOTE)
    drop(shop, day=5)
    assert codes() == []


@pytest.mark.parametrize(("path", "is_gone"), [("src/b.py", False), ("hooks.yaml", False), ("docs/a.md", True)])
def test_code_and_settings_keep_a_name_alive_and_prose_does_not(shop, path, is_gone):
    shop.remember(NOTE)
    shop.write(path, "round_cents\n")
    drop(shop)
    assert codes() == ["stale-code"] * is_gone


def test_a_name_that_is_back_in_the_work_tree_is_not_gone(shop):
    shop.remember(NOTE)
    drop(shop)
    shop.write("src/money.py", DEFINITION)
    assert codes() == []


def test_another_branchs_removal_is_not_cited(shop):
    shop.remember(NOTE)
    drop(shop)
    assert codes() == ["stale-code"]
    shop.git("checkout", "-b", "other", "HEAD~")
    assert codes() == []
    sha = drop(shop, 15, "Another way")
    assert sha[:8] in only("stale-code")["evidence"][0]


@pytest.mark.parametrize(
    ("body", "found"), [("See tax.py.", True), ("See `tax.py:3`", True), ("See syntax.py or ~/tax.py", False)]
)
def test_a_file_name_without_its_folder(shop, body, found):
    shop.remember(body)
    shop.remove()
    assert codes() == ["stale-code"] * found


def test_a_file_name_that_only_moved_is_still_right(shop):
    shop.remember("See tax.py.")
    shop.move("src/tax.py", "lib/tax.py")
    assert codes() == []


def test_a_file_that_is_named_in_two_ways_is_reported_once(shop):
    shop.remember("See src/tax.py. Keep tax.py short.")
    shop.remove()
    assert len(only("stale-path")["evidence"]) == 1


def test_catching_up_agrees_with_a_fresh_pass(shop):
    names, chance = [f"step_{letter}" for letter in "abcdefghij"], random.Random(5)
    shop.remember(f"Run {' and '.join(names)}.")
    seen = set()
    for day in range(11, 21):
        lines = [chance.choice(["def {}(): ...\n", "{}()\n", "", ""]).format(name) for name in names]
        shop.write(f"src/{chance.choice('ab')}.py", f"# {day}\n{''.join(lines)}")
        shop.commit(day)
        warm = findings()
        for path in Path(own_folders().cache).glob("symbols-*"):
            path.write_bytes(b"damaged" * 100)
        assert findings() == warm
        seen.add(str(warm))
    assert len(seen) > 2


@needs_sh
def test_each_diff_is_read_once(shop, home, monkeypatch):
    shop.remember(NOTE)
    first = drop(shop)
    real = shutil.which("git")
    wrap_git(home, monkeypatch, f'case "$*" in *-U0*) tee -a "{home}/read" | "{real}" "$@"; exit;; esac')
    monkeypatch.setenv("PATH", f"{home / 'bin'}:/usr/bin:/bin")
    assert codes() == codes() == ["stale-code"]
    second = shop.remove(day=21)
    assert codes() == ["stale-code"]
    assert (home / "read").read_text().split() == [first, second]


@pytest.mark.parametrize("fault", ["no git", "shallow", "empty", "HEAD~:src/money.py", "HEAD:src/tax.py"])
def test_a_history_that_cannot_be_read_gives_no_finding_and_no_error(shop, monkeypatch, fault):
    shop.remember(NOTE)
    drop(shop)
    if fault == "no git":
        monkeypatch.setenv("PATH", str(shop.root / "src"))
    elif fault == "shallow":
        shop.write(".git/shallow", shop.git("rev-parse", "HEAD~") + "\n")
    elif fault == "empty":
        shop.git("update-ref", "-d", "HEAD")
    else:
        shop.object_file(fault).unlink()
    ran = run("doctor", "--json")
    assert (ran.code, ran.out.strip(), ran.err) == (0, "[]", "")


@needs_sh
@pytest.mark.parametrize("word", ["-U0", "--batch"])
def test_a_pass_that_hangs_is_given_up_and_tried_again_later(shop, home, monkeypatch, word):
    shop.remember(NOTE)
    drop(shop)
    wrap_git(home, monkeypatch, f'case "$*" in *{word}*) echo >> "{home}/tries"; while :; do :; done;; esac')
    with monkeypatch.context() as patch:
        patch.setattr("memtui.git.STREAM_SECONDS", 1)
        assert codes() == codes() == [] and (home / "tries").read_text() == "\n"
    (home / "bin/git").unlink()
    monkeypatch.setattr("memtui.doctor.checks.stale_symbols.RETRY_SECONDS", 0)
    assert codes() == ["stale-code"]


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("    async def add_tax(self):", "add_tax"),
        ("class PriceList(Base):", "PriceList"),
        ("TOP_RATE: int = 3", "TOP_RATE"),
        ("    TOP_RATE = 3", "TOP_RATE"),
        ("export const addTax = (price) => {", "addTax"),
        ("export default async function addTax() {", "addTax"),
        ("func (c *Cart) AddTax(rate int) error {", "AddTax"),
        ("type PriceList struct {", "PriceList"),
        ("    pub(crate) fn add_tax<T>(", "add_tax"),
        ("    private suspend fun Cart.addTax(): Int =", "addTax"),
        ("    public static List<Item> addTax(int rate) {", "addTax"),
        ("static int *add_tax(int rate)", "add_tax"),
        ("add_tax() {", "add_tax"),
        ("  def add_tax\r", "add_tax"),
        ("def total():", None),
        ("# def add_tax():", None),
        ("    const netPrice = 3;", None),
        ("    net_price = 3", None),
        ("from shop import add_tax", None),
        ("  type PriceList,", None),
        ("await addTax({", None),
        ("    class PriceList holds the prices", None),
    ],
)
def test_definitions(line, name):
    assert defined(line.encode()) == name
