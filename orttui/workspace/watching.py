"""Notices relinked test programs and saved source files."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from orttui.catalog.catalog import Catalog
from orttui.model.errors import OrttuiError
from orttui.system.files import Stamp, read_bytes
from orttui.system.programs import is_being_written, is_executable, libraries_in
from orttui.workspace.changes import is_source

if TYPE_CHECKING:
    from orttui.system.file_events import FileWatcher

Stamps = Mapping[str, tuple[Stamp, ...]]


class Relinks:
    """Tells when programs differ from those last tested, and have become whole and still."""

    def __init__(self) -> None:
        self._tested: Stamps = {}
        self._seen: Stamps = {}
        self._libraries_written = False

    def start_from(self, stamps: Stamps) -> None:
        self._tested = stamps

    def after_run(self, before: Stamps, after: Stamps) -> None:
        """A library that changes during two runs in a row is being written by a test, and starts no third."""
        written = any(before[name][1:] != stamps[1:] for name, stamps in after.items())
        again, self._libraries_written = written and self._libraries_written, written
        self._tested = {name: (before[name][0], *after[name][1:]) for name in after} if again else before

    def changed(self, stamps: Stamps) -> list[str]:
        return [name for name, now in stamps.items() if now[0] and now != self._tested.get(name)]

    def have_settled(self, catalog: Catalog, stamps: Stamps) -> bool:
        still, self._seen = stamps == self._seen, stamps
        programs = {Path(catalog.by_name[name].path) for name in self.changed(stamps)} if still else set()
        libraries = [Path(one) for folder in {path.parent for path in programs} for one in libraries_in(str(folder))]
        whole = all(map(is_executable, programs)) and not any(map(is_being_written, [*programs, *libraries]))
        return bool(programs) and whole


def watch_sources(root: Path, on_save: Callable[[Path], object]) -> "FileWatcher":
    """`on_save` is called from another thread. Writing the same again, as a test may on each run, is no save."""
    from orttui.system.file_events import FileWatcher  # a run that does not watch starts sooner without it

    contents: dict[Path, int | None] = {}

    def written(path: Path) -> None:
        if is_source(path.name) and not path.name.startswith((".", "#")) and not _in_a_build(path, root):
            try:
                checksum = zlib.crc32(read_bytes(path))
            except OrttuiError:
                checksum = None
            if path not in contents or contents[path] != checksum:
                contents[path] = checksum
                on_save(path)

    return FileWatcher([(root, False), *((top, True) for top in _source_folders(root))], written)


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
