"""Agents' conversations as plain turns, from each tool's `Reader`, through `sources.py`. Nothing here writes."""
