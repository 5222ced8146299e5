"""How far a run has got."""

import time

from orttui.controller.events import Event
from orttui.model.events import RoundStarted, RunError, RunStarted, TestRequeued, TestStarted
from orttui.model.tests import Ending, Judged, TestId
from orttui.model.text import duration, one_line

_SLOW_SECONDS = 5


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
        self._running: dict[TestId, float] = {}
        self._started = self._round_started = time.monotonic()

    def take(self, event: Event) -> None:
        if isinstance(event, TestStarted):
            self._running[event.id] = time.monotonic()
        elif isinstance(event, Judged | TestRequeued):
            self._running.pop(event.result.id if isinstance(event, Judged) else event.id, None)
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
    def slow_test(self) -> str:
        """The test that has been running longest, with its time, once that is long enough to notice."""
        for test, since in list(self._running.items()):  # the live line is drawn by another thread
            if (seconds := time.monotonic() - since) > _SLOW_SECONDS:
                return f"{one_line(test.name, 60)} has run for {duration(seconds)}"
        return ""

    @property
    def seconds_left(self) -> float:
        """Of this round: from remembered times at first, then from its own pace. 0 if there is no telling."""
        now, remembered = time.monotonic(), self._run.remembered_ms
        running = list(self._running.items())
        if any(now - since > remembered.get(test, 0) / 1000 + _SLOW_SECONDS for test, since in running):
            return 0.0
        left = max(0.0, self._all_work - self._work_done)
        if self._work_done > self._all_work / 20:
            return (time.monotonic() - self._round_started) * left / self._work_done
        return left / 1000 / self._run.workers if self._usual_ms else 0.0
