"""Ask a model a question and get a checked answer, within caps and without giving away a secret."""

from memtui.llm.call import CapReached, ModelError
from memtui.llm.model import Caps, Model
from memtui.llm.placeholders import redact
from memtui.llm.secrets import find_secrets
from memtui.llm.specs import available, destination

__all__ = ["CapReached", "Caps", "Model", "ModelError", "available", "destination", "find_secrets", "redact"]
