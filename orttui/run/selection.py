"""Ways to choose tests."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from orttui.catalog.catalog import Catalog, unmet_patterns
from orttui.catalog.ctest_regex import check_pattern, first_match
from orttui.model.binary import Binary
from orttui.model.filter import Filter
from orttui.model.names import fixture_of, suite_of
from orttui.model.options import Shard
from orttui.model.tests import TestId


def _matching(binary: Binary, chosen: Filter) -> list[str]:
    """What a broken or opaque program holds is unknown, so any filter might match it."""
    unknown = (binary.error or binary.opaque) and binary.registered
    if unknown or (binary.unfollowed and chosen.select(binary.unlisted)):
        return binary.names
    return chosen.select(binary.names)


def by_filter(catalog: Catalog, text: str, *, unregistered: bool = False) -> list[TestId]:
    """Without `unregistered`, a test that CTest does not run is taken only by a pattern that matches no other."""
    chosen = Filter(text)
    tests = [TestId(binary.name, name) for binary in catalog.binaries for name in _matching(binary, chosen)]
    return tests if unregistered else _as_ctest_would(catalog, tests, text)


def _as_ctest_would(catalog: Catalog, tests: list[TestId], text: str) -> list[TestId]:
    if all(binary.registered and not binary.left_out for binary in catalog.binaries):
        return tests
    registered = [test for test in tests if catalog.is_registered(test)]
    if len(registered) == len(tests):
        return tests
    unmet = unmet_patterns(text, catalog.binaries)
    asked = {
        TestId(one.name, name) for one in catalog.binaries for pattern in unmet for name in _matching(one, pattern)
    }
    return [test for test in tests if test in asked or catalog.is_registered(test)] if asked else registered


def label_matcher(patterns: Sequence[str]) -> Callable[[frozenset[str]], bool]:
    """As `ctest -L`: each pattern must be found in one of a test's labels."""
    for pattern in patterns:
        check_pattern(pattern, "--label")

    @cache
    def matches(labels: frozenset[str]) -> bool:
        return all(any(first_match([pattern], label) for label in labels) for pattern in patterns if pattern)

    return matches


def by_labels(catalog: Catalog, tests: Iterable[TestId], patterns: Sequence[str]) -> list[TestId]:
    matches = label_matcher(patterns)

    def chosen(binary: Binary, name: str) -> bool:
        if binary.error or not binary.built:  # its one row stands for all its registrations
            return any(matches(launch.labels) for launch in (binary.launch, *binary.case_launches.values()))
        return matches(binary.launch_of(name).labels)

    return [test for test in tests if chosen(catalog.by_name[test.binary], test.name)]


def _same_file(listed: str, wanted: Path) -> bool:
    # The compiler may have been given a relative path, and the user may type just a name.
    listed_parts = [part for part in PurePosixPath(listed.replace("\\", "/")).parts if part != ".."]
    shared = min(len(listed_parts), len(wanted.parts))
    if shared and tuple(listed_parts[-shared:]) == wanted.parts[-shared:]:
        return True
    return bool(listed) and Path(listed).resolve() == wanted.resolve()


def by_files(catalog: Catalog, files: Sequence[Path]) -> set[TestId]:
    listed = {file for binary in catalog.binaries for file, _ in binary.places}
    names = {file.name for file in files}
    matching = {
        file
        for file in listed
        if PurePosixPath(file.replace("\\", "/")).name in names and any(_same_file(file, one) for one in files)
    }
    return {case.id for case in catalog.cases() if case.file in matching}


def in_shard(tests: Iterable[TestId], shard: Shard) -> list[TestId]:
    """A suite's shard depends on its name alone, so machines agree even when their lists differ."""
    return [
        test
        for test in tests
        if zlib.crc32(fixture_of(test.name).encode(errors="replace")) % shard.total == shard.number - 1
    ]


def with_fixtures(catalog: Catalog, tests: list[TestId]) -> list[TestId]:
    """Adds the CTest tests that set up and clean up what these require, as ctest does."""
    helpers = {
        TestId(binary.name, name): launch.sets_up | launch.cleans_up
        for binary in catalog.binaries
        if binary.case_launches or binary.launch.sets_up or binary.launch.cleans_up
        for name in binary.names
        if (launch := binary.launch_of(name)).sets_up or launch.cleans_up
    }
    chosen, added = dict.fromkeys(tests), tests
    while helpers and added:
        launches = (catalog.by_name[test.binary].launch_of(test.name) for test in added)
        required = {name for launch in launches if not launch.disabled for name in launch.requires}
        added = [test for test, fixtures in helpers.items() if fixtures & required and test not in chosen]
        chosen |= dict.fromkeys(added)
    return list(chosen)


def whole_groups(catalog: Catalog, tests: Iterable[TestId]) -> list[tuple[str, str]]:
    """The binaries (suite `*`) and suites that these tests cover entirely."""
    sizes = Counter((test.binary, suite_of(test.name)) for test in tests)
    totals: Counter[str] = Counter()
    for (name, _), size in sizes.items():
        totals[name] += size
    binaries = [name for name in totals if totals[name] == len(catalog.by_name[name].names)]
    return [(name, "*") for name in binaries] + [
        (name, suite)
        for (name, suite), size in sizes.items()
        if name not in binaries and size == catalog.by_name[name].suite_sizes.get(suite)
    ]


def in_groups(catalog: Catalog, groups: Iterable[tuple[str, str]]) -> list[TestId]:
    """What those groups hold now, tests written since included."""
    wanted = set(groups)
    involved = {name for name, _ in wanted}
    return [
        TestId(binary.name, name)
        for binary in catalog.binaries
        if binary.name in involved
        for name in binary.names
        if (binary.name, "*") in wanted or (binary.name, suite_of(name)) in wanted
    ]
