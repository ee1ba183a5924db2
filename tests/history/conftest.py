import os
from importlib import import_module

import pytest

from memtui.stores import REGISTERED
from tests.support import claude_folder, ok, write_memory


@pytest.fixture(params=REGISTERED)
def name(request):
    return request.param


@pytest.fixture
def store(name, home):
    prepared = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(prepared.project)
    return prepared


@pytest.fixture
def folder(home):
    """Three Claude Code memories that memtui has seen once."""
    folder = claude_folder(home)
    for name in ("alpha", "beta", "gamma"):
        write_memory(folder, name, f"First line of {name}.\n\nSecond line.\n\nLast line of {name}.")
    assert ok("activity") == []
    return folder
