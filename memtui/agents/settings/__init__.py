"""Editing other programs' settings files."""
