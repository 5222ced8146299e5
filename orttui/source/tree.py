"""A source tree's tests under any set of flags."""

import contextlib
import platform
import re
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orttui.condition.plain import variables_in
from orttui.detect.profile import Profile
from orttui.model.errors import OrttuiError
from orttui.source.inputs import Monitor, TreeFiles, folder_of, normal, unchanged
from orttui.source.settings import SourceSettings, load_settings
from orttui.source.values import DeadRegistration, Kind, Presence, SourceListing, SourceTest
from orttui.system import cache
from orttui.system.files import stamp

if TYPE_CHECKING:
    from orttui.source.cmake.state import CMakeState

_PROJECT = re.compile(r"^[ \t]*project[ \t]*\(", re.I | re.M)
_KINDS = {kind.value: kind for kind in Kind}
_PRESENCES = {presence.value: presence for presence in Presence}


def _stored(listing: SourceListing) -> dict[str, Any]:
    return {
        "tests": [[getattr(test, name) for name in SourceTest.__slots__] for test in listing.tests],
        "warnings": listing.warnings,
        "dead": [[one.name, one.file, one.line, one.reason] for one in listing.dead],
    }


def _restored(stored: dict[str, Any]) -> SourceListing:
    tests = []
    for row in stored["tests"]:
        row[2], row[5], row[10] = _KINDS[row[2]], _PRESENCES[row[5]], tuple(row[10])
        tests.append(SourceTest(*row[:13], *map(tuple, row[13:])))
    return SourceListing(tests, stored["warnings"], [DeadRegistration(*row) for row in stored["dead"]])


class SourceTree:
    def __init__(self, path: Path, profile: Profile) -> None:
        """`path` is a source root, or one CMakeLists.txt, which may be a fragment of a project."""
        self._profile = profile
        entry = path
        if path.is_dir():
            entry = path / profile.cmake_folder / "CMakeLists.txt"
            entry = entry if entry.is_file() else path / "CMakeLists.txt"
        if not entry.is_file():
            raise OrttuiError(f"{entry}: there is no such file, so no tests can be read from the source.")
        self._entry = normal(str(entry.absolute()))
        self._files = TreeFiles(self._entry)
        self._lists: list[str] | None = None

    @cached_property
    def _settings(self) -> SourceSettings:
        return load_settings(self._profile)

    def _top_list(self) -> str | None:
        """The list that declares the project: the entry itself, or the outermost one above it."""
        files = self._files
        if _PROJECT.search(files.text(self._entry)):
            return self._entry
        top, gaps = None, 0
        folder = Path(self._entry).parent
        if Path(self._entry).name == "CMakeLists.txt":
            while gaps < 3 and folder != folder.parent and not (folder / ".git").exists():
                folder = folder.parent
                candidate = normal(str(folder / "CMakeLists.txt"))
                gaps = 0 if files.is_file(candidate) else gaps + 1
                if not gaps and _PROJECT.search(files.text(candidate)):
                    top = candidate
        return top

    def _read(self, flags: Mapping[str, str], monitor: Monitor) -> "tuple[CMakeState, str | None]":
        # Imported late: a cached listing needs none of this.
        from orttui.source.cmake.reader import ListReader
        from orttui.source.cmake.state import CMakeState

        self._files.begin(monitor)
        top = self._top_list()
        focus = folder_of(self._entry) if top and top != self._entry else None
        root = folder_of(top or self._entry).removesuffix(f"/{self._profile.cmake_folder}")
        is_cache = "CMAKE_CACHEFILE_DIR" in flags
        cmake = CMakeState(
            root, flags if is_cache else {**self._profile.defaults, **flags}, self._settings, self._files
        )
        cmake.is_partial = top != self._entry
        ListReader(cmake, focus).read_project(top or self._entry)
        return cmake, focus

    def _result(self, flags: Mapping[str, str], monitor: Monitor) -> tuple[SourceListing | None, dict[str, Any]]:
        subject = (self._entry, self._profile.name, sorted(flags.items()))
        settings = [(str(path), stamp(path)) for path in self._profile.files("source.toml")]
        freshness = (
            settings,
            self._profile.defaults,
            self._profile.cmake_folder,
            platform.system(),
            platform.machine(),
        )
        stored = cache.load("source", subject, freshness)
        if stored and unchanged(stored["stamps"]):
            return None, stored
        from orttui.source.rows import listing_of

        cmake, focus = self._read(flags, monitor)
        listing = listing_of(cmake, focus)
        stored = _stored(listing) | {"stamps": self._files.stamps, "lists": sorted(cmake.files_read)}
        cache.store("source", subject, freshness, stored)
        self._files.finish()
        return listing, stored

    def listing(
        self,
        flags: Mapping[str, str],
        cancel: threading.Event | None = None,
        progress: Callable[[str], object] | None = None,
    ) -> SourceListing:
        """Every test that the source can have, and whether a build with these flags has it.

        Raises CancelledError soon after `cancel` is set. `progress` gets a line such as
        "Reading test/CMakeLists.txt" up to ten times a second, and none when the listing is cached.
        """
        try:
            listing, stored = self._result(flags, Monitor(cancel, progress))
        finally:
            self._files.monitor = Monitor()
        self._lists = stored["lists"]
        return listing or _restored(stored)

    def known_flags(self) -> set[str]:
        """Options, cache variables and variables that conditions test.

        Call it after `listing`, and the tree is not read a second time.
        """
        from orttui.source.cmake.syntax import flag_mentions

        settings = self._settings
        conditions = [*settings.defines.values(), *[when for _, when in settings.leave_out]]
        conditions += [need for macro in settings.macros.values() for need in macro.needs]
        names = {name for condition in conditions for name in variables_in(condition.text)}
        for path in self._lists or self._result({}, Monitor())[1]["lists"]:
            with contextlib.suppress(OrttuiError):  # the listing has warned of it
                names.update(self._files.parsed(path, flag_mentions, lambda found, _: found))
        self._files.finish()
        return names | set(settings.assume) | set(settings.undecided) | set(self._profile.defaults)
