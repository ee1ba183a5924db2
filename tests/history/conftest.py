import pytest

from memtui.testing import ok
from tests.stores.test_contract import name, new, store  # noqa: F401 (fixtures)
from tests.support import claude_folder, write_memory


@pytest.fixture
def folder(home):
    """Three Claude Code memories that memtui has seen once."""
    folder = claude_folder(home)
    for stem in ("alpha", "beta", "gamma"):
        write_memory(folder, stem, f"First line of {stem}.\n\nSecond line.\n\nLast line of {stem}.")
    assert ok("activity") == []
    return folder
