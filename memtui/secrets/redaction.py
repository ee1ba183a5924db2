"""Swap secrets for numbered placeholders, and back."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from memtui.errors import ModelError
from memtui.secrets.detect import Secret, blank_links, find_likely_secrets, find_secrets, merged

# Also what a model makes of one when it copies carelessly.
PLACEHOLDER = r"(?i)\[redacted(?:\\?[ _-]?\w{1,8})?\]|redacted\\?[_-]\d+"
MASK = "•"
WORDS = (r"[^\s\0\"'`]+", r"[^\s\0\"'`=:/@()<>\[\]{},;]+", r"\w+")


def redact(text: str) -> str:
    """Return the text with all that may be a secret replaced by `[REDACTED_n]`."""
    return str(Placeholders(text).hidden) if "redacted" in text.lower() or find_secrets(text) else text


def redact_likely(text: str) -> str:
    """Return the text with each likely secret replaced by `[REDACTED_n]`."""
    return str(Placeholders(text, find_likely_secrets).hidden) if find_likely_secrets(text) else text


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [map_strings(item, change) for item in value]
    if isinstance(value, dict):
        return {change(key): map_strings(item, change) for key, item in value.items()}
    return value


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from strings(item)


class Placeholders:
    """Hides the secrets of one request. Equal secrets share a number and different ones never do."""

    def __init__(self, request: Any, find: Callable[[str], list[Secret]] = find_secrets) -> None:
        self._found = {text: find(text) for text in strings(request)}
        self.secrets = {text[start:end] for text, found in self._found.items() for start, end, _ in found}
        self._placeholders: dict[str, str] = {}
        self.hidden = map_strings(request, self._hide)
        self.used = bool(self._placeholders)

    def restore(self, answer: Any) -> Any:
        """Return the answer with its secrets back. A file name that looks like a placeholder stands for itself."""
        originals = {match[0]: match[0] for text in strings(self.hidden) for match in re.finditer(PLACEHOLDER, text)}
        originals |= {placeholder: value for value, placeholder in self._placeholders.items()}

        def original(match: re.Match[str]) -> str:
            if match[0] not in originals:
                raise ModelError(f"the answer holds {match[0]}, which stands for nothing that was sent")
            return originals[match[0]]

        return map_strings(answer, lambda text: re.sub(PLACEHOLDER, original, text))

    def masked(self, text: str) -> str:
        """Return any text with a dot for each character of a secret, so that all else keeps its place."""
        found = self._found[text] if text in self._found else find_secrets(text)
        pieces, position = [], 0
        for start, end, _ in merged([*found, *self._repeats(blank_links(text))]):
            pieces += [text[position:start], re.sub(r"[^\n]", MASK, text[start:end])]
            position = end
        return "".join(pieces) + text[position:]

    def _hide(self, text: str) -> str:
        # Text that only looks like a placeholder gets one too, so that it comes back as it was.
        blanked = blank_links(text)
        spans = (match.span() for match in re.finditer(PLACEHOLDER, text))
        lookalikes = [Secret(start, end, "") for start, end in spans if blanked[start] != "\0"]
        pieces, position = [], 0
        for start, end, _ in merged([*self._found[text], *self._repeats(blanked), *lookalikes]):
            fresh = f"[REDACTED_{len(self._placeholders) + 1}]"
            pieces += [text[position:start], self._placeholders.setdefault(text[start:end], fresh)]
            position = end
        return "".join(pieces) + text[position:]

    def _repeats(self, text: str) -> Iterator[Secret]:
        """Yield the places where a secret that is labelled elsewhere stands alone."""
        for pattern in WORDS if self.secrets else ():
            for match in re.finditer(pattern, text):
                word = match[0].rstrip(".,;:)")
                # A plain word such as "postgres" says nothing by itself, and hiding it would garble the rest.
                if word in self.secrets and len(word) >= 6 and not (word.isalpha() and word.islower()):
                    yield Secret(match.start(), match.start() + len(word), "")
