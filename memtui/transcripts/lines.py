"""Stream the records of a JSON-lines file, plain or compressed."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import msgspec.json

from memtui.stores.files import json_object
from memtui.transcripts.turns import Warn

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SEARCH_CHUNK = 1 << 22
MAX_LINE = 64 * 1024 * 1024
BUFFER = 1 << 16
OPENING = 12  # bytes, with which most records of one file start alike
UNREADABLE = (OSError, EOFError, zstd.ZstdError)


def open_bytes(path: str) -> BinaryIO | zstd.ZstdFile:
    """Open a file for reading, through a decompressor if it ends in `.zst`."""
    return zstd.ZstdFile(path) if path.endswith(".zst") else open(path, "rb", buffering=BUFFER)


def records(path: str, wanted: Callable[[bytes], bool], warn: Warn) -> Iterator[dict[str, Any]]:
    """Yield the records, and some that are not `wanted`, which only spares the parser most of the bytes.

    Damage is reported, but for a last line that the agent may still be writing.
    """
    with open_bytes(path) as file:
        while line := file.readline(MAX_LINE + 1):
            if len(line) > MAX_LINE:
                warn(f"A line of {path} is over the limit of 64 MB for a transcript line, and was left out.")
                while line and not line.endswith(b"\n"):
                    line = file.readline(BUFFER)
            elif wanted(line) or _looks_damaged(line):
                found, is_whole = salvaged(line)
                if not is_whole and (line.endswith(b"\n") or b"\0" in line):
                    warn(_damage_in(path))
                yield from found


def parsed(data: bytes | str | None, path: str, warn: Warn) -> dict[str, Any]:
    """Return the one record in a cell of the database at `path`. A damaged one is reported, and is empty."""
    found, is_whole = salvaged(data.encode() if isinstance(data, str) else data if isinstance(data, bytes) else b"")
    if not (is_whole and found):
        warn(_damage_in(path))
    return found[0] if found and is_whole else {}


def _damage_in(path: str) -> str:
    return f"A damaged record in {path} was left out."


def _looks_damaged(line: bytes) -> bool:
    is_object = line.startswith(b"{") and line.endswith((b"}\n", b"}\r\n"))
    return not is_object or b"\0" in line or line.find(line[:OPENING], 1) > 0


def salvaged(line: bytes) -> tuple[list[dict[str, Any]], bool]:
    """Return the whole records in a line, and whether it holds nothing else.

    A crash leaves NUL bytes where a write was lost, or half a record with the next one straight after it.
    """
    try:
        return [json_object(msgspec.json.decode(line))], True
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    # This parser also takes the lone surrogate that a JavaScript client writes for half of a cut emoji.
    decoder = json.JSONDecoder(strict=False)
    found, is_whole = [], True
    for part in re.findall(r"[^\0]+", line.decode("utf-8-sig", "replace")):
        text, position = part.strip(), 0
        try:
            while position < len(text):
                value, position = decoder.raw_decode(text, position)
                found.append(json_object(value))
                while text[position : position + 1].isspace():
                    position += 1
        except (ValueError, RecursionError) as error:
            is_whole = False
            found += _last_record(text[position:], getattr(error, "pos", position) - position, decoder)
    return found, is_whole


def _last_record(text: str, broken_at: int, decoder: json.JSONDecoder) -> list[dict[str, Any]]:
    """Return the record that ends a broken text, if one starts as the text does, or where it breaks."""
    for start in (text.rfind(text[:OPENING], 1), text.rfind('{"', 1, broken_at + 2), text.find('{"', broken_at)):
        with suppress(ValueError, RecursionError):
            if start > 0:
                return [json_object(decoder.decode(text[start:]))]
    return []


def file_holds(path: str, forms: set[bytes]) -> bool:
    """Return whether the file has any of these byte strings."""
    overlap, window = max(map(len, forms)), b""
    with open_bytes(path) as file:
        while chunk := file.read(SEARCH_CHUNK):
            window = window[-overlap:] + chunk
            if any(form in window for form in forms):
                return True
    return False
