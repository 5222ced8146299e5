"""What a reader found in a file, and what all readers of one triage share."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.report import Report
from orttui.model.tests import FAILING, Ending, Failure, Outcome, Result
from orttui.read.capture import Notices
from orttui.read.output_store import MEBIBYTE, OutputStore
from orttui.read.session_log import Observing
from orttui.read.signs import Sign

SKIPPED_BY_SET_UP = "it never started: its set-up failed or skipped it, or --gtest_fail_fast did"
MOST_KEPT_BYTES = 512 * MEBIBYTE
_RESULT_BYTES = 500


def never_started(timestamp: object) -> bool:
    """gtest reports a test whose set-up failed as skipped, often with no failure, but at time zero."""
    return str(timestamp).startswith(("1970-01-01", "1969-12-31"))


class TooLargeError(Exception):
    """The input is past a stated limit. The message follows the file's name."""


@dataclass
class Reading:
    """What all readers of one triage share."""

    store: OutputStore = field(default_factory=lambda: OutputStore(None))
    notices: Notices = field(default_factory=dict)
    cancel: threading.Event = field(default_factory=threading.Event)
    declared_line: Callable[[str], int | None] = lambda name: None
    """The line of a test's TEST macro, where a build is there to tell it."""
    observing: Observing | None = None
    failed_places: set[tuple[str, int]] = field(default_factory=set)
    """The file and the line of each failure in a log's tests so far."""
    kept_bytes: int = 0
    _order: Iterator[int] = field(default_factory=itertools.count)

    def in_order(self, signs: Iterable[Sign]) -> list[Sign]:
        """Numbers these signs as coming after all that were found before."""
        numbered = [sign._replace(order=next(self._order)) for sign in signs]
        self.keep(sum(200 + len(sign.line) + len(sign.context) for sign in numbered))
        return numbered

    def keep(self, size: int) -> None:
        """Counts memory that stays in use until the end."""
        self.kept_bytes += size
        if self.kept_bytes > MOST_KEPT_BYTES:
            raise TooLargeError(f"the results need more than {MOST_KEPT_BYTES // MEBIBYTE} MB of memory")

    def keep_result(self, result: Result) -> None:
        texts = len(result.id.name) + len(result.note) + len(result.excerpt)
        self.keep(_RESULT_BYTES + texts + sum(_RESULT_BYTES + len(failure.text) for failure in result.failures))


class LoggedShard(NamedTuple):
    """One process that ran with GTEST_TOTAL_SHARDS."""

    binary: str
    shard: Shard
    names: list[str]


@dataclass
class Imported:
    """What was found in one or more files."""

    results: list[Result] = field(default_factory=list)
    """Raw results. A test that ran several times is there several times."""
    errors: list[RunError] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    shards: list[LoggedShard] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    """orttui's own, with their verdicts."""
    build_commands: list[str] = field(default_factory=list)
    """For each CI job that shows them, the commands that chose the build's flags or CTest's tests."""
    filters: list[str] = field(default_factory=list)
    """The gtest filter of each process in a log. It is empty for one that had none."""

    def extend(self, other: "Imported") -> None:
        for name, values in vars(other).items():
            getattr(self, name).extend(values)

    def add_suite(self, binary: str, suite: str, results: list[Result], outside: tuple[Failure, ...]) -> None:
        """`outside` failed in the suite's set-up or tear-down; gtest shows tests of such a suite as skipped."""
        any_skipped = False
        for result in results:
            if outside and (result.outcome is Outcome.SKIP or result.ending is Ending.NEVER_STARTED):
                result = result._replace(outcome=Outcome.ERROR, failures=outside, note="SetUpTestSuite failed")
                any_skipped = True
            self.results.append(result)
        if outside and not any_skipped:
            self.errors.append(RunError(binary, f"a failure outside any test, in {suite}: {outside[0]}"))

    def check_totals(self, binary: str, tests: int, failures: int, entries: int) -> None:
        """A report whose own totals say more than its entries has lost some."""
        if tests > entries and not self.errors:
            self.errors.append(RunError(binary, f"the report counts {tests} tests but holds {entries}"))
        if failures and not self.errors and not any(result.outcome in FAILING for result in self.results):
            self.errors.append(RunError(binary, f"the report counts {failures} failures but names none"))
