"""Find keys, tokens and passwords in text, and hide them."""

from memtui.secrets.detect import find_secrets
from memtui.secrets.placeholders import redact

__all__ = ["find_secrets", "redact"]
