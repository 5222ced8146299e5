import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.profile import load_profiles
from orttui.model.names import fixture_of
from orttui.model.tests import TestId
from tests.support.replay import against_the_limit, recorded_ms, replay, units_of

SUITES = st.dictionaries(
    st.sampled_from(["Long", "Each/Long", "LongToo", "Files", "Each/Files", "Typed/0", "Typed/1"]),
    st.lists(st.integers(0, 9000), min_size=1, max_size=6),
    min_size=1,
)


def times_of(suites):
    return {
        TestId("b", f"{suite}.t/{n}" if "Each" in suite else f"{suite}.t{n}"): ms
        for suite, all_ms in suites.items()
        for n, ms in enumerate(all_ms)
    }


def at_once(played):
    """For the start of each process, all that run then."""
    return [[other for other in played if other.start <= one.start < other.end] for one in played]


@given(SUITES, st.integers(1, 6), st.booleans())
def test_every_test_runs_once_and_only_splittable_suites_run_twice_at_once(suites, workers, timed):
    times = times_of(suites)
    played = replay(units_of(times, times if timed else {}, ["Long*"]), times, workers)
    assert sorted(name for one in played for unit in one.units for name in unit.names) == sorted(t.name for t in times)
    for running in at_once(played):
        fixtures = [name for one in running for name in {fixture_of(unit.names[0]) for unit in one.units}]
        whole = [name for name in fixtures if not name.startswith("Long")]
        assert len(whole) == len(set(whole))


@given(st.lists(st.integers(1, 6), min_size=1, max_size=8), st.integers(1, 5))
def test_processors_count_against_the_workers_and_too_many_run_alone(wanted, workers):
    times = {TestId(f"b{number}", "S.t"): 1000 + number for number in range(len(wanted))}
    units = units_of(times, times)
    for unit, processors in zip(units, wanted, strict=True):
        unit.launch = unit.launch._replace(processors=processors)
    played = replay(units, times, workers)
    assert len(played) == len(wanted)
    for running in at_once(played):
        assert len(running) == 1 or sum(one.units[0].launch.processors for one in running) <= workers
    if sum(wanted) <= workers:
        assert {one.start for one in played} == {0}


@pytest.mark.parametrize("timed", [True, False])
def test_a_splittable_suite_spreads_over_the_workers(timed):
    times = times_of({"Long": [5000] * 8, "Files": [100] * 20})
    assert against_the_limit(replay(units_of(times, times if timed else {}, ["Long"]), times, 4), times, 4) < 1.3


def test_very_many_untimed_tests_take_one_process_a_worker():
    times = times_of({f"S{number}": [1] * 25 for number in range(200)})
    assert len(replay(units_of(times, {}), times, 2)) == 2


def test_orts_suite_keeps_sixteen_workers_busy_and_no_writer_of_files_is_split(shared):
    times, profile = recorded_ms(shared / "builds/cpu"), load_profiles()["onnxruntime"]
    assert against_the_limit(replay(units_of(times, times, profile.splittable), times, 16), times, 16) < 1.2
    rows = (shared / "builds/cpu/files_written.tsv").read_text().splitlines()[1:]
    assert {fixture_of(name) for row in rows for name in row.split("\t")[1].split()}.isdisjoint(profile.splittable)
