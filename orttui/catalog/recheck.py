"""Lists programs again beside a run: tests can come from data files, so a listing can go stale by itself."""

import threading
from collections.abc import Collection

from orttui.catalog.catalog import Catalog
from orttui.catalog.lister import Listed, Lister, for_each
from orttui.catalog.listing import Listing, Question, is_unsettled
from orttui.model.binary import Binary
from orttui.system.files import stamp

# The run takes the processors.
_PATIENCE = 4
# A test that ends its process, as with exit(77), tells nothing about the printer, so a few others are tried too.
_MOST_PROBES = 8


class Recheck:
    """For one run: `start`, then `cases_now` from any thread, then `finish`."""

    def __init__(self, lister: Lister, catalog: Catalog, cancel: threading.Event) -> None:
        self._listed: Listed | None = lister.origin_of(catalog)
        self._catalog, self._cancel, self._timeout = catalog, cancel, lister.timeout * _PATIENCE
        self._before = dict(self._listed.listings) if self._listed else {}
        self._now = {name: self._before[name] for name in (self._listed.just_asked if self._listed else ())}
        self._locks = {name: threading.Lock() for name in self._before}
        self._probed: dict[str, list[str]] = {name: [] for name in self._before}
        self._wanted: list[Binary] = []
        self._thread: threading.Thread | None = None

    def _question(self, binary: Binary) -> Question:
        assert self._listed
        return Question(binary, self._listed.options, self._timeout)

    def _fresh(self, binary: Binary) -> Listing:
        with self._locks[binary.name]:
            if binary.name not in self._now:
                self._now[binary.name] = self._question(binary).ask(self._cancel, self._before[binary.name])
            return self._now[binary.name]

    def _found(self, name: str) -> Binary | None:
        """None for a program that runs whole, which can miss nothing."""
        followed = name in self._before and "whole" not in self._before[name]
        return self._listed.found.by_name[name] if self._listed and followed else None

    def start(self, names: Collection[str]) -> None:
        """`names` holds the binaries in which the run could miss a test."""
        self._wanted = [binary for name in names if name not in self._now and (binary := self._found(name))]
        if beside := [binary for binary in self._wanted if not binary.needs_quiet]:
            self._thread = threading.Thread(
                target=for_each, args=(beside, self._fresh, self._cancel), name="recheck", daemon=True
            )
            self._thread.start()

    def cases_now(self, binary: Binary, unseen: str | None) -> Collection[str] | None:
        """The cases that it has by a fresh listing, or None if that is not known.

        `unseen` is a test that it has just said nothing about. A program that hides its markers has no cases.
        """
        if (found := self._found(binary.name)) is None:
            return None
        self._fresh(found)
        with self._locks[found.name]:
            probed = self._probed[found.name]
            if unseen and unseen not in probed and len(probed) < _MOST_PROBES:
                probed.append(unseen)
                self._now[found.name] = self._question(found).after_silence(self._now[found.name], unseen, self._cancel)
            listing = self._now[found.name]
        if "error" in listing or stamp(found.path) != found.stamps[0]:
            return None
        return () if "whole" in listing else frozenset(listing["names"])

    def finish(self) -> Catalog:
        """The catalog as it is now: the same object if no listing has changed."""
        if self._thread:
            self._thread.join()
        if self._listed is None:
            return self._catalog
        # A listing can fail just because the tests ran beside it.
        for binary in self._wanted:
            if is_unsettled(self._now.get(binary.name, {})) and binary.name not in self._listed.just_asked:
                del self._now[binary.name]
        for_each([binary for binary in self._wanted if binary.name not in self._now], self._fresh, self._cancel)
        if self._cancel.is_set():
            return self._catalog
        found = self._listed.found.by_name
        self._listed.take(
            {name: one for name, one in self._now.items() if stamp(found[name].path) == found[name].stamps[0]}
        )
        self._listed.just_asked = ()
        return self._listed.catalog
