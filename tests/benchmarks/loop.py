"""From a save to its verdict, against `cmake --build` and `ctest`: ./dev bench loop BUILD FILE FILTER

FILE gets a comment before each try, and is restored at the end. FILTER is a gtest filter for the tests of that file.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import side_by_side, wall_seconds
from tests.support.command import ORTTUI


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("filter")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--whole", action="store_true", help="also run all tests, and the affected ones")
    given = parser.parse_args()
    original, home = given.file.read_bytes(), tempfile.TemporaryDirectory()

    def after_a_save(*commands, **environment):
        def measure():
            given.file.write_bytes(original + f"// {time.time()}\n".encode())
            return sum(wall_seconds(command, ORTTUI_HOME=home.name, **environment) for command in commands)

        return measure

    build = ["cmake", "--build", given.build, "--parallel", os.cpu_count()]
    # CTest exits with 8 after a failure, which is a verdict too.
    ctest = ["sh", "-c", f'ctest --test-dir "$0" -j {os.cpu_count()} || true', given.build]
    run = [*ORTTUI, "run", given.build]
    groups = {
        given.filter: {
            "cmake --build, ctest with the filter": after_a_save(build, ctest, GTEST_FILTER=given.filter),
            "orttui run --filter": after_a_save([*run, "--filter", given.filter]),
        }
    }
    if given.whole:
        groups["all tests"] = {
            "cmake --build, ctest": after_a_save(build, ctest),
            "orttui run": after_a_save(run),
            "orttui run --affected": after_a_save([*run, "--affected"]),
        }
    try:
        wall_seconds([*run, "--filter", given.filter], ORTTUI_HOME=home.name)
        for title, contenders in groups.items():
            side_by_side(title, contenders, given.rounds)
    finally:
        given.file.write_bytes(original)


if __name__ == "__main__":
    main()
