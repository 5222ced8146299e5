"""Starts one process for some tests, and follows it to its end."""

import contextlib
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orttui.catalog.environment import Invocation, applied
from orttui.catalog.pytest_program import SET_UP_TRACE
from orttui.model.binary import Binary
from orttui.model.events import RunError, TestStarted
from orttui.model.tests import Ending, Outcome, Result, TestId
from orttui.model.text import count
from orttui.read.account import Account, account_for
from orttui.read.capture import Notices
from orttui.read.cuda_errors import spoils_cuda_context
from orttui.read.gtest_reader import GtestReader
from orttui.read.gtest_report import completed_from_report, lacks_message
from orttui.read.markers import RUN, Marker, MarkerScanner
from orttui.read.output_store import OutputWriter
from orttui.read.plain_reader import PlainReader
from orttui.read.records import How, ProcessEnd, ProcessRecord
from orttui.read.session_log import Observing
from orttui.run.ctest_verdict import CtestWatch
from orttui.run.namesakes import by_row, only_asked
from orttui.system.files import stamp
from orttui.system.process import Process, describe_exit, signal_name
from orttui.system.programs import is_being_written

CANCELLED = "the run was cancelled"
NOT_BUILT = "the program is not built"
DEFAULT_TIMEOUT_SECONDS = 600.0
_SET_UP_GRACE_SECONDS = 3.0
_SPOILED = "it left the CUDA context unusable, so no other test ran after it in its process"


@dataclass
class Batch:
    """Some tests of one binary, which share a process."""

    binary: Binary
    names: list[str]
    invocation: Invocation
    timeout: float | None
    mark: str
    """The run's mark, by which its processes can be found."""
    writer: OutputWriter
    notices: Notices
    cancel: threading.Event
    threads: int = 0
    """The thread limit that is in `invocation`; 0 for none."""
    observing: Observing | None = None
    terminal: bool = False
    """It writes to a terminal, not to a pipe as under CTest, so its results must not count."""

    def __post_init__(self) -> None:
        self._launch = self.binary.launch_of(self.names[0])
        if any(self.binary.launch_of(name) is not self._launch for name in self.names):
            self._launch = self.binary.launch
        self._watch = CtestWatch(self._launch)
        limits = (self.timeout, self._launch.timeout, DEFAULT_TIMEOUT_SECONDS)
        self._limit = next(limit for limit in limits if limit is not None) or float("inf")
        self._spoiler: str | None = None
        self._must_be_replaced = False

    def run(self, on_event: Callable[[TestStarted | Result], object]) -> tuple[ProcessRecord, Account]:
        """`on_event` hears of each test as it starts and ends. The account has the last word on its result."""
        if refusal := self._refusal():
            return ProcessRecord(self.binary.name), refusal
        command, folder, changes = self.invocation
        with tempfile.TemporaryDirectory(prefix="orttui-", ignore_cleanup_errors=True) as scratch:
            report = Path(scratch, "report.json")
            if self.binary.is_gtest:
                command = [*command, f"--gtest_output=json:{report}"]
            try:
                process = Process(command, folder, applied(changes), self.mark, terminal=self.terminal)
            except OSError as error:
                note = f"cannot start {error.filename or command[0]}: {error.strerror}"
                return ProcessRecord(self.binary.name), self._none_ran(Outcome.ERROR, note, is_error=True)
            if self.binary.is_gtest:
                return self._follow_gtest(process, report, on_event)
            return self._follow_plain(process, on_event)

    def _none_ran(
        self, outcome: Outcome, note: str, *, is_error: bool = False, ending: Ending | None = None
    ) -> Account:
        name = self.binary.name
        results = tuple(Result(TestId(name, test), outcome, note=note, ending=ending) for test in self.names)
        return Account(results, (RunError(name, f"{note} ({count(len(results), 'test')})"),) if is_error else ())

    def _refusal(self) -> Account | None:
        binary, launch = self.binary, self._launch
        if launch.refusal:
            return self._none_ran(Outcome.ERROR, launch.refusal)
        if binary.skipped:
            return self._none_ran(Outcome.SKIP, binary.skipped)
        for file in launch.required_files:
            if not stamp(Path(self.invocation.folder, file)):
                return self._none_ran(Outcome.ERROR, f"{file} is missing, and is in CTest's REQUIRED_FILES")
        if not binary.built and not stamp(binary.path):
            return self._none_ran(Outcome.NOT_RUN, NOT_BUILT, ending=Ending.NOT_BUILT)
        has_changed = stamp(binary.path) != binary.stamps[0] or is_being_written(Path(binary.path))
        if has_changed and not binary.may_come_from_fixture:
            return self._none_ran(Outcome.NOT_RUN, "the program changed after it was listed; run again", is_error=True)
        return None

    def _is_late(self, since: float, limit: float) -> bool:
        if self._watch.matched_at is not None and self.timeout is None:
            since, limit = self._watch.matched_at, self._launch.timeout_after_match
        return time.monotonic() - since > limit

    def _timed_out(self) -> ProcessEnd:
        if self._watch.matched_at is not None and self.timeout is None:
            seconds = self._launch.timeout_after_match
            return ProcessEnd(How.TIMED_OUT, f"timed out {seconds:g} s after CTest's TIMEOUT_AFTER_MATCH pattern")
        return ProcessEnd(How.TIMED_OUT, f"timed out after {self._limit:g} s")

    def _follow(self, process: Process, feed: Callable[[bytes], None], is_late: Callable[[], bool]) -> ProcessEnd:
        stopped = None
        try:
            while not self._must_be_replaced and (data := process.read()) is not None:
                if data:
                    self._watch.add(data)
                    feed(data)
                if stopped is None and (self.cancel.is_set() or is_late()):
                    stopped = ProcessEnd(How.CANCELLED, CANCELLED) if self.cancel.is_set() else self._timed_out()
                    process.kill()
        finally:
            status = process.close(keep_children=bool(self._launch.sets_up))
        if stopped or self._must_be_replaced:
            return stopped or ProcessEnd(How.REPLACED)
        signal = signal_name(status)
        return ProcessEnd(How.CRASHED if signal else How.EXITED, f"the process {describe_exit(status)}", status, signal)

    def _look_for_spoiler(self, reader: GtestReader, text: bytes) -> None:
        if self._spoiler is None and reader.open in self.binary.index_of and spoils_cuda_context(text):
            self._spoiler = reader.open

    def _read(self, reader: GtestReader, piece: bytes | Marker) -> None:
        """Stops reading at the first test after one that has spoiled the CUDA context."""
        has_spoiler = self._spoiler is not None and self._spoiler in self.names
        if has_spoiler and isinstance(piece, Marker) and piece.kind == RUN and reader.open is None:
            # A new process gets further only with a test that this one has not run.
            self._must_be_replaced |= not reader.has_run(piece.rest.rstrip())
        if not self._must_be_replaced:
            reader.take(piece)

    def _with_note(self, result: Result) -> Result:
        if self.binary.package and result.outcome is Outcome.FAIL:
            # pytest sets up a class inside its first test, so the markers cannot tell an error from a failure.
            traces = (trace.text for failure in result.failures for trace in failure.traces)
            if SET_UP_TRACE in traces:
                return result._replace(outcome=Outcome.ERROR, note="its set-up failed")
        is_spoiler = result.id.name == self._spoiler and result.outcome is Outcome.FAIL
        return result._replace(note=result.note or _SPOILED) if is_spoiler else result

    def _follow_gtest(
        self, process: Process, report: Path, on_event: Callable[[TestStarted | Result], object]
    ) -> tuple[ProcessRecord, Account]:
        reader, scanner = GtestReader(self.binary.name, self.writer, self.notices, self.observing), MarkerScanner()
        reader.on_test_output = partial(self._look_for_spoiler, reader)
        set_up_limit = max(self._limit, _SET_UP_GRACE_SECONDS + 5 * self.binary.start_seconds)
        late_test: str | None = None

        def feed(data: bytes) -> None:
            for piece in scanner.feed(data):
                self._read(reader, piece)
            for event in reader.new_events():
                if event.id.name not in self.binary.namesakes:  # their rows are told apart at the end
                    on_event(self._with_note(event) if isinstance(event, Result) else event)

        def is_late() -> bool:
            nonlocal late_test
            late_test = reader.open
            return self._is_late(reader.since, set_up_limit if late_test is None else self._limit)

        end = self._follow(process, feed, is_late)
        for piece in scanner.finish():
            self._read(reader, piece)
        record = reader.finish(is_live=True)._replace(asked=tuple(self.names), end=end)
        if end.how is How.TIMED_OUT and record.open_test and record.open_test.id.name != late_test:
            # The late test got to its end while it was being killed. The one that is now open is blameless.
            record = record._replace(open_test=None, end=end._replace(note=f"{late_test or 'the set-up'} {end.note}"))
        is_incomplete = not all(map(reader.has_run, self.names)) or any(map(lacks_message, record.attempts))
        if end.how is How.EXITED and is_incomplete:
            with contextlib.suppress(OSError):
                record = completed_from_report(record, report.read_text("utf-8", "replace"))
        if self.binary.namesakes:
            record = by_row(record, self.binary)
        account = account_for([record._replace(attempts=tuple(map(self._with_note, record.attempts)))])
        if self.binary.namesakes:
            account = only_asked(account, record, self.binary, self.names)
        return record, self._watch.applied_to(account, self.binary.name, end.status)

    def _follow_plain(
        self, process: Process, on_event: Callable[[TestStarted | Result], object]
    ) -> tuple[ProcessRecord, Account]:
        test, reader = TestId(self.binary.name, self.names[0]), PlainReader()
        output, started = self.writer.begin(), time.monotonic()
        on_event(TestStarted(test, output))

        def feed(data: bytes) -> None:
            reader.feed(data, test.name)
            self.writer.write(data)

        end = self._follow(process, feed, lambda: self._is_late(started, self._limit))
        if end.status is None:
            outcome = Outcome.TIMEOUT if end.how is How.TIMED_OUT else Outcome.NOT_RUN
        else:
            outcome, reason = self._watch.verdict(end.status)
            if reason:
                end = ProcessEnd(note=reason)
        ms, may_provoke = round((time.monotonic() - started) * 1000), self._launch.overrides_status
        account = reader.account(test, outcome, end, ms, self.writer.end(output), may_provoke=may_provoke)
        return ProcessRecord(self.binary.name, end=end), account
