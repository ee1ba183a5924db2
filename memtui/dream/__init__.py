"""Consolidation. This package reads memories and stages plans; it never writes to a store."""
