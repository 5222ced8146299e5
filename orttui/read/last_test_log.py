"""Reads the Testing/Temporary/LastTest.log that CTest leaves behind."""

import re

from orttui.model.tests import Outcome
from orttui.model.text import decode
from orttui.read.ctest_run import CTestRun, CTestStatus, CTestTry

_END_OF_OUTPUT = b"<end of output>\n"
_LINE = re.compile(
    r"(?P<number>\d{1,9})/\d+ Testing: (?P<name>.+)"
    r"|Command: (?P<command>.*)"
    r"|(?P<never_started>\".*\" start time:)"
    r"|(?P<output>Output:)"
    r"|Test time = +(?P<seconds>\d{1,9}\.\d+) sec"
    r"|Test (?:(?P<passed>Passed\.|Pass Reason:)|(?P<failed>Failed\.)|(?P<reason>Fail Reason:))"
    r"|(?P<obstacle>(?:Unable to find|Failed test dependencies|Failed to change working)\b.*)"
    r"|(?P<end>End testing:.*)"
)


class LastTestLog:
    """It says `Test Passed.` also of a test that never started, and cannot tell a crash from a failure."""

    def __init__(self, run: CTestRun) -> None:
        self.run = run
        self._number = 0
        self._try: CTestTry | None = None
        self._obstacle = self._next_line = ""
        self._never_started = self._in_output = False

    def feed(self, text: bytes, position: int) -> int:
        """Reads whole lines from this position on, and returns where it stopped: at their end, or at its own."""
        while position < len(text) and not self.run.is_over:
            if self._in_output and self._try:
                end = text.find(_END_OF_OUTPUT, position)
                self._try.feed(text[position : end if end >= 0 else len(text)])
                self._in_output = end < 0
                position = end + len(_END_OF_OUTPUT) if end >= 0 else len(text)
            else:
                end = text.find(b"\n", position) + 1 or len(text)
                self._take(decode(text[position:end]).strip())
                position = end
        return position

    def _take(self, line: str) -> None:
        expected, self._next_line = self._next_line, ""
        if expected == "output":  # a rule stands before it
            self._in_output = True
        elif expected == "reason":
            self._end(CTestStatus(Outcome.FAIL, f"Failed {line}"))
        elif not (found := _LINE.fullmatch(line)):
            return
        elif found["number"]:
            self._number, self._never_started = int(found["number"]), False
            self._try = self.run.begin(self._number, found["name"])
            self._try.is_started = True
        elif found["obstacle"]:
            self._obstacle = line
        elif found["end"]:
            self.run.is_over = True
        elif self._try:
            self._take_detail(found, self._try)

    def _take_detail(self, found: re.Match[str], attempt: CTestTry) -> None:
        if found["command"]:
            attempt.set_command(found["command"])
        elif found["never_started"]:
            self._never_started = True
        elif found["seconds"]:
            attempt.ms = round(float(found["seconds"]) * 1000)
        elif found["output"] or found["reason"]:
            self._next_line = "output" if found["output"] else "reason"
        elif found["failed"]:
            self._end(CTestStatus(Outcome.FAIL, "Test Failed"))
        elif found["passed"] and self._obstacle:
            self._end(CTestStatus(Outcome.NOT_RUN, self._obstacle))
        elif found["passed"]:
            self._end(
                CTestStatus(Outcome.DISABLED, "Disabled") if self._never_started else CTestStatus(Outcome.PASS, "")
            )

    def _end(self, status: CTestStatus) -> None:
        if self._try:
            self._try.set_status(status)
            self.run.close(self._number)
        self._try, self._obstacle = None, ""
