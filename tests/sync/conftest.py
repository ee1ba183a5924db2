import pytest

from tests.sync.machines import Machine, bare


@pytest.fixture
def remote(home):
    return bare(home.parent / "remote.git")


@pytest.fixture
def laptop(home, remote):
    return Machine(home, remote)


@pytest.fixture
def desktop(home, remote):
    return Machine(home.parent / "desktop", remote, "https://me:pa55word@git.example/Quay/ferry", project="boat")


@pytest.fixture
def pair(laptop, desktop):
    """Both have the same eight memories."""
    for name in ("tides", "fares", "crew", "fuel", "route", "radio", "ramp", "ropes"):
        laptop.write(name, f"First about {name}.\n\nSecond about {name}.\n\nThird about {name}.")
    laptop.sync()
    desktop.sync()
    return laptop, desktop
