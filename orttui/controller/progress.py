"""How far a run has got."""

import time

from orttui.controller.events import Event
from orttui.model.events import RoundStarted, RunError, RunStarted, TestRequeued, TestStarted
from orttui.model.tests import Ending, Judged, Result, TestId
from orttui.model.text import duration, one_line

_SLOW_SECONDS = 5
# A test that has taken this many times as long as before, and a second more, may take any time.
_OVERDUE = 1.5


class RunProgress:
    """Counts a run's events, and estimates the time that is left. Another thread may read it."""

    def __init__(self, run: RunStarted) -> None:
        self.total, self.round = len(run.tests), 1
        self.red: set[TestId] = set()
        self.errors: list[RunError] = []
        self._run = run
        self._measured_ms: dict[TestId, int] = {}
        self._running: dict[TestId, float] = {}
        self._started = time.monotonic()
        self._begin_round()
        for judged in run.finished:
            self.take(judged)

    def _begin_round(self) -> None:
        self.done, self._work_done, self._round_started = 0, 0, time.monotonic()
        self._ms = {**self._run.remembered_ms, **self._measured_ms}
        self._left = set(self._run.tests)
        self._never_timed = self._left - self._ms.keys()
        self._by_time = sorted(self._left - self._never_timed, key=self._ms.__getitem__)
        self._all_work = sum(map(self._work, self._left))

    def _work(self, test: TestId) -> int:
        return self._ms.get(test, 0) + 1

    def take(self, event: Event) -> None:
        if isinstance(event, TestStarted):
            self._running[event.id] = time.monotonic()
        elif isinstance(event, Judged | TestRequeued):
            self._running.pop(event.result.id if isinstance(event, Judged) else event.id, None)
        if isinstance(event, Judged) and event.result.ending is not Ending.CANCELLED:
            self._finish(event.result)
            if event.judgement.red:
                self.red.add(event.result.id)
        elif isinstance(event, RunError):
            self.errors.append(event)
        elif isinstance(event, RoundStarted):
            self.round = event.round
            self._begin_round()

    def _finish(self, result: Result) -> None:
        self.done = min(self.done + 1, self.total)
        self._measured_ms[result.id] = result.ms
        if result.id in self._left:
            self._left.remove(result.id)
            self._never_timed.discard(result.id)
            self._work_done += self._work(result.id)
        while self._by_time and self._by_time[-1] not in self._left:
            self._by_time.pop()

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
        """Of this round: from earlier times at first, then from its own pace.

        It is 0 where there is no telling: while a test is left that has never been timed, or one is overdue.
        """
        now, longest = time.monotonic(), self._by_time[-1:]
        spent = {test: now - since for test, since in list(self._running.items())}
        seconds = {test: self._work(test) / 1000 for test in (*spent, *longest)}
        if self._never_timed or any(spent[test] > _OVERDUE * seconds[test] + 1 for test in spent):
            return 0.0
        done = self._work_done / 1000 + sum(min(spent[test], seconds[test]) for test in spent)
        left = self._all_work / 1000 - done
        pace = 1 / self._run.workers
        if done > left / 20:
            pace = (now - self._round_started) / done
        # No number of workers makes one test shorter.
        return max([left * pace, *(seconds[test] - spent.get(test, 0) for test in seconds)])
