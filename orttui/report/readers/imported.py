"""What a reader found in a file."""

from dataclasses import dataclass, field

from orttui.model.events import RunError
from orttui.model.options import Shard
from orttui.model.tests import FAILING, Ending, Failure, Outcome, Result

SKIPPED_BY_SET_UP = "its set-up kept it from starting, and the report doesn't say whether that was a failure"


def never_started(timestamp: object) -> bool:
    """gtest reports a test whose set-up failed as skipped, often with no failure, but at time zero."""
    return str(timestamp).startswith(("1970-01-01", "1969-12-31"))


@dataclass
class Imported:
    results: list[Result] = field(default_factory=list)
    errors: list[RunError] = field(default_factory=list)
    shards: list[Shard] = field(default_factory=list)
    project: str = ""
    variant: str = ""

    def add_suite(self, binary: str, suite: str, results: list[Result], outside: tuple[Failure, ...]) -> None:
        """`outside` failed in the suite's set-up or tear-down; gtest shows tests of such a suite as skipped."""
        skipped = [
            result for result in results if result.outcome is Outcome.SKIP or result.ending is Ending.NEVER_STARTED
        ]
        for result in skipped if outside else ():
            result.outcome, result.failures, result.note = Outcome.ERROR, outside, "SetUpTestSuite failed"
        if outside and not skipped:
            self.errors.append(RunError(binary, f"a failure outside any test, in {suite}: {outside[0]}"))
        self.results += results

    def check_totals(self, binary: str, tests: int, failures: int) -> None:
        """A report whose own totals say more than its entries has lost some."""
        if tests > len(self.results) and not self.errors:
            self.errors.append(RunError(binary, f"the report counts {tests} tests but holds {len(self.results)}"))
        if failures and not self.errors and not any(result.outcome in FAILING for result in self.results):
            self.errors.append(RunError(binary, f"the report counts {failures} failures but names none"))
