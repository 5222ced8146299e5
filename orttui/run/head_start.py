"""Starts the first processes of a repeated `orttui run` while orttui itself is still loading.

Each is held at its first output, which gtest prints before any set-up or test, so it does no more than it does to be
listed. The run makes its plan as ever, and takes a process over only if it would have started the very same one.
This module has to load quickly.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.environment import Invocation, applied
from orttui.catalog.executables import links_gtest
from orttui.system import cache
from orttui.system.files import Stamp
from orttui.system.process import Process, new_mark
from orttui.system.programs import is_being_written, program_stamps

_CACHE = "head-start"


class _Held(NamedTuple):
    call: Invocation
    stamps: tuple[Stamp, ...]
    process: Process


def _occasion() -> tuple[str, object]:
    """A folder has one plan, which holds for one command line and environment."""
    return str(Path.cwd()), (sys.argv[1:], sorted(os.environ.items()))


class HeadStart:
    def __init__(self) -> None:
        self.mark = new_mark()
        self.seed: int | None = None
        """The fresh seed that the held processes were given."""
        self.is_wanted = False
        self._held: list[_Held] = []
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
                    self._held.append(_Held(call, stamps, process))

    def confirm(self, planned: Callable[[], Container[Invocation]]) -> None:
        """Ends the held processes that the run does not begin with."""
        calls = planned() if self._held else ()
        for held in [one for one in self._held if one.call not in calls]:
            self._held.remove(held)
            held.process.discard()

    def give_up(self) -> None:
        self.confirm(tuple)

    def start(self, call: Invocation, stamps: tuple[Stamp, ...]) -> Process:
        """The held process for this call of a program with these stamps, else a new one."""
        with self._lock:
            if held := next((one for one in self._held if one.call == call), None):
                self._held.remove(held)
        if held and held.stamps == stamps:
            held.process.release()
            return held.process
        if held:
            held.process.discard()
        return Process(call.command, call.folder, applied(call.changes), self.mark)

    def plan_next(self, seed: int, calls: Sequence[Invocation]) -> None:
        with contextlib.suppress(OSError):
            cache.store(_CACHE, *_occasion(), (seed, calls))
