"""The entry point. It imports little, so that test programs can start while the rest loads."""

import atexit
import contextlib
import gc
import io
import os
import sys


def _status() -> int:
    if sys.argv[1:2] != ["run"]:
        from orttui.cli.dispatch import run_command

        return run_command()
    from orttui.run.head_start import HeadStart

    head_start = HeadStart()
    try:
        head_start.begin()
        from orttui.cli.dispatch import run_command

        return run_command(head_start)
    finally:
        head_start.give_up()


def _leave_at_once(statuses: list[int]) -> None:
    """Threads have ended and files are closed. Taking the modules apart would add 9 ms to every run."""
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
        if statuses:
            os._exit(statuses[0])


def main() -> None:
    gc.set_threshold(100_000, 20, 100)  # with 50,000 tests in memory, the default collects far too often
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    statuses: list[int] = []
    # Coverage tools and profilers write their data at exit.
    if sys.argv[1:2] == ["run"] and not (sys.gettrace() or sys.getprofile() or "coverage" in sys.modules):
        atexit.register(_leave_at_once, statuses)  # the first to be registered is the last to be called
    try:
        statuses.append(_status())
    except KeyboardInterrupt:  # while modules were loading
        from orttui.model.standing import INTERRUPTED

        statuses.append(INTERRUPTED)
    gc.freeze()  # spares a last walk over every object
    sys.exit(statuses[0])
