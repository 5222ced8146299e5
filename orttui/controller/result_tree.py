"""Each test's latest result, in a tree of binaries and suites with running totals."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby

from orttui.expect.judge import Judge
from orttui.model.names import suite_of
from orttui.model.report import by_cause, passed_only_alone, was_not_reached
from orttui.model.tests import (
    EXPECTED_TO_FAIL,
    UNRUN,
    Expectation,
    Expected,
    Judged,
    Outcome,
    OutputRef,
    TestId,
    Verdict,
)
from orttui.report.history import replaces_earlier

_PASSES = Expectation(Expected.PASS)
_NUMBER = re.compile(r"\d+")


class State(StrEnum):
    """The most pressing first."""

    RED = "red"
    RUNNING = "running"
    QUEUED = "queued"
    UNREACHED = "unreached"
    """Never green, but no failure to look at either."""
    ODD = "odd"
    """Flaky, or an xpass that only informs."""
    XFAIL = "xfail"
    PASSED = "passed"
    RAN_NOTHING = "ran nothing"
    SKIPPED = "skipped"
    NONE = "none"


def state_of(judged: Judged) -> State:
    result, judgement = judged
    if judgement.red:
        return State.UNREACHED if was_not_reached(judged) else State.RED
    if judgement.verdict is Verdict.OK and result.sessions and result.sessions.ran_nothing:
        return State.RAN_NOTHING
    if judgement.verdict is Verdict.OK:
        return State.PASSED if result.outcome is Outcome.PASS else State.SKIPPED
    return State.XFAIL if judgement.verdict is Verdict.XFAIL else State.ODD


@dataclass(eq=False)
class Group:
    """A binary, a suite or a cause. It holds either groups or tests."""

    label: str
    binary: str = ""
    parent: "Group | None" = None
    children: list["Group"] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    size: int = 0
    counts: Counter[State] = field(default_factory=Counter)
    """Tests with no result are not counted."""
    ms: int = 0
    stale: int = 0
    expected_failures: int = 0
    note: str = ""
    changes: int = 0
    """Goes up whenever one of its tests changes."""

    @cached_property
    def lines(self) -> str:
        """The names, each between newlines."""
        return "\n".join(["", *self.names, ""])

    @cached_property
    def lowered_lines(self) -> str:
        return self.lines.lower()

    @cached_property
    def lowered_start(self) -> str:
        """What all of its names start with."""
        return os.path.commonprefix(self.names).lower()  # noqa: RUF071 - by character is what is wanted

    def common_state(self) -> State | None:
        """If nothing that is counted tells its tests apart."""
        if self.expected_failures or self.stale not in (0, self.size):
            return None
        for state, number in self.counts.items():
            if number:
                return state if number == self.size else None
        return State.NONE

    def leaves(self) -> Iterable["Group"]:
        return self.children or (self,)


def natural(name: str) -> str:
    """To sort by, so that 9 comes before 10."""
    return _NUMBER.sub(lambda number: number[0].zfill(12), name.lower())


class ResultTree:
    """The latest result and the state of every test."""

    def __init__(self, names_by_binary: Mapping[str, list[str]], program_ids: Mapping[str, int] = {}) -> None:
        self.groups: list[Group] = []
        self.results: dict[TestId, Judged] = {}
        """A queued or running test keeps its earlier result here, in case the run never gets to it."""
        self.running: dict[TestId, OutputRef | None] = {}
        self.passed_only_alone: set[TestId] = set()
        self._program_ids = program_ids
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
            top.children.sort(key=lambda group: natural(group.label))

    @classmethod
    def of_results(cls, tests: list[Judged], judge: Judge) -> "ResultTree":
        names: dict[str, list[str]] = {}
        for result, _ in tests:
            names.setdefault(result.id.binary, []).append(result.id.name)
        tree = cls(names)
        tree.expect(judge, names)
        for judged in tests:
            tree.add(judged)
        return tree

    @property
    def reds(self) -> int:
        return sum(top.counts[State.RED] for top in self.groups)

    @property
    def stale(self) -> int:
        return sum(top.stale for top in self.groups)

    def suite(self, test: TestId) -> Group | None:
        return self._suites.get((test.binary, suite_of(test.name)))

    def state(self, test: TestId) -> State:
        return self._states.get(test, State.NONE)

    def result(self, test: TestId) -> Judged | None:
        """None while it is queued or running, so that no earlier result is taken for this run's."""
        return None if self.state(test) in (State.QUEUED, State.RUNNING) else self.results.get(test)

    def failing_seed(self, tests: Iterable[TestId]) -> int | None:
        """That of a failure among them, so that running it again reproduces it."""
        return next((self.results[test].result.seed for test in tests if self.state(test) is State.RED), None)

    def expectation(self, test: TestId) -> Expectation:
        return self._expected.get(test, _PASSES)

    def is_stale(self, judged: Judged | None) -> bool:
        """Whether the result is of an earlier build of its program."""
        if judged is None or not judged.result.program_id or judged.result.outcome in UNRUN:
            return False
        return self._program_ids.get(judged.result.id.binary, judged.result.program_id) != judged.result.program_id

    def _move(self, test: TestId, state: State, ms: int = 0, stale: int = 0) -> None:
        old, self._states[test] = self.state(test), state
        group = self.suite(test)
        while group:
            if old is not State.NONE:
                group.counts[old] -= 1
            if state is not State.NONE:
                group.counts[state] += 1
            group.ms, group.stale, group.changes = group.ms + ms, group.stale + stale, group.changes + 1
            group = group.parent

    def queue(self, tests: Iterable[TestId]) -> None:
        for test in tests:
            self.running.pop(test, None)
            self._move(test, State.QUEUED)

    def start(self, test: TestId, output: OutputRef | None) -> None:
        self.running[test] = output
        self._move(test, State.RUNNING)

    def add(self, judged: Judged) -> None:
        test, earlier = judged.result.id, self.results.get(judged.result.id)
        if earlier and not replaces_earlier(judged.result):
            judged = earlier
        self.results[test] = judged
        self.running.pop(test, None)
        if judged.result.flaked and passed_only_alone(judged.result):
            self.passed_only_alone.add(test)
        else:
            self.passed_only_alone.discard(test)
        ms = judged.result.ms - (earlier.result.ms if earlier else 0)
        self._move(test, state_of(judged), ms, self.is_stale(judged) - self.is_stale(earlier))

    def unqueue(self) -> None:
        """After a run that broke off, the tests that it left open are as they were."""
        self.running.clear()
        if any(top.counts[State.QUEUED] or top.counts[State.RUNNING] for top in self.groups):
            for test in [test for test, state in self._states.items() if state in (State.QUEUED, State.RUNNING)]:
                self._move(test, state_of(self.results[test]) if test in self.results else State.NONE)

    def set_program_ids(self, program_ids: Mapping[str, int]) -> None:
        self._program_ids = program_ids
        stale = self._totals(test for test, judged in self.results.items() if self.is_stale(judged))
        for group in (*self.groups, *self._suites.values()):
            group.stale = stale[group]

    def expect(self, judge: Judge, names: Mapping[str, list[str]]) -> None:
        self._expected = {
            test: expectation for binary in names for test, expectation in judge.unusual(binary, names[binary]).items()
        }
        failures = self._totals(
            test for test, expectation in self._expected.items() if expectation.expected in EXPECTED_TO_FAIL
        )
        for group in (*self.groups, *self._suites.values()):
            group.expected_failures = failures[group]

    def _totals(self, tests: Iterable[TestId]) -> Counter[Group | None]:
        totals = Counter(map(self.suite, tests))
        for suite, size in list(totals.items()):
            totals[suite and suite.parent] += size
        return totals

    def cause_groups(self) -> list[Group]:
        groups = []
        for cause in by_cause(filter(None, map(self.result, self.results))):
            top = Group(f"{cause.label}: {cause.reason}", size=len(cause.tests), note=cause.hint)
            in_order = sorted(cause.tests, key=lambda judged: judged.result.id)
            for binary, members in groupby(in_order, lambda judged: judged.result.id.binary):
                tests = list(members)
                names = [result.id.name for result, _ in tests]
                leaf = Group(binary, binary, top, names=names, size=len(names), counts=Counter(map(state_of, tests)))
                leaf.ms = sum(result.ms for result, _ in tests)
                top.children.append(leaf)
                top.counts, top.ms = top.counts + leaf.counts, top.ms + leaf.ms
            groups.append(top)
        return groups
