"""Names that only strings refer to, which no type check follows through a rename."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import textual.command  # noqa: F401
from textual.dom import DOMNode

import memtui.tui
from memtui.tui import keys


def descendants(kind):
    return {kind.__name__}.union(*map(descendants, kind.__subclasses__()))


def test_every_type_in_the_stylesheet_is_a_widget():
    for module in pkgutil.walk_packages(memtui.tui.__path__, "memtui.tui."):
        if "terminal_driver" not in module.name:  # which Windows cannot import
            import_module(module.name)
    sheet = (Path(memtui.tui.__file__).parent / "memtui.tcss").read_text("utf-8")
    selectors = re.sub(r"(?s)/\*.*?\*/|\{[^{}]*\}", " ", sheet)
    assert set(re.findall(r"(?<![\w#.$-])[A-Z]\w+", selectors)) - descendants(DOMNode) == set()


def test_every_keys_flow_exists():
    flows = [key.action for group in keys.KEYS.values() for key in group if key.call.startswith("flow(")]
    assert len(flows) > 20
    for module, function in (flow.split(".") for flow in flows):
        assert callable(getattr(import_module(f"memtui.tui.flows.{module}"), function))
