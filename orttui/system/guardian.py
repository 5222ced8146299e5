"""Kills the running process groups if orttui itself is killed and can't."""

import atexit
import contextlib
import subprocess
import sys
import threading
from functools import cache

# Each line lists the groups alive. The pipe closes when orttui dies, however it dies.
_SCRIPT = 'while read -r line; do groups=$line; done; for group in $groups; do kill -9 "-$group"; done'
_groups: set[int] = set()
_lock = threading.Lock()


@cache
def _guardian() -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        cwd="/",
        start_new_session=True,
    )
    atexit.register(process.communicate)
    return process


def _tell() -> None:
    if sys.platform != "win32":
        with contextlib.suppress(OSError, ValueError):
            pipe = _guardian().stdin
            assert pipe
            pipe.write(" ".join(map(str, _groups)).encode() + b"\n")


def watch(group: int) -> None:
    with _lock:
        _groups.add(group)
        _tell()


def forget(group: int) -> None:
    with _lock:
        _groups.discard(group)
        _tell()
