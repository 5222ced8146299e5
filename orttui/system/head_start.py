"""When `orttui run` of one test is repeated, starts its program while orttui is still loading.

The program is held at its first output, which gtest prints before any test, so it has done no more than it does to
be listed. The run takes the process over only if it asks for the very same one. Otherwise the process is killed.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from orttui.system import cache
from orttui.system.process import Process, kill_marked, new_mark
from orttui.system.programs import is_being_written, is_native, program_stamps

_CACHE = "head-start"
_SEED_FLAG = "--gtest_random_seed="
# As in model.options, which takes too long to import here.
_MAX_SEED = 99_999

_Call = tuple[list[str], str, dict[str, str]]


class _HeadStart:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.seed = int.from_bytes(os.urandom(4)) % _MAX_SEED + 1
        self.wanted = False
        self._subject, self._freshness = str(Path.cwd()), (list(arguments), sorted(os.environ.items()))
        self._mark = new_mark()
        self._held: list[tuple[Process, _Call, object]] = []
        self._calls: list[_Call | None] = []
        self._earlier = cache.load(_CACHE, self._subject, self._freshness)

    def hold(self) -> None:
        if not self._earlier:
            return
        command, folder, changes = (self._earlier[key] for key in ("command", "folder", "changes"))
        old = self._earlier["seed"]
        command = [f"{_SEED_FLAG}{self.seed}" if word == f"{_SEED_FLAG}{old}" else word for word in command]
        changes = {name: str(self.seed) if value == str(old) else value for name, value in changes.items()}
        environment = {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
        stamps = program_stamps(command[:1])
        if is_native(Path(command[0])) and not is_being_written(Path(command[0])):
            with contextlib.suppress(OSError):
                process = Process(command, folder, environment, self._mark, held=True)
                self._held.append((process, (command, folder, environment), stamps))

    def take(self, call: _Call, repeatable: bool) -> Process | None:
        self._calls.append(call if repeatable else None)
        try:
            process, held_call, stamps = self._held.pop()  # of several workers, only one gets it
        except IndexError:
            return None
        if repeatable and call == held_call and stamps == program_stamps(call[0][:1]) and process.release():
            return process
        process.close()
        return None

    def _to_remember(self) -> dict[str, Any] | None:
        if not (self.wanted and len(self._calls) == 1 and self._calls[0]):
            return None
        command, folder, environment = self._calls[0]
        names = {*environment, *os.environ}
        changes = {name: environment.get(name) for name in names if environment.get(name) != os.environ.get(name)}
        return {"command": command, "folder": folder, "changes": changes, "seed": self.seed}

    def end(self) -> None:
        for process, _, _ in self._held:
            process.close()
        if self._earlier:
            kill_marked(self._mark)
        if (call := self._to_remember()) or self._earlier:
            cache.store(_CACHE, self._subject, self._freshness, call)


_current: _HeadStart | None = None


@contextlib.contextmanager
def head_start(arguments: Sequence[str]) -> Iterator[None]:
    """Surrounds a whole command. Only Linux's terminals are known to hold a program's output like this."""
    global _current
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # the current folder may be gone
            _current = _HeadStart(arguments)
    try:
        if _current:
            _current.hold()
        yield
    finally:
        ended, _current = _current, None
        if ended:
            ended.end()


def allow_head_start() -> int | None:
    """Says that this command will pick the same test next time. Gives the fresh seed that the run should use."""
    if _current is None:
        return None
    _current.wanted = True
    return _current.seed


def start_test_process(
    command: Sequence[str], folder: str, environment: Mapping[str, str], mark: str, *, repeatable: bool
) -> Process:
    """`repeatable` is for one case of a gtest program with no launcher."""
    held = _current.take((list(command), folder, dict(environment)), repeatable) if _current else None
    return held or Process(command, folder, environment, mark)
