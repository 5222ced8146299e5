"""Marks the passes that ran nothing, on a thread of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from orttui.model.coverage import marked_if_it_ran_nothing, may_have_run_nothing
from orttui.model.events import RawEvent
from orttui.model.tests import Result, TestId


class NothingMarker:
    """Passes events on in their order. Reading the source can take seconds, which must not hold up a worker."""

    def __init__(self, needs_session: Callable[[TestId], bool], emit: Callable[[RawEvent], object]) -> None:
        self._needs_session, self._emit = needs_session, emit
        self._thread = ThreadPoolExecutor(1, "source reader")
        self._queued: list[Future[None]] = []
        self._lock = threading.Lock()

    def _pass_on(self, event: RawEvent) -> None:
        self._emit(marked_if_it_ran_nothing(event, self._needs_session) if isinstance(event, Result) else event)

    def take(self, event: RawEvent) -> None:
        with self._lock:
            is_behind_others = bool(self._queued) and not self._queued[-1].done()
            if is_behind_others or (isinstance(event, Result) and may_have_run_nothing(event)):
                self._queued.append(self._thread.submit(self._pass_on, event))
                return
        self._emit(event)

    def wait(self) -> None:
        while self._queued:
            self._queued.pop().result()

    def close(self) -> None:
        self._thread.shutdown()
        self.wait()
