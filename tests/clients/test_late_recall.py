"""The real OpenCode programs, with a `recall_model` that answers only after the prompt has gone out."""

import re
import threading

import pytest

from memtui.engine import Engine
from memtui.engine.serving.model_recall import recall_status
from memtui.testing import add
from tests.agents.support import configure, eventually
from tests.clients.test_serving import PREFIX, QUESTION, RESUME, Call, world  # noqa: F401

pytestmark = pytest.mark.skipif(not PREFIX, reason="MEMTUI_TEST_CLIENTS names no folder of real clients")


@pytest.mark.parametrize("client", ["opencode1", "opencode2"])
@pytest.mark.parametrize("turn_goes_on", [True, False])
def test_a_late_choice_reaches_the_next_model_call(world, client, turn_goes_on, monkeypatch):  # noqa: F811
    # Only its body has a word of the question, so words alone do not recall it.
    add("freeze", "Nothing ships in the holidays. " + "Plan for it. " * 200 + "Even a kiosk.", description="Holidays")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{world.server.url}/v1")
    configure('recall_model = "openai:any"\nrecall_wait_ms = 300')
    may_pick, usual = threading.Event(), world.server.answer

    def answer(request):
        if "From the numbered notes" not in request.text:
            return usual(request)
        may_pick.wait(100)
        return {"notes": [int(number) for number in re.findall(r"(?m)^(\d+) - freeze", request.prompt)]}

    def script(request):
        may_pick.set()
        eventually(lambda: recall_status(Engine())["asked"])
        return steps.pop() if steps else "Done."

    steps = [Call("glob", {"pattern": pattern}) for pattern in ("*.a", "*.b")] if turn_goes_on else []
    world.server.answer = answer
    first, *later = world.ask(client, QUESTION, script=script)
    assert "canary-7" in first.text and "Even a kiosk" not in first.text
    later = later or world.ask(client, "Thanks.", more=RESUME[client])
    assert [request.text.count("Even a kiosk") for request in later] == ([1, 1] if turn_goes_on else [1])
