"""Gives each binary its rows, from what its program listed and how CTest registers it."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

from orttui.catalog.binaries import matters_without_tests, unique_name
from orttui.catalog.gtest_flags import read_flags
from orttui.catalog.listing import Listing
from orttui.catalog.python_listing import with_python_rows
from orttui.model.binary import Binary, Launch
from orttui.model.filter import Filter
from orttui.model.names import is_disabled

_NO_TESTS = r"Running 0 tests from 0 test"


def _filter_of(launch: Launch) -> Filter:
    return Filter(read_flags(launch.command, dict(launch.environment)).values.get("filter", ""))


def _as_registered(binary: Binary, name: str, note: str, cases: Iterable[str] = ()) -> Binary:
    launch = binary.registrations[name]
    row = name if binary.by_case else binary.name
    return Binary(
        row,
        launch,
        registered=binary.registered,
        note=note,
        names=[row],
        places=[("", 0)],
        unlisted=_filter_of(launch).select(list(cases)),
        libraries=binary.libraries,
        stamps=binary.stamps,
    )


def _whole(binary: Binary, listing: Listing) -> list[Binary]:
    note = listing.why_one_row or listing.error
    rows = [_as_registered(binary, name, note, listing.names) for name in binary.registrations]
    for row in rows:
        row.cases_unknown = listing.is_unsettled
        row.unlistable = True
    return rows


def _empty(binary: Binary) -> list[Binary]:
    rows = [_as_registered(binary, name, "it has no cases") for name in binary.registrations]
    for row in rows:
        if not row.launch.judges_process:
            row.launch = row.launch._replace(skip_patterns=(_NO_TESTS,))
    return rows


def _in_shard(binary: Binary, names: list[str]) -> list[str]:
    """gtest deals out the tests that it would run, one to each shard in turn."""
    if binary.shard is None:
        return names
    (index, total), dealt, chosen = binary.shard, 0, []
    for name in names:
        if dealt % total == index:
            chosen.append(name)
        dealt += binary.launch.run_disabled or not is_disabled(name)
    return chosen


def _launches_by_name(binary: Binary, names: list[str]) -> dict[str, Launch]:
    launches: dict[str, Launch] = {}
    for text, launch in binary.case_launches.items():
        if "*" in text:
            launches |= dict.fromkeys(Filter(text).select(names), launch)
    known = set(names) if binary.case_launches else set()
    return launches | {text: launch for text, launch in binary.case_launches.items() if text in known}


def _with_cases(binary: Binary, listing: Listing) -> list[Binary]:
    names = listing.names
    places = list(zip(map(listing.files.__getitem__, listing.file_numbers), listing.lines, strict=True))
    listed = replace(binary, names=names, places=places, start_seconds=listing.seconds)
    if binary.filter or binary.shard or len(set(names)) != len(names):
        matching = Filter(binary.filter).select(names)
        if not matching:
            return [replace(binary, error=f"it is registered with the filter {binary.filter}, which matches no test")]
        _narrow(listed, set(_in_shard(binary, matching)))
    if not listed.names:
        return _empty(binary)
    listed.case_launches = _launches_by_name(binary, listed.names)
    telling = [
        name for name, launch in binary.registrations.items() if binary.by_case and matters_without_tests(launch)
    ]
    known = set(names) if telling else set()
    filters = {name: _filter_of(binary.registrations[name]) for name in telling}
    gone = [name for name, wanted in filters.items() if wanted.text not in known and not wanted.select(names)]
    return [listed, *(_as_registered(binary, name, "the program has no such case") for name in gone)]


def _narrow(binary: Binary, wanted: set[str]) -> None:
    chosen = {name: place for name, place in zip(binary.names, binary.places, strict=True) if name in wanted}
    binary.unlisted = binary.unlisted + [name for name in binary.names if name not in chosen]
    binary.names, binary.places = list(chosen), list(chosen.values())


def _rows_of(binary: Binary, listing: Listing | None) -> list[Binary]:
    if listing is None:
        return [binary]
    if binary.package:
        return [with_python_rows(binary, listing)]
    if not binary.registered and not listing.error and not listing.names:
        return []  # a tool that only links gtest
    needs_fixture = any(launch.requires for launch in binary.registrations.values())
    # It is listed without its fixture, and may be unable to start so. A launcher may object to a listing alone.
    if listing.why_one_row or (listing.error and (needs_fixture or binary.launch.program)):
        return _whole(binary, listing)
    if listing.error:
        return [replace(binary, error=listing.error, error_output=listing.error_output)]
    return _with_cases(binary, listing) if listing.names else _empty(binary)


def _mark_left_out(binaries: list[Binary]) -> None:
    """A case that no registration runs is shown once. One that another binary runs is shown only there."""
    by_case = [binary for binary in binaries if binary.by_case and binary.case_launches.keys() != set(binary.names)]
    for binary in by_case:
        if binary.error or not binary.built:
            continue
        spare = [name for name in binary.names if name not in binary.case_launches]
        for other in binaries:
            if other is binary or other.path != binary.path:
                continue
            if other.is_gtest:
                shown = {*other.case_launches, *other.left_out} if other.by_case else set(other.names)
            else:
                shown = set(_filter_of(other.launch).select(spare))
            spare = [name for name in spare if name not in shown]
        binary.left_out = frozenset(spare)
        _narrow(binary, {*binary.case_launches, *spare})


def _with_namesakes(binary: Binary, listing: Listing | None) -> Binary:
    """Gives each further case of one name a numbered row."""
    if (
        not (listing and binary.is_gtest)
        or binary.error
        or binary.shard
        or len(set(listing.names)) == len(listing.names)
    ):
        return binary
    counts = Counter(listing.names)
    names: list[str] = []
    namesakes: dict[str, tuple[str, ...]] = {}
    places, launches, left_out = [], dict(binary.case_launches), set(binary.left_out)
    for name, place in zip(binary.names, binary.places, strict=True):
        rows = (name, *(f"{name} ({number})" for number in range(2, counts[name] + 1)))
        names += rows
        places += [place] * len(rows)
        if rows[1:]:
            namesakes |= dict.fromkeys(rows, rows)
            launches |= dict.fromkeys(rows, launches[name]) if name in launches else {}
            left_out.update(rows if name in left_out else ())
    return replace(
        binary, names=names, places=places, namesakes=namesakes, case_launches=launches, left_out=frozenset(left_out)
    )


def with_rows(found: Iterable[Binary], listings: Mapping[str, Listing]) -> list[Binary]:
    """`listings` is by the name of the binary. Those that were found stay as they are."""
    binaries: dict[str, Binary] = {}
    for binary in (row for program in found for row in _rows_of(program, listings.get(program.name))):
        if binary.name in binaries:
            name = unique_name(binary.name, binaries)
            binary = replace(binary, name=name, names=binary.names if binary.is_gtest else [name])
        binaries[binary.name] = binary
    _mark_left_out(list(binaries.values()))
    return [_with_namesakes(binary, listings.get(binary.name)) for binary in binaries.values() if binary.names]
