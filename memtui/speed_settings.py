"""Every setting of the interpreter, or of a library, that is there only for speed."""

import gc
import os
import sys
from importlib import import_module


def collect_rarely() -> None:
    """Make garbage collection rare, since in a command it would only cost time."""
    gc.set_threshold(50_000, 20, 100)


def skip_collection_at_exit() -> None:
    """Spare the last garbage collection, for which an agent would wait."""
    gc.freeze()


def collect_in_small_steps() -> None:
    """Leave what exists now out of garbage collection, or some key press would wait for one long one."""
    gc.freeze()
    gc.set_threshold(4000)


def import_textual() -> None:
    """Import Textual so that it paints at once, and let key presses get ahead of background work."""
    sys.setswitchinterval(0.001)
    _import_with("textual.constants", "TEXTUAL_FPS", "500")  # at 60, results wait two frames after the key's echo


def import_numpy() -> None:
    """Import NumPy with one thread. On small matrices, more would only spin on the cores that we need."""
    _import_with("numpy", "OPENBLAS_NUM_THREADS", "1")


def _import_with(module: str, variable: str, value: str) -> None:
    """Import a module that reads a variable as it loads, without passing that on to the editor or an agent."""
    is_ours = variable not in os.environ
    os.environ.setdefault(variable, value)
    try:
        import_module(module)
    finally:
        if is_ours:
            os.environ.pop(variable, None)
