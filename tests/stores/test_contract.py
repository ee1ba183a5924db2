"""The shipped contract tests, on every built-in store. A new store joins them by adding a module to `homes/`."""

import os
from importlib import import_module

import pytest

from memtui.registry import INSTRUCTION_STORES, LOG_STORES, MEMORY_STORES
from memtui.testing import ReadingContract, WritingContract
from memtui.testing.writing import BODY, adder

CONFIGURED = "notes"  # the store of a [[folders]] table
WRITABLE = [*MEMORY_STORES, *INSTRUCTION_STORES, CONFIGURED]
SAMPLED = [
    name for name in WRITABLE if name not in ("copilot", "basic-memory")
]  # for other areas, these are as `notes`
adding = pytest.mark.parametrize("name", [name for name in SAMPLED if name not in INSTRUCTION_STORES])


@pytest.fixture(params=SAMPLED)
def name(request):
    return request.param


@pytest.fixture
def store(name, home):
    sample = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(sample.project)
    return sample


@pytest.fixture
def new(name, store):
    return adder(name, store)


@pytest.fixture
def made(new):
    return new("Field notes", BODY)


class BuiltIn:
    home = None  # the suite's own guards against real agents

    @pytest.fixture
    def sample(self, store):
        return store


@pytest.mark.parametrize("name", LOG_STORES)
class TestLogs(BuiltIn, ReadingContract):
    pass


@pytest.mark.parametrize("name", WRITABLE)
class TestWritable(BuiltIn, WritingContract):
    pass
