"""Starts child processes and makes sure that they end, with all that they started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from orttui.model.errors import OrttuiError
from orttui.system import guardian
from orttui.system.channel import Channel
from orttui.system.programs import startable

# Children inherit this variable, which finds those that left their process group.
_MARK = "ORTTUI_PROCESS"
_GRACE_SECONDS = 1.0
POLL_SECONDS = 0.05


def new_mark() -> str:
    return f"{os.getpid()}-{os.urandom(8).hex()}"


class Process:
    """A child in its own process group, with standard output and error joined."""

    def __init__(
        self, command: Sequence[str], folder: str, environment: Mapping[str, str], mark: str, *, terminal: bool = False
    ) -> None:
        self._mark = f"{mark}/{os.urandom(4).hex()}"
        self._channel = Channel(terminal=terminal)
        try:
            self._child = subprocess.Popen(
                startable(command),
                cwd=folder,
                env={**environment, _MARK: self._mark},
                stdin=subprocess.DEVNULL,
                stdout=self._channel.child_end,
                stderr=subprocess.STDOUT,
                start_new_session=sys.platform != "win32",
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except BaseException:
            self._channel.close()
            raise
        finally:
            os.close(self._channel.child_end)
        guardian.watch(self._child.pid)
        self._exited_at: float | None = None

    def read(self) -> bytes | None:
        """Waits briefly for output. None once the process has ended and all of it is read."""
        if self._exited_at is None and self._child.poll() is not None:
            self._exited_at = time.monotonic()
        if self._exited_at is not None:
            # A surviving grandchild may hold the channel open and even keep writing.
            lingering = time.monotonic() - self._exited_at > _GRACE_SECONDS
            return None if lingering else self._channel.read(0.01) or None
        data = self._channel.read(POLL_SECONDS)
        if data is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(POLL_SECONDS)
        return data or b""

    def kill(self) -> None:
        """Asks the whole family to end, and soon makes it."""
        family = []
        with contextlib.suppress(psutil.Error):
            family = psutil.Process(self._child.pid).children(recursive=True)
        self._signal_group(force=False)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(_GRACE_SECONDS)
        self._signal_group(force=True)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.kill()
        kill_marked(self._mark)

    def _signal_group(self, *, force: bool) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._child.kill()
            else:
                os.killpg(self._child.pid, signal.SIGKILL if force else signal.SIGTERM)

    def close(self, *, keep_children: bool = False) -> int:
        """Releases the process and returns its exit status."""
        if self._child.poll() is None:
            self.kill()
        elif not keep_children:
            self._signal_group(force=True)
        self._channel.close()
        guardian.forget(self._child.pid)
        return self._child.wait()


def _marked(mark: str) -> Iterator[int]:
    for process in psutil.process_iter(["environ"]):
        if (process.info["environ"] or {}).get(_MARK, "").startswith(mark):
            yield process.pid


def kill_marked(mark: str) -> None:
    """Kills every process started under this mark, also daemons that left their parents."""
    for _ in range(10):  # they may fork while we look
        found = list(_marked(mark))
        if not found:
            return
        for pid in found:
            with contextlib.suppress(OSError):
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        time.sleep(0.01)


class Finished(NamedTuple):
    """How a process ended, and whether orttui stopped it."""

    status: int
    stopped: bool


def run_to_end(
    command: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    on_output: Callable[[bytes], object],
    should_stop: Callable[[], bool],
) -> Finished:
    process = Process(command, folder, environment, new_mark(), terminal=True)
    stopped = False
    try:
        while (data := process.read()) is not None:
            if data:
                on_output(data)
            if stopped := should_stop():
                break
    finally:
        status = process.close()
    return Finished(status, stopped)


def run_tool(command: Sequence[str], folder: Path, log: Callable[[bytes], object], cancel: threading.Event) -> bool:
    # On a capable terminal Ninja redraws one line instead of printing each step.
    environment = {**os.environ, "TERM": "dumb"}
    try:
        status, stopped = run_to_end(command, str(folder), environment, log, cancel.is_set)
    except OSError as error:
        raise OrttuiError(f"{error.filename or command[0]}: {error.strerror}") from error
    return not (status or stopped)


def signal_name(status: int) -> str:
    """The signal or Windows exception behind an exit status; empty for an ordinary exit."""
    if status < 0:
        with contextlib.suppress(ValueError):
            return signal.Signals(-status).name
        return f"signal {-status}"
    return f"exception 0x{status:08X}" if status >= 0x80000000 else ""


def describe_exit(status: int) -> str:
    name = signal_name(status)
    return f"was killed by {name}" if name else f"exited with status {status}"


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
