"""An archive file as the other side of an export or an import: a zip file or, if its name says so, a tar file."""

import gzip
import io
import os
import stat
import tarfile
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

from memtui.errors import MemtuiError, UsageError
from memtui.file_state import FileState
from memtui.sync.remote_tree import MARKER, Tree, TreeEntry

MOST_BYTES, MOST_FILES = 1 << 30, 500_000
TAR_MODES: dict[str, Literal["w", "w:gz"]] = {".tar": "w", ".tgz": "w:gz", ".gz": "w:gz"}
MOST_PADDING = 1 << 24
DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    tarfile.TarError,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
)
ZIP_TIMES = (315_619_200, 4_102_444_800)  # the years that a zip file can hold

Member = tuple[str, TreeEntry, Callable[[], bytes]]


class Bundle(Tree):
    """The files of an export, in memory. Nothing is ever unpacked."""

    def __init__(self, path: str | None = None) -> None:
        super().__init__({})
        self._contents: dict[str, bytes] = {}
        if path is None:
            return
        total = 0
        try:
            for name, entry, read in _members(path):
                if not entry.refusal:
                    total += entry.size
                    data = read()
                    entry = entry._replace(blob=self.blob_id(data))
                    self._contents[entry.blob] = data
                self.files[name.removeprefix("./")] = entry
                if total > MOST_BYTES or len(self.files) > MOST_FILES:
                    raise MemtuiError(f"{path} is over the limit of 1 GB and {MOST_FILES:,} files for an import.")
        except DAMAGE:
            raise MemtuiError(f"{path} is damaged, or is no file that `memtui export` wrote.") from None
        if MARKER not in self.files:
            raise MemtuiError(f"{path} is no file that `memtui export` wrote: it has no {MARKER}.")
        self.require_known_format(path)

    def read(self, blob: str) -> bytes:
        return self._contents[blob]

    def has(self, blob: str) -> bool:
        return blob in self._contents


def _members(path: str) -> Iterator[Member]:
    if not os.path.isfile(path):
        raise MemtuiError(f"There is no file {path}.")
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    is_plain = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
                    yield info.filename, TreeEntry("", info.file_size, is_plain), partial(zipped.read, info)
        return
    with tarfile.open(path) as tar:
        for member in tar:
            if not member.isdir():
                file = tar.extractfile(member) if member.isreg() else None
                yield member.name, TreeEntry("", member.size, file is not None), (file or io.BytesIO()).read
        tar.fileobj.read(MOST_PADDING)  # gzip checks its sum at the very end


def require_replaceable(path: str) -> None:
    """Raise UsageError unless the path is free, or holds an earlier export or an empty file."""
    if not os.path.isdir(os.path.dirname(path)):
        raise UsageError(f"There is no folder {os.path.dirname(path)}.")
    if os.path.lexists(path) and not (os.path.isfile(path) and os.path.getsize(path) == 0):
        try:
            Bundle(path)
        except MemtuiError:
            raise UsageError(f"{path} exists, and is no earlier export. Choose another name.") from None


def write_bundle(path: str, files: dict[str, FileState]) -> None:
    """Write the whole file or nothing, readable by its owner only."""
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".memtui-export-")
    names = sorted(files, key=lambda name: (name == MARKER, name))  # a file that is cut short then lacks the marker
    dated = [(name, files[name].data, (files[name].mtime_ns or time.time_ns()) // 10**9) for name in names]
    try:
        with open(descriptor, "wb") as out:
            if mode := TAR_MODES.get(os.path.splitext(path)[1].lower()):
                with tarfile.open(path, mode, out) as tar:
                    for name, data, mtime in dated:
                        member = tarfile.TarInfo(name)
                        member.size, member.mtime = len(data), mtime
                        tar.addfile(member, io.BytesIO(data))
            else:
                with zipfile.ZipFile(out, "w") as zipped:
                    for name, data, mtime in dated:
                        moment = time.localtime(min(max(mtime, ZIP_TIMES[0]), ZIP_TIMES[1]))
                        zipped.writestr(zipfile.ZipInfo(name, moment[:6]), data, zipfile.ZIP_DEFLATED)
            out.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
