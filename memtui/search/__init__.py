"""The cache of every store's memories, and search over it."""
