"""Our own SQLite files: the data that must last, and the caches that need not."""
