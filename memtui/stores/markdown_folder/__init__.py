"""The store for any folder of Markdown that has no index (`store.py`), and its parts, which load on first use."""
