"""Keeps a build's catalog up to date."""

import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.catalog.executables import links_gtest
from orttui.catalog.finder import Sources, find_binaries, read_sources
from orttui.catalog.listing import ListCommand, Listing
from orttui.catalog.python_listing import PythonListCommand
from orttui.catalog.rows import with_rows
from orttui.detect.build import Build
from orttui.detect.locate import Location, locate
from orttui.detect.profile import Profile
from orttui.model.binary import Binary
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.options import RunOptions
from orttui.system.files import Stamp, stamp
from orttui.system.process import usable_cores
from orttui.system.programs import is_script
from orttui.system.threads import map_in_threads

Progress = Callable[[str], object]
_MOST_AT_ONCE = 8


class Freshness(NamedTuple):
    """Asks that some programs have been listed since a moment. Tests can come from data, which no stamp shows."""

    since: float
    """As `time.monotonic` gives it."""
    programs: frozenset[str]
    """Their paths."""
    with_unregistered: bool
    """Whether to wait for the other programs that CTest does not register, where no listing of them is cached."""


@dataclass
class _Listed:
    """A catalog, and what it was made from."""

    sources: Sources
    configured: Stamp
    found: Catalog
    """No binary has been listed yet."""
    catalog: Catalog
    listings: dict[str, Listing] = field(default_factory=dict)
    listed_at: dict[str, float] = field(default_factory=dict)


def _configuration_stamp(build: Build | None) -> Stamp:
    if not (build and stamp(build.folder / "CMakeCache.txt")):
        return ()
    # CMake rewrites the last of these whenever it runs, also for a change deep in the tree.
    names = ("CMakeCache.txt", "CTestTestfile.cmake", "CMakeFiles/cmake.check_cache")
    return tuple(part for name in names for part in stamp(build.folder / name))


def _is_unchanged(found: Catalog) -> bool:
    return found.stamps_now() == {binary.name: binary.stamps for binary in found.binaries}


def _check_is_gtest(path: Path, listings: Iterable[Listing]) -> None:
    """A program that the user names has been tried, since its gtest may be in a library or behind a script."""
    for listing in listings:
        if listing.why_one_row and not (listing.names or links_gtest(path) or is_script(path)):
            raise OrttuiError(f"{path}: this program does not link GoogleTest, and lists no tests.")


class Lister:
    """Finds and lists a build's programs. It replaces `location.build` when the build is configured again."""

    def __init__(self, location: Location, profile: Profile, timeout: float) -> None:
        self._location, self._profile, self._timeout = location, profile, timeout
        self._configured = _configuration_stamp(location.build)
        self._known: dict[object, _Listed] = {}
        self._lock = threading.Lock()

    def find(self, options: RunOptions) -> Catalog:
        """Runs no test program."""
        return find_binaries(self._location, self._profile, read_sources(self._location, self._profile, options, None))

    def catalog(
        self, options: RunOptions, cancel: threading.Event, progress: Progress, freshness: Freshness | None
    ) -> Catalog:
        """The same object for as long as nothing has changed."""
        with self._lock:
            listed = self._current(options)
            listings = dict(listed.listings)
            commands = {}
            for binary in listed.found.binaries:
                if not (binary.is_gtest and binary.built) or binary.error:
                    continue
                command = (PythonListCommand if binary.package else ListCommand)(binary, options, self._timeout)
                if binary.name not in listings and (cached := command.cached()):
                    listings[binary.name] = cached
                if _needs_listing(binary, listings.get(binary.name), listed.listed_at.get(binary.name), freshness):
                    commands[binary.name] = command

            def run(name: str) -> Listing:
                if cancel.is_set():
                    raise CancelledError
                progress(name)
                return commands[name].run(cancel, listings.get(name))

            started = time.monotonic()
            threads = min(_MOST_AT_ONCE, max(2, usable_cores()))
            listings |= zip(commands, map_in_threads(run, commands, threads, "lister", cancel), strict=True)
            if self._location.executable:
                _check_is_gtest(self._location.executable, listings.values())
            listed.listed_at |= dict.fromkeys(commands, started)
            if listings != listed.listings:
                listed.listings = listings
                listed.catalog = replace(listed.found, binaries=with_rows(listed.found.binaries, listings))
            return listed.catalog

    def _current(self, options: RunOptions) -> _Listed:
        location, key = self._location, (options.preset, options.arguments, *sorted(options.environment.items()))
        build, configured = location.build, _configuration_stamp(location.build)
        if build and configured not in (self._configured, ()):
            location.build = locate(build.folder, build.config if build.multi_config else None).build or build
            self._configured = configured
        known = self._known.get(key)
        sources = read_sources(location, self._profile, options, known.sources if known else None)
        if known and (known.sources, known.configured) == (sources, configured) and _is_unchanged(known.found):
            return known
        found = find_binaries(location, self._profile, sources)
        listed = self._known[key] = _Listed(sources, configured, found, found)
        if known:
            for name, listed_at in known.listed_at.items():
                before, now = known.found.by_name[name], found.by_name.get(name)
                if now and (now.stamps, now.launch) == (before.stamps, before.launch):
                    listed.listed_at[name] = listed_at
        return listed


def _needs_listing(binary: Binary, known: Listing | None, listed_at: float | None, freshness: Freshness | None) -> bool:
    try_again = known is not None and known.is_unsettled and binary.registered and not binary.package
    if freshness is None:
        return known is None or try_again
    if known is None:
        return binary.registered or freshness.with_unregistered or binary.path in freshness.programs
    is_fresh = listed_at is not None and listed_at >= freshness.since
    return not is_fresh and (binary.path in freshness.programs or try_again)
