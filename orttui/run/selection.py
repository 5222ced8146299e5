"""Ways to choose tests."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from orttui.catalog.catalog import Catalog
from orttui.model.filter import Filter
from orttui.model.names import fixture_of, suite_of
from orttui.model.options import Shard
from orttui.model.tests import TestId


def by_filter(catalog: Catalog, text: str) -> list[TestId]:
    """A binary that failed to list is always selected, since the filter might match its tests."""
    chosen = Filter(text)
    return [
        TestId(binary.name, name)
        for binary in catalog.binaries
        for name in (binary.names if binary.error else chosen.select(binary.names))
    ]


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
    helpers = [binary for binary in catalog.binaries if binary.launch.sets_up or binary.launch.cleans_up]
    chosen = dict.fromkeys(tests)
    while helpers:
        required = {name for test in chosen for name in catalog.by_name[test.binary].launch_of(test.name).requires}
        needed = [binary for binary in helpers if (binary.launch.sets_up | binary.launch.cleans_up) & required]
        if not needed:
            break
        helpers = [binary for binary in helpers if binary not in needed]
        chosen |= dict.fromkeys(TestId(binary.name, name) for binary in needed for name in binary.names)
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
