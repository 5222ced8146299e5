"""Runs one process and decides what became of each test that it was given."""

import threading
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from orttui.catalog.environment import Invocation
from orttui.catalog.gtest_flags import read_flags
from orttui.model.binary import Binary
from orttui.model.events import RunError, TestStarted, TestWithdrawn
from orttui.model.late_regex import late_regex
from orttui.model.names import suite_of
from orttui.model.tests import FAILING, Ending, Failure, Outcome, Result, TestId
from orttui.model.text import count
from orttui.run.capture import Capture, Notices
from orttui.run.ctest_verdict import CtestVerdict, CtestWatch
from orttui.run.cuda_errors import spoils_cuda_context
from orttui.run.findings import Findings
from orttui.run.gtest_reader import GtestReader
from orttui.run.head_start import HeadStart
from orttui.run.markers import RULE, RUN, Marker, MarkerScanner
from orttui.run.output_store import OutputWriter
from orttui.system.files import stamp
from orttui.system.process import Process, describe_exit, signal_name
from orttui.system.programs import is_being_written

CANCELLED = "the run was cancelled"
NOT_BUILT = "the program is not built"
DEFAULT_TIMEOUT_SECONDS = 600.0
_SET_UP_GRACE_SECONDS = 3.0
_SUMMARY = late_regex(r"\[==========\] \d+ tests? from \d+ test \w+ ran")
_SPOILED = "it left the CUDA context unusable, so no other test ran after it in its process"

BatchEvent = TestStarted | TestWithdrawn | Result | RunError
CasesNow = Callable[[Binary, str | None], Collection[str] | None]
"""As `Recheck.cases_now`."""


def _kind_of_ending(status: int, ended_by: Outcome | None) -> Ending | None:
    if ended_by is Outcome.NOT_RUN:
        return Ending.CANCELLED
    return None if ended_by or signal_name(status) else Ending.EXITED


def _overruled(result: Result, verdict: CtestVerdict) -> Result:
    """The result with the outcome that CTest gives it."""
    if verdict.outcome is Outcome.FAIL:
        if result.outcome in FAILING or not verdict.reason:
            return result
        return replace(result, outcome=Outcome.FAIL, failures=(Failure(verdict.reason),), note="", ending=None)
    note = verdict.reason
    if result.outcome in FAILING:
        note = f"it failed, but {note}" if note else "it failed, which its CTest properties count as a pass"
    return Result(result.id, verdict.outcome, result.ms, note=note, notices=result.notices, output=result.output)


@dataclass
class BatchRun:
    binary: Binary
    names: list[str]
    invocation: Invocation
    timeout: float | None
    emit: Callable[[BatchEvent], object]
    writer: OutputWriter
    notices: Notices
    cancel: threading.Event
    head_start: HeadStart
    cases_now: CasesNow = lambda binary, unseen: None

    def __post_init__(self) -> None:
        self._launch = launch = self.binary.launch_of(self.names[0])
        self._left = dict.fromkeys(self.names)
        self._watch = CtestWatch(launch)
        chosen = next(one for one in (self.timeout, launch.timeout, DEFAULT_TIMEOUT_SECONDS) if one is not None)
        self._limit = chosen or float("inf")
        self._repeats = self.binary.is_gtest and read_flags(self.invocation.command).repeat > 1
        self._held: dict[str, Result] = {}
        """Results that the rest of the process can still change."""
        self.last_words: str | None = None
        """What it printed after its last test, if its exit status 1 is put down to its failed tests."""
        self._unasked: list[Result] = []
        self._spoiler: str | None = None
        self._abandoned = self._any_started = self._saw_rule = False

    def run(self) -> list[str]:
        """Returns the tests that still need a process."""
        binary, (command, folder, _) = self.binary, self.invocation
        missing = [file for file in self._launch.required_files if not stamp(Path(folder, file))]
        if self._launch.refusal:
            self._settle(self.names, Outcome.ERROR, self._launch.refusal)
        elif missing:
            self._settle(self.names, Outcome.ERROR, f"{missing[0]} is missing, and is in CTest's REQUIRED_FILES")
        elif not binary.built and not stamp(binary.path):
            self._settle(self.names, Outcome.NOT_RUN, NOT_BUILT, ending=Ending.NOT_BUILT)
        elif self._has_changed():
            self._give_up(Outcome.NOT_RUN, "the program changed after it was listed; run again")
        else:
            try:
                process = self.head_start.start(self.invocation, binary.stamps)
            except OSError as error:
                self._give_up(Outcome.ERROR, f"cannot start {error.filename or command[0]}: {error.strerror}")
            else:
                (self._run_gtest if binary.is_gtest else self._run_plain)(process)
        return list(self._left)

    def _has_changed(self) -> bool:
        binary = self.binary
        if self._launch.requires and not binary.is_gtest:
            return False  # its fixture may be what builds it
        return stamp(binary.path) != binary.stamps[0] or is_being_written(Path(binary.path))

    def _follow(
        self, process: Process, feed: Callable[[bytes], None], overdue: Callable[[], bool]
    ) -> tuple[int, Outcome | None]:
        """The exit status, and the outcome for an open test if orttui ended the process."""
        ended_by = None
        try:
            while not self._abandoned and (data := process.read()) is not None:
                if data:
                    self._watch.add(data)
                    feed(data)
                if ended_by is None and (self.cancel.is_set() or overdue()):
                    ended_by = Outcome.NOT_RUN if self.cancel.is_set() else Outcome.TIMEOUT
                    process.kill()
        finally:
            status = process.close(keep_children=bool(self._launch.sets_up))
        return status, ended_by

    def _is_late(self, since: float, limit: float) -> bool:
        if self._watch.matched_at is not None and self.timeout is None:
            since, limit = self._watch.matched_at, self._launch.timeout_after_match
        return time.monotonic() - since > limit

    def _ending(self, status: int, ended_by: Outcome | None) -> str:
        if ended_by is Outcome.NOT_RUN:
            return CANCELLED
        if ended_by and self._watch.matched_at is not None and self.timeout is None:
            return f"timed out {self._launch.timeout_after_match:g} s after CTest's TIMEOUT_AFTER_MATCH pattern"
        return f"timed out after {self._limit:g} s" if ended_by else f"the process {describe_exit(status)}"

    def _settle(
        self, names: list[str], outcome: Outcome, note: str, output: str = "", ending: Ending | None = None
    ) -> None:
        stored = self.writer.keep(output)
        for name in names:
            del self._left[name]
            test = TestId(self.binary.name, name)
            self.emit(Result(test, outcome, note=note, excerpt=output, output=stored, ending=ending))

    def _give_up(self, outcome: Outcome, note: str, output: str = "") -> None:
        self.emit(RunError(self.binary.name, f"{note} ({count(len(self._left), 'test')})", output))
        self._settle(list(self._left), outcome, note, output)

    def _from_reader(self, event: TestStarted | Result) -> None:
        name, launch = event.id.name, self._launch
        if isinstance(event, TestStarted):
            self._any_started = True
            if name in self._left:
                self.emit(event)
        elif name in self._left:
            del self._left[name]
            if name == self._spoiler and event.outcome is Outcome.FAIL:
                event.note = event.note or _SPOILED
            may_change = self._repeats or launch.case or (launch.judges_process and event.outcome in FAILING)
            if may_change or not self._any_started:
                self._held[name] = event
            else:
                self.emit(event)
        elif event.outcome in FAILING:
            earlier = self._held.get(name) if self._repeats else None
            if earlier is None:
                self._unasked.append(event)
            elif earlier.outcome in FAILING:
                worst = earlier if event.outcome is Outcome.FAIL else event
                others = tuple(one for one in event.failures if one not in earlier.failures)
                self._held[name] = replace(worst, failures=earlier.failures + others)
            else:
                self._held[name] = event

    def _read(self, reader: GtestReader, piece: bytes | Marker) -> None:
        if self._abandoned:
            return
        if isinstance(piece, bytes):
            if self._spoiler is None and reader.open is not None and spoils_cuda_context(piece):
                self._spoiler = reader.open
        elif piece.kind == RULE:
            self._saw_rule = True
        elif self._spoiler is not None and piece.kind == RUN and reader.open is None and self._may_abandon():
            self._abandoned = True
            return
        reader.take(piece)

    def _may_abandon(self) -> bool:
        """Only if a new process would get further, and has something to run."""
        others = sum(name != self._spoiler for name in self._left)
        return 0 < others < len(self.names)

    def _run_gtest(self, process: Process) -> None:
        reader = GtestReader(self.binary.name, self._from_reader, self.writer, self.notices)
        scanner = MarkerScanner()
        gap_limit = max(self._limit, _SET_UP_GRACE_SECONDS + 5 * self.binary.start_seconds)
        overdue_test: list[str | None] = []

        def feed(data: bytes) -> None:
            for piece in scanner.feed(data):
                self._read(reader, piece)

        def overdue() -> bool:
            if self._is_late(reader.since, gap_limit if reader.open is None else self._limit):
                overdue_test.append(reader.open)
            return bool(overdue_test)

        status, ended_by = self._follow(process, feed, overdue)
        for piece in scanner.finish():
            self._read(reader, piece)
        ending = self._ending(status, ended_by)
        if overdue_test and reader.open not in (None, overdue_test[0]):
            # The late test got to its end while being killed. The one now open is blameless.
            self.emit(RunError(self.binary.name, f"{overdue_test[0] or 'the set-up'} {ending}"))
            reader.open = None
        signal = "" if ended_by else signal_name(status)
        if not (ended_by or signal) and self._turns_out_whole(reader, status):
            return
        blamed = reader.finish(ended_by or Outcome.CRASH, ending, signal, ending=_kind_of_ending(status, ended_by))
        if self._leave_to_ctest(None if ended_by or self._abandoned else self._watch.verdict(status), reader):
            return
        self._report_outside_tests(reader)
        progressed = len(self._left) < len(self.names)
        if ended_by is not Outcome.NOT_RUN and not (progressed and (blamed or self._abandoned)):
            self._account_for_end(reader, status, ended_by, progressed=progressed)

    def _leave_to_ctest(self, verdict: CtestVerdict | None, reader: GtestReader) -> bool:
        """Releases the held results. Returns whether CTest's properties explain all that the process did."""
        launch = self._launch
        overruled = verdict is not None and (
            verdict.outcome is Outcome.SKIP or (verdict.outcome is Outcome.PASS and launch.overrides_status)
        )
        for result in self._held.values():
            applies = bool(launch.case) or result.outcome in FAILING
            if verdict and applies and (overruled or verdict.outcome is Outcome.FAIL):
                result = _overruled(result, verdict)
            self.emit(result)
        if verdict and overruled:
            self._settle(list(self._left), verdict.outcome, verdict.reason, reader.capture.excerpt)
        elif not launch.case and (reason := (verdict and verdict.reason) or self._watch.forbidden_output()):
            self.emit(RunError(self.binary.name, reason))
        return overruled

    def _account_for_end(self, reader: GtestReader, status: int, ended_by: Outcome | None, *, progressed: bool) -> None:
        """For a process that did not end inside a test."""
        ending, output = self._ending(status, ended_by), reader.capture.excerpt
        suite = [name for name in self._left if suite_of(name) == reader.suite_setting_up]
        if suite:
            self._settle(suite, Outcome.ERROR, f"{ending} in SetUpTestSuite", output)
            return
        if self._left and not (ended_by or signal_name(status)) and (reader.ran is not None or not progressed):
            self._withdraw_unlisted()
            if not (self._left or progressed):
                return
        if reader.ran is None and not progressed:
            self._give_up(Outcome.ERROR, f"{ending} before any selected test started", output)
        elif reader.ran is None:
            self.emit(RunError(self.binary.name, f"{ending} between tests, before its summary", output))
        elif self._left:
            outcome = Outcome.ERROR if reader.stray_failures else Outcome.NOT_RUN
            self._give_up(outcome, f"{ending} without running it", reader.stray_output or output)
        elif status == 1 and not ended_by and reader.failed:
            self.last_words = output
        elif ended_by or (status and not (status == 1 and (reader.stray_failures or reader.findings()))):
            self.emit(RunError(self.binary.name, f"{ending} after its last test", output))

    def _withdraw(self, names: list[str], *, process_failed: bool = False) -> None:
        for name in names:
            self._left.pop(name, None)
            self.emit(TestWithdrawn(TestId(self.binary.name, name), process_failed))

    def _withdraw_unlisted(self) -> None:
        if (listed := self.cases_now(self.binary, None)) is not None:
            self._withdraw([name for name in self._left if name not in listed])

    def _turns_out_whole(self, reader: GtestReader, status: int) -> bool:
        """A program whose printer leaves out the markers is run again as one row, in place of these tests."""
        if self._any_started:
            # With no OK lines, gtest gets to its summary while the first test still looks open.
            unseen = (
                reader.open if len(self._left) == len(self.names) and _SUMMARY.search(reader.capture.excerpt) else None
            )
        else:
            kept_back = self._saw_rule and (
                reader.capture.failures() or reader.capture.skip_reason or reader.stray_failures
            )
            unseen = None if kept_back or reader.announced == 0 else self.names[0]
        if unseen is None or (listed := self.cases_now(self.binary, unseen)) is None or listed:
            return False
        self._withdraw(self.names, process_failed=self._watch.verdict(status).outcome is Outcome.FAIL)
        return True

    def _report_outside_tests(self, reader: GtestReader) -> None:
        if reader.stray_failures:
            problem = f"a failure outside any test: {reader.stray_failures[0]}"
            self.emit(RunError(self.binary.name, problem, reader.stray_output))
        for finding in reader.findings():
            self.emit(finding)
        for result in self._unasked:
            name = result.id.name
            # `Suite.*` also runs cases that are newer than the listing. They get a turn of their own.
            if name in self.binary.index_of or name not in (self.cases_now(self.binary, None) or ()):
                problem = f"{name} ran again or without being selected, and ended as {result.outcome}"
                self.emit(RunError(self.binary.name, problem, result.excerpt))

    def _run_plain(self, process: Process) -> None:
        test = TestId(self.binary.name, self.names[0])
        capture, begun, started = Capture(), self.writer.begin(), time.monotonic()
        findings = Findings()
        self.emit(TestStarted(test, begun))

        def feed(data: bytes) -> None:
            capture.add(data)
            findings.add(data, test.name)
            self.writer.write(data)

        status, ended_by = self._follow(process, feed, lambda: self._is_late(started, self._limit))
        outcome, note = (ended_by, "") if ended_by else self._watch.verdict(status)
        result = Result(test, outcome, round((time.monotonic() - started) * 1000), output=self.writer.end(begun))
        if outcome is not Outcome.PASS:
            result.note = note or self._ending(status, ended_by)
            result.ending = None if note else _kind_of_ending(status, ended_by)
        if outcome in FAILING:
            result.excerpt, result.signal = capture.excerpt, "" if ended_by else signal_name(status)
            result.failures = capture.failures_or_last_lines()
        if outcome is Outcome.CRASH:
            findings.crashed(test.name)
        # A test with WILL_FAIL or a pattern to pass may exist to provoke a report.
        wanted = outcome is Outcome.SKIP or (outcome is Outcome.PASS and self._launch.overrides_status)
        for finding in [] if wanted else findings.errors(self.binary.name):
            self.emit(finding)
        self._left.clear()
        self.emit(result)
