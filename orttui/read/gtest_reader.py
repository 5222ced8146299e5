"""Follows one gtest process through its markers. A test passes only on its own RUN and OK."""

import re
import time
from collections.abc import Callable

from orttui.model.events import TestStarted
from orttui.model.tests import Failure, Outcome, OutputRef, Result, TestId
from orttui.read.capture import Capture, Notices
from orttui.read.findings import ReportScanner
from orttui.read.markers import BANNER, FAILED, OK, RULE, RUN, SKIPPED, Marker
from orttui.read.output_store import OutputWriter
from orttui.read.records import ProcessRecord
from orttui.read.session_log import Observing, SessionLog

STARTING = re.compile(r"Running (\d+) tests? from \d+ test")
_FINISHED = re.compile(r"(\d+) tests? from \d+ test \w+ ran\.")
_SUITE = re.compile(r"\d+ tests? from (.*?)(, where .*?)?( \(\d+ ms total\))?")
_TIMED_END = re.compile(r"(.+?)(?:, where .*)? \((\d{1,15}) ms\)\s*")
_OUTCOMES = {OK: Outcome.PASS, FAILED: Outcome.FAIL, SKIPPED: Outcome.SKIP}


def ends(marker: Marker, name: str) -> bool:
    if marker.kind not in _OUTCOMES or not marker.rest.startswith(name):
        return False
    after = marker.rest[len(name) :]
    return not after.strip() or after.startswith((" (", ", where "))


def printed_ms(marker: Marker) -> int | None:
    digits = marker.rest.rstrip().removesuffix(" ms)").rpartition(" (")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 16 else None


class GtestReader:
    """Takes a process's output piece by piece, and gives a `ProcessRecord` at its end."""

    def __init__(
        self, binary: str, writer: OutputWriter, notices: Notices | None = None, observing: Observing | None = None
    ) -> None:
        self.log = observing and SessionLog(observing)
        self._binary = binary
        self._attempts: list[Result] = []
        self._names_run: set[str] = set()
        self._events: list[TestStarted | Result] = []
        self._writer = writer
        self._notices = notices
        self.open: str | None = None
        self.capture = Capture()
        """Collects for the open test, or for the gap between two tests."""
        self.since = time.monotonic()
        self.announced: int | None = None
        self.counted: int | None = None
        """The count in the closing summary; None until there is one."""
        self._suite_setting_up: str | None = None
        self._stray_failures: list[Failure] = []
        self._stray_output = ""
        self._reports = ReportScanner()
        self._output = OutputRef("", 0, 0)
        self.on_test_output: Callable[[bytes], object] = lambda text: None
        self._nested = 0
        self._any_suite = False
        self._global_set_up: tuple[Failure, ...] = ()
        self._suite_set_up: tuple[Failure, ...] = ()
        self._set_up_output = ""
        # Held until the next marker, since a test can print its own OK and then fail.
        self._ended: Result | None = None

    def new_events(self) -> list[TestStarted | Result]:
        """The tests that have started or ended since this was last asked."""
        events, self._events = self._events, []
        return events

    def has_run(self, name: str) -> bool:
        return name in self._names_run

    def _take_usual(self, text: bytes) -> None:
        self.capture.add(text)
        self._reports.add(text, self.open or "")
        if self.open is not None:
            self._writer.write(text)
            self.on_test_output(text)

    def _take_text(self, text: bytes) -> None:
        if self.log is None:
            self._take_usual(text)
            return
        if self.announced is None:
            text = self.log.without_confirmation(text)
        for part, is_extra in self.log.split(text):
            if not is_extra:
                self._take_usual(part)
            elif self.log.keeps_lines and self.open is not None:
                self._writer.write(part)

    def take(self, piece: bytes | Marker) -> None:
        if isinstance(piece, bytes):
            self._take_text(piece)
        elif self.open is None:
            self._between_tests(piece)
        elif ends(piece, self.open) and not self._nested:
            self._end(_OUTCOMES[piece.kind], printed_ms(piece))
        else:
            # A second gtest inside the test, or its own prints.
            if piece.kind == RUN and piece.rest == self.open:
                self._nested += 1
            elif ends(piece, self.open):
                self._nested -= 1
            self.take(piece.raw)

    def _between_tests(self, marker: Marker) -> None:
        if marker.kind in _OUTCOMES:
            self._late_end(marker)
            return
        self._release()
        self.since = time.monotonic()
        if marker.kind == RUN:
            self._begin(marker.rest.rstrip())
        elif marker.kind == RULE and (suite := _SUITE.fullmatch(marker.rest)):
            failures = self._close_gap()
            if not self._any_suite:
                self._global_set_up = failures
            self._any_suite = True
            self._suite_set_up = ()
            self._suite_setting_up = None if suite[3] else suite[1]
        elif marker.kind == BANNER and (count := STARTING.match(marker.rest)):
            self.announced, self.counted = int(count[1]), None
        elif marker.kind == BANNER and (count := _FINISHED.match(marker.rest)):
            self.counted = int(count[1])

    def _late_end(self, marker: Marker) -> None:
        if self._ended and ends(marker, self._ended.id.name):
            if marker.kind != OK and self._ended.outcome is Outcome.PASS:
                self._ended = self._ended._replace(
                    outcome=_OUTCOMES[marker.kind], failures=self.capture.failures(), excerpt=self.capture.excerpt
                )
                self.capture = Capture()
        elif marker.kind == FAILED and self.counted is None and (end := _TIMED_END.fullmatch(marker.rest)):
            # Brief output, and a log cut at its start, show a failure with no RUN.
            self._release()
            self.open, self._output = end[1], self._writer.begin()
            self._writer.write(self.capture.excerpt.encode())
            self._end(Outcome.FAIL, int(end[2]))

    def _close_gap(self) -> tuple[Failure, ...]:
        if failures := self.capture.failures():
            self._stray_failures += failures
            self._stray_output = self._set_up_output = self.capture.excerpt
        self.capture = Capture()
        return failures

    def _begin(self, name: str) -> None:
        if self._suite_setting_up is None:
            self._close_gap()
        elif failures := self.capture.failures():
            self._suite_set_up, self._set_up_output = failures, self.capture.excerpt
        self._suite_setting_up = None
        self.open, self._nested = name, 0
        self.capture = Capture(self._notices)
        self._output = self._writer.begin()
        if self.log:
            self.log.begin_test()
        self._events.append(TestStarted(TestId(self._binary, name), self._output))

    def _open_result(self, outcome: Outcome, ms: int | None) -> Result:
        assert self.open is not None
        if ms is None:
            ms = round((time.monotonic() - self.since) * 1000)
        failures: tuple[Failure, ...] = ()
        note = excerpt = ""
        set_up_failures = self._global_set_up + self._suite_set_up
        if outcome is Outcome.SKIP and set_up_failures:
            outcome, failures, excerpt = Outcome.ERROR, set_up_failures, self._set_up_output
            note = "SetUpTestSuite failed" if self._suite_set_up else "the global set-up failed"
            self._writer.write(excerpt.encode())
        elif outcome is Outcome.SKIP:
            self.capture.failures()
            note = self.capture.skip_reason
        elif outcome is not Outcome.PASS:
            failures, excerpt = self.capture.failures(), self.capture.excerpt
        elif self._suite_set_up:
            # Before 1.11, gtest runs a suite whose set-up has failed.
            self._stray_failures += self._suite_set_up
            self._suite_set_up = ()
        test, output = TestId(self._binary, self.open), self._writer.end(self._output)
        notices, sessions = self.capture.notices, self.log.end_test() if self.log else None
        return Result(test, outcome, ms, failures, note, "", excerpt, notices, output, sessions=sessions)

    def _end(self, outcome: Outcome, ms: int | None) -> None:
        self._ended = self._open_result(outcome, ms)
        self._names_run.add(self._ended.id.name)
        self.open, self.capture, self.since = None, Capture(), time.monotonic()

    def _release(self) -> None:
        if self._ended:
            self._attempts.append(self._ended)
            self._events.append(self._ended)
            self._ended = None

    def finish(self, *, is_live: bool = False) -> ProcessRecord:
        """Ends the stream. The caller adds how the process ended. Only a live one tells how long an open test ran."""
        self._release()
        open_test, last_output = None, self.capture.excerpt
        if self.open is None:
            self._close_gap()
        else:
            open_test = self._open_result(Outcome.CRASH, None if is_live else 0)
        return ProcessRecord(
            self._binary,
            tuple(self._attempts),
            open_test,
            announced=self.announced,
            counted=self.counted,
            suite_setting_up=self._suite_setting_up,
            stray_failures=tuple(self._stray_failures),
            stray_output=self._stray_output,
            last_output=last_output,
            reports=self._reports.finish(),
        )
