"""What a run reports as it goes. One stream feeds the display, the history and the reports."""

from typing import NamedTuple

from orttui.model.tests import Judged, OutputRef, Result, TestId


class TestStarted(NamedTuple):
    id: TestId
    output: OutputRef | None


class TestRequeued(NamedTuple):
    """The test will be tried again, so it has no outcome yet."""

    id: TestId


class TestWithdrawn(NamedTuple):
    """The program turned out no longer to have this test, so it gets no outcome."""

    id: TestId
    process_failed: bool = False
    """It ran unseen, in a process that CTest would have failed."""


class ProcessEnded(NamedTuple):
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


RawEvent = TestStarted | TestRequeued | TestWithdrawn | ProcessEnded | Result | RunError
Event = TestStarted | TestRequeued | Judged | RunError
