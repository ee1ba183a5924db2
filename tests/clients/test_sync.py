"""The real Claude Code on a second machine loads what was saved on the first."""

from memtui.testing import add
from tests.clients.test_loading import claude, given_to_the_model
from tests.clients.test_real_clients import client, pytestmark  # noqa: F401
from tests.sync.machines import Machine, bare


@claude
def test_a_memory_saved_on_one_machine_is_loaded_on_another(client, home):  # noqa: F811
    remote = bare(home.parent / "remote.git")
    desktop = Machine(home, remote, "https://git.example/quay/ferry", project="boat")
    laptop = Machine(home.parent / "laptop", remote).enter()
    add("Low tide", "The ramp is closed at low tide.", description="No loading at low tide")
    laptop.sync()
    desktop.enter()
    assert "No loading at low tide" not in given_to_the_model(client)
    desktop.sync()
    assert "No loading at low tide" in given_to_the_model(client)
    desktop.ok("undo")
    assert "No loading at low tide" not in given_to_the_model(client)
