"""Reads the output of a test that has no cases, such as a script."""

from orttui.model.tests import FAILING, Outcome, OutputRef, Result, TestId
from orttui.read.account import Account, ended_by, kill_errors, report_errors
from orttui.read.capture import Capture
from orttui.read.findings import ReportScanner
from orttui.read.records import ProcessEnd


class PlainReader:
    """Follows one process whose whole output belongs to one test."""

    def __init__(self) -> None:
        self.capture = Capture()
        self._reports = ReportScanner()

    def feed(self, data: bytes, name: str) -> None:
        self.capture.add(data)
        self._reports.add(data, name)

    def account(
        self, test: TestId, outcome: Outcome, end: ProcessEnd, ms: int, output: OutputRef | None, *, may_provoke: bool
    ) -> Account:
        """`outcome` is CTest's. A test that `may_provoke` a report, as with WILL_FAIL, can pass in spite of it."""
        result = Result(test, outcome, ms, output=output)
        if outcome in FAILING:
            result = result._replace(failures=self.capture.failures_or_last_lines(), excerpt=self.capture.excerpt)
        if outcome is not Outcome.PASS:
            result = ended_by(result, end)._replace(outcome=outcome)
        if outcome is Outcome.SKIP:
            return Account((result,))
        wanted = outcome is Outcome.CRASH or (outcome is Outcome.PASS and may_provoke)
        errors = report_errors(test.binary, self._reports.finish(), test.name if wanted else None)
        return Account((result,), (*kill_errors(result), *errors))
