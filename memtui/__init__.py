"""See, search, fix and consolidate what coding agents remember."""
