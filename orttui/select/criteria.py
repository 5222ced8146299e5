"""The single criteria by which tests are chosen."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from orttui.catalog.catalog import Catalog
from orttui.catalog.ctest_regex import check_pattern, first_match
from orttui.model.binary import Binary
from orttui.model.filter import Filter
from orttui.model.names import fixture_of, is_generated_from, suite_of
from orttui.model.options import Shard
from orttui.model.tests import TestId


def holds_unknown_tests(binary: Binary) -> bool:
    """Any filter might match a program that could not be listed."""
    return bool(binary.error or binary.cases_unknown) and binary.registered and not binary.package


def may_generate(binary: Binary, texts: Iterable[str], fits: Callable[[str, str], object]) -> list[str]:
    """The provisional rows whose instances a text may mean. `fits` gets the text up to the row's end, and the row."""
    rows = []
    for text in texts if binary.is_provisional else ():
        for name in binary.names:
            start, function, rest = text.partition(name.rpartition(".")[2])
            if function and is_generated_from(function + rest, function) and fits(start + function, name):
                rows.append(name)
    return rows


def by_filter(catalog: Catalog, text: str) -> list[TestId]:
    """With the tests that CTest does not run."""
    wanted, tests = Filter(text), []
    patterns = [pattern for pattern in positive_patterns(text) if "test" in pattern]
    for binary in catalog.binaries:
        whole = holds_unknown_tests(binary) or (binary.unlistable and wanted.select(binary.unlisted))
        names = binary.names if whole else wanted.select(binary.names)
        if more := may_generate(binary, patterns, lambda start, name: Filter(start).matches(name)):
            names = list(filter({*names, *more}.__contains__, binary.names))
        tests += [TestId(binary.name, name) for name in names]
    return tests


def positive_patterns(text: str) -> list[str]:
    """Those of a filter that name some tests, and so not `*`."""
    return [pattern for pattern in text.partition("-")[0].split(":") if pattern.strip("*.")]


def without_match(patterns: Sequence[str], catalog: Catalog, *, registered_only: bool = False) -> list[str]:
    if not patterns:
        return []
    names = [
        name
        for binary in catalog.binaries
        for name in (binary.names + binary.unlisted if binary.unlistable else binary.names)
        if not registered_only or binary.is_registered(name)
    ]
    exact = set(names)
    return [pattern for pattern in patterns if pattern not in exact and not Filter(pattern).select(names)]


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
            return any(matches(launch.labels) for launch in binary.launches)
        return matches(binary.launch_of(name).labels)

    return [test for test in tests if chosen(catalog.by_name[test.binary], test.name)]


def _same_file(listed: str, wanted: Path) -> bool:
    # The compiler may have been given a relative path, and the user may type just a name.
    listed_parts = [part for part in PurePosixPath(listed.replace("\\", "/")).parts if part != ".."]
    shared = min(len(listed_parts), len(wanted.parts))
    if shared and tuple(listed_parts[-shared:]) == wanted.parts[-shared:]:
        return True
    return bool(listed) and Path(listed).resolve() == wanted.resolve()


def _listed_paths(catalog: Catalog, files: Sequence[Path]) -> set[str]:
    """These files, as the programs spell them."""
    names = {file.name for file in files}
    return {
        listed
        for listed in catalog.binaries_by_file
        if listed.replace("\\", "/").rpartition("/")[2] in names and any(_same_file(listed, file) for file in files)
    }


def by_files(catalog: Catalog, files: Sequence[Path]) -> set[TestId]:
    listed = _listed_paths(catalog, files)
    return {case.id for case in catalog.cases() if case.file in listed}


def binaries_declaring(catalog: Catalog, file: Path) -> set[str]:
    return {name for listed in _listed_paths(catalog, [file]) for name in catalog.binaries_by_file[listed]}


def in_shard(tests: Iterable[TestId], shard: Shard) -> list[TestId]:
    """A suite's shard depends on its name alone, so machines agree even when their lists differ."""
    return [
        test
        for test in tests
        if zlib.crc32(fixture_of(test.name).encode(errors="replace")) % shard.total == shard.number - 1
    ]


def with_namesakes(catalog: Catalog, tests: list[TestId], *, by_name: bool) -> list[TestId]:
    """Cases with one name are selected together. `by_name` leaves the choice to the name that gtest knows."""
    if not any(binary.namesakes for binary in catalog.binaries):
        return tests
    together: list[TestId] = []
    for test in tests:
        rows = catalog.by_name[test.binary].namesakes.get(test.name)
        if rows is None:
            together.append(test)
        elif not by_name or test.name == rows[0]:
            together += (TestId(test.binary, row) for row in rows)
    return list(dict.fromkeys(together))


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
