"""Tests, what happened to them, and what was made of it."""

from enum import StrEnum
from typing import NamedTuple

from orttui.model.sessions import Sessions


class Outcome(StrEnum):
    """What happened to a test."""

    PASS = "pass"
    FAIL = "fail"
    SKIP = "skip"
    CRASH = "crash"
    TIMEOUT = "timeout"
    ERROR = "error"
    DISABLED = "disabled"
    NOT_RUN = "not-run"


FAILING = frozenset({Outcome.FAIL, Outcome.CRASH, Outcome.TIMEOUT, Outcome.ERROR})
UNRUN = frozenset({Outcome.DISABLED, Outcome.NOT_RUN})


class Ending(StrEnum):
    """What lies behind a result's note, where code must know. The note's wording is free to change."""

    NOT_BUILT = "not-built"
    CANCELLED = "cancelled"
    EXITED = "exited"
    """Its process exited by itself, with no signal, before the test had passed."""
    NEVER_STARTED = "never-started"
    """A report shows that its set-up kept it from starting, but not why."""
    ONLY_LISTED = "only-listed"
    """The file is a listing of tests, not a report of a run."""


class Expected(StrEnum):
    """What a variant is expected to make of a test."""

    PASS = "pass"
    FAIL = "fail"
    CRASH = "crash"
    SKIP = "skip"
    FLAKY = "flaky"
    DISABLED = "disabled"
    ABSENT = "absent"
    UNKNOWN = "unknown"


EXPECTED_TO_FAIL = frozenset({Expected.FAIL, Expected.CRASH})


class Verdict(StrEnum):
    """How an outcome compares with what was expected."""

    OK = "ok"
    XFAIL = "xfail"
    XPASS = "xpass"
    FLAKY = "flaky"
    UNEXPECTED = "unexpected"
    ENVIRONMENT = "environment"


class TestId(NamedTuple):
    """Names one test of one binary."""

    binary: str
    name: str


class TestCase(NamedTuple):
    """A test, with the place where the source declares it."""

    binary: str
    name: str
    file: str = ""
    line: int = 0

    @property
    def id(self) -> TestId:
        return TestId(self.binary, self.name)


class Trace(NamedTuple):
    """One SCOPED_TRACE."""

    text: str
    file: str = ""
    line: int = 0


class Failure(NamedTuple):
    """One failed assertion, without its stack trace. `assertion_of` takes its text apart."""

    text: str
    """Up to the first blank line."""
    file: str = ""
    line: int = 0
    rest: str = ""
    """What follows that. Where gtest marks no end, it includes the test's own prints."""
    traces: tuple[Trace, ...] = ()
    """The innermost first."""
    times: int = 1
    """How often it failed so. Of a tolerance check's misses, the text is that of the worst."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: Failure\n{self.text}" if self.file else self.text


class OutputRef(NamedTuple):
    """Where a test's output lies on disk. A length of -1 means that it is still growing."""

    path: str
    offset: int
    length: int


class Turn(NamedTuple):
    """When a test ran: in which process of which run, and after how many others in it."""

    process: int
    earlier: int
    run: int = 0


class Result(NamedTuple):
    """What happened in one attempt at a test, or in all of its attempts together. No expectation is applied yet."""

    id: TestId
    outcome: Outcome
    ms: int = 0
    failures: tuple[Failure, ...] = ()
    note: str = ""
    """Why it was skipped or not run, or how its process ended."""
    signal: str = ""
    excerpt: str = ""
    """The start and the end of a failing test's output, for rules to search."""
    notices: tuple[str, ...] = ()
    """The names of the profile's notices that the output holds."""
    output: OutputRef | None = None
    seed: int | None = None
    attempts: tuple[tuple[Outcome, int | None], ...] = ()
    """The outcome and seed of each try, when there was more than one."""
    flaked: Outcome | None = None
    """How it failed before a retry passed. The failures and the output are those of that try."""
    program_id: int = 0
    """The `program_id` of the files that produced it. 0 for a result that was read from a log."""
    ending: Ending | None = None
    exit_status: int | None = None
    """The status with which its process exited before the test had passed, where that is known."""
    turn: Turn | None = None
    """For a test that `flaked`, that of the try that failed."""
    threads: int = 0
    """The thread limit that orttui gave a test that failed; 0 for none."""
    last_prints: str = ""
    """The end of a crashed test's output in a second run, on a terminal. It is only shown, never judged."""
    sessions: Sessions | None = None
    """None where they could not be observed."""

    @property
    def failed_as(self) -> Outcome | None:
        """How it failed, also if a retry then passed."""
        outcome = self.flaked or self.outcome
        return outcome if outcome in FAILING else None

    @property
    def message(self) -> str:
        parts = [self.note, *map(str, self.failures[:20])]
        return "\n".join(filter(None, parts))


class Expectation(NamedTuple):
    """An expected status, with the rule or the condition behind it."""

    expected: Expected
    reason: str = ""
    file: str = ""
    line: int = 0
    likely: bool = False
    """Only a related variant suggests it. It excuses nothing, and a pass is no surprise."""

    @property
    def word(self) -> str:
        return f"{self.expected}?" if self.likely else self.expected.value

    @property
    def explanation(self) -> str:
        return f"{self.reason} ({self.file}:{self.line})" if self.file else self.reason


class Judgement(NamedTuple):
    """A verdict, with its reason and the rule or the baseline entry behind it."""

    verdict: Verdict
    red: bool = False
    """Whether it keeps the run from being green."""
    reason: str = ""
    hint: str = ""
    file: str = ""
    line: int = 0


class Judged(NamedTuple):
    """A result together with its verdict."""

    result: Result
    judgement: Judgement
