"""The installed entry points of the group `memtui.integrations`.

Every hook and search needs them, and `importlib.metadata` would add two thirds to the time of either.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

HEADING = "[memtui.integrations]"


class EntryPoint(NamedTuple):
    name: str
    address: str  # MODULE:NAME
    package: str  # the distribution that declares it
    version: str  # of that distribution

    def load(self) -> object:
        """Import and return the object at its address."""
        module, _, attribute = self.address.partition(":")
        return getattr(import_module(module.strip()), attribute.strip())


def installed() -> list[EntryPoint]:
    """Return the entry points of every distribution on `sys.path`. Of two with one name, the first counts."""
    packages: dict[str, list[EntryPoint]] = {}
    for folder in filter(os.path.isabs, sys.path):
        with suppress(OSError):
            for name in sorted(name for name in os.listdir(folder) if name.endswith(".dist-info")):
                package, _, version = name.removesuffix(".dist-info").partition("-")
                declared = _declared(os.path.join(folder, name, "entry_points.txt"))
                packages.setdefault(package, [EntryPoint(*pair, package, version) for pair in declared])
    return [point for points in packages.values() for point in points]


def _declared(path: str) -> Iterator[tuple[str, str]]:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        section = file.read().decode(errors="replace").partition(HEADING)[2].partition("\n[")[0]
        for line in section.splitlines():
            name, equals, address = line.partition("=")
            if equals:
                yield name.strip(), address.strip()
