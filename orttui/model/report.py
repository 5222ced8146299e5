"""A finished run, or a triaged report, and what it adds up to."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from orttui.model.coverage import places_line
from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.sessions import places_of
from orttui.model.standing import Evidence, RunState, standing_of
from orttui.model.tests import UNRUN, Judged, Outcome, Result, TestId, Verdict
from orttui.model.text import count, duration, one_line

_SAY_NO_MORE = (Verdict.OK, Verdict.UNEXPECTED)


def status_of(judged: Judged) -> str:
    """One word for a result: its verdict where that says more than its outcome."""
    outcome, verdict = judged.result.outcome, judged.judgement.verdict
    return str(outcome if verdict in _SAY_NO_MORE else verdict)


def was_not_reached(judged: Judged) -> bool:
    return judged.result.outcome is Outcome.NOT_RUN and judged.judgement.verdict is Verdict.UNEXPECTED


def passed_only_alone(result: Result) -> bool:
    return bool(result.flaked and result.turn and result.turn.earlier)


def pass_rate(result: Result) -> str:
    """Empty for a test that was tried once, or whose tries differed in more than luck."""
    if len(result.attempts) < 2 or passed_only_alone(result):
        return ""
    passed = sum(outcome is Outcome.PASS for outcome, _ in result.attempts)
    seeds = list(
        dict.fromkeys(seed for outcome, seed in result.attempts if outcome not in (Outcome.PASS, Outcome.SKIP))
    )
    failing = f"; failing seeds: {', '.join(map(str, seeds[:10]))}{'…' if seeds[10:] else ''}" if seeds else ""
    return f"passed {passed} of {len(result.attempts)} ({passed * 100 // len(result.attempts)}%){failing}"


class Cause(NamedTuple):
    """The tests that got the same verdict for the same reason."""

    label: str
    red: bool
    reason: str
    hint: str
    tests: list[Judged]


def by_cause(tests: Iterable[Judged]) -> list[Cause]:
    """All but the plain passes, grouped: the red groups first, then the largest."""
    groups: dict[tuple[str, bool, str], Cause] = {}
    for judged in (judged for judged in tests if judged.judgement.verdict is not Verdict.OK or judged.result.notices):
        verdict, red, reason, hint, _, _ = judged.judgement
        keys = [("notice", False, notice) for notice in judged.result.notices if judged.result.outcome is Outcome.PASS]
        if verdict is not Verdict.OK:
            keys.append((verdict.value, red, reason))
        for key in keys:
            shared_hint = hint if key[0] in (Verdict.ENVIRONMENT, Verdict.XPASS) else ""
            groups.setdefault(key, Cause(*key, shared_hint, [])).tests.append(judged)
    return sorted(
        groups.values(),
        key=lambda cause: (not cause.red, cause.label == "notice", -len(cause.tests), cause.reason),
    )


@dataclass
class Report:
    """The judged results of one run or one triage."""

    project: str
    variant: str
    tests: list[Judged] = field(default_factory=list)
    errors: list[RunError] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    run: int | None = None
    seed: int | None = None
    shard: Shard | None = None
    seconds: float = 0.0
    state: RunState = RunState.FINISHED
    part: str = ""
    """How much of the build it covers, if not all."""
    commit: str = ""
    fail_flaky: bool = False
    allow_xpass: bool = False
    skipped_build: bool = False
    """It ran the programs as they were, without first building them."""

    @property
    def results(self) -> list[Result]:
        return [judged.result for judged in self.tests]

    @property
    def unexpected(self) -> int:
        return sum(judged.judgement.red for judged in self.tests)

    @property
    def ran_nothing(self) -> bool:
        """A shard may be empty; a whole run may not."""
        return self.shard is None and all(judged.result.outcome in UNRUN for judged in self.tests)

    @property
    def untested(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind == "untested"]

    @property
    def interrupted(self) -> bool:
        return self.state is RunState.CANCELLED

    @property
    def evidence(self) -> Evidence:
        red = [judged for judged in self.tests if judged.judgement.red]
        faults = sum(judgement.verdict is Verdict.ENVIRONMENT for _, judgement in red)
        not_run = sum(map(was_not_reached, red))
        return Evidence(
            state=self.state,
            unexpected=len(red) - faults - not_run,
            faults=faults,
            not_run=not_run,
            errors=len(self.errors),
            ran_nothing=self.ran_nothing,
            part=self.part,
            skipped_build=self.skipped_build,
            untested=tuple(problem.file.rpartition("/")[2] for problem in self.untested),
            order_dependent=sum(passed_only_alone(result) for result, _ in self.tests if result.flaked),
        )

    @property
    def exit_status(self) -> int:
        return standing_of(self.evidence).exit_status

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(map(status_of, self.tests)).most_common())

    @property
    def providers(self) -> dict[str, int]:
        """How many tests were seen to run on each."""
        observed = (result.sessions for result, _ in self.tests if result.sessions)
        return dict(Counter(provider for sessions in observed for provider in sessions.providers).most_common())

    @property
    def places_line(self) -> str:
        return places_line(self.results)

    @property
    def verdict_line(self) -> str:
        _, verdict, caveats = standing_of(self.evidence)
        return ". ".join([verdict, *(caveat.text for caveat in caveats)])

    @property
    def counts_line(self) -> str:
        return ", ".join(f"{number:,} {status}" for status, number in self.counts.items())


class Scope(NamedTuple):
    """What a selection stood for, so that its rerun takes in tests written since."""

    whole_filter: bool
    groups: list[tuple[str, str]]


class RunSummary(NamedTuple):
    """One line of a build's history."""

    id: int
    started: float
    filter: str
    seed: int
    counts: dict[str, int]
    verdict: str
    """Empty if it is still running, or was killed."""
    state: RunState
    shard: str | None
    commit: str
    options: dict[str, Any]
    seconds: float
    part: str
    skipped_build: bool

    def __str__(self) -> str:
        when = time.strftime("%b %d %H:%M", time.localtime(self.started))
        tests = count(sum(self.counts.values()), "test")
        facts = f"{tests}, seed {self.seed}  {self.commit[:8]}  {one_line(self.filter, 60)}"
        return f"{self.id:>4}  {when}  {self.verdict or 'Not finished'}  {facts}".rstrip()


def _in_brief(result: Result | None) -> str:
    if result is None:
        return "not run"
    places = "+".join(places_of(result.sessions))
    return f"{result.outcome}{places and ' on '}{places} {duration(result.ms / 1000)}"


class Change(NamedTuple):
    """One test's results in two runs."""

    id: TestId
    before: Result | None
    after: Result | None

    def __str__(self) -> str:
        return f"{one_line(self.id.name)}: {_in_brief(self.before)} → {_in_brief(self.after)}"


class Comparison(NamedTuple):
    """The tests that differ between two runs, by how they differ."""

    newly_failing: list[Change]
    fixed: list[Change]
    slower: list[Change]
    newly_skipped: list[Change]
    left_a_provider: list[Change]
    """They no longer run on a provider that they ran on, which is how a silent fallback shows."""
    vanished: list[Change]
    """Those of `only_before` that no program lists any more."""
    only_before: list[Change]
    only_after: list[Change]

    def sections(self) -> list[tuple[str, list[Change], bool]]:
        """Each with its title, and whether its tests are worth naming."""
        named = ("newly failing", "fixed", "much slower", "newly skipped", "stopped running on a provider", "vanished")
        titles = (*named, "ran only before", "ran only after")
        return [(title, changes, title in named) for title, changes in zip(titles, self, strict=True)]
