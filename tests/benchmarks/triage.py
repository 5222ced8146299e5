"""Triage of a console log, and of ten copies of it: python -m tests.benchmarks.triage LOG.xz VARIANT"""

import lzma
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.command import ORTTUI


def main(source, variant):
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "run.log")
            with log.open("wb") as file:
                for _ in range(copies):
                    with lzma.open(source) as packed:
                        file.writelines(packed)
            started = time.perf_counter()
            process = subprocess.Popen(
                [*ORTTUI, "triage", log, "--variant", variant, "--json"], stdout=subprocess.DEVNULL, cwd=folder
            )
            peak = os.wait4(process.pid, 0)[2].ru_maxrss
            seconds = time.perf_counter() - started
            print(f"{log.stat().st_size / 1e6:.0f} MB: {seconds:.2f} s, {peak * 1024 / 1e6:.0f} MB of memory")


if __name__ == "__main__":
    main(*sys.argv[1:])
