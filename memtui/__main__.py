"""`python -m memtui`."""

import sys

from memtui.cli import program

sys.exit(program())
