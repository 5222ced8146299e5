"""The entry point. It imports next to nothing, so that a test program can start while the rest loads."""

import contextlib
import gc
import io
import sys


def main() -> None:
    gc.set_threshold(100_000, 20, 100)  # with 50,000 tests in memory, the default collects far too often
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    with contextlib.ExitStack() as stack:
        if sys.argv[1:2] == ["run"]:
            from orttui.system.head_start import head_start

            stack.enter_context(head_start(sys.argv[1:]))
        from orttui.cli.dispatch import run_command

        status = run_command()
    gc.freeze()  # spares a last walk over every object
    sys.exit(status)
