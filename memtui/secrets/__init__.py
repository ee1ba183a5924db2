"""Find keys, tokens and passwords in text, and hide them."""

from memtui.secrets.detect import find_likely_secrets, find_secrets
from memtui.secrets.redaction import redact, redact_likely

__all__ = ["find_likely_secrets", "find_secrets", "redact", "redact_likely"]
