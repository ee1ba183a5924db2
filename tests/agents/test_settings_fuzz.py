"""Our editors of other programs' settings, on generated files."""

import json
import re
import tomllib

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from memtui.install import jsonc
from memtui.testing import ok, run
from tests.agents.test_install import lay_out

COMMENT = r"(?:# |// |/\* )\w+"
GAPS = st.sampled_from(["", "", " ", "\n", "\r\n\t", " // a,}\n", '/* b " ] */', "\n  // c\n"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/,}]* é', max_size=4).filter(lambda text: not re.search(COMMENT, text)),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)
TOML_LINES = ["# a", "", "a = 1", "b = '''\n[c]\n'''", "mcp_servers.x.y = 1", "mcp_servers = {}"]
TOML_TABLES = ["[t] # a", "[[u]]\nv = 1", "[mcp_servers]", "[mcp_servers.z]\n\n# b", "[mcp_servers.memtui]"]
TOML_TABLES += ["[mcp_servers.memtui.env]\nA = 'b'", "[mcp_servers.memtui]\nargs = [\n 'a', # c\n]"]


@st.composite
def written(draw, value):
    """As JSON, with comments, trailing commas and blanks between any two tokens."""
    if not isinstance(value, dict | list):
        return json.dumps(value)
    pairs = value.items() if isinstance(value, dict) else [(None, item) for item in value]
    members = [
        draw(GAPS) + ("" if key is None else f"{json.dumps(key)}{draw(GAPS)}:{draw(GAPS)}") + draw(written(item))
        for key, item in pairs
    ]
    inner = (draw(GAPS) + ",").join(members + [""] * (bool(value) and draw(st.booleans()))) + draw(GAPS)
    return f"{{{inner}}}" if isinstance(value, dict) else f"[{inner}]"


def some_of(**parts):
    return st.fixed_dictionaries({}, optional=parts)


JSON_FILES = some_of(
    other=VALUES,
    permissions=some_of(allow=st.lists(st.sampled_from(["Bash(ls)", "mcp__memtui__memory_read"]), max_size=3)),
    hooks=some_of(Stop=st.lists(st.just({"hooks": [{"command": "memtui hook claude"}]}) | VALUES, max_size=2)),
    mcpServers=some_of(memtui=st.none() | some_of(command=VALUES, args=VALUES, env=VALUES), other=VALUES),
).flatmap(written)
TOML_FILES = st.builds(
    lambda lines, tables, ending, ended: ("\n".join(lines + tables) + "\n" * ended).replace("\n", ending),
    st.lists(st.sampled_from(TOML_LINES), unique=True, max_size=3),
    st.lists(st.sampled_from(TOML_TABLES), unique=True, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


@given(st.dictionaries(st.text("ab/", max_size=2), VALUES, max_size=3), VALUES, st.data())
def test_an_edit_to_json_changes_one_member_and_can_be_taken_back(members, value, data):
    text = data.draw(written(members))
    edited = jsonc.with_value(text, ("new",), value)
    assert jsonc.loads(edited) == members | {"new": value}
    assert "".join(jsonc.without(edited, ("new",)).split()) == "".join(text.split())
    for key in members:
        assert jsonc.loads(jsonc.without(text, (key,))) == {k: v for k, v in members.items() if k != key}
        assert jsonc.loads(jsonc.with_value(text, (key,), value)) == members | {key: value}


@pytest.mark.parametrize(
    ("agent", "names", "texts", "loads"),
    [
        ("claude", [".claude.json", ".claude/settings.json"], JSON_FILES, jsonc.loads),
        ("codex", [".codex/config.toml"], TOML_FILES, tomllib.loads),
    ],
    ids=["json", "toml"],
)
@settings(max_examples=6)
@given(st.data())
def test_any_settings_come_back_from_uninstall_and_from_undo(home, agent, names, texts, loads, data):
    try:
        values = loads(text := data.draw(texts))
    except tomllib.TOMLDecodeError:
        reject()
    lay_out(home, dict.fromkeys(names, text))
    ok("install", agent)
    again = run("install", agent).out
    ok("uninstall", agent)
    left = [(home / name).read_bytes().decode() for name in names]
    undone = [run("undo").code, run("undo").code, *((home / name).read_bytes().decode() for name in names)]
    assert again == "Nothing to change.\n" and undone == [0, 0, *[text] * len(names)]
    assert all(loads(each) == values and re.findall(COMMENT, each) == re.findall(COMMENT, text) for each in left)
