"""Agents' conversations as plain turns, from each tool's reader, through `sources.py`. Nothing here writes."""
