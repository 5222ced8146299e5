"""Recorded failures of one variant, and whether a new failure is the same one."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from orttui.expect.crash import crash_of, exit_status_of
from orttui.expect.loose_signature import loose_difference, loose_signatures_of
from orttui.expect.noise import steady_message
from orttui.expect.signature import Signature, combined, first_difference, shortened, signatures_of
from orttui.model.late_regex import late_regex
from orttui.model.tests import FAILING, Ending, Expected, Outcome, Result, TestId
from orttui.run.capture import TOO_MANY_FAILURES
from orttui.system.toml_file import Kinds, TomlFile

BASELINE_VERSION = 2
# What format 1 kept of a crash under a sanitizer.
_SANITIZER_SIGNS = late_regex(r"Sanitizer|==<n>==|last output: Exiting|the process exited")
_HEAD_KEYS: Kinds = {**dict.fromkeys(("variant", "origin", "project_version"), str), "test": (list, dict)}
_KEYS: Kinds = {
    **dict.fromkeys(("name", "binary", "outcome", "signal", "exit_status", "sanitizer", "reason"), str),
    **dict.fromkeys(("flaky", "environment"), bool),
    **dict.fromkeys(("signatures", "failure"), list),
    "last_words": (str, list),
}
_FAILURE_KEYS: Kinds = {
    **dict.fromkeys(("check", "values", "message", "provider"), str),
    "traces": list,
    "times": int,
    "miss": (int, float),
}


@dataclass(frozen=True)
class Entry:
    name: str
    binary: str = ""
    """Empty when it was recorded from a log, which doesn't say."""
    outcome: Outcome = Outcome.FAIL
    failures: tuple[Signature, ...] = ()
    signatures: frozenset[str] = frozenset()
    """Format 1's form of the failures and the last words. An entry that has them is loose."""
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

    def _with_ending_of(self, result: Result) -> "Entry":
        outcome = result.flaked or result.outcome
        signal, sanitizer, words = result.signal, "", ""
        if outcome is Outcome.CRASH:
            crash = crash_of(result)
            signal, sanitizer, words = crash.signal, crash.sanitizer, shortened(steady_message(crash.words))
        return replace(
            self,
            outcome=outcome,
            signal=signal,
            exit_status=exit_status_of(result),
            sanitizer=sanitizer,
            last_words=frozenset([words] if words else []),
        )

    def accepting(self, result: Result) -> "Entry":
        """This entry, changed to describe that failure."""
        new = self._with_ending_of(result)
        if not new._ending and new.outcome is self.outcome:
            signal = "" if result.ending is Ending.EXITED else self.signal
            new = replace(new, signal=signal, exit_status=self.exit_status)  # a log may not show it
        # A flaky test fails in several ways, and no one run shows them all.
        earlier = self if self.flaky and self.outcome is new.outcome else Entry("")
        loose = loose_signatures_of(result)
        if any(failure.partial for failure in result.failures) or earlier.signatures - loose:
            loosened = replace(new, failures=(), exit_status="", sanitizer="", last_words=frozenset())
            return replace(loosened, signatures=earlier.signatures | loose)
        failures = combined((*earlier.failures, *signatures_of(result)), one_run=False)
        return replace(new, failures=failures, signatures=frozenset(), last_words=earlier.last_words | new.last_words)

    def difference(self, result: Result, *, from_log: bool) -> str:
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
        if self.signatures:
            if now.sanitizer and not any(map(_SANITIZER_SIGNS.search, self.signatures)):
                return f"recorded with no sanitizer report, now {now.sanitizer}"
            return loose_difference(self.signatures, result, from_log=from_log)
        if now.sanitizer != self.sanitizer:
            return f"recorded with {self.sanitizer or 'no sanitizer report'}, now {now.sanitizer or 'none'}"
        if new_words := now.last_words - self.last_words:
            return f"new last words: {min(new_words)}"
        if self.last_words and not now.last_words:
            return "its recorded last words are gone"
        return first_difference(self.failures, result)


def _signature(file: TomlFile, table: Any, line: int) -> Signature:
    if not isinstance(table, dict):
        raise file.error(file.line_of("failure", line), "write each failure as a [[test.failure]] table")
    if misplaced := next((key for key in table if key in _KEYS), None):
        raise file.error(file.line_of(misplaced, line), f"{misplaced} belongs to the test: put it above its failures")
    file.check(table, _FAILURE_KEYS, line)
    table["traces"], table["miss"] = file.strings(table, "traces", line), float(table.get("miss", 0))
    return Signature(**table)


def _entry(file: TomlFile, table: dict[str, Any], line: int) -> Entry:
    file.check(table, _KEYS, line, required=("name",))
    if table.get("outcome", Outcome.FAIL) not in FAILING:
        raise file.error(file.line_of("outcome", line), f"outcome must be one of {', '.join(sorted(FAILING))}")
    if table.get("signatures") and table.get("failure"):
        raise file.error(line, "an entry has either signatures or [[test.failure]] tables, not both")
    table["outcome"] = Outcome(table.get("outcome", Outcome.FAIL))
    table |= {key: frozenset(file.strings(table, key, line)) for key in ("signatures", "last_words") if key in table}
    table["failures"] = tuple(_signature(file, one, line) for one in table.pop("failure", ()))
    return Entry(**table, line=line)


class Baseline:
    def __init__(self, path: Path, variant: str, version_here: str = "") -> None:
        self.path = path
        self.variant = variant
        self.text = ""
        self.origin = ""
        self.project_version = ""
        """The version of the project that it was recorded on, if it says."""
        self.version_here = version_here
        self.entries: list[Entry] = []
        self._by_name: dict[str, list[Entry]] = {}
        if path.exists() or Path(os.path.realpath(path)).is_symlink():  # a loop of links is an error
            self._read(TomlFile(path, BASELINE_VERSION))

    def _read(self, file: TomlFile) -> None:
        file.check(file.data, _HEAD_KEYS)
        if file.data.get("variant", self.variant) != self.variant:
            cause = f"it was recorded for the variant {file.data['variant']}, not {self.variant}"
            raise file.error(file.line_of("variant"), cause)
        self.text, self.origin = file.text, file.data.get("origin", "")
        self.project_version = file.data.get("project_version", "")
        for table, line in file.tables("test"):
            entry = _entry(file, table, line)
            namesakes = self._by_name.setdefault(entry.name, [])
            if twin := next((one for one in namesakes if one.binary == entry.binary), None):
                raise file.error(line, f"{entry.name} is already listed on line {twin.line}")
            namesakes.append(entry)
            self.entries.append(entry)

    def find(self, test: TestId, *, any_binary: bool = False) -> Entry | None:
        if namesakes := self._by_name.get(test.name):
            for binary in (test.binary, ""):
                for entry in namesakes:
                    if entry.binary == binary:
                        return entry
            if any_binary:
                return namesakes[0]
        return None
