"""What is known of each test right now, as a tree with running totals. Workers write; the screen reads."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby

from orttui.model.events import Event, TestRequeued, TestStarted
from orttui.model.names import suite_of
from orttui.model.report import by_cause
from orttui.model.tests import EXPECTED_TO_FAIL, Expectation, Expected, Judged, Outcome, OutputRef, TestId, Verdict

_PASSES = Expectation(Expected.PASS)


class State(StrEnum):
    NONE = "none"
    QUEUED = "queued"
    RUNNING = "running"
    RED = "red"
    UNREACHED = "unreached"
    """Never green, but no failure to look at either."""
    PASSED = "passed"
    XFAIL = "xfail"
    ODD = "odd"
    """Flaky, or an xpass that only informs."""
    SKIPPED = "skipped"


def state_of(judged: Judged) -> State:
    result, judgement = judged
    if result.outcome is Outcome.NOT_RUN and judgement.verdict is Verdict.UNEXPECTED:
        return State.UNREACHED
    if judgement.red:
        return State.RED
    if judgement.verdict is Verdict.OK:
        return State.PASSED if result.outcome is Outcome.PASS else State.SKIPPED
    return State.XFAIL if judgement.verdict is Verdict.XFAIL else State.ODD


@dataclass(eq=False, slots=True)
class Group:
    """A binary, a suite or a cause. It holds either groups or tests."""

    label: str
    binary: str = ""
    parent: "Group | None" = None
    children: list["Group"] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    size: int = 0
    counts: Counter[State] = field(default_factory=Counter)
    expected_failures: int = 0
    note: str = ""
    _lines: str = ""

    @property
    def lines(self) -> str:
        """The names, each between newlines."""
        self._lines = self._lines or "\n".join(["", *self.names, ""])
        return self._lines

    def tests(self) -> Iterator[TestId]:
        for leaf in self.children or (self,):
            for name in leaf.names:
                yield TestId(leaf.binary, name)


class Board:
    def __init__(self, names_by_binary: Mapping[str, list[str]]) -> None:
        self.groups: list[Group] = []
        self.results: dict[TestId, Judged] = {}
        self.running: dict[TestId, OutputRef | None] = {}
        self.binary_times: dict[str, int] = {}
        self._expected: dict[TestId, Expectation] = {}
        self._states: dict[TestId, State] = {}
        self._suites: dict[tuple[str, str], Group] = {}
        for binary, names in names_by_binary.items():
            top = Group(binary, binary, size=len(names))
            self.groups.append(top)
            if names == [binary]:
                top.names = names
                self._suites[binary, suite_of(binary)] = top
                continue
            start = 0
            for suite, run in groupby([name.partition(".")[0] if "." in name else "" for name in names]):
                end = start + len(list(run))
                if (binary, suite) not in self._suites:
                    self._suites[binary, suite] = Group(suite or "(no suite)", binary, top)
                    top.children.append(self._suites[binary, suite])
                group = self._suites[binary, suite]
                group.names += names[start:end]
                group.size, start = len(group.names), end

    @property
    def reds(self) -> int:
        return sum(top.counts[State.RED] for top in self.groups)

    def suite(self, test: TestId) -> Group | None:
        return self._suites.get((test.binary, suite_of(test.name)))

    def state(self, test: TestId) -> State:
        return self._states.get(test, State.NONE)

    def _move(self, test: TestId, state: State) -> None:
        old, self._states[test] = self.state(test), state
        group = self.suite(test)
        while group:
            if old is not State.NONE:
                group.counts[old] -= 1
            group.counts[state] += 1
            group = group.parent

    def apply(self, event: Event) -> None:
        if isinstance(event, Judged):
            test = event.result.id
            self.results[test] = event
            self.running.pop(test, None)
            self._move(test, state_of(event))
        elif isinstance(event, TestStarted):
            self.running[event.id] = event.output
            self._move(event.id, State.RUNNING)
        elif isinstance(event, TestRequeued):
            self.queue([event.id])

    def queue(self, tests: Iterable[TestId]) -> None:
        """Their earlier results go at once, so that none is taken for this run's."""
        for test in tests:
            self.results.pop(test, None)
            self.running.pop(test, None)
            self._move(test, State.QUEUED)

    def expect(self, unusual: dict[TestId, Expectation]) -> None:
        self._expected = unusual
        failures: Counter[Group | None] = Counter()
        for test, expectation in unusual.items():
            if expectation.expected in EXPECTED_TO_FAIL and (suite := self.suite(test)):
                failures.update((suite, suite.parent))
        for group in (*self.groups, *self._suites.values()):
            group.expected_failures = failures[group]

    def expectation(self, test: TestId) -> Expectation:
        return self._expected.get(test, _PASSES)

    def is_stale(self, test: TestId) -> bool:
        """Whether the result is of an earlier build of the binary."""
        judged, now = self.results.get(test), self.binary_times.get(test.binary)
        return bool(judged and now is not None and judged.result.binary_time != now)

    def stale_groups(self) -> set[Group | None]:
        times = self.binary_times
        suites = {
            self.suite(test)
            for test, judged in list(self.results.items())
            if times.get(test.binary, judged.result.binary_time) != judged.result.binary_time
        }
        return suites | {suite.parent for suite in suites if suite}

    def cause_groups(self) -> list[Group]:
        groups = []
        for cause in by_cause(list(self.results.values())):
            top = Group(f"{cause.label}: {cause.reason}", size=len(cause.tests), note=cause.hint)
            for binary, members in groupby(
                sorted(cause.tests, key=lambda one: one.result.id), lambda one: one.result.id.binary
            ):
                tests = list(members)
                names = [judged.result.id.name for judged in tests]
                top.children.append(
                    Group(
                        binary,
                        binary,
                        top,
                        names=names,
                        size=len(names),
                        counts=Counter(map(state_of, tests)),
                    )
                )
                top.counts += top.children[-1].counts
            groups.append(top)
        return groups
