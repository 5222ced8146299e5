"""The rest of a build, which goes on while the likeliest tests run."""

import threading
from concurrent.futures import ThreadPoolExecutor

from orttui.controller import events
from orttui.controller.building import RunBuild
from orttui.select.selection import Selection


class LaterBuild:
    """Builds on a thread of its own. The front end hears of it only once the run waits for it."""

    def __init__(self, build: RunBuild, selection: Selection) -> None:
        self._build, self._emit = build, build.emit
        self._held: list[events.Event] | None = []
        self._lock = threading.Lock()
        build.emit, build.may_postpone = self._hold, False
        self._thread = ThreadPoolExecutor(1, "build")
        self._did_work = self._thread.submit(build.bring_up_to_date, selection)

    def _hold(self, event: events.Event) -> None:
        with self._lock:
            if self._held is None:
                self._emit(event)
            else:
                self._held.append(event)

    def wait(self) -> bool:
        """Returns whether the build tool had anything to do, and raises what the build raised."""
        with self._lock:
            for event in self._held or ():
                self._emit(event)
            self._held = None
        return self._did_work.result()

    def close(self) -> None:
        """Ends it, if the run has stopped before it."""
        if not self._did_work.done():
            self._build.stop.set()
        self._thread.shutdown()
