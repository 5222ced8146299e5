"""Asks pytest for a file's tests. That imports the file, so it is done only for a selection that has the file."""

import json
import threading
from dataclasses import replace
from typing import NamedTuple

from orttui.catalog.listing import Answer, ListCommand, Listing, failed_listing
from orttui.model.binary import Binary
from orttui.model.names import is_generated_from
from orttui.model.options import RunOptions
from orttui.model.text import one_line
from orttui.system import cache
from orttui.system.files import Stamp
from orttui.system.process import describe_exit

# Importing torch takes much longer than starting a test program.
_TIMEOUT_FACTOR = 10


class _Stored(NamedTuple):
    """The last answer. Where that was an error or a skip, it has the names from before."""

    listing: Listing
    program_id: int
    file_stamp: Stamp


class PythonListCommand(ListCommand):
    """Collects one Python test file. Until then, its source and its last listing stand in."""

    def __init__(self, binary: Binary, options: RunOptions, timeout: float) -> None:
        super().__init__(binary, options, timeout * _TIMEOUT_FACTOR)
        self._subject = self._key[1]

    def _listing_of(self, lines: dict[str, int]) -> Listing:
        return Listing(list(lines), [self._binary.path], [0] * len(lines), list(lines.values()))

    def cached(self) -> Listing:
        binary = self._binary
        stored = cache.load("python-listings", self._subject, None, _Stored)
        if stored and stored.program_id == binary.program_id:
            return stored.listing
        lines = dict(zip(stored.listing.names, stored.listing.lines, strict=True)) if stored else {}
        if not (stored and stored.file_stamp == binary.stamps[0]):
            instances = [name for name in lines if name not in binary.index_of]
            for name, (_, line) in zip(binary.names, binary.places, strict=True):
                if name in lines or not any(is_generated_from(instance, name) for instance in instances):
                    lines[name] = line
            lines.pop(binary.name, None)
        return replace(self._listing_of(lines), is_provisional=True)

    def run(self, cancel: threading.Event, earlier: Listing | None) -> Listing:
        try:
            listing = self._collected(self._ask(cancel))
        except OSError as error:
            listing = failed_listing(f"{error.filename or self._command[0]}: {error.strerror}")
        if listing.error or listing.skipped:
            # Each test that it is known to have gets that result, so that no selection loses one.
            listing = replace(
                self.cached(),
                error=listing.error,
                error_output=listing.error_output,
                skipped=listing.skipped,
                is_provisional=True,
            )
        stored = _Stored(listing, self._binary.program_id, self._binary.stamps[0])
        cache.store("python-listings", self._subject, None, stored)
        return listing

    def _collected(self, answer: Answer) -> Listing:
        if answer.timed_out:
            return failed_listing(f"it hung for {self._timeout:g} s and timed out", answer.last_output)
        try:
            collected = json.loads(answer.report)
        except ValueError:
            return failed_listing(f"Python {describe_exit(answer.status)} while it was imported", answer.last_output)
        if "error" in collected:
            return failed_listing(one_line(collected["error"], 400), answer.last_output)
        return replace(self._listing_of(dict(collected["tests"])), skipped=collected["skipped"], seconds=answer.seconds)


def with_python_rows(binary: Binary, listing: Listing) -> Binary:
    """A file with no test has one row under its own name."""
    listed = replace(
        binary,
        names=listing.names or [binary.name],
        places=[(binary.path, line) for line in listing.lines or [1]],
        is_provisional=listing.is_provisional,
        skipped=listing.skipped,
        error=listing.error,
        error_output=listing.error_output,
        start_seconds=listing.seconds,
    )
    if not (listing.names or listing.is_provisional):
        listed.launch, listed.note = binary.launch._replace(disabled=True), "pytest finds no test in it"
    return listed
