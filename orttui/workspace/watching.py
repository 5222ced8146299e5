"""Notices relinked test programs and saved source files."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from watchdog.events import FileSystemEvent, FileSystemEventHandler
from watchdog.observers.api import BaseObserver

from orttui.system.file_events import observe
from orttui.system.files import Stamp, stamp
from orttui.system.programs import is_being_written, is_executable, libraries_in

_SOURCE_SUFFIXES = (
    ".c",
    ".cc",
    ".cpp",
    ".cxx",
    ".cu",
    ".cuh",
    ".h",
    ".hh",
    ".hpp",
    ".inc",
    ".cmake",
    "CMakeLists.txt",
)
_WRITES = ("modified", "created", "moved", "closed")
_SETTLE_SECONDS = 0.3
_POLL_SECONDS = 2.0


class Changes(NamedTuple):
    relinked: bool
    sources: frozenset[Path]


class _Handler(FileSystemEventHandler):
    def __init__(self, on_write: Callable[[str], object]) -> None:
        self._on_write = on_write

    def on_any_event(self, event: FileSystemEvent) -> None:
        if event.event_type in _WRITES and not event.is_directory:
            self._on_write(os.fsdecode(event.dest_path or event.src_path))


class Watcher:
    """File events only wake it; the programs' own stamps decide.

    It also looks on a timer, so a deleted build folder or the inotify limit only makes it slower.
    """

    def __init__(self, programs: Iterable[str], source_root: Path | None) -> None:
        self.warning = ""
        self._wake = threading.Event()
        self._lock = threading.Lock()
        self._observers: list[BaseObserver] = []
        self._folders: set[Path] = set()
        self._saved: dict[Path, bool] = {}
        """Each saved source, and whether that happened while tests ran."""
        self._suspects: set[Path] = set()
        self._testing = False
        self._programs: frozenset[str] = frozenset()
        self._libraries: set[str] = set()
        self._seen: dict[str, Stamp] = {}
        self.follow(programs)
        self._tested = dict(self._seen)
        self._root = source_root
        if source_root:
            self._observe(
                [(source_root, False), *((top, True) for top in _source_folders(source_root))],
                self._on_source,
            )

    def _observe(self, folders: list[tuple[Path, bool]], on_write: Callable[[str], object]) -> None:
        places = [(str(folder), recursive) for folder, recursive in folders]
        observer, failure = observe(places, _Handler(on_write), _POLL_SECONDS)
        self._observers.append(observer)
        if failure:
            self.warning = f"File events are not available ({failure.strerror}), so orttui polls instead."

    def follow(self, programs: Iterable[str]) -> None:
        """Watches these programs, and the shared libraries that now lie beside them."""
        self._programs = frozenset(filter(os.path.isabs, programs))
        folders = {Path(path).parent for path in self._programs if Path(path).parent.is_dir()}
        if new := folders - self._folders:
            self._folders |= new
            self._libraries |= {path for folder in new for path in libraries_in(str(folder))}
            self._observe([(folder, False) for folder in new], self._on_program)
        self._seen = self._stamps() | self._seen

    def _stamps(self) -> dict[str, Stamp]:
        return {path: stamp(path) for path in self._programs | self._libraries}

    def _on_program(self, path: str) -> None:
        if path in self._programs or path in self._libraries:
            self._wake.set()

    def _on_source(self, path: str) -> None:
        if path.endswith(_SOURCE_SUFFIXES) and not Path(path).name.startswith((".", "#")):
            with self._lock:
                self._saved[Path(path)] = self._testing
            self._wake.set()

    @contextlib.contextmanager
    def testing(self) -> Iterator[None]:
        """Around each run. The run covers the programs as they are at its start."""
        self._seen, self._testing = self._stamps(), True
        try:
            yield
        finally:
            if self._root:
                time.sleep(0.05)  # events of the last test are still on their way
            self._seen |= {path: stamp(path) for path in self._libraries}  # a test may have written one
            self._tested, self._testing = dict(self._seen), False

    def changed_since_run(self) -> bool:
        return any(now and now != self._tested.get(path) for path, now in self._stamps().items())

    def _take_sources(self) -> frozenset[Path]:
        with self._lock:
            saved, self._saved = self._saved, {}
        # A file that changes during two runs in a row is being written by a test.
        ignored = {path for path, during_run in saved.items() if during_run and path in self._suspects}
        self._suspects = (self._suspects - saved.keys()) | {path for path, during_run in saved.items() if during_run}
        return frozenset(path for path in saved.keys() - ignored if self._root and not _in_a_build(path, self._root))

    def wait(self, stop: Callable[[], bool]) -> Changes | None:
        """Blocks until something has changed and settled; None if stopped first."""
        looked = time.monotonic()
        while not stop():
            if not self._wake.wait(0.25) and time.monotonic() - looked < _POLL_SECONDS:
                continue
            self._wake.clear()
            looked, before = time.monotonic(), self._stamps()
            if self._testing or (before.items() <= self._seen.items() and not self._saved):
                continue
            time.sleep(_SETTLE_SECONDS)
            changed = [path for path, now in before.items() if now and now != self._seen.get(path)]
            if self._testing or self._stamps() != before or not all(map(self._is_whole, changed)):
                self._wake.set()
                continue
            self._seen = before
            if (sources := self._take_sources()) or changed:
                return Changes(bool(changed), sources)
        return None

    def _is_whole(self, path: str) -> bool:
        return (path in self._libraries or is_executable(Path(path))) and not is_being_written(Path(path))

    def close(self) -> None:
        for observer in self._observers:
            with contextlib.suppress(OSError):
                observer.stop()


def _in_a_build(path: Path, root: Path) -> bool:
    return any((folder / "CMakeCache.txt").exists() for folder in path.parents if root in folder.parents)


def _source_folders(root: Path) -> list[Path]:
    return [
        path
        for path in root.iterdir()
        if path.is_dir()
        and not path.name.startswith((".", "build", "cmake-build", "node_modules"))
        and not (path / "CMakeCache.txt").exists()
    ]
