"""Groups tests into units, and units into the batch that one process runs."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from orttui.catalog.gtest_flags import read_flags
from orttui.model.binary import Binary, Launch
from orttui.model.filter import Filter, compact_patterns
from orttui.model.names import fixture_of, suite_of
from orttui.model.tests import TestId
from orttui.system.programs import FILTER_LIMIT

FIRST_GUESS_SECONDS = 0.003
_SHORTEST_TEST_SECONDS = 0.0002
_SHORTEST_START_SECONDS = 0.02
# Work is held back, to even out wrong estimates, while one more process costs under 1/30 of it; 1/5 if it is untimed.
_STARTS_WORTH_SPLITTING = 30
_STARTS_WORTH_SPLITTING_UNTIMED = 5
_LARGEST_PART = 2 / 3
# So many tests of unknown length even out by themselves.
_MANY_TESTS = 2000
# A first guess can be this many times too high.
_DOUBT = 3
# Suites are named as splittable because they are long. Until it is timed, one counts as so many ordinary tests.
_LONG_SUITE_TESTS = 3000


@dataclass(eq=False)
class Unit:
    """Tests that stay together: one suite, one test that must run alone, or a program that is not split."""

    binary: Binary
    launch: Launch
    names: list[str]
    seed: int
    suite_lock: tuple[str, str] | None
    known_seconds: float = 0.0
    unknown_tests: float = 0
    """The tests with no remembered time, counted in ordinary tests."""
    filter_size: int = 0
    own_process: bool = False
    one_by_one: bool = False
    """Its worker starts a process for each of its registrations, one after another."""
    exclusive: bool = False
    """Nothing else may run beside it."""
    checks_exit: bool = False
    """Its tests have their results. Its process is started just to see how that ends."""
    only_disabled: bool = False
    """All that a registration runs, and all disabled. Its process is started just to see how that ends."""

    threads: int | None = None
    """The thread limit with which one of its tests failed; 0 for none. If None, it depends on what else runs."""
    has_known_failure: bool = False
    """Such units share no process with others, which keeps the check of their exit status short."""

    def seconds(self, guess: float) -> float:
        return self.known_seconds + self.unknown_tests * guess

    @property
    def batch_key(self) -> object:
        if self.own_process:
            return self
        return self.binary, id(self.launch), self.seed, self.threads, self.has_known_failure, self.checks_exit


def _within_filter_limit(binary: Binary, names: list[str]) -> Iterator[tuple[list[str], int]]:
    size = sum(len(pattern.encode(errors="replace")) + 1 for pattern in compact_patterns(names, binary.suite_sizes))
    if size <= FILTER_LIMIT or len(names) == 1:
        yield names, size
    else:
        yield from _within_filter_limit(binary, names[: len(names) // 2])
        yield from _within_filter_limit(binary, names[len(names) // 2 :])


def _tests_in(binary: Binary, members: list[str]) -> int:
    """How many tests the suites of these have, selected or not."""
    return max(sum(binary.suite_sizes.get(suite, 0) for suite in set(map(suite_of, members))), len(members))


def start_seconds(binary: Binary) -> float:
    return max(binary.start_seconds, _SHORTEST_START_SECONDS)


def shared_registrations(binary: Binary) -> dict[str, str]:
    """The cases that are registered together, as a test's parameters are by gtest_add_tests, with their filter."""
    commands = (launch.command for launch in binary.registrations.values())
    filters = (read_flags(command).values.get("filter", "") for command in commands if "*" in "".join(command))
    return {name: text for text in filters if "*" in text for name in Filter(text).select(binary.names)}


def _timed(unit: Unit, remembered_ms: Mapping[TestId, int], weight: float = 1) -> Unit:
    tests = (TestId(unit.binary.name, name) for name in unit.names) if remembered_ms else ()
    times = [ms for test in tests if (ms := remembered_ms.get(test)) is not None]
    unit.known_seconds = sum(times) / 1000 + len(times) * _SHORTEST_TEST_SECONDS
    if unit.one_by_one:
        unit.known_seconds += len(unit.names) * start_seconds(unit.binary)
    unit.unknown_tests = (len(unit.names) - len(times)) * weight
    return unit


def whole_units(binary: Binary, seeds: Mapping[str, int], remembered_ms: Mapping[TestId, int]) -> list[Unit]:
    """One process for the program. Where seeds or a long filter force more, they run one after another."""
    groups: dict[int, list[str]] = {}
    for name, seed in seeds.items():
        groups.setdefault(seed, []).append(name)
    units = []
    for seed, members in groups.items():
        needs_no_filter = is_all_of(binary, members)
        for names, _ in [(members, 0)] if needs_no_filter else _within_filter_limit(binary, members):
            unit = Unit(binary, binary.launch_of(names[0]), names, seed, (binary.name, ""), own_process=True)
            units.append(_timed(unit, remembered_ms))
    return units


def is_all_of(binary: Binary, names: Sequence[str]) -> bool:
    """Whether the registered filter selects just these."""
    return len(names) > 1 and not binary.left_out and binary.is_whole_registration(names)


def make_units(
    binary: Binary,
    seeds: Mapping[str, int],
    remembered_ms: Mapping[TestId, int],
    *,
    split_suites: bool,
    splittable: Sequence[str] = (),
    one_by_one: bool = False,
    apart: Container[TestId] = (),
) -> list[Unit]:
    """`seeds` holds the selected names, each with its seed. `splittable` holds patterns of suites.

    The tests in `apart` share no unit with the rest of their suite.
    """
    groups: dict[tuple[str, int, int, bool], list[str]] = {}
    for name, seed in seeds.items():
        is_apart = bool(apart) and TestId(binary.name, name) in apart
        groups.setdefault((fixture_of(name), id(binary.launch_of(name)), seed, is_apart), []).append(name)
    units = []
    filters = [Filter(pattern) for pattern in splittable if pattern]
    for (fixture, _, seed, _), members in groups.items():
        named = any(pattern.matches(fixture) for pattern in filters)
        split = split_suites or named
        weight = max(_LONG_SUITE_TESTS / _tests_in(binary, members), 1) if named else 1
        parts = [[name] for name in members] if split else [members]
        for names, size in (piece for part in parts for piece in _within_filter_limit(binary, part)):
            unit = Unit(
                binary,
                binary.launch_of(names[0]),
                names,
                seed,
                suite_lock=None if split else (binary.name, fixture),
                filter_size=size,
                own_process=not binary.is_gtest,
                one_by_one=one_by_one,
            )
            units.append(_timed(unit, remembered_ms, weight))
    return units


def _fair_share(work: float, loads: Iterable[float]) -> float:
    """How much an idle worker should take so that all finish together."""
    share, total, workers = work, work, 1
    for load in sorted(loads):
        if load < share:
            total, workers = total + load, workers + 1
            share = total / workers
    return share


def _target_seconds(group: list[Unit], share: float, start: float, guess: float | None, workers: int) -> float:
    """How much of its share a worker takes. The rest is held back to even out wrong estimates."""
    unknown = sum(unit.unknown_tests for unit in group)
    guessed = unknown * (guess or FIRST_GUESS_SECONDS)
    work = guessed + sum(unit.known_seconds for unit in group)

    def between(timed: float, untimed: float) -> float:
        return timed + (untimed - timed) * guessed / work

    if guess is None and unknown:
        ordinary = all(unit.unknown_tests <= len(unit.names) for unit in group)
        many = ordinary and unknown * min(1, share / work) >= _MANY_TESTS
        if many and share <= start * _STARTS_WORTH_SPLITTING * _DOUBT:
            return share
    elif share <= start * between(_STARTS_WORTH_SPLITTING, _STARTS_WORTH_SPLITTING_UNTIMED):
        return share
    # The more workers there are, the likelier that one untimed batch is far longer than it looks.
    part = between(_LARGEST_PART, min(_LARGEST_PART, 1.5 / workers))
    return max(share * part, min(share * _LARGEST_PART, start * _STARTS_WORTH_SPLITTING_UNTIMED))


def _mixed(group: list[Unit], seconds: Mapping[Unit, float], part: float) -> list[Unit]:
    """Puts this part of the long and of the short units first.

    The longest times are partly bad luck, so a worker that had only those would be done early.
    """
    first: list[Unit] = []
    others, owed = [], 0.0
    for unit in group:
        owed += seconds[unit] * part
        if not first or owed >= seconds[unit] / 2:
            first.append(unit)
            owed -= seconds[unit]
        else:
            others.append(unit)
    return first + others


def choose_batch(ready: Sequence[Unit], busy_for: Sequence[float], idle: int, guess: float | None) -> list[Unit]:
    """The longest work first. `idle` counts the other free workers; `guess` is the mean test so far."""
    seconds = {unit: unit.seconds(guess or FIRST_GUESS_SECONDS) for unit in ready}
    groups: dict[object, list[Unit]] = {}
    for unit in sorted(ready, key=seconds.__getitem__, reverse=True):
        groups.setdefault(unit.batch_key, []).append(unit)
    group = max(groups.values(), key=lambda units: sum(map(seconds.__getitem__, units)))
    work = sum(map(seconds.__getitem__, group))
    start = start_seconds(group[0].binary)
    launch, workers = group[0].launch, len(busy_for) + idle + 1
    if launch.serial or launch.locks or 2 * max(launch.processors, 1) > workers:
        # No second process of it could run beside this one.
        target = work
    else:
        share = _fair_share(sum(seconds.values()), [*busy_for, *[0.0] * idle])
        target = _target_seconds(group, share, start, guess, workers)
        # A remainder shorter than a start-up isn't worth a process of its own.
        if target == share and not idle and work - share < start:
            target = work
        elif target == share:
            group = _mixed(group, seconds, share / work)
    batch: list[Unit] = []
    taken, size = 0.0, 0
    for unit in group:
        if not batch or (taken + seconds[unit] <= target * 1.0001 and size + unit.filter_size <= FILTER_LIMIT):
            batch.append(unit)
            taken, size = taken + seconds[unit], size + unit.filter_size
    return batch
