"""What a run reports as it goes. One stream feeds the display, the history and the reports."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from orttui.model.machine import Problem
from orttui.model.tests import Judged, OutputRef, Result, TestId


class TestStarted(NamedTuple):
    """A test has begun, and its output is growing at this place."""

    id: TestId
    output: OutputRef | None


class TestRequeued(NamedTuple):
    """The test will be tried again, so it has no outcome yet."""

    id: TestId


class ProcessTests(NamedTuple):
    """The tests that one process started, in their order."""

    number: int
    binary: str
    seed: int
    names: list[str]


class RunError(NamedTuple):
    """A failure that belongs to a process or a file, not to one test. It is never green."""

    binary: str
    message: str
    output: str = ""

    def __str__(self) -> str:
        return f"{self.binary}: {self.message}" if self.binary else self.message


class RunStarted(NamedTuple):
    """The selected tests are about to run."""

    tests: list[TestId]
    seed: int
    workers: int
    remembered_ms: Mapping[TestId, int]
    problems: list[Problem]
    reasons: Mapping[TestId, str]
    """Why a change selected each test, from the likeliest on."""
    thread_limits: Mapping[str, str]
    is_early: bool = False
    """These are only the likeliest tests of one program, and the others are still being built."""
    finished: Sequence[Judged] = ()
    """The results of that early part, whose tests are among `tests`."""


class RoundStarted(NamedTuple):
    """A repeated run has begun its next round."""

    round: int


RawEvent = TestStarted | TestRequeued | ProcessTests | Result | RunError
"""What the runner reports."""
RunEvent = RunStarted | RoundStarted | TestStarted | TestRequeued | Judged | RunError
"""The same after judging."""
