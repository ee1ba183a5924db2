import pytest

from memtui.llm import Caps, Model
from tests.standin import StandIn

SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}},
    "required": ["text"],
    "additionalProperties": False,
}


@pytest.fixture
def server(monkeypatch):
    with StandIn(lambda request: {"text": request.prompt}) as server:
        server.install(monkeypatch)
        yield server


@pytest.fixture
def make(home):
    def make(spec="openai:m", cancelled=lambda: False, **caps):
        return Model(spec, Caps(**caps), str(home / "cache"), cancelled)

    return make
