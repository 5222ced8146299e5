"""Notices relinked test programs and saved source files."""

import os
import time
import zlib
from collections.abc import Callable
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.catalog.stamps import Stamps
from orttui.model.errors import OrttuiError
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.system.file_events import FileWatcher
from orttui.system.files import modified_ns, read_bytes
from orttui.system.programs import is_being_written, is_executable, libraries_in


class Relinks:
    """Tells when programs differ from those last tested, and have become whole and still."""

    def __init__(self) -> None:
        self._tested: Stamps = {}
        self._seen: Stamps = {}

    def start_from(self, stamps: Stamps) -> None:
        self._tested = stamps

    def after_run(self, before: Stamps, after: Stamps) -> None:
        """A library that turns out to be written by a test drops out of the stamps, and starts no other run."""
        self._tested = {name: now if len(now) < len(before[name]) else before[name] for name, now in after.items()}

    def changed(self, stamps: Stamps) -> list[str]:
        return [name for name, now in stamps.items() if now[0] and now != self._tested.get(name)]

    def have_settled(self, catalog: Catalog, stamps: Stamps) -> bool:
        still, self._seen = stamps == self._seen, stamps
        programs = {Path(catalog.by_name[name].path) for name in self.changed(stamps)} if still else set()
        libraries = [
            Path(library) for folder in {path.parent for path in programs} for library in libraries_in(str(folder))
        ]
        whole = all(map(is_executable, programs)) and not any(map(is_being_written, [*programs, *libraries]))
        return bool(programs) and whole


def _is_source(name: str) -> bool:
    return name.endswith((*SOURCES, *HEADERS, ".cmake", "CMakeLists.txt")) and not name.startswith((".", "#"))


def save_time(path: Path) -> int:
    """Of a file that has just changed. The news may come late, and the file may have gone or kept an old time."""
    now = time.time_ns()
    try:
        status = path.stat()
    except OSError:
        return now
    return min(max(status.st_mtime_ns, status.st_ctime_ns), now)


def source_times(root: Path) -> dict[Path, int]:
    """When each source file was last saved. A time in the future tells nothing, and is left out."""
    files = [path for path in root.iterdir() if _is_source(path.name)]
    for top in _source_folders(root):
        for folder, folders, names in os.walk(top):
            if "CMakeCache.txt" in names:
                folders.clear()
            else:
                files += [Path(folder, name) for name in names if _is_source(name)]
    now = time.time_ns()
    return {file: saved for file in files if (saved := modified_ns(file)) <= now}


def watch_sources(root: Path, on_save: Callable[[Path], object], *, may_poll: bool = True) -> FileWatcher:
    """`on_save` is called from another thread. Writing the same again, as a test may on each run, is no save."""
    contents: dict[Path, int | None] = {}

    def written(path: Path) -> None:
        if _is_source(path.name) and not _in_a_build(path, root):
            try:
                checksum = zlib.crc32(read_bytes(path))
            except OrttuiError:
                checksum = None
            if path not in contents or contents[path] != checksum:
                contents[path] = checksum
                on_save(path)

    return FileWatcher([(root, False), *((top, True) for top in _source_folders(root))], written, may_poll=may_poll)


def _in_a_build(path: Path, root: Path) -> bool:
    return any((folder / "CMakeCache.txt").exists() for folder in path.parents if root in folder.parents)


def _source_folders(root: Path) -> list[Path]:
    """A folder named `build` may hold builds of any size, but `builders` is source."""
    return [
        path
        for path in root.iterdir()
        if path.is_dir()
        and not path.name.startswith((".", "build-", "build_", "cmake-build", "node_modules"))
        and path.name != "build"
        and not (path / "CMakeCache.txt").exists()
    ]
