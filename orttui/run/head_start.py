"""Starts the first processes of a repeated `orttui run` while orttui itself is still loading.

Each is held at its first output, which gtest prints before any set-up or test, so it does no more than it does to be
listed. The run makes its plan as ever, and takes a process over only if it would have started the very same one.
This module has to load quickly.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from orttui.catalog.environment import Invocation, applied
from orttui.catalog.executables import links_gtest
from orttui.system import cache
from orttui.system.files import Stamp
from orttui.system.process import Process, new_mark
from orttui.system.programs import is_being_written, program_stamps

_CACHE = "head-start"


def _occasion() -> tuple[str, object]:
    """A folder has one plan, which holds for one command line and environment."""
    return str(Path.cwd()), (sys.argv[1:], sorted(os.environ.items()))


class HeadStart:
    def __init__(self) -> None:
        self.mark = new_mark()
        self.seed: int | None = None
        """The fresh seed that the held processes were given."""
        self.is_wanted = False
        self._held: list[tuple[object, Process]] = []
        self._lock = threading.Lock()

    def begin(self) -> None:
        """A plan serves once, so that no two runs get its seed."""
        if sys.platform != "linux":
            return
        with contextlib.suppress(OSError):  # the run meets the error again, and reports it
            plan, self.is_wanted = cache.take(_CACHE, *_occasion()), True
            self.seed, calls = plan or (None, ())
            for call in (Invocation(*one) for one in calls):
                path = call.command[0]
                stamps = program_stamps([path])[path]
                if not is_being_written(Path(path)) and links_gtest(Path(path)):
                    process = Process(call.command, call.folder, applied(call.changes), self.mark, held=True)
                    self._held.append(((call, stamps), process))

    def start(self, call: Invocation, stamps: tuple[Stamp, ...]) -> Process:
        """The held process for this call of a program with these stamps, else a new one."""
        with self._lock:
            for index, (started_as, process) in enumerate(self._held):
                if started_as == (call, stamps):
                    del self._held[index]
                    process.release()
                    return process
        self.give_up()
        return Process(call.command, call.folder, applied(call.changes), self.mark)

    def give_up(self) -> None:
        """Ends the processes that are still held."""
        with self._lock:
            while self._held:
                self._held.pop()[1].close()

    def plan_next(self, seed: int, calls: Sequence[Invocation]) -> None:
        with contextlib.suppress(OSError):
            cache.store(_CACHE, *_occasion(), (seed, calls))
