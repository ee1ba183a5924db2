"""What the real Claude Code client gives its model, against our account of it. docs/doctor.md says how to run this."""

import re
import subprocess

import pytest

from memtui.integrations.claude.index_limit import load
from memtui.testing import ok
from tests.clients.test_real_clients import client, pytestmark  # noqa: F401
from tests.doctor.support import accept, accept_all
from tests.doctor.test_rules import teach
from tests.support import claude_folder, write_memory

claude = pytest.mark.parametrize("client", ["claude"], indirect=True)


def lines(count, filler="", ending="\n"):
    return "".join(f"- [m{number}](m{number}.md) {filler}.{ending}" for number in range(count))


INDEXES = {
    "ascii by lines": lines(238),
    "ascii by size": lines(190, "x" * 150),
    "cjk that fits, in 43 KB": lines(150, "字" * 90),
    "cjk by size": lines(190, "字" * 150),
    "emoji by size": lines(190, "😀" * 70),
    "25,000 units": "a\n" + "😀" * 12_499,
    "25,001 units": "ab\n" + "😀" * 12_499,
    "crlf": lines(190, "x" * 150, "\r\n"),
    "crlf and a comment": "<!-- c -->\r\n" + lines(190, "x" * 150, "\r\n"),
    "header and comments": "---\na: b\n---\n\n# T\n<!-- a\nb -->\n\n```\n<!-- c -->\n```\n- x\n  <!-- d -->\n"
    + lines(210),
}


def given_to_the_model(client):  # noqa: F811
    client.server.requests.clear()
    subprocess.run(["claude", "-p"], input=b"hello", capture_output=True, check=True, timeout=90)
    return client.server.requests[0].prompt


def index_in(prompt):
    quoted = re.search(r"MEMORY\.md \(.*?\n((?:> [^\n]*\n)+)", prompt, re.S)[1]
    return re.sub(r"(?m)^> ", "", quoted).partition("\nWARNING: MEMORY.md")[0].strip()


@claude
@pytest.mark.parametrize("kind", INDEXES)
def test_our_cut_is_the_clients(client, home, kind):  # noqa: F811
    (claude_folder(home) / "MEMORY.md").write_bytes(INDEXES[kind].encode())
    prompt = given_to_the_model(client)
    assert index_in(prompt) == load(INDEXES[kind]).text.replace("\r", "").strip()
    (budget,) = (row for row in ok("loads") if row["kind"] == "index")
    assert ("WARNING: MEMORY.md" in prompt) == bool(budget["cut_at_line"])
    if budget["cut_at_line"]:
        *_, last, first_lost = INDEXES[kind].splitlines()[: budget["cut_at_line"]]
        assert index_in(prompt).endswith(last) and first_lost not in index_in(prompt)


@claude
def test_after_the_fix_the_correction_arrives(client, home):  # noqa: F811
    folder = claude_folder(home)
    for name in [*(f"note-{number}" for number in range(237)), "correction"]:
        write_memory(folder, name)
    assert "(correction.md)" not in given_to_the_model(client)
    assert "not-loaded" not in accept_all("not-loaded")
    prompt = given_to_the_model(client)
    assert "(correction.md)" in prompt and "(MEMORY-archive.md)" in prompt and "WARNING: MEMORY.md" not in prompt


@claude
def test_a_promoted_memory_arrives_in_another_project(client, home):  # noqa: F811
    teach(home)
    claude_folder(home, "work/fourth")
    assert "pnpm" not in given_to_the_model(client)
    accept("promotion")
    assert "prefers pnpm over npm" in given_to_the_model(client)
    ok("undo")
    assert "pnpm" not in given_to_the_model(client)
