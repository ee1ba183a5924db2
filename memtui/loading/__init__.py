"""What an agent loads by itself: the contract for each tool's rules (`contract.py`), and the pieces that they share."""

from typing import TYPE_CHECKING

from memtui.config import Settings
from memtui.errors import UsageError
from memtui.registry import LOADERS, LOADING_AGENTS

if TYPE_CHECKING:
    from memtui.loading.contract import Loader
    from memtui.loading.files import Files


def open_loader(agent: str, settings: Settings, files: "Files", folder: str) -> "Loader":
    """Return an agent's rules for a launch folder. The name may end in one of the agent's generations."""
    if agent not in LOADING_AGENTS:
        raise UsageError(f"No agent is named '{agent}'. Choose from: {', '.join(LOADING_AGENTS)}.")
    name, generation = LOADING_AGENTS[agent]
    return LOADERS[name]()(settings, files, folder, generation)
