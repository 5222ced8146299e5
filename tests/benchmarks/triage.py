"""CPU time and memory of triage, on a console log in several forms: python -m tests.benchmarks.triage LOG.xz VARIANT"""

import lzma
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.command import ORTTUI
from tests.support.logs import gtest_log


def forms(source):
    def lines(prefix=b"", copies=1):
        for _ in range(copies):
            with lzma.open(source) as packed:
                yield from (prefix + line for line in packed)

    yield "as it is", lines()
    yield "ten copies", lines(copies=10)
    yield "from ctest -V in GitHub Actions", lines(b"2026-01-02T03:04:05.1234567Z 1: ")
    yield "with a prefix to learn", lines(b"#12 34.5 ")
    for times in (2000, 8000):
        yield f"one test that fails {times:,} times", (gtest_log(("S.T", f"bad {n}")).encode() for n in range(times))


def main(source, variant):
    for title, lines in forms(source):
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, "run.log")
            with log.open("wb") as file:
                file.writelines(lines)
            process = subprocess.Popen(
                [*ORTTUI, "triage", log, "--variant", variant, "--json"], stdout=subprocess.DEVNULL, cwd=folder
            )
            usage = os.wait4(process.pid, 0)[2]
            cost = f"{usage.ru_utime + usage.ru_stime:.2f} s of CPU, {usage.ru_maxrss * 1024 / 1e6:.0f} MB of memory"
            print(f"{title}, {log.stat().st_size / 1e6:.1f} MB: {cost}")


if __name__ == "__main__":
    main(*sys.argv[1:])
