"""The entry point."""

import gc
import io
import sys

from orttui.cli.dispatch import run_command


def main() -> None:
    gc.set_threshold(100_000, 20, 100)  # with 50,000 tests in memory, the default collects far too often
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    status = run_command()
    gc.freeze()  # spares a last walk over every object
    sys.exit(status)
