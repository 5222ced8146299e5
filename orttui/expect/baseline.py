"""Recorded failures of one variant, and whether a new failure is the same one."""

import os
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from orttui.expect.crash import crash_of
from orttui.expect.noise import steady_message
from orttui.expect.place import CheckPlace, Sources
from orttui.expect.signature import (
    Signature,
    by_identity,
    combined,
    first_difference,
    old_beside_new,
    shortened,
    signatures_of,
)
from orttui.model.names import declared_names
from orttui.model.tests import Ending, Expected, Outcome, Result, TestId
from orttui.read.capture import TOO_MANY_FAILURES
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts

BASELINE_VERSION = 3
_CHECKSUM_DIGITS = 6


def _checksum(name: str) -> str:
    """The same for every instance of a parameterized test, since the source shows only its declaration."""
    return f"{zlib.crc32(declared_names(name)[0].encode(errors='replace')):08x}"[:_CHECKSUM_DIGITS]


def checksums_of(names: Iterable[str]) -> str:
    """What `tests_run` holds. The names themselves would be several times the size of the rest of the file."""
    return "".join(sorted(set(map(_checksum, names))))


class _BaselineFile(Table):
    variant: str | None = None
    origin: str = ""
    project_version: str = ""
    whole_run: bool = False
    tests_run: str = ""
    test: Tables = []


class _EntryTable(Table):
    name: str
    binary: str = ""
    outcome: Literal["crash", "error", "fail", "timeout"] = "fail"
    signal: str = ""
    exit_status: str = ""
    sanitizer: str = ""
    last_words: Texts = ()
    flaky: bool = False
    environment: bool = False
    reason: str = ""
    signatures: tuple[str, ...] = ()
    failure: list[Any] = []


class _FailureTable(Table):
    check: str = ""
    values: str = ""
    message: str = ""
    provider: str = ""
    traces: tuple[str, ...] = ()
    times: int = 1
    miss: float = 0.0
    file: str = ""
    line: int = 0
    function: str = ""
    statement: str = ""
    after: str = ""
    nth: int = 1
    of: int = 1


ENTRY_KEYS = tuple(key for key in _EntryTable.__struct_fields__ if key != "failure")


@dataclass(frozen=True)
class Entry:
    """One test that is known to fail, and how."""

    name: str
    binary: str = ""
    """Empty when it was recorded from a log, which doesn't say."""
    outcome: Outcome = Outcome.FAIL
    failures: tuple[Signature, ...] = ()
    signatures: frozenset[str] = frozenset()
    """What format 1 kept of the failures. That is too little to excuse one, until a recording renews the entry."""
    signal: str = ""
    exit_status: str = ""
    sanitizer: str = ""
    last_words: frozenset[str] = frozenset()
    flaky: bool = False
    environment: bool = False
    reason: str = ""
    line: int = field(default=0, compare=False)

    @property
    def expected(self) -> Expected:
        if self.flaky:
            return Expected.FLAKY
        return Expected.CRASH if self.outcome is Outcome.CRASH else Expected.FAIL

    @property
    def _ending(self) -> str:
        return self.signal or (self.exit_status and f"exit status {self.exit_status}")

    def _with_ending_of(self, result: Result, *, recording: bool = False) -> "Entry":
        outcome = result.flaked or result.outcome
        signal, sanitizer, words = result.signal, "", ""
        if outcome is Outcome.CRASH:
            crash = crash_of(result)
            signal, sanitizer, words = crash.signal, crash.sanitizer, shortened(steady_message(crash.words))
            # A pipe loses what was not flushed. An entry from a log lacks that too, so it may fit as it is.
            if result.last_prints and (recording or {words} - {""} != self.last_words):
                words = shortened(steady_message(crash_of(result._replace(excerpt=result.last_prints)).words))
        return replace(
            self,
            outcome=outcome,
            signal=signal,
            exit_status="" if result.exit_status is None else str(result.exit_status),
            sanitizer=sanitizer,
            last_words=frozenset([words] if words else []),
        )

    def accepting(self, result: Result, sources: Sources) -> "Entry":
        """This entry, changed to describe that failure."""
        new = self._with_ending_of(result, recording=True)
        if not new._ending and new.outcome is self.outcome:
            signal = "" if result.ending is Ending.EXITED else self.signal
            new = replace(new, signal=signal, exit_status=self.exit_status)  # a log may not show it
        # A flaky test fails in several ways, and no one run shows them all.
        earlier = self.with_places_of(result, sources) if self.flaky and self.outcome is new.outcome else Entry("")
        places = {(old.identity, old.place.file): old.place for old in earlier.failures}
        found = []
        for now in signatures_of(result, sources):
            # With no source to tell them apart, it counts as the recorded one and not as one more.
            same = places.get((now.identity, now.place.file)) or places.get((now.identity, ""))
            found.append(now._replace(place=same) if same and not now.place.statement else now)
        failures = combined((*earlier.failures, *found), one_run=False)
        return replace(new, failures=failures, signatures=frozenset(), last_words=earlier.last_words | new.last_words)

    def with_places_of(self, result: Result, sources: Sources) -> "Entry":
        """Adds the places that were not recorded, and keeps counts set by hand."""
        seen = by_identity(signatures_of(result, sources))
        failures: list[Signature] = []
        for identity, recorded in by_identity(self.failures).items():
            found, old = seen.get(identity, []), recorded[0]
            if len(recorded) > 1 or old.place.statement or not found or not all(now.place.statement for now in found):
                failures += recorded
            else:
                failures += [old._replace(place=found[0].place)] if len(found) == 1 else found
        return self if set(failures) == set(self.failures) else replace(self, failures=tuple(failures))

    def difference(self, result: Result, sources: Sources) -> str:
        """How this failure differs from the recorded one; empty if it doesn't."""
        now = self._with_ending_of(result)
        if now.outcome is not self.outcome:
            return f"recorded as {self.outcome}, now {now.outcome}"
        if self._ending and now._ending and now._ending != self._ending:
            return f"recorded with {self._ending}, now {now._ending}"
        if self.signal and result.ending is Ending.EXITED:  # CTest doesn't print the status
            return f"recorded with {self.signal}, now an exit"
        if TOO_MANY_FAILURES.text in (failure.text for failure in result.failures):
            return "too many failures to compare"
        if now.sanitizer != self.sanitizer:
            return f"recorded with {self.sanitizer or 'no sanitizer report'}, now {now.sanitizer or 'none'}"
        if now.last_words - self.last_words or (self.last_words and not now.last_words):
            return f"last words: {old_beside_new(min(self.last_words, default=''), min(now.last_words, default=''))}"
        return first_difference(self.failures, result, sources)


def _signature(file: TomlFile, table: Any, line: int) -> Signature:
    if not isinstance(table, dict):
        raise file.error(file.line_of("failure", line), "write each failure as a [[test.failure]] table")
    if misplaced := next((key for key in table if key in ENTRY_KEYS), None):
        raise file.error(file.line_of(misplaced, line), f"{misplaced} belongs to the test: put it above its failures")
    values = msgspec.structs.asdict(file.read(_FailureTable, table, line))
    place = CheckPlace(*map(values.pop, CheckPlace._fields))
    return Signature(**values, place=place)


def _entry(file: TomlFile, table: _EntryTable, line: int) -> Entry:
    if table.signatures and table.failure:
        raise file.error(line, "an entry has either signatures or [[test.failure]] tables, not both")
    values = msgspec.structs.asdict(table)
    values["failures"] = tuple(_signature(file, failure, line) for failure in values.pop("failure"))
    values["outcome"] = Outcome(table.outcome)
    values["signatures"], values["last_words"] = frozenset(table.signatures), frozenset(texts(table.last_words))
    return Entry(**values, line=line)


class Baseline:
    """The entries of one baseline file. A file that is not there has none."""

    def __init__(self, path: Path, variant: str, version_here: str = "") -> None:
        self.path = path
        self.variant = variant
        self.text = ""
        self.origin = ""
        self.project_version = ""
        """The version of the project that it was recorded on, if it says."""
        self.version_here = version_here
        self.whole_run = False
        """Whether every failure of a whole run was recorded, so that it predicts in place of the reference."""
        self._tests_run: set[str] = set()
        self.entries: list[Entry] = []
        self._by_name: dict[str, list[Entry]] = {}
        if path.exists() or Path(os.path.realpath(path)).is_symlink():  # a loop of links is an error
            self._read(TomlFile(path, BASELINE_VERSION))

    def _read(self, file: TomlFile) -> None:
        head = file.read(_BaselineFile)
        if head.variant not in (None, self.variant):
            raise file.error(
                file.line_of("variant"), f"it was recorded for the variant {head.variant}, not {self.variant}"
            )
        self.text, self.origin, self.project_version = file.text, head.origin, head.project_version
        self.whole_run = head.whole_run
        self._tests_run = set(re.findall(rf"\w{{{_CHECKSUM_DIGITS}}}", head.tests_run))
        for table, line in file.tables("test", _EntryTable):
            entry = _entry(file, table, line)
            namesakes = self._by_name.setdefault(entry.name, [])
            if twin := next((namesake for namesake in namesakes if namesake.binary == entry.binary), None):
                raise file.error(line, f"{entry.name} is already listed on line {twin.line}")
            namesakes.append(entry)
            self.entries.append(entry)

    def lacks(self, name: str) -> bool:
        """Whether the run that it records is known not to have had this test."""
        return bool(self._tests_run) and _checksum(name) not in self._tests_run

    def find(self, test: TestId, *, any_binary: bool = False) -> Entry | None:
        if namesakes := self._by_name.get(test.name):
            for binary in (test.binary, ""):
                for entry in namesakes:
                    if entry.binary == binary:
                        return entry
            if any_binary:
                return namesakes[0]
        return None
