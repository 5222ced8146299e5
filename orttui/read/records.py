"""What is known of a process once it has ended. A live run and a log both yield these records."""

from enum import Enum, auto
from typing import NamedTuple

from orttui.model.tests import Failure, Result
from orttui.read.findings import ToolReport


class How(Enum):
    """The ways in which a process can end."""

    EXITED = auto()
    CRASHED = auto()
    """By a signal or a Windows exception. A log may show a crash without naming its signal."""
    TIMED_OUT = auto()
    CANCELLED = auto()
    REPLACED = auto()
    """orttui ended it between two tests, to go on in a new process."""
    OUTPUT_CUT = auto()
    """CTest kept only the start of its output."""
    UNKNOWN = auto()


class ProcessEnd(NamedTuple):
    """How a process ended, by the word of the operating system, a shell or CTest."""

    how: How = How.UNKNOWN
    note: str = "the log has no end for this test"
    """The same in words, for the user."""
    status: int | None = None
    """Its exit status. CTest does not print that of a failed test."""
    signal: str = ""
    by_pattern: bool = False
    """CTest failed it for what it printed, whatever its status."""


class ProcessRecord(NamedTuple):
    """All that one process's output shows, with how it ended."""

    binary: str
    attempts: tuple[Result, ...] = ()
    """The tests that came to their end, in their order."""
    open_test: Result | None = None
    """The test that was still running. Its outcome follows from `end`."""
    end: ProcessEnd = ProcessEnd()
    asked: tuple[str, ...] | None = None
    """The tests that orttui gave it. None for a log, which has only gtest's own counts."""
    announced: int | None = None
    """The number of tests in gtest's first line."""
    counted: int | None = None
    """The number of tests in gtest's summary. None if it printed no summary."""
    suite_setting_up: str | None = None
    stray_failures: tuple[Failure, ...] = ()
    """Those that belong to no test, such as a failed tear-down."""
    stray_output: str = ""
    last_output: str = ""
    """What it printed after its last test."""
    reports: tuple[ToolReport, ...] = ()
    failures_counted: int | None = None
    """The number in gtest's closing list of failures."""
    failures_listed: tuple[str, ...] = ()
    only_listed: tuple[str, ...] = ()
    """Those of the closing list whose failure the log does not show anywhere."""
    skipped_by_fail_fast: frozenset[str] = frozenset()
