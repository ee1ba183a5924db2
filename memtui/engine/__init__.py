"""The one API that the front ends call."""

from memtui.engine.core import Engine

__all__ = ["Engine"]
