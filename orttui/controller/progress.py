"""How far a run has got."""

import time

from orttui.controller.events import Event
from orttui.model.events import RoundStarted, RunError, RunStarted
from orttui.model.tests import Ending, Judged, TestId


class RunProgress:
    """Counts a run's events, and estimates the time that is left."""

    def __init__(self, run: RunStarted) -> None:
        self.total, self.round, self.done = len(run.tests), 1, 0
        self.red: set[TestId] = set()
        self.errors: list[RunError] = []
        self._run = run
        known = [run.remembered_ms[test] for test in run.tests if test in run.remembered_ms]
        self._usual_ms = sum(known) / len(known) if known else 0.0
        self._all_work = sum(known) + self._usual_ms * (self.total - len(known)) + self.total
        self._work_done = 0.0
        self._started = self._round_started = time.monotonic()

    def take(self, event: Event) -> None:
        if isinstance(event, Judged) and event.result.ending is not Ending.CANCELLED:
            self.done = min(self.done + 1, self.total)
            self._work_done += self._run.remembered_ms.get(event.result.id, self._usual_ms) + 1
            if event.judgement.red:
                self.red.add(event.result.id)
        elif isinstance(event, RunError):
            self.errors.append(event)
        elif isinstance(event, RoundStarted):
            self.round, self.done, self._work_done, self._round_started = event.round, 0, 0.0, time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def seconds_left(self) -> float:
        """Of this round: from remembered times at first, then from its own pace. 0 if there is no telling."""
        left = max(0.0, self._all_work - self._work_done)
        if self._work_done > self._all_work / 20:
            return (time.monotonic() - self._round_started) * left / self._work_done
        return left / 1000 / self._run.workers if self._usual_ms else 0.0
