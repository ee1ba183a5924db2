"""One package for each tool. Its `__init__` loads on every command, and so holds only its `Integration`."""
