"""Joins a failure that CTest reported with no output to the rerun that shows it."""

from collections.abc import Sequence

from orttui.model.tests import FAILING, Outcome, Result
from orttui.read.ctest_run import EndedTest

_Way = tuple[str, Outcome, str, bool]
"""A test's name, and how it failed."""


def _way(test: EndedTest) -> _Way:
    return test.name, test.status.outcome, test.status.signal, test.status.end.by_pattern


class Reruns:
    """Follows the runs of CTest in one build folder. A row with no output gives way to the same failure with output."""

    def __init__(self) -> None:
        self.replaced: list[Result] = []
        self._passed: set[str] = set()
        self._silent: dict[_Way, list[Result]] = {}
        self._shown: set[_Way] = set()

    def add(self, tests: Sequence[EndedTest], *, is_record: bool) -> None:
        """`is_record`: they are from LastTest.log, which is no new run."""
        if self._passed and not is_record and self._passed <= {test.name for test in tests}:
            # All of it runs again, so this is no rerun: the configuration or the environment may be another.
            self._silent, self._shown = {}, set()
        failing = [test for test in tests if test.status.outcome in FAILING]
        shown = {
            _way(test)
            for test in failing
            if not test.is_silent and any(result.outcome in FAILING for result in test.results)
        }
        for way in shown:
            self.replaced += self._silent.pop(way, [])
        for test in (test for test in failing if test.is_silent):
            rows = self.replaced if _way(test) in self._shown else self._silent.setdefault(_way(test), [])
            rows += test.results
        self._shown |= shown
        self._passed.update(test.name for test in tests if test.status.outcome is Outcome.PASS)
