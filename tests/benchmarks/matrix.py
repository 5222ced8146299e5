"""Times the matrix from the start of the app, with an empty cache and then a full one.

Usage: ./dev bench matrix PATH, where PATH is a source tree or a build.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from orttui.ui.screens.matrix import MatrixScreen
from tests.support.screen import opened


async def measure(path):
    started, seconds = (time.monotonic(), time.process_time()), []
    async with opened(path, settled=False) as user:
        if not isinstance(user.app.screen, MatrixScreen):
            await user.hit("m")
        grid = user.app.screen.grid
        while not grid.headings or len(seconds) < len(grid.headings):
            await asyncio.sleep(0.02)
            assert all(heading.note != "error" for heading in grid.headings.values()), user.text
            now = f"{time.monotonic() - started[0]:.1f} s ({time.process_time() - started[1]:.1f} s CPU)"
            seconds += [now] * (len(grid.matrix.views) - len(seconds))
    print(f"first column {seconds[0]}, all {len(seconds)} columns {seconds[-1]}, {len(grid.matrix.cases):,} tests")


if __name__ == "__main__" and "--once" in sys.argv:
    asyncio.run(measure(Path(sys.argv[1])))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        for cache in ("cold", "cached"):
            print(f"{cache}: ", end="", flush=True)
            command = [sys.executable, "-m", "tests.benchmarks.matrix", sys.argv[1], "--once"]
            subprocess.run(command, env={**os.environ, "ORTTUI_HOME": home}, check=True)
