import pytest

from tests.standin import StandIn
from tests.support import claude_folder


@pytest.fixture
def folder(home):
    return claude_folder(home)


@pytest.fixture
def server(monkeypatch):
    """A model that is reachable but not chosen. Set its `answer` before use."""
    with StandIn(None) as server:
        server.install(monkeypatch)
        yield server
