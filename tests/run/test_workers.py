"""How much of the machine a run takes."""

import pytest

from orttui.detect.profile import load_profiles
from orttui.model.binary import Binary, Launch
from orttui.model.machine import Gpu
from orttui.model.options import RunOptions
from orttui.model.tests import TestId as Id
from orttui.run.plan import make_units
from orttui.run.scheduler import Scheduler
from orttui.run.workers import choose_workers


def gpus(*free_gib):
    return [Gpu(index, "GPU", uuid=f"GPU-{index}", free_bytes=int(free * 2**30)) for index, free in enumerate(free_gib)]


def chosen(found, version="1.29.0", cores=16, profile="onnxruntime", **options):
    return choose_workers(load_profiles()[profile], version, RunOptions(**options), cores, found)


@pytest.mark.parametrize(
    ("found", "version", "workers", "threads"),
    [
        (gpus(79), "1.29.0", 16, 2),
        (gpus(79), "1.100.0", 16, 2),
        (gpus(79), "", 16, 2),
        (gpus(8.5), "1.29.0", 4, 4),
        (gpus(0.5), "1.29.0", 1, 0),
        ([], "1.29.0", 1, 0),
        (gpus(79), "1.28.0", 4, 0),
        (None, "1.28.0", 4, 0),
        (None, "1.29.0", 8, 2),
    ],
)
def test_workers_follow_the_cores_the_free_memory_and_whether_ort_reads_the_limit(found, version, workers, threads):
    assert (chosen(found, version).number, chosen(found, version).threads) == (workers, threads)


def test_a_gpu_gets_as_many_workers_as_it_has_room_for():
    assert [gpu.index for gpu in chosen(gpus(6, 0.1, 2)).gpus] == [0, 2, 0, 0]
    assert [gpu.index for gpu in chosen(gpus(0.1, 1)).gpus] == [1]
    assert [gpu.index for gpu in chosen(gpus(2, 2), jobs=3).gpus] == [0, 1, 0]


def test_a_project_that_says_nothing_of_memory_gets_one_worker_a_gpu():
    assert chosen(gpus(79, 79), profile="paddle").number == 2


def test_an_older_ort_is_not_said_to_have_a_thread_limit(zoo):
    (zoo.as_ort().root / "VERSION_NUMBER").write_text("1.28.0\n")
    assert "THREADS" not in zoo.run("Script.*", "-j", 2).err
    (zoo.root / "VERSION_NUMBER").write_text("1.29.0\n")
    assert "ORT_INTRA_OP_NUM_THREADS=" in zoo.run("Script.*", "-j", 2).err


def units_of(names, **arguments):
    binary = Binary("a", Launch(("a",), "."), is_gtest=True, names=names)
    times = {Id("a", name): 60_000 for name in names}
    return make_units(binary, dict.fromkeys(names, 1), times, split_suites=False, **arguments)


def test_running_out_of_memory_halves_the_workers_once_for_the_batches_that_ran_together():
    scheduler = Scheduler(units_of([f"S{number}.T" for number in range(4)]), 4, clock=lambda: 5)
    batches = [scheduler.take_now(worker, 0) for worker in range(4)]
    for worker, batch in enumerate(batches):
        scheduler.back_off(worker)
        scheduler.give_back(worker, batch, 0, 0)
    assert [bool(scheduler.take_now(worker, 6)) for worker in range(4)] == [True, True, False, False]


def test_known_failures_are_kept_apart_so_that_no_pass_runs_twice_for_the_exit_status():
    units = units_of(["S.A", "S.Known", "S.B"], apart={Id("a", "S.Known")})
    assert [unit.names for unit in units] == [["S.A", "S.B"], ["S.Known"]]
    assert units[0].suite_lock == units[1].suite_lock
