"""Follows one gtest process through its markers. A test passes only on its own RUN and OK."""

import time
from collections.abc import Callable

from orttui.model.events import RunError, TestStarted
from orttui.model.late_regex import late_regex
from orttui.model.tests import Ending, Failure, Outcome, OutputRef, Result, TestId
from orttui.run.capture import Capture, Notices
from orttui.run.findings import Findings
from orttui.run.markers import BANNER, FAILED, OK, RULE, RUN, SKIPPED, Marker
from orttui.run.output_store import OutputWriter

STARTING = late_regex(r"Running (\d+) tests? from \d+ test")
_FINISHED = late_regex(r"(\d+) tests? from \d+ test \w+ ran\.")
_SUITE = late_regex(r"\d+ tests? from (.*?)(, where .*?)?( \(\d+ ms total\))?")
_TIMED_END = late_regex(r"(.+?)(?:, where .*)? \((\d{1,15}) ms\)\s*")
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
    def __init__(
        self,
        binary: str,
        emit: Callable[[TestStarted | Result], object],
        writer: OutputWriter,
        notices: Notices | None = None,
    ) -> None:
        self._binary = binary
        self._emit = emit
        self._writer = writer
        self._notices = notices
        self.open: str | None = None
        self.capture = Capture()
        """Collects for the open test, or for the gap between two tests."""
        self.since = time.monotonic()
        self.announced: int | None = None
        self.ran: int | None = None
        """The count in the closing summary; None until there is one."""
        self.suite_setting_up: str | None = None
        self.stray_failures: list[Failure] = []
        self.stray_output = ""
        self.failed = 0
        self._findings = Findings()
        self._output = OutputRef("", 0, 0)
        self._nested = 0
        self._any_suite = False
        self._global_set_up: tuple[Failure, ...] = ()
        self._suite_set_up: tuple[Failure, ...] = ()
        self._set_up_output = ""
        # Held until the next marker, since a test can print its own OK and then fail.
        self._ended: Result | None = None

    def take(self, piece: bytes | Marker) -> None:
        if isinstance(piece, bytes):
            self.capture.add(piece)
            self._findings.add(piece, self.open or "")
            if self.open is not None:
                self._writer.write(piece)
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
            self.suite_setting_up = None if suite[3] else suite[1]
        elif marker.kind == BANNER and (count := STARTING.match(marker.rest)):
            self.announced, self.ran = int(count[1]), None
        elif marker.kind == BANNER and (count := _FINISHED.match(marker.rest)):
            self.ran = int(count[1])

    def _late_end(self, marker: Marker) -> None:
        if self._ended and ends(marker, self._ended.id.name):
            if marker.kind != OK and self._ended.outcome is Outcome.PASS:
                self._ended.outcome = _OUTCOMES[marker.kind]
                self._ended.failures += self.capture.failures()
                self._ended.excerpt = self.capture.excerpt
                self.capture = Capture()
        elif marker.kind == FAILED and self.ran is None and (end := _TIMED_END.fullmatch(marker.rest)):
            # Brief output, and a log cut at its start, show a failure with no RUN.
            self._release()
            self.open, self._output = end[1], self._writer.begin()
            self._writer.write(self.capture.excerpt.encode())
            self._end(Outcome.FAIL, int(end[2]))

    def _close_gap(self) -> tuple[Failure, ...]:
        if failures := self.capture.failures():
            self.stray_failures += failures
            self.stray_output = self._set_up_output = self.capture.excerpt
        self.capture = Capture()
        return failures

    def _begin(self, name: str) -> None:
        if self.suite_setting_up is None:
            self._close_gap()
        elif failures := self.capture.failures():
            self._suite_set_up, self._set_up_output = failures, self.capture.excerpt
        self.suite_setting_up = None
        self.open, self._nested = name, 0
        self.capture = Capture(self._notices)
        self._output = self._writer.begin()
        self._emit(TestStarted(TestId(self._binary, name), self._output))

    def _end(self, outcome: Outcome, ms: int | None) -> Result:
        assert self.open is not None
        now = time.monotonic()
        result = Result(TestId(self._binary, self.open), outcome, notices=self.capture.notices)
        result.ms = round((now - self.since) * 1000) if ms is None else ms
        set_up_failures = self._global_set_up + self._suite_set_up
        if outcome is Outcome.SKIP and set_up_failures:
            result.outcome, result.failures, result.excerpt = (
                Outcome.ERROR,
                set_up_failures,
                self._set_up_output,
            )
            result.note = "SetUpTestSuite failed" if self._suite_set_up else "the global set-up failed"
            self._writer.write(self._set_up_output.encode())
        elif outcome is Outcome.SKIP:
            self.capture.failures()
            result.note = self.capture.skip_reason
        elif outcome is not Outcome.PASS:
            result.failures, result.excerpt = self.capture.failures(), self.capture.excerpt
        elif self._suite_set_up:
            # Before 1.11, gtest runs a suite whose set-up has failed.
            self.stray_failures += self._suite_set_up
            self._suite_set_up = ()
        result.output = self._writer.end(self._output)
        self.open, self.capture, self.since, self._ended = None, Capture(), now, result
        return result

    def _release(self) -> None:
        if ended := self._ended:
            self._ended = None
            self.failed += ended.outcome not in (Outcome.PASS, Outcome.SKIP)
            self._emit(ended)

    def finish(
        self, outcome: Outcome, note: str, signal: str = "", ms: int | None = None, ending: Ending | None = None
    ) -> bool:
        """Ends the stream. A test still open gets this outcome; returns whether there was one."""
        was_open = self.open is not None
        if was_open:
            result = self._end(outcome, ms)
            result.note, result.signal, result.ending = note, signal, ending
            if outcome is Outcome.CRASH:
                self._findings.crashed(result.id.name)
        elif failures := self.capture.failures():
            self.stray_failures += failures
            self.stray_output = self.capture.excerpt
        self._release()
        return was_open

    def findings(self) -> list[RunError]:
        """After `finish`: sanitizer reports, leaked mocks and launchers' findings, but for a crash's own cause."""
        return self._findings.errors(self._binary)
