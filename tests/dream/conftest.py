import pytest

from tests.standin import StandIn
from tests.support import claude_folder


@pytest.fixture
def folder(home):
    return claude_folder(home)


@pytest.fixture
def nursery(home):
    """The labelled folder, as the current project's memory."""
    return claude_folder(home, fixture="dream")


@pytest.fixture
def server(monkeypatch):
    """Set its `answer` before use."""
    with StandIn(None) as server:
        server.install(monkeypatch)
        yield server
