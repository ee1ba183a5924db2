"""Claude Code's memory, which the opencode-claude-memory plugin shares."""

from memtui.stores.claude.store import ClaudeStore

__all__ = ["ClaudeStore"]
