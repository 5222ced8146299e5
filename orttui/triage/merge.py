"""Makes one run of the results of several files, shards and repeats."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from orttui.model.events import RunError
from orttui.model.names import suite_of
from orttui.model.options import Shard
from orttui.model.tests import FAILING, Judged, Judgement, Outcome, Result, TestId
from orttui.read.capture import tallied
from orttui.read.imported import LoggedShard

_WORST_FIRST = (
    Outcome.CRASH, Outcome.TIMEOUT, Outcome.ERROR, Outcome.FAIL,
    Outcome.PASS, Outcome.SKIP, Outcome.NOT_RUN, Outcome.DISABLED,
)  # fmt: skip
_SHARDS_NAMED = 20


class Occurrence(NamedTuple):
    """One of the times that a test ran."""

    result: Result
    judge: Callable[[Result], Judgement]


def _worst(occurrences: list[Occurrence]) -> Judged:
    """Each failure is judged alone, so that a known one cannot cover for another."""
    occurrences.sort(
        key=lambda occurrence: (_WORST_FIRST.index(occurrence.result.outcome), not occurrence.result.flaked)
    )
    failing = [
        occurrence for occurrence in occurrences if occurrence.result.outcome in FAILING or occurrence.result.flaked
    ]
    judged = (Judged(result, judge(result)) for result, judge in failing or occurrences[:1])
    first = next(judged)
    result, judgement = (
        first if first.judgement.red else next((candidate for candidate in judged if candidate.judgement.red), first)
    )
    if len(occurrences) == 1:
        return first
    alike = [occurrence.result.failures for occurrence in failing if occurrence.result.outcome is result.outcome]
    notices = tuple(dict.fromkeys(notice for occurrence in occurrences for notice in occurrence.result.notices))
    excerpt = result.excerpt or next(
        (occurrence.result.excerpt for occurrence in failing if occurrence.result.excerpt), ""
    )
    failures = tallied(result.failures, *alike)
    observed = [occurrence.result.sessions for occurrence in occurrences if occurrence.result.sessions]
    sessions = max(observed, key=lambda seen: (len(seen.providers), seen.started), default=None)
    return Judged(result._replace(failures=failures, notices=notices, excerpt=excerpt, sessions=sessions), judgement)


def merged(occurrences: Iterable[Occurrence]) -> Iterable[Judged]:
    """One row for each test: a red failure before a known one, a failure before a pass, a pass before a skip."""
    by_test: dict[TestId, list[Occurrence]] = {}
    for occurrence in occurrences:
        by_test.setdefault(occurrence.result.id, []).append(occurrence)
    return map(_worst, by_test.values())


def _missing(binary: str, total: int, numbers: Iterable[int]) -> list[RunError]:
    names = [f"{number}/{total}" for number in numbers]
    more = f" and {len(names) - _SHARDS_NAMED:,} more" if len(names) > _SHARDS_NAMED else ""
    message = f"a shard is missing: no report for {', '.join(names[:_SHARDS_NAMED])}{more}"
    return [RunError(binary, message)] if names else []


def missing_run_shards(shards: Iterable[Shard]) -> list[RunError]:
    """Of `orttui run --shard`, which divides a whole build."""
    present = set(shards)
    return [
        error
        for total in sorted({shard.total for shard in present})
        for error in _missing("", total, (n for n in range(1, total + 1) if Shard(n, total) not in present))
    ]


def _by_program(shards: Sequence[LoggedShard], program_of: Callable[[list[str]], str]) -> list[list[LoggedShard]]:
    """A log does not name its program. Shards of one share suites, or their files differ only in digits."""
    parents = list(range(len(shards)))

    def root(index: int) -> int:
        while parents[index] != index:
            parents[index] = parents[parents[index]]
            index = parents[index]
        return index

    first_with: dict[tuple[int, str, str], int] = {}
    programs = [program_of(logged.names) for logged in shards]
    for index, (logged, program) in enumerate(zip(shards, programs, strict=True)):
        marks = [("file", re.sub(r"\d+", "", logged.binary)), *(("suite", suite_of(name)) for name in logged.names)]
        for mark in [("program", program)] if program else dict.fromkeys(marks):
            parents[root(index)] = root(first_with.setdefault((logged.shard.total, *mark), index))
    groups: dict[int, list[LoggedShard]] = {}
    for index, (logged, program) in enumerate(zip(shards, programs, strict=True)):
        groups.setdefault(root(index), []).append(logged._replace(binary=program or logged.binary))
    return list(groups.values())


def _lacking(group: list[LoggedShard], empty: Counter[Shard]) -> list[int]:
    """The numbers of the shards that this group lacks. It may still hold several programs, as one log does."""
    total = group[0].shard.total
    starts: dict[int, set[str]] = {number: set() for number in range(1, total + 1)}
    suites: dict[int, set[str]] = {number: set() for number in starts}
    spread: set[str] = set()
    for logged in group:
        starts[logged.shard.number].add(min(logged.names))
        sizes = Counter(map(suite_of, logged.names))
        suites[logged.shard.number] |= sizes.keys()
        # gtest deals tests out in turn, so a suite with two tests in one shard has one in every shard.
        spread |= {suite for suite, size in sizes.items() if size > 1}
    programs = max(map(len, starts.values()))
    # A shard is empty only if its program has fewer tests than there are shards.
    single = min((logged.shard.number for logged in group if len(logged.names) == 1), default=total)
    return [
        number
        for number in starts
        if len(starts[number]) + (empty[Shard(number, total)] if number > single else 0) < programs
        or not spread <= suites[number]
    ]


def missing_logged_shards(shards: Sequence[LoggedShard], program_of: Callable[[list[str]], str]) -> list[RunError]:
    """Of GTEST_TOTAL_SHARDS, which divides each program. `program_of` names that of some tests, if it can."""
    empty = Counter(logged.shard for logged in shards if not logged.names)
    groups = _by_program([logged for logged in shards if logged.names], program_of)
    errors = [
        error for group in groups for error in _missing(group[0].binary, group[0].shard.total, _lacking(group, empty))
    ]
    totals = {group[0].shard.total for group in groups}
    return errors + missing_run_shards(shard for shard in empty if shard.total not in totals)
