"""Removing a memory or a secret for good: the one change that cannot be undone."""
