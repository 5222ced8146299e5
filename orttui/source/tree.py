"""The entry point: a source tree's tests and targets under any set of flags."""

import contextlib
import gc
import platform
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orttui.condition.plain import variables_in
from orttui.detect.profile import Profile
from orttui.model.errors import OrttuiError
from orttui.source.cmake.reader import ListReader
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.syntax import flag_mentions
from orttui.source.compilation import made_of
from orttui.source.inputs import Monitor, TreeFiles, folder_of, normal, unchanged
from orttui.source.rows import listing_of
from orttui.source.settings import SourceSettings, load_settings
from orttui.source.values import (
    SourceListing,
    SourceTargets,
)
from orttui.system import cache
from orttui.system.files import read_text, stamp

Progress = Callable[[str], object]
_PROJECT = re.compile(r"^[ \t]*project[ \t]*\(", re.I | re.M)
_CALL = re.compile(r"^[ \t]*(\w+)[ \t]*\(\s*(\w*)", re.M)


def guess_profile_name(cmakelists: Path, profiles: Mapping[str, Profile]) -> str | None:
    """The profile that explains the most calls of a lone list. A macro that it defines itself is no clue."""
    calls = _CALL.findall(read_text(cmakelists).lower())
    own = {first for name, first in calls if name in ("function", "macro")}
    if any(name == "project" for name, _ in calls) and any(name == "include" for name, _ in calls):
        return None  # a whole project brings its own definitions
    scores = {}
    for profile in profiles.values():
        macros = load_settings(profile).macros
        scores[profile.name] = sum(name in macros and name not in own for name, _ in calls)
    return max((name for name in scores if scores[name]), key=scores.__getitem__, default=None)


class _Reading(NamedTuple):
    """All that one reading of the tree yields, as it is cached."""

    listing: SourceListing
    targets: SourceTargets
    lists: list[str]
    stamps: dict[str, list[int]]


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """A reading makes millions of small objects and few cycles. Searching them takes an eighth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class SourceTree:
    """A project's CMake files and sources, read without configuring them."""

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
        self._lock = threading.Lock()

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

    def _read(self, flags: Mapping[str, str]) -> tuple[CMakeState, str | None]:
        top = self._top_list()
        focus = folder_of(self._entry) if top and top != self._entry else None
        root = folder_of(top or self._entry).removesuffix(f"/{self._profile.cmake_folder}")
        is_cache = "CMAKE_CACHEFILE_DIR" in flags
        cmake = CMakeState(
            root, flags if is_cache else {**self._profile.defaults, **flags}, self._settings, self._files
        )
        cmake.found.is_partial = top != self._entry
        ListReader(cmake, self._entry, top or self._entry).read_project()
        return cmake, focus

    @contextlib.contextmanager
    def _turn(self, monitor: Monitor) -> Iterator[None]:
        """Threads share the parsed files, so they read one at a time."""
        while not self._lock.acquire(timeout=0.05):
            monitor.check()
        try:
            self._files.begin(monitor)
            yield
        finally:
            self._lock.release()

    def _fresh_result(self, flags: Mapping[str, str]) -> _Reading:
        cmake, focus = self._read(flags)
        listing, runs = listing_of(cmake, focus)
        targets = SourceTargets({name: made_of(cmake, name) for name in cmake.found.targets}, runs)
        return _Reading(listing, targets, sorted(cmake.found.files_read), self._files.stamps)

    def _result(self, flags: Mapping[str, str], monitor: Monitor) -> _Reading:
        subject = (self._entry, self._profile.name, sorted(flags.items()))
        settings = [(str(path), stamp(path)) for path in self._profile.files("source.toml")]
        host = platform.system(), platform.machine()
        freshness = (settings, self._profile.defaults, self._profile.cmake_folder, host)
        with self._turn(monitor):
            stored = cache.load("source", subject, freshness, _Reading)
            if not stored or not unchanged(stored.stamps):
                with _without_collector():
                    stored = self._fresh_result(flags)
                    monitor.check()
                    cache.store("source", subject, freshness, stored)
                    self._files.finish()
        self._lists = stored.lists
        return stored

    def listing(
        self, flags: Mapping[str, str], cancel: threading.Event | None = None, progress: Progress | None = None
    ) -> SourceListing:
        """Every test that the source can have, and whether a build with these flags has it.

        Raises CancelledError soon after `cancel` is set. `progress` gets a line such as
        "Reading test/CMakeLists.txt" up to ten times a second, and none when the listing is cached.
        """
        return self._result(flags, Monitor(cancel, progress)).listing

    def targets(
        self, flags: Mapping[str, str], cancel: threading.Event | None = None, progress: Progress | None = None
    ) -> SourceTargets:
        """What the programs and libraries are made of. It comes from the same reading as `listing`."""
        return self._result(flags, Monitor(cancel, progress)).targets

    def known_flags(self) -> set[str]:
        """Options, cache variables and variables that conditions test.

        Call it after `listing`, and the tree is not read a second time.
        """
        settings = self._settings
        conditions = [*settings.defines.values(), *[when for _, when in settings.leave_out]]
        conditions += [need for macro in settings.macros.values() for need in macro.needs]
        names = {name for condition in conditions for name in variables_in(condition.text)}
        lists = self._lists or self._result({}, Monitor()).lists
        with self._turn(Monitor()):
            for path in lists:
                with contextlib.suppress(OrttuiError):  # the listing has warned of it
                    names.update(self._files.parsed(path, flag_mentions, lambda found, _: found))
            self._files.finish()
        return names | set(settings.assume) | set(settings.undecided) | set(self._profile.defaults)
