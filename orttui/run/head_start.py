"""Starts the first processes of an `orttui run` that is like the last one while orttui itself is still loading.

Each is held at its first output, which gtest prints before any set-up or test, so it does no more than it does to be
listed. The run makes its plan as ever, and takes a process over only if it would have started the very same one.
This module has to load quickly.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Container, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.environment import Invocation, applied
from orttui.catalog.executables import links_gtest
from orttui.model.late_regex import late_regex
from orttui.system import cache
from orttui.system.files import Stamp
from orttui.system.process import Process, new_mark
from orttui.system.programs import is_being_written, program_stamps

_CACHE = "head-start"
_ONE_NAME = late_regex(r"--gtest_filter=[\w/]+\.(?:[\w/]+|\*)")


class _Held(NamedTuple):
    call: Invocation
    stamps: tuple[Stamp, ...]
    process: Process


def _occasion() -> tuple[str, object]:
    """A folder has one plan, which holds for one environment."""
    return str(Path.cwd()), sorted(os.environ.items())


def _calls_for(words: list[str], planned_for: list[str], calls: list[Invocation]) -> list[Invocation]:
    """The plan holds for the same command line, and for one that only names another test or suite."""
    changed = [pair for pair in zip_longest(planned_for, words, fillvalue="") if pair[0] != pair[1]]
    if not changed:
        return calls
    if len(changed) == len(calls) == 1:
        old, new = (f"--gtest_filter={word.removeprefix('--filter=')}" for word in changed[0])
        if old in calls[0].command and _ONE_NAME.fullmatch(new):
            return [calls[0]._replace(command=[new if word == old else word for word in calls[0].command])]
    return []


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
            self.seed, planned_for, calls = plan or (None, [], [])
            for call in _calls_for(sys.argv[1:], planned_for, [Invocation(*one) for one in calls]):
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
            cache.store(_CACHE, *_occasion(), (seed, sys.argv[1:], calls))
