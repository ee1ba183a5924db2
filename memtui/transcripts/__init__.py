"""Agents' conversations as plain turns: one reader per format, reached through `sources.py`. Nothing here writes."""
