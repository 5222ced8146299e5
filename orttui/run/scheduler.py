"""Hands batches to workers, keeping apart what must not run at once."""

import threading
import time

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


class Scheduler:
    def __init__(self, units: list[Unit], workers: int) -> None:
        self._pending = units
        self._workers = workers
        self._running: dict[int, tuple[list[Unit], float]] = {}
        self._changed = threading.Condition()
        self._stopped = False
        self._tests_timed = 0
        self._seconds_timed = 0.0

    def _occupied(self) -> int:
        return sum(max(batch[0].launch.processors, 1) for batch, _ in self._running.values())

    def _ready(self) -> list[Unit]:
        running = [unit for batch, _ in self._running.values() for unit in batch]
        if any(map(_runs_alone, running)):
            return []
        suites = {unit.suite_lock for unit in running} - {None}
        locks = {lock for unit in running for lock in unit.launch.locks}
        room = self._workers - self._occupied()
        free = [
            unit
            for unit in self._pending
            if unit.suite_lock not in suites
            and locks.isdisjoint(unit.launch.locks)
            and not (running and (_runs_alone(unit) or unit.launch.processors > room))
        ]
        unfinished = running + self._pending
        in_order = [
            unit
            for unit in free
            if not (unit.launch.depends or unit.launch.requires or unit.launch.cleans_up)
            or not any(_must_follow(unit, other) for other in unfinished)
        ]
        # With nothing running and nothing in order, the dependencies form a cycle.
        return in_order if in_order or running else free

    def take(self, worker: int) -> list[Unit] | None:
        """Waits for a batch. None when there will be no more."""
        with self._changed:
            while not self._stopped and (self._pending or self._running):
                if ready := self._ready():
                    now = time.monotonic()
                    busy_for = [max(0.0, end - now) for _, end in self._running.values()]
                    guess = self._seconds_timed / self._tests_timed if self._tests_timed else None
                    batch = choose_batch(ready, busy_for, max(self._workers - self._occupied() - 1, 0), guess)
                    taken = set(batch)
                    self._pending = [unit for unit in self._pending if unit not in taken]
                    seconds = sum(unit.seconds(guess or FIRST_GUESS_SECONDS) for unit in batch)
                    self._running[worker] = (batch, now + seconds)
                    return batch
                self._changed.wait()
            return None

    def give_back(self, worker: int, more: list[Unit], tests: int, seconds: float) -> None:
        """Ends the worker's batch, in which so many tests took so long, and queues what is left of it."""
        with self._changed:
            del self._running[worker]
            self._pending += more
            self._tests_timed += tests
            self._seconds_timed += seconds
            self._changed.notify_all()

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
