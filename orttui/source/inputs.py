"""Reads the tree's files, and notes each look at the disk so that a cached result can be checked."""

import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from orttui.model.errors import CancelledError, OrttuiError
from orttui.system import cache
from orttui.system.files import read_text, stamp

T = TypeVar("T")
_LARGEST_FILE = 64 << 20
_SECONDS_BETWEEN_REPORTS = 0.1


def normal(path: str, base: str = "") -> str:
    """An absolute path with forward slashes, as CMake writes them."""
    return os.path.normpath(os.path.join(base, path)).replace(os.sep, "/")  # noqa: PTH118


def folder_of(path: str) -> str:
    return path.rpartition("/")[0] or "/"


def is_inside(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def unchanged(stamps: dict[str, list[int]]) -> bool:
    return all(list(stamp(path)) == was for path, was in stamps.items())


class Monitor:
    """Lets the caller of a long reading watch it and stop it."""

    def __init__(self, cancel: threading.Event | None = None, progress: Callable[[str], object] | None = None) -> None:
        self._cancel, self._progress = cancel, progress
        self._next_report = 0.0

    def check(self) -> None:
        if self._cancel and self._cancel.is_set():
            raise CancelledError

    def report(self, text: str) -> None:
        self.check()
        if self._progress and (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            self._progress(text)


class TreeFiles:
    """Reads a source tree's files, and notes each so that a cached result can be checked."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._stored: dict[str, list[Any]] | None = None
        self._dirty = False
        self._built: dict[str, tuple[list[int], Any]] = {}
        self._folders: dict[str, dict[str, bool]] = {}
        self.stamps: dict[str, list[int]] = {}
        self.monitor = Monitor()

    def begin(self, monitor: Monitor) -> None:
        """Forgets what the disk looked like. Parsed files are kept while their stamps hold."""
        self.stamps, self._folders, self.monitor = {}, {}, monitor

    def finish(self) -> None:
        if self._dirty:
            cache.store("source-files", self._subject, None, self._stored)
        self._dirty = False

    def _stamp(self, path: str) -> list[int]:
        if path not in self.stamps:
            self.monitor.check()
            self.stamps[path] = list(stamp(path))
        return self.stamps[path]

    def entries(self, folder: str) -> dict[str, bool]:
        """Each name in the folder, and whether it is a folder itself."""
        if folder not in self._folders:
            self._folders[folder] = {}
            try:
                if self._stamp(folder):
                    with os.scandir(folder) as found:
                        self._folders[folder] = {entry.name: entry.is_dir() for entry in found}
            except (OSError, ValueError):
                pass
        return self._folders[folder]

    def is_file(self, path: str) -> bool:
        return "\0" not in path and bool(self._stamp(path)) and os.path.isfile(path)  # noqa: PTH113

    def is_folder(self, path: str) -> bool:
        return "\0" not in path and bool(self._stamp(path)) and os.path.isdir(path)  # noqa: PTH112

    def size(self, path: str) -> int:
        return (self._stamp(path) or [0, 0])[1]

    def text(self, path: str) -> str:
        if self.size(path) > _LARGEST_FILE:
            raise OrttuiError(f"{path}: too large to be a source file")
        text = read_text(Path(path))
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def parsed(self, path: str, parse: Callable[[str, str], Any], build: Callable[[Any, str], T]) -> T:
        """`parse(text, path)` yields JSON, which is kept on disk; `build` makes objects of that."""
        key, now = f"{parse.__name__} {path}", self._stamp(path)
        if key not in self._built or self._built[key][0] != now:
            if self._stored is None:
                self._stored = cache.load("source-files", self._subject, None, dict[str, list[Any]]) or {}
            if key not in self._stored or self._stored[key][0] != now:
                self._stored[key] = [now, parse(self.text(path), path)]
                self._dirty = True
            self._built[key] = (now, build(self._stored[key][1], path))
        built: T = self._built[key][1]
        return built
