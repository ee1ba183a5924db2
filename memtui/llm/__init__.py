"""Ask a model a question and get a checked answer, within caps and without giving away a secret."""

from memtui.llm.call import CapReached
from memtui.llm.model import Caps, Model
from memtui.llm.specs import available, destination

__all__ = ["CapReached", "Caps", "Model", "available", "destination"]
