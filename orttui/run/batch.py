"""Runs one process and decides what became of each test that it was given."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orttui.catalog.environment import applied
from orttui.model.binary import Binary, Launch
from orttui.model.events import RunError, TestStarted
from orttui.model.names import suite_of
from orttui.model.tests import FAILING, Ending, Failure, Outcome, Result, TestId
from orttui.model.text import count, decode
from orttui.run.capture import Capture, Notices
from orttui.run.command import Invocation
from orttui.run.gtest_reader import GtestReader
from orttui.run.markers import MarkerScanner
from orttui.run.output_store import OutputWriter
from orttui.system.files import stamp
from orttui.system.process import Process, describe_exit, signal_name
from orttui.system.programs import is_being_written

CANCELLED = "the run was cancelled"
DEFAULT_TIMEOUT_SECONDS = 600.0
_SET_UP_GRACE_SECONDS = 3.0


def _first_match(patterns: Sequence[str], data: bytes) -> str:
    for pattern in patterns:
        try:
            found = re.search(pattern, decode(data), re.DOTALL)
        except re.error:
            found = re.search(re.escape(pattern), decode(data))
        if found:
            return pattern
    return ""


def _kind_of_ending(status: int, ended_by: Outcome | None) -> Ending | None:
    if ended_by is Outcome.NOT_RUN:
        return Ending.CANCELLED
    return None if ended_by or signal_name(status) else Ending.EXITED


class _PatternWatch:
    """CTest's pass, fail and skip patterns, looked for in output of any size."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._recent = b""
        self.passed = self.failed = self.skipped = ""

    def add(self, data: bytes) -> None:
        launch = self._launch
        if launch.pass_patterns or launch.fail_patterns or launch.skip_patterns:
            self._recent = self._recent[-8192:] + data
            self.passed = self.passed or _first_match(launch.pass_patterns, self._recent)
            self.failed = self.failed or _first_match(launch.fail_patterns, self._recent)
            self.skipped = self.skipped or _first_match(launch.skip_patterns, self._recent)


@dataclass
class BatchRun:
    binary: Binary
    names: list[str]
    invocation: Invocation
    timeout: float | None
    emit: Callable[[TestStarted | Result | RunError], object]
    writer: OutputWriter
    notices: Notices
    cancel: threading.Event
    mark: str

    def __post_init__(self) -> None:
        self._launch = self.binary.launch_of(self.names[0])
        self._left = dict.fromkeys(self.names)
        self._patterns = _PatternWatch(self._launch)
        chosen = self._launch.timeout or DEFAULT_TIMEOUT_SECONDS if self.timeout is None else self.timeout
        self._limit = chosen or float("inf")

    def run(self) -> list[str]:
        """Returns the tests that still need a process."""
        if stamp(self.binary.path) != self.binary.stamps[0] or is_being_written(Path(self.binary.path)):
            self._give_up(Outcome.NOT_RUN, "the program changed after it was listed; run again")
            return []
        command, folder, changes = self.invocation
        try:
            process = Process(command, folder, applied(changes), self.mark)
        except OSError as error:
            self._give_up(Outcome.ERROR, f"cannot start {error.filename or command[0]}: {error.strerror}")
            return []
        (self._run_gtest if self.binary.is_gtest else self._run_plain)(process)
        return list(self._left)

    def _follow(
        self, process: Process, feed: Callable[[bytes], None], overdue: Callable[[], bool]
    ) -> tuple[int, Outcome | None]:
        """The exit status, and the outcome for an open test if orttui ended the process."""
        ended_by = None
        try:
            while (data := process.read()) is not None:
                if data:
                    self._patterns.add(data)
                    feed(data)
                if ended_by is None and (self.cancel.is_set() or overdue()):
                    ended_by = Outcome.NOT_RUN if self.cancel.is_set() else Outcome.TIMEOUT
                    process.kill()
        finally:
            status = process.close(keep_children=bool(self._launch.sets_up))
        return status, ended_by

    def _ending(self, status: int, ended_by: Outcome | None) -> str:
        if ended_by is Outcome.NOT_RUN:
            return CANCELLED
        return f"timed out after {self._limit:g} s" if ended_by else f"the process {describe_exit(status)}"

    def _settle(self, names: list[str], outcome: Outcome, note: str, output: str) -> None:
        stored = self.writer.keep(output)
        for name in names:
            del self._left[name]
            self.emit(Result(TestId(self.binary.name, name), outcome, note=note, excerpt=output, output=stored))

    def _give_up(self, outcome: Outcome, note: str, output: str = "") -> None:
        self.emit(RunError(self.binary.name, f"{note} ({count(len(self._left), 'test')})", output))
        self._settle(list(self._left), outcome, note, output)

    def _from_reader(self, event: TestStarted | Result) -> None:
        name = event.id.name
        if name in self._left:
            if isinstance(event, Result):
                del self._left[name]
            self.emit(event)
        elif isinstance(event, Result) and event.outcome in FAILING:
            problem = f"{name} ran again or without being selected, and ended as {event.outcome}"
            self.emit(RunError(self.binary.name, problem, event.excerpt))

    def _run_gtest(self, process: Process) -> None:
        reader = GtestReader(self.binary.name, self._from_reader, self.writer, self.notices)
        scanner = MarkerScanner()
        gap_limit = max(self._limit, _SET_UP_GRACE_SECONDS + 5 * self.binary.start_seconds)
        overdue_test: list[str | None] = []

        def feed(data: bytes) -> None:
            for piece in scanner.feed(data):
                reader.take(piece)

        def overdue() -> bool:
            if time.monotonic() - reader.since > (gap_limit if reader.open is None else self._limit):
                overdue_test.append(reader.open)
            return bool(overdue_test)

        status, ended_by = self._follow(process, feed, overdue)
        for piece in scanner.finish():
            reader.take(piece)
        ending = self._ending(status, ended_by)
        if overdue_test and reader.open not in (None, overdue_test[0]):
            # The late test got to its end while being killed. The one now open is blameless.
            self.emit(RunError(self.binary.name, f"{overdue_test[0] or 'the set-up'} {ending}"))
            reader.open = None
        signal = "" if ended_by else signal_name(status)
        blamed = reader.finish(ended_by or Outcome.CRASH, ending, signal, ending=_kind_of_ending(status, ended_by))
        self._report_outside_tests(reader)
        if ended_by is Outcome.NOT_RUN:
            return
        progressed = len(self._left) < len(self.names)
        if blamed and progressed:
            return
        output = reader.capture.excerpt
        suite = [name for name in self._left if suite_of(name) == reader.suite_setting_up]
        if suite:
            self._settle(suite, Outcome.ERROR, f"{ending} in SetUpTestSuite", output)
        elif reader.ran is None and not progressed:
            self._give_up(Outcome.ERROR, f"{ending} before any selected test started", output)
        elif reader.ran is None:
            self.emit(RunError(self.binary.name, f"{ending} between tests, before its summary", output))
        elif self._left:
            outcome = Outcome.ERROR if reader.stray_failures else Outcome.NOT_RUN
            self._give_up(outcome, f"{ending} without running it", reader.stray_output or output)
        elif ended_by or (status and not (status == 1 and (reader.failed or reader.stray_failures))):
            self.emit(RunError(self.binary.name, f"{ending} after its last test", output))

    def _report_outside_tests(self, reader: GtestReader) -> None:
        if reader.stray_failures:
            problem = f"a failure outside any test: {reader.stray_failures[0]}"
            self.emit(RunError(self.binary.name, problem, reader.stray_output))
        if self._patterns.failed:
            problem = f"its output matches CTest's FAIL_REGULAR_EXPRESSION {self._patterns.failed}"
            self.emit(RunError(self.binary.name, problem))

    def _run_plain(self, process: Process) -> None:
        test = TestId(self.binary.name, self.names[0])
        capture, begun, started = Capture(), self.writer.begin(), time.monotonic()
        self.emit(TestStarted(test, begun))

        def feed(data: bytes) -> None:
            capture.add(data)
            self.writer.write(data)

        status, ended_by = self._follow(process, feed, lambda: time.monotonic() - started > self._limit)
        outcome, note = (ended_by, "") if ended_by else self._as_ctest_would(status)
        result = Result(test, outcome, round((time.monotonic() - started) * 1000), output=self.writer.end(begun))
        if outcome is not Outcome.PASS:
            result.note = note or self._ending(status, ended_by)
            result.ending = None if note else _kind_of_ending(status, ended_by)
        if outcome in FAILING:
            result.excerpt, result.signal = capture.excerpt, "" if ended_by else signal_name(status)
            last_words = "\n".join(result.excerpt.strip().split("\n")[-3:])
            result.failures = capture.failures() or ((Failure(last_words),) if last_words else ())
        self._left.clear()
        self.emit(result)

    def _as_ctest_would(self, status: int) -> tuple[Outcome, str]:
        launch, patterns = self._launch, self._patterns
        if signal_name(status):
            return Outcome.CRASH, ""
        if patterns.skipped or status == launch.skip_code:
            return Outcome.SKIP, patterns.skipped and f"its output matches {patterns.skipped}"
        note = ""
        if patterns.failed:
            note = f"its output matches {patterns.failed}"
        elif launch.pass_patterns and not patterns.passed:
            note = f"its output matches none of {', '.join(launch.pass_patterns)}"
        failed = bool(note) or (status != 0 and not launch.pass_patterns)
        if launch.will_fail:
            return (Outcome.PASS, "") if failed else (Outcome.FAIL, "it passed, but has WILL_FAIL")
        return (Outcome.FAIL if failed else Outcome.PASS), note
