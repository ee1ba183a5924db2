import pytest

from tests.support import claude_folder


@pytest.fixture
def folder(home):
    return claude_folder(home)
