import pytest

from tests.standin import StandIn
from tests.support import claude_folder


@pytest.fixture
def model(monkeypatch):
    """The chosen model, which finds nothing until it is given another `answer`."""
    with StandIn(lambda request: {"memories": []}) as server:
        server.install(monkeypatch)
        monkeypatch.setenv("MEMTUI_MODEL", "openai:any")
        yield server


@pytest.fixture
def memories(home):
    return claude_folder(home)
