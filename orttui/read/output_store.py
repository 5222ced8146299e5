"""Tests' output on disk, within limits. Each test owns one stretch of its worker's file."""

import contextlib
import itertools
from pathlib import Path
from typing import BinaryIO

from orttui.model.tests import OutputRef

MEBIBYTE = 1 << 20
_TAIL_BYTES = MEBIBYTE
_BYTES_WHEN_FULL = 32 * 1024


class OutputStore:
    """With no folder it keeps nothing."""

    def __init__(self, folder: Path | None, test_limit: int = 64 * MEBIBYTE, run_limit: int = 1024 * MEBIBYTE) -> None:
        self.folder = folder
        self.test_limit = test_limit
        self.room = run_limit
        self.failure = ""
        self._numbers = itertools.count()

    def writer(self) -> "OutputWriter":
        return OutputWriter(self, (self.folder or Path()) / f"{next(self._numbers)}.log")


class OutputWriter:
    """Beyond the limit it keeps a test's start and end. A full disk costs output, never results."""

    def __init__(self, store: OutputStore, path: Path) -> None:
        self._store = store
        self._path = str(path)
        self._file: BinaryIO | None = None
        self._broken = store.folder is None
        self._size = self._start = self._dropped = self._limit = self._tail_limit = 0
        self._tail = bytearray()

    def begin(self) -> OutputRef:
        full = self._store.room <= 0
        self._limit = _BYTES_WHEN_FULL if full else self._store.test_limit
        self._tail_limit = _BYTES_WHEN_FULL if full else _TAIL_BYTES
        self._start = self._size
        return OutputRef(self._path, self._size, -1)

    def write(self, data: bytes) -> None:
        room = max(0, self._limit - (self._size - self._start))
        self._append(data[:room])
        if len(data) > room:
            self._tail += data[room:]
            excess = max(0, len(self._tail) - self._tail_limit)
            self._dropped += excess
            del self._tail[:excess]

    def end(self, begun: OutputRef) -> OutputRef | None:
        if self._dropped:
            self._append(f"\n[orttui left out {self._dropped:,} bytes here]\n".encode())
        if self._tail:
            self._append(bytes(self._tail))
            self._tail.clear()
        self._dropped = 0
        length = self._size - begun.offset
        return OutputRef(self._path, begun.offset, length) if length else None

    def keep(self, text: str) -> OutputRef | None:
        begun = self.begin()
        self.write(text.encode(errors="replace"))
        return self.end(begun)

    def _append(self, data: bytes) -> None:
        if self._broken or not data:
            return
        try:
            if self._file is None:
                Path(self._path).parent.mkdir(parents=True, exist_ok=True)
                self._file = Path(self._path).open("wb")  # noqa: SIM115
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            self._broken = True
            self._store.failure = f"{self._path}: some output was not kept: {error.strerror}"
        else:
            self._size += len(data)
            self._store.room -= len(data)

    def close(self) -> None:
        if self._file:
            with contextlib.suppress(OSError):
                self._file.close()
