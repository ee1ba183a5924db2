import pytest

from tests.support import claude_folder, write_memory


@pytest.fixture
def folder(home):
    return claude_folder(home)


@pytest.fixture
def kiln(folder):
    return write_memory(folder, "kiln", "Fire the stoneware at cone six.", "How the kiln is fired")


@pytest.fixture
def glaze(folder):
    return write_memory(folder, "glaze", "Sieve the celadon twice.", "Mixing a glaze")
