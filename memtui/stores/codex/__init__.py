"""Codex's own memory: one generated folder for all projects, steered through notes."""

from memtui.stores.codex.store import CodexStore

__all__ = ["CodexStore"]
