"""Plays known test times through the real scheduler, on simulated workers and a simulated clock."""

import csv
import heapq
import lzma
from typing import NamedTuple

from orttui.model.binary import Binary, Launch
from orttui.model.tests import TestId
from orttui.run.plan import make_units
from orttui.run.scheduler import Scheduler

START_SECONDS = 0.2


class Played(NamedTuple):
    start: float
    end: float
    units: list


def recorded_ms(build, outcomes=("pass", "fail", "skip", "crash")):
    """From a build's results.tsv.xz: the tests that ended so, in the order of their program."""
    with lzma.open(build / "results.tsv.xz", "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return {TestId(row["binary"], row["test"]): int(row["ms"] or 0) for row in rows if row["status"] in outcomes}


def units_of(times, remembered, splittable=()):
    units = []
    for program in dict.fromkeys(test.binary for test in times):
        names = [test.name for test in times if test.binary == program]
        binary = Binary(program, Launch((program,), "."), is_gtest=True, names=names, start_seconds=START_SECONDS)
        units += make_units(binary, dict.fromkeys(names, 1), remembered, split_suites=False, splittable=splittable)
    return units


def replay(units, times, workers):
    """Every process, each of which pays for a start-up."""
    now, idle, ending, played = 0.0, list(range(workers)), [], []
    scheduler = Scheduler(list(units), workers, clock=lambda: now)
    while True:
        while idle and (batch := scheduler.take_now(idle[-1], now)):
            spans = [times[TestId(unit.binary.name, name)] / 1000 for unit in batch for name in unit.names]
            played.append(Played(now, now + START_SECONDS + sum(spans), batch))
            heapq.heappush(ending, (played[-1].end, idle.pop(), len(spans), sum(spans)))
        if not ending:
            return played
        now, worker, tests, seconds = heapq.heappop(ending)
        scheduler.give_back(worker, [], tests, seconds)
        idle.append(worker)


def against_the_limit(played, times, workers):
    """The run's length over the larger of an even share and the longest test."""
    return max(one.end for one in played) * 1000 / max(sum(times.values()) / workers, *times.values())
