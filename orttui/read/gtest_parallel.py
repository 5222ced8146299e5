"""Follows the progress lines of gtest-parallel, which shows a test's own output only if it fails."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from orttui.model.events import RunError
from orttui.model.tests import Outcome, Result, TestId
from orttui.model.text import decode, one_line
from orttui.read.imported import Imported, Reading

_FIRST_WORDS = (b"] Running tests...", b" with exit code ")
_LINE = re.compile(
    rb"""(?mx)\[\d{1,9}/(?P<total>\d{1,9})\]\ (?:
        (?P<start>Running\ tests\.\.\.)
      | (?P<name>[^\s.]+\.\S+)\ (?:\((?P<ms>\d{1,15})\ ms\)|(?P<failure>(?:returned|aborted|killed|timed|was)\b.*))
    )[\ \t]*$
    | \b(?P<closing>FAILED|INTERRUPTED|TIMED\ OUT)\ TESTS\ \(\d+/\d+\):"""
)


@dataclass
class _Run:
    """One start of gtest-parallel."""

    total: int
    tries: list[Result] = field(default_factory=list)
    failed: set[str] = field(default_factory=set)
    retries: int = 0
    closing: set[bytes] = field(default_factory=set)

    @property
    def gap(self) -> str:
        """Empty if the log shows all of it."""
        # --retry_failed counts on past the total. Only the closing list tells it from --repeat.
        shown = len(self.tries) - (0 if self.closing else self.retries)
        if shown < self.total:
            return f"the log ends early: it has {shown:,} of gtest-parallel's {self.total:,} results"
        return "gtest-parallel stopped tests before their end" if self.closing - {b"FAILED"} else ""


class GtestParallel:
    """Takes the same lines as the reader of gtest's own output, and adds what that one cannot see."""

    def __init__(self, binary: str, reading: Reading) -> None:
        self._binary = binary
        self._reading = reading
        self._runs: list[_Run] = []

    def feed(self, lines: bytes) -> None:
        if self._runs or any(words in lines for words in _FIRST_WORDS):
            for line in _LINE.finditer(lines):
                self._take(line)

    def _take(self, line: re.Match[bytes]) -> None:
        if line["start"] or (line["failure"] and not self._runs):
            self._reading.keep(500)
            self._runs.append(_Run(int(line["total"])))
        if line["start"] or not self._runs:
            return
        run = self._runs[-1]
        if line["closing"]:
            run.closing.add(line["closing"])
            return
        result = Result(TestId(self._binary, decode(line["name"])), Outcome.PASS, int(line["ms"] or 0))
        self._reading.keep_result(result)
        if line["failure"]:
            if run.tries and run.tries[-1].id == result.id:
                result = run.tries.pop()
            note = f"gtest-parallel reports: {one_line(decode(line['failure']), 300)}"
            result = result._replace(outcome=Outcome.FAIL, note=note)
            run.failed.add(result.id.name)
        else:
            run.retries += result.id.name in run.failed
        run.tries.append(result)

    def finish(self, failed: Container[str]) -> Imported:
        """`failed` holds the tests whose own output shows their failure."""
        found = Imported()
        for run in self._runs:
            found.results += [
                result for result in run.tries if result.outcome is Outcome.PASS or result.id.name not in failed
            ]
            found.errors += [RunError(self._binary, run.gap)] if run.gap else []
            found.filters.append("")  # the filter of each process is gtest-parallel's own
        return found
