"""A fresh conversation with each real client, and extraction from it. docs/models.md says how to run this."""

import subprocess

from memtui.testing import ok
from tests.clients.setups import INSTRUCTIONS
from tests.clients.test_real_clients import PLAIN_RUN, client, pytestmark
from tests.extract.scripts import fact

__all__ = ["client", "pytestmark"]
RULE = "Never deploy the kiosk on a Friday."
RECALLED = "<memtui-memory>recalled-canary</memtui-memory>"


def test_a_fresh_conversation_is_mined_once_with_the_same_client_as_the_model(client, home, monkeypatch):
    (home / "kiosk").mkdir()
    subprocess.run(["git", "init", "-q", home / "kiosk"], check=True)
    monkeypatch.chdir(home / "kiosk")
    client.server.answer = lambda request: "Understood, reply-canary."
    subprocess.run(PLAIN_RUN[client.name], input=f"{RULE}\n{RECALLED}", text=True, check=True, timeout=120)

    client.server.requests.clear()
    client.server.answer = lambda request: {"memories": [fact(RULE)]}
    report = ok("extract", "--all", "--model", client.spec)
    assert (report["calls"], len(report["applied"])) == (1, 1)
    (request,) = client.server.requests
    material = request.prompt.partition("<memtui-task>")[2]
    assert RULE in material and "reply-canary" in material
    assert "recalled-canary" not in material and INSTRUCTIONS not in material

    (memory,) = [memory for memory in ok("list") if memory["scope"] == "project"]
    origin = ok("source", memory["id"])
    assert memory["project"] == str(home / "kiosk") and origin["turns"][origin["at"]]["text"] == RULE
    assert ok("extract", "--all", "--model", client.spec)["calls"] == 0
