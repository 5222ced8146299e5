"""Lets the caller of a long reading watch it and stop it."""

import threading
import time
from collections.abc import Callable

from orttui.model.errors import CancelledError

_SECONDS_BETWEEN_REPORTS = 0.1


class Monitor:
    def __init__(self, cancel: threading.Event | None = None, progress: Callable[[str], object] | None = None) -> None:
        self._cancel, self._progress = cancel, progress
        self._next_report = 0.0

    def check(self) -> None:
        if self._cancel and self._cancel.is_set():
            raise CancelledError

    def report(self, text: str) -> None:
        self.check()
        if self._progress and (now := time.monotonic()) >= self._next_report:
            self._next_report = now + _SECONDS_BETWEEN_REPORTS
            self._progress(text)
