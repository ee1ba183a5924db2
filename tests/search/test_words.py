import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.search.selection import Selection
from memtui.search.snippets import passage, spans
from memtui.testing import add, ok, run
from tests.search.support import found, store, write_header
from tests.support import append, by_file, claude_folder, write_memory

TEXTS = {
    "chinese": "我们的数据库使用Redis缓存来提高性能",
    "japanese": "本番環境へのデプロイは金曜日に行わない",
    "korean": "데이터베이스마이그레이션은검토가필요합니다",
    "russian": "Развёртывание СЕРВЕРА выполняется ночью",
    "german": "Ask Müller about the Straße",
    "snake": "Call load_user_profile first",
    "camel": "Then fetchAccountBalance from the HTTPServer on GitHub Actions",
    "plus": "The engine is written in C++ and built with many other tools that take long to list",
    "plain": "C C C",
    "sharp": "The launcher is C#",
    "kube": "We deployed to Kubernetes v1.29.3 and bought more nodes",
    "address": "The office is at Hauptstraße 5",
    "stack": "Python 3.12 with libfoo serves https://example.com/api/v2/health from src/db/users.ts",
    "login": "OAuth2 signs people in",
    "retry": "Retry 2 times",
    "shell": "Never run rm -rf there: it ends with -25308",
}


@pytest.mark.parametrize(
    ("query", "title", "marked"),
    [
        ("缓存", "chinese", "缓存"),
        ("数据库", "chinese", None),
        ("redis", "chinese", "Redis"),
        ("使用Redis", "chinese", "Redis"),
        ("デプロイ", "japanese", "デプ"),
        ("ﾃﾞﾌﾟﾛｲ", "japanese", None),
        ("金曜", "japanese", "金曜"),
        ("검토", "korean", "검토"),
        ("сервера", "russian", "СЕРВЕРА"),
        ("серверы", "russian", "СЕРВЕРА"),
        ("РАЗВЕРТЫВАНИЕ", "russian", "Развёртывание"),
        ("Muller", "german", "Müller"),
        ("Mu\u0308ller", "german", "Müller"),
        ("strasse", "german", None),
        ("profile", "snake", "profile"),
        ("user_profile", "snake", "user_profile"),
        ("loadUserProfile", "snake", "load_user_profile"),
        ("load_usre_profile", "snake", "user"),
        ("balance", "camel", "Balance"),
        ("account_balance", "camel", "AccountBalance"),
        ("fetchaccountbalance", "camel", "fetchAccountBalance"),
        ("server http", "camel", "Server"),
        ('"on github actions"', "camel", "on GitHub Actions"),
        ("C++", "plus", "C++"),
        ("c#", "sharp", "C#"),
        ("kubernetse", "kube", "Kubernetes"),
        ("cubernetes", "kube", "Kubernetes"),
        ("kuber", "kube", "Kuber"),
        ("deploying", "kube", "deployed"),
        ("buy", "kube", "bought"),
        ("1.29.3", "kube", "1.29.3"),
        ("rm -rf", "shell", "rf"),
        ("userprofile", "snake", "user_profile"),
        ("hauptstrasse", "address", "Hauptstraße"),
        ("python3.12", "stack", "Python 3.12"),
        ("libfoo@1.29.7", "stack", "libfoo"),
        ("src/db/users.ts:42", "stack", "src/db/users.ts"),
        ("/home/dev/v2/src/db/users.ts", "stack", "users.ts"),
        ("https://example.com/api/v2/health?x=1", "stack", "https://example.com/api/v2/health"),
        ("oauth 2", "login", "OAuth"),
        ("status -25308", "shell", "25308"),
    ],
)
def test_finds_and_highlights(folder, query, title, marked):
    store(folder, **TEXTS)
    assert found(query)[0] == title
    if marked:
        terms, text = Engine().finder.by_words(query, Selection(), 5).terms, TEXTS[title]
        assert marked in [text[start:end] for start, end in spans(text, terms)]


@pytest.mark.parametrize(
    ("query", "read_as"),
    [("tasks hogging walruses", None), ("tasks rejoining walruses", None), ("tasks retaning walruses", "retaining")],
)
def test_only_a_plain_typo_is_repaired_in_a_query_that_does_not_fit(folder, query, read_as):
    store(folder, logs="Logging tasks are retaining files.", other="Tasks wait.")
    engine = Engine()
    engine.refresh()
    assert engine.finder.by_words(query, Selection(), 5).corrected == (read_as and f"tasks {read_as} walruses")


def test_plain_c_follows_c_plus_plus(folder):
    store(folder, plus=TEXTS["plus"], plain=TEXTS["plain"])
    assert found("C++") == ["plus", "plain"]


@pytest.mark.parametrize("query", ["zebra", "ERR_9917", "1.29.4", "the zebra was never crossing", "?!", "缓慢"])
def test_nothing_stored_gives_nothing(folder, query):
    store(folder, **TEXTS, error="ERR_1234")
    assert found(query) == []


def test_no_query_is_an_error(folder):
    store(folder, **TEXTS)
    signs = ["a-b", "NOT", "http://x", '"', "'", "*", "(", "-", "NEAR(", "title:", "tag:", "since:", "is:", "\\", " "]
    signs += ["\0", "\udcff", "·", "c++", "缓", "\u0301", "redis", "0000", "AND", "^", "{", "_", "’s", "type:", "1e9"]
    signs += ["/", "@", "://", "project:", "~", "ss"]
    engine = Engine()
    engine.refresh()

    @given(st.lists(st.sampled_from(signs) | st.text(max_size=3), max_size=6).map("".join), st.booleans())
    def check(query, typing):
        results = engine.finder.by_words(query, Selection(), 5, typing=typing)
        assert len(results.hits) == min(results.total, 5)
        for memory in engine.catalog.at(hit.row for hit in results.hits).values():
            assert 0 < len(passage(memory, results.terms, 40)) <= 40

    check()
    for query in signs:
        assert run("search", query).code == 0


@pytest.mark.parametrize("piece", ["redis ", "w{} ", "-word{} ", "tag:{} ", '"redis {}" ', "缓", "a_", "a{}/", "x{}@"])
def test_the_longest_query_is_answered_and_a_longer_one_refused(folder, piece):
    store(folder, **TEXTS)
    query = "".join(piece.format(number) for number in range(10_001))
    assert run("search", "kube " + query[:9995]).code == 0
    refused = run("search", "kube " + query[:9996] + "x")
    assert refused.code == 2
    assert "10,000" in refused.err


def test_every_field_is_searched_and_titles_count_most(folder):
    write_header(folder, "pelican", "x")
    write_header(folder, "b", "x", description="a pelican", tags="[osprey]")
    write_header(folder, "c", "a pelican")
    write_header(folder, "d", "x")
    (folder / "d.md").rename(folder / "heron.md")
    append(folder / "MEMORY.md", "- [d](heron.md) — pelican and egret\n")
    assert found("pelican") == ["pelican", "b", "c", "d"]
    assert (found("osprey"), found("heron"), found("egret")) == (["b"], ["d"], ["d"])
    assert "egret" in ok("search", "egret")[0]["snippet"]


def test_an_index_line_that_only_cuts_the_description_short_adds_no_word(folder):
    write_header(folder, "a", "x", description="pelicans migrate southwards")
    append(folder / "MEMORY.md", "- [a](a.md) — pelicans migrate southw\n")
    assert (found('"southw"'), found("southw")) == ([], ["a"])


def test_more_words_narrow_and_partial_matches_only_top_up(folder):
    store(folder, **{f"both{n}": "red apple" for n in range(6)}, **{f"one{n}": "red red" for n in range(9)})
    store(folder, rare="red cherry")
    assert len(found("red")) == 16
    assert sorted(found("red apple")) == [f"both{n}" for n in range(6)]
    topped = found("red cherry")
    assert (topped[0], len(topped)) == ("rare", 5)


def test_an_exact_number_outranks_many_vague_words(folder):
    store(folder, **{f"vague{n}": "the staging server listens on a port" for n in range(60)})
    store(folder, exact="8443 " + "filler " * 300, longer="84431")
    assert found("which staging server listens on port 8443")[0] == "exact"
    assert found("8443") == ["exact"]


def test_phrases_and_exclusions(folder):
    store(folder, a="the blue, green deploy", b="green and blue deploy", c="blue deploy on friday night")
    assert found('"blue green"') == found('deploy "blue green"') == ["a"]
    assert found("blue -green") == found("-green") == ["c"]
    assert sorted(found('blue -"friday night"')) == ["a", "b"]


def test_filters(home, folder):
    write_header(folder, "a", "kiwi", type="feedback", tags="[CI, slow]", pinned="true", modified="2021-03-01")
    write_header(folder, "b", "kiwi", type="project", modified="2020-01-01")
    write_header(claude_folder(home, "work/shop2"), "c", "kiwi")
    ok("list")
    expected = {
        "type:feedback": "a",
        "TYPE:Feedback type:project": "ab",
        "-type:feedback": "bc",
        "type:feed": "",
        "tag:ci": "a",
        "-tag:ci": "bc",
        "is:pinned": "a",
        "since:2021": "ac",
        "since:2021-03-02": "c",
        "since:2d": "c",
        "-since:yesterday": "ab",
        "project:shop": "ab",
        f'project:"{home / "work/shop2"}"': "c",
        "project:~/work/shop2/": "c",
        "store:claude scope:project": "abc",
        "store:codex": "",
        "scope:user": "",
    }
    claude_folder(home)
    ok("list")
    for query, titles in expected.items():
        assert "".join(sorted(found(f"kiwi {query}"))) == "".join(sorted(found(query))) == titles, query
    assert found("store:claude") == ["c", "a", "b"]
    assert found("kiwi type:project", "--type", "feedback") == []


def test_every_key_press_keeps_the_memory_in_view(folder):
    write_memory(folder, "rollout", description="Running deployments with load_config v2.10", kind="feedback")
    store(folder, **TEXTS)
    engine = Engine()
    engine.refresh()
    wanted = engine.catalog.row_of(by_file("rollout.md")["id"])
    for query in ("running deployments with load_config", "rollout type:feedback since:2w", '"running deployments"'):
        for length in range(1, len(query) + 1):
            hits = engine.finder.by_words(query[:length], Selection(), 20, typing=True).hits
            assert wanted in [hit.row for hit in hits], query[:length]


def test_a_crowd_of_matches_hides_neither_a_title_nor_a_rare_word(folder, monkeypatch):
    monkeypatch.setattr("memtui.search.matching.RANKED", 4)
    monkeypatch.setattr("memtui.search.matching.LISTED", 2)
    store(folder, common="x", rare="quokka")
    ok("list")
    store(folder, **{f"n{n}": "common usual" for n in range(30)})
    for n in range(5):
        write_memory(folder, f"other{n}", "common quokka", kind="user")
    assert found("common type:project")[0] == "common"
    assert found("is the quokka common or usual type:project")[0] == "rare"
    assert Engine().finder.by_words("common type:project", Selection(), 3).total == 31


def test_a_repair_is_reported_and_a_doubtful_one_dropped(folder):
    store(folder, a="the toml file lists dependencies", b="install javascript here")
    assert "Searched for: dependencies" in run("search", "dependnecies").err
    assert "Searched for" not in run("search", "which tool can install javascript").err


def test_pins_and_recency_break_only_near_ties(folder):
    write_header(folder, "old", "mango", modified="2020-01-01")
    write_header(folder, "new", "mango")
    write_header(folder, "pin", "mango", modified="2020-01-01", pinned="true")
    write_header(folder, "top", "mango", modified="2019-01-01", description="mango")
    assert found("mango") == ["top", "pin", "new", "old"]


@pytest.mark.parametrize("side", ["old", "new"])
def test_a_superseded_memory_follows_its_successor(folder, side):
    write_header(
        folder, "old", "lemon 8080", description="lemon", **({"superseded_by": "new"} if side == "old" else {})
    )
    write_header(folder, "new", "lemon " + "filler " * 99, **({"supersedes": "old.md"} if side == "new" else {}))
    assert found("lemon") == found("lemon 8080") == ["new", "old"]
    assert (found("is:superseded"), found("lemon -is:superseded")) == (["old"], ["new"])


def test_an_exclusion_takes_any_form_unless_it_is_quoted(folder):
    store(folder, limits="github rate limits", snake="github user_id", camel="github orderId", flag="gcc -Wall")
    assert sorted(found("github -limit")) == ["camel", "snake"]
    assert len(found('github -"limit"')) == 3
    assert found("github -userId -order_id") == ["limits"]
    assert 'To look for it, write "-Wall".' in run("search", "gcc -Wall").err
    assert found('gcc "-Wall"') == ["flag"]


def test_linked_adds_one_hop_in_both_directions(folder):
    store(folder, hit="papaya [[out]]", out="see [[far]]", far="x", back="see [it](hit.md)")
    assert found("papaya") == ["hit"]
    first, *others = found("papaya", "--linked")
    assert (first, sorted(others)) == ("hit", ["back", "out"])


def test_the_snippet_is_the_passage_with_most_of_the_words(folder):
    store(folder, long="alpha " + "filler " * 500 + "alpha meets\nomega " + "filler " * 500)
    (hit,) = ok("search", "alpha omega")
    assert "alpha meets omega" in hit["snippet"]
    assert len(hit["snippet"]) <= 160


def test_the_snippet_reaches_a_rare_word_after_many_common_ones(folder):
    store(folder, long="alpha " * 500 + "filler " * 50 + "omega")
    assert "omega" in ok("search", "alpha omega")[0]["snippet"]


def test_each_line_of_stdin_gets_one_answer(folder):
    store(folder, a="apple", b="berry")
    ran = run("search", "-", "--json", stdin=b"apple\n\xff\n" + b"x" * 10_001 + b"\nberry")
    answers = [[memory["title"] for memory in json.loads(line)] for line in ran.out.splitlines()]
    assert (ran.code, answers) == (2, [["a"], [], [], ["b"]])


def test_similar_memories_share_words_and_a_project(home):
    claude_folder(home, "work/other")
    add("elsewhere", "Postgres vacuum runs nightly", description="one")
    claude_folder(home)
    source = add("source", "Postgres vacuum runs nightly", description="two")
    add("alike", "Nightly vacuum keeps Postgres small", description="three")
    add("unlike", "Buttons are blue", description="four")
    engine = Engine()
    engine.refresh()
    hits = engine.finder.similar(engine.find(source["id"]), 5)
    assert [memory.title for memory in engine.catalog.at(hit.row for hit in hits).values()] == ["alike"]


@pytest.mark.parametrize("query", ["rule_seed_trays", "rule_seed_trays.md", "Rule_Seed_Trays"])
def test_a_file_comes_first_for_its_own_name(folder, query):
    (folder / "rule_seed_trays.md").write_text("---\nname: Sowing\n---\nUse the shallow ones.\n")
    store(folder, mention="See rule_seed_trays.md, and again rule_seed_trays.md.", old_rule_seed_trays="Gone.")
    assert found(query)[0] == "Sowing"
    assert "Sowing" not in found(f"{query} -shallow")
