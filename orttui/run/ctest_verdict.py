"""What CTest would make of a process, from its exit status and its whole output."""

import re
import time
from typing import NamedTuple

from orttui.catalog.ctest_regex import first_match
from orttui.model.binary import Launch
from orttui.model.events import RunError
from orttui.model.tests import FAILING, Failure, Outcome, Result, TestId
from orttui.model.text import without_escapes
from orttui.read.account import Account
from orttui.system.process import signal_name

_MOST_BYTES = 256 << 20
_LOOK_BACK_BYTES = 1 << 14
_LINE_END = re.compile(rb"\r+\n|\r*\0")


class CtestVerdict(NamedTuple):
    """The outcome that CTest gives a process."""

    outcome: Outcome
    reason: str = ""
    """Empty where the exit status says it all."""


def _as_ctest_reads(data: bytes | bytearray) -> bytes:
    return _LINE_END.sub(b"\n", without_escapes(bytes(data)))


class CtestWatch:
    """Follows one process's output for the properties that read it."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._wanted = launch.reads_output
        self._output = bytearray()
        self._searched = 0
        self.matched_at: float | None = None
        """When a pattern of TIMEOUT_AFTER_MATCH appeared."""

    def add(self, data: bytes) -> None:
        if not self._wanted or len(self._output) > _MOST_BYTES:
            return
        self._output += data
        if self._launch.timeout_patterns and self.matched_at is None and b"\n" in data:
            end = self._output.rindex(b"\n") + 1
            start = max(0, self._searched - _LOOK_BACK_BYTES)
            # CTest searches after each line, which shows only where `$` is used.
            by_line = any("$" in pattern for pattern in self._launch.timeout_patterns)
            while self.matched_at is None and self._searched < end:
                self._searched = self._output.index(b"\n", self._searched) + 1 if by_line else end
                if first_match(self._launch.timeout_patterns, _as_ctest_reads(self._output[start : self._searched])):
                    self.matched_at = time.monotonic()

    def _lines(self) -> bytes:
        output = _as_ctest_reads(self._output)
        return output + b"\n" if output and not output.endswith(b"\n") else output

    def forbidden_output(self) -> str:
        found = self._launch.fail_patterns and first_match(self._launch.fail_patterns, self._lines())
        return f"its output matches CTest's FAIL_REGULAR_EXPRESSION {found}" if found else ""

    def verdict(self, status: int) -> CtestVerdict:
        """For a process that ended by itself."""
        launch = self._launch
        if signal_name(status):
            return CtestVerdict(Outcome.CRASH)
        if len(self._output) > _MOST_BYTES:
            return CtestVerdict(Outcome.FAIL, f"its output is over {_MOST_BYTES >> 20} MiB, too much to search")
        output = self._lines()
        if found := first_match(launch.skip_patterns, output):
            return CtestVerdict(Outcome.SKIP, f"its output matches CTest's SKIP_REGULAR_EXPRESSION {found}")
        if status == launch.skip_code:
            return CtestVerdict(Outcome.SKIP, f"it exited with status {status}, CTest's SKIP_RETURN_CODE")
        reason = self.forbidden_output()
        if not reason and launch.pass_patterns and not first_match(launch.pass_patterns, output):
            reason = f"its output does not match CTest's PASS_REGULAR_EXPRESSION {';'.join(launch.pass_patterns)}"
        failed = bool(reason) or (status != 0 and not launch.pass_patterns)
        if launch.will_fail:
            return CtestVerdict(Outcome.PASS) if failed else CtestVerdict(Outcome.FAIL, "it passed, but has WILL_FAIL")
        return CtestVerdict(Outcome.FAIL if failed else Outcome.PASS, reason)

    def applied_to(self, account: Account, binary: str, status: int | None) -> Account:
        """The account of a gtest process as CTest's properties change it. `status` is None if orttui ended it."""
        launch = self._launch
        if not launch.judges_process:
            return account
        exited = status is not None and not signal_name(status)
        verdict = self.verdict(status or 0) if exited else CtestVerdict(Outcome.FAIL, self.forbidden_output())
        if verdict.outcome is Outcome.SKIP or (verdict.outcome is Outcome.PASS and launch.overrides_status):
            unreached = (Result(TestId(binary, name), Outcome.NOT_RUN) for name in account.unreached)
            return Account(tuple(_excused(result, verdict, launch) for result in (*account.results, *unreached)))
        if not verdict.reason:
            return account
        if not launch.case:
            return account._replace(errors=(RunError(binary, verdict.reason), *account.errors))
        if not exited:
            return account
        return account._replace(results=tuple(_failed(result, verdict) for result in account.results))


def _excused(result: Result, verdict: CtestVerdict, launch: Launch) -> Result:
    """The result of a test whose process CTest skips or passes."""
    if not launch.case and result.outcome in (Outcome.PASS, Outcome.SKIP):
        return result
    note = verdict.reason
    if result.outcome in FAILING and result.output:
        note = f"it failed, but {note}" if note else "it failed, which its CTest properties count as a pass"
    return Result(
        result.id,
        verdict.outcome,
        result.ms,
        note=note,
        notices=result.notices,
        output=result.output,
        sessions=result.sessions,
    )


def _failed(result: Result, verdict: CtestVerdict) -> Result:
    if result.outcome in FAILING:
        return result
    return result._replace(outcome=Outcome.FAIL, failures=(Failure(verdict.reason),), note="", ending=None)
