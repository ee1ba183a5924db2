"""Stored text as the doctor's screens may show it."""

from memtui.llm import redact as hidden

__all__ = ["hidden"]
