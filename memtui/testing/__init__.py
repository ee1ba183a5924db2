"""The contract tests for stores, and helpers that run commands in a test. They need pytest."""

import pytest

pytest.register_assert_rewrite("memtui.testing.commands", "memtui.testing.reading", "memtui.testing.writing")

from memtui.testing.commands import add, ok, run  # noqa: E402
from memtui.testing.reading import ReadingContract  # noqa: E402
from memtui.testing.sample import Sample, snapshot  # noqa: E402
from memtui.testing.writing import WritingContract  # noqa: E402

__all__ = ["ReadingContract", "Sample", "WritingContract", "add", "ok", "run", "snapshot"]
