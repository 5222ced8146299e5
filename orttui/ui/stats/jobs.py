"""Slow work in threads, so that the panel never blocks and no late result overwrites a newer one."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.screen import Screen

from orttui.model.errors import OrttuiError
from orttui.model.text import one_line

T = TypeVar("T")


class Jobs:
    def __init__(self, screen: Screen[None], on_change: Callable[[], None], on_error: Callable[[str], None]) -> None:
        self._screen, self._on_change, self._on_error = screen, on_change, on_error
        self._running: dict[str, tuple[str, threading.Event]] = {}

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self._running.values() if label]

    def is_running(self, kind: str) -> bool:
        return kind in self._running

    def start(
        self,
        kind: str,
        label: str,
        work: Callable[[threading.Event], T],
        done: Callable[[T], object],
        failed: Callable[[str], None] | None = None,
    ) -> None:
        """Replaces the running job of the same kind."""
        self.cancel(kind)
        cancel = threading.Event()
        self._running[kind] = label, cancel

        def finish(report: Callable[[], object]) -> None:
            if not cancel.is_set():
                del self._running[kind]
                report()
                self._on_change()

        def in_thread() -> None:
            report: Callable[[], object]
            try:
                report = partial(done, work(cancel))
            except (OrttuiError, OSError, MemoryError) as error:
                report = partial(failed or self._on_error, one_line(str(error)) or "Out of memory.")
            if not cancel.is_set():
                self._screen.call_later(finish, report)

        self._screen.run_worker(in_thread, name=label, group="stats", thread=True)
        self._on_change()

    def cancel(self, *kinds: str) -> None:
        """All jobs, when no kind is named."""
        for kind in kinds or list(self._running):
            if job := self._running.pop(kind, None):
                job[1].set()
