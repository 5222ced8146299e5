"""Hands batches to workers, keeping apart what must not run at once."""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from orttui.run.plan import FIRST_GUESS_SECONDS, Unit, choose_batch


def _must_follow(unit: Unit, other: Unit) -> bool:
    mine, theirs = unit.launch, other.launch
    return other is not unit and bool(
        other.binary.name in mine.depends
        or not mine.depends.isdisjoint(other.names)
        or mine.requires & theirs.sets_up
        or mine.cleans_up & (theirs.requires | theirs.sets_up)
    )


def _runs_alone(unit: Unit) -> bool:
    return unit.exclusive or unit.launch.serial


class _Running(NamedTuple):
    """The batch that a worker has."""

    units: list[Unit]
    started: float
    known_seconds: float
    unknown_tests: float

    @property
    def processors(self) -> int:
        return max(self.units[0].launch.processors, 1)


class Scheduler:
    """Holds the work that is waiting, and knows what each worker is running."""

    def __init__(self, units: list[Unit], workers: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._pending = units
        self._workers = workers
        self._clock = clock
        self._running: dict[int, _Running] = {}
        self._changed = threading.Condition()
        self._stopped = False
        self._backed_off_at = -math.inf
        self._tests_timed = 0.0
        self._seconds_timed = 0.0

    def _room(self) -> int:
        return self._workers - sum(batch.processors for batch in self._running.values())

    def _ready(self) -> list[Unit]:
        running = [unit for batch in self._running.values() for unit in batch.units]
        if any(map(_runs_alone, running)):
            return []
        suites = {unit.suite_lock for unit in running} - {None}
        locks = {lock for unit in running for lock in unit.launch.locks}
        room = self._room()
        free = [
            unit
            for unit in self._pending
            if unit.suite_lock not in suites
            and locks.isdisjoint(unit.launch.locks)
            # As in CTest, a test that wants more processors than there are runs alone.
            and not (running and (_runs_alone(unit) or max(unit.launch.processors, 1) > room))
        ]
        unfinished = running + self._pending
        in_order = [
            unit
            for unit in free
            if not (unit.launch.depends or unit.launch.requires or unit.launch.cleans_up)
            or not any(_must_follow(unit, other) for other in unfinished)
        ]
        if in_order or running:
            return in_order
        return free  # with nothing running and nothing in order, the dependencies form a cycle

    def _guess(self, now: float) -> float | None:
        """The mean test so far. Short batches end first, so those that are overdue count too."""
        if not self._tests_timed:
            return None
        tests, seconds = self._tests_timed, self._seconds_timed
        mean = seconds / tests
        for batch in self._running.values():
            spent = now - batch.started - batch.units[0].binary.start_seconds - batch.known_seconds
            if batch.unknown_tests and spent > batch.unknown_tests * mean:
                tests, seconds = tests + batch.unknown_tests, seconds + spent
        return seconds / tests

    def take_now(self, worker: int, now: float) -> list[Unit]:
        """A batch that may start now; empty if there is none."""
        with self._changed:
            if not (ready := self._ready()):
                return []
            guess = self._guess(now)
            busy_for = [
                max(
                    0.0,
                    running.started
                    + running.known_seconds
                    + running.unknown_tests * (guess or FIRST_GUESS_SECONDS)
                    - now,
                )
                for running in self._running.values()
                for _ in range(min(running.processors, self._workers))
            ]
            batch = choose_batch(ready, busy_for, max(self._room() - 1, 0), guess)
            taken = set(batch)
            self._pending = [unit for unit in self._pending if unit not in taken]
            known, unknown = sum(unit.known_seconds for unit in batch), sum(unit.unknown_tests for unit in batch)
            self._running[worker] = _Running(batch, now, known, unknown)
            return batch

    def has_company(self) -> bool:
        """Whether another batch runs beside the caller's, or is about to."""
        with self._changed:
            return len(self._running) > 1 or bool(self._ready())

    def take(self, worker: int) -> list[Unit] | None:
        """Waits for a batch. None when there will be no more."""
        with self._changed:
            while not self._stopped and (self._pending or self._running):
                if batch := self.take_now(worker, self._clock()):
                    return batch
                self._changed.wait()
            return None

    def back_off(self, worker: int) -> None:
        """Halves the batches that run at once, as this worker's ran out of memory. Those beside it count once."""
        with self._changed:
            if self._running[worker].started >= self._backed_off_at and not _runs_alone(self._running[worker].units[0]):
                self._workers, self._backed_off_at = max(self._workers // 2, 1), self._clock()

    def give_back(self, worker: int, more: list[Unit], tests: int, seconds: float) -> None:
        """Ends the worker's batch, in which so many tests took so long, and queues what is left of it."""
        with self._changed:
            batch = self._running.pop(worker)
            self._pending += more
            reached = min(tests / sum(len(unit.names) for unit in batch.units), 1)
            self._tests_timed += reached * batch.unknown_tests
            if batch.unknown_tests:
                self._seconds_timed += max(seconds - reached * batch.known_seconds, 0)
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
