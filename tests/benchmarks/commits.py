"""From the key to the result of a commit's likeliest test: ./dev bench commits BUILD REVISION...

The listings and the reading of the source are cached, but no run is remembered. For "after a save", the commit's
sources, other than its tests, are touched first, so that they are compiled and linked again.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from orttui.project.git import files_of_commit
from orttui.project.workspace import Workspace
from tests.benchmarks.screen import opened, seconds_until
from tests.benchmarks.timing import side_by_side, wall_seconds
from tests.support.command import ORTTUI

FIRST_HAS_A_RESULT = "● +1 (✓|✗|○|∅|⊘|!)"
TOP = 20


def save(build, revision):
    root = Workspace.open(build).project.root
    for file in files_of_commit(root, revision):
        if file.suffix in (".cc", ".cpp", ".cu") and "test" not in str(file):
            os.utime(root / file)


def in_screen(build, revision):
    with opened(build) as terminal:
        terminal.send("V")
        terminal.until("Only the likeliest")
        terminal.send(f"\t\t{revision}")
        terminal.until(revision)
        seconds = seconds_until(terminal, " affected]", "\r") + seconds_until(terminal, FIRST_HAS_A_RESULT, "r")
        terminal.process.terminate()
        terminal.finish()
        return seconds


def review(build, revision, home, rounds):
    def measured(measure, *, saved):
        def run():
            wall_seconds(["cmake", "--build", build])
            shutil.rmtree(home / "state", ignore_errors=True)
            if saved:
                save(build, revision)
            return measure()

        return run

    def by_command():
        return wall_seconds([*ORTTUI, "run", build, "--commit", revision, "--top", TOP])

    def by_key():
        return in_screen(build, revision)

    by_command()
    contenders = {
        "the screen": measured(by_key, saved=False),
        f"orttui run --top {TOP}": measured(by_command, saved=False),
        "the screen, after a save": measured(by_key, saved=True),
        "cmake --build, after a save": measured(lambda: wall_seconds(["cmake", "--build", build]), saved=True),
    }
    side_by_side(revision, contenders, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("revisions", nargs="+")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ["ORTTUI_HOME"] = home
        for revision in given.revisions:
            review(given.build, revision, Path(home), given.rounds)


if __name__ == "__main__":
    main()
