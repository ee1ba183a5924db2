"""What the MCP server sees between sweeps, once the project's folders count as settled."""

import time
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.engine import Engine
from memtui.engine.serving import live_view
from tests.support import claude_folder, write_memory


@pytest.mark.parametrize("kind", ["agent-memory", "agent-memory-local"])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_new_subagent_memory_is_seen_at_once(home, monkeypatch, kind, is_first):
    monkeypatch.setattr(live_view, "SETTLED_NS", 50_000_000)
    claude_folder(home)
    agents = Path.cwd() / ".claude" / kind
    (agents.parent if is_first else agents).mkdir(parents=True)
    view = live_view.LiveView(Engine("agent"))
    view.catch_up()
    time.sleep(0.1)
    view.catch_up()
    write_memory(agents / "reviewer", "arrival")
    view.catch_up()
    assert [memory.name for memory in view.at(view.engine.catalog.rows(view.selection)).values()] == ["arrival"]


def test_the_settings_are_followed_and_half_typed_ones_are_passed_over(home, capsys):
    write_memory(claude_folder(home), "arrival")
    (config := Path(own_folders().config_file)).parent.mkdir(parents=True)
    view = live_view.LiveView(Engine("agent"))
    for text, served in (("", 1), ('exclude = ["~/work"]', 0), ('exclude = ["~/w', 0), ("exclud = 1", 0), ("", 1)):
        config.write_text(text)
        view.catch_up()
        assert len(view.at(view.engine.catalog.rows(view.selection))) == served
    assert capsys.readouterr().err.count("last valid settings") == 1
