"""Keeps a build's catalog up to date."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from orttui.catalog.catalog import Catalog, positive_patterns, unmet_patterns
from orttui.catalog.executables import links_gtest
from orttui.catalog.finder import Sources, find_binaries, read_sources
from orttui.catalog.listing import Listing, Question, is_unsettled
from orttui.catalog.rows import with_rows
from orttui.detect.build import Build
from orttui.detect.locate import Location, locate
from orttui.detect.profile import Profile
from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.options import RunOptions
from orttui.system.files import Stamp, stamp
from orttui.system.process import usable_cores
from orttui.system.programs import is_script

Progress = Callable[[str], object]
_MOST_AT_ONCE = 8


@dataclass
class Listed:
    """A catalog, and what it was made from."""

    options: RunOptions
    sources: Sources
    found: Catalog
    listings: dict[str, Listing]
    """By the name of the binary in `found`."""
    catalog: Catalog
    just_asked: Collection[str] = ()
    """The binaries whose programs were started for the latest request, so that their listings cannot be stale."""

    def take(self, listings: dict[str, Listing]) -> None:
        """The catalog stays the same object unless a listing says something new."""
        if any(_differ(self.listings.get(name), listing) for name, listing in listings.items()):
            self.listings = self.listings | listings
            self.catalog = replace(self.found, binaries=with_rows(self.found.binaries, self.listings))


def _differ(one: Listing | None, other: Listing) -> bool:
    return one is None or any(one.get(key) != other.get(key) for key in ("names", "whole", "error"))


def for_each(binaries: list[Binary], work: Callable[[Binary], object], cancel: threading.Event) -> None:
    """Several at once."""
    waiting, faults = iter(binaries), []

    def drain() -> None:
        try:
            for binary in waiting:
                if not cancel.is_set():
                    work(binary)
        except BaseException as fault:
            faults.append(fault)
            cancel.set()

    helpers = min(len(binaries), _MOST_AT_ONCE, max(2, usable_cores())) - 1
    threads = [threading.Thread(target=drain, name="lister", daemon=True) for _ in range(helpers)]
    for thread in threads:
        thread.start()
    drain()
    for thread in threads:
        thread.join()
    if faults:
        raise faults[0]


def _configuration_stamp(build: Build | None) -> Stamp:
    if not (build and stamp(build.folder / "CMakeCache.txt")):
        return ()
    # CMake rewrites the last of these whenever it runs, also for a change deep in the tree.
    names = ("CMakeCache.txt", "CTestTestfile.cmake", "CMakeFiles/cmake.check_cache")
    return tuple(part for name in names for part in stamp(build.folder / name))


def _key(options: RunOptions) -> object:
    return (options.preset, options.arguments, tuple(sorted(options.environment.items())))


class Lister:
    """It replaces `location.build` when the build is configured again."""

    def __init__(self, location: Location, profile: Profile, timeout: float) -> None:
        self._location, self._profile, self.timeout = location, profile, timeout
        self._configured = _configuration_stamp(location.build)
        self._known: dict[object, Listed] = {}
        self._lock = threading.Lock()
        self._ahead: tuple[threading.Thread, threading.Event, object] | None = None

    def find(self, options: RunOptions) -> Catalog:
        """Runs no test program."""
        return find_binaries(self._location, read_sources(self._location, self._profile, options, None))

    def list_ahead(self, options: RunOptions, only_for: str = "") -> None:
        """Starts what the next call of `catalog` will return, so that it overlaps with start-up.

        If that catalog is `only_for` a filter which registered tests satisfy, unregistered programs stay unlisted.
        """

        def list_quietly() -> None:
            with contextlib.suppress(OrttuiError, OSError):  # that call meets the error again, and reports it
                self._update(options, stop, lambda name: None, only_for)

        thread, stop = threading.Thread(target=list_quietly, name="lister", daemon=True), threading.Event()
        self._ahead = (thread, stop, _key(options))
        thread.start()

    def catalog(self, options: RunOptions, cancel: threading.Event, progress: Progress) -> Catalog:
        """The same object for as long as nothing has changed."""
        with self._lock:
            if self._ahead:
                (thread, stop, key), self._ahead = self._ahead, None
                while thread.is_alive():
                    if cancel.is_set():
                        stop.set()
                    thread.join(0.05)
                if key == _key(options) and key in self._known:
                    return self._known[key].catalog
            return self._update(options, cancel, progress)

    def origin_of(self, catalog: Catalog) -> Listed | None:
        return next((listed for listed in list(self._known.values()) if listed.catalog is catalog), None)

    def _reread_build(self) -> None:
        build, configured = self._location.build, _configuration_stamp(self._location.build)
        if build and configured not in (self._configured, ()):
            self._location.build = locate(build.folder, build.config if build.multi_config else None).build or build
            self._configured = configured

    def _update(self, options: RunOptions, cancel: threading.Event, progress: Progress, only_for: str = "") -> Catalog:
        self._reread_build()
        listed = self._known.get(_key(options))
        sources = read_sources(self._location, self._profile, options, listed.sources if listed else None)
        if not (listed and listed.sources == sources and _is_unchanged(listed.found)):
            found = find_binaries(self._location, sources)
            listed = Listed(options, sources, found, {}, found)
        settled = {name for name, listing in listed.listings.items() if not is_unsettled(listing)}
        wanted = [one for one in listed.found.binaries if one.is_gtest and one.built and one.name not in settled]
        later = [binary for binary in wanted if not binary.registered] if positive_patterns(only_for) else []
        listings, asked = self._list([one for one in wanted if one not in later], options, cancel, progress)
        if later and unmet_patterns(only_for, with_rows(listed.found.binaries, listings)):
            more, also_asked = self._list(later, options, cancel, progress)
            listings, asked = listings | more, asked | also_asked
        listed.just_asked = asked
        if cancel.is_set():
            return replace(listed.found, binaries=with_rows(listed.found.binaries, listed.listings | listings))
        if self._location.executable:
            _check_is_gtest(self._location.executable, listings.values())
        listed.take(listings)
        self._known[_key(options)] = listed
        return listed.catalog

    def _list(
        self, binaries: list[Binary], options: RunOptions, cancel: threading.Event, progress: Progress
    ) -> tuple[dict[str, Listing], set[str]]:
        questions = {binary.name: Question(binary, options, self.timeout) for binary in binaries}
        listings = {name: listing for name, question in questions.items() if (listing := question.cached())}
        unknown = [binary for binary in binaries if binary.name not in listings]

        def ask(binary: Binary) -> None:
            progress(binary.name)
            listings[binary.name] = questions[binary.name].ask(cancel)

        for_each(unknown, ask, cancel)
        return listings, {binary.name for binary in unknown}


def _is_unchanged(found: Catalog) -> bool:
    return found.stamps_now() == {binary.name: binary.stamps for binary in found.binaries}


def _check_is_gtest(path: Path, listings: Iterable[Listing]) -> None:
    """A program that the user names has been tried, since its gtest may be in a library or behind a script."""
    for listing in listings:
        if "whole" in listing and not (listing["names"] or links_gtest(path) or is_script(path)):
            raise OrttuiError(f"{path}: this program does not link GoogleTest, and lists no tests.")
