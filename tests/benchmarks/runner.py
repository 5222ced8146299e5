"""The runner against bare gtest and gtest-parallel: python -m tests.benchmarks.runner --help"""

import argparse
import json
import random
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.timing import side_by_side, wall_seconds
from tests.support.command import ORTTUI, orttui
from tests.support.programs import programs_build

SAMPLE = 300
SHORT_MS = 100
SEED = "7"


def cold(command, **environment):
    with tempfile.TemporaryDirectory() as home:
        return wall_seconds(command, ORTTUI_HOME=home, **environment)


def synthetic(rounds):
    program = programs_build() / "synthetic"
    shape = {"SYNTHETIC_TESTS": "5000", "SYNTHETIC_TEST_US": "1000", "SYNTHETIC_START_US": "200000"}
    shards = [["env", "GTEST_TOTAL_SHARDS=2", f"GTEST_SHARD_INDEX={index}", program] for index in range(2)]
    with tempfile.TemporaryDirectory() as folder:
        lone = Path(folder, "synthetic")
        lone.symlink_to(program)
        contenders = {
            "two bare shards": lambda: wall_seconds(*shards, **shape),
            "orttui -j 2, nothing cached": lambda: cold([*ORTTUI, "run", lone, "-j", 2], **shape),
        }
        side_by_side("5,000 tests of 1 ms, 0.2 s to start", contenders, rounds)


def whole_run(program):
    """Compares every outcome with gtest's own report, and returns each passing test's time."""
    with tempfile.TemporaryDirectory() as home:
        report = Path(home, "plain.json")
        plain = wall_seconds(
            [program, f"--gtest_output=json:{report}"], cwd=program.parent, ORT_TEST_RANDOM_SEED_VALUE=SEED
        )
        theirs = {
            f"{suite['name']}.{case['name']}": "fail" if "failures" in case else case["result"]
            for suite in json.loads(report.read_text())["testsuites"]
            for case in suite["testsuite"]
        }
        ours = orttui("run", program, "-j", 2, "--json", "--seed", SEED, ORTTUI_HOME=home, timeout=None)
    words = {"COMPLETED": "pass", "SKIPPED": "skip", "SUPPRESSED": "disabled", "fail": "fail"}
    outcomes = ours.column("outcome")
    differing = [name for name in theirs.keys() | outcomes.keys() if words.get(theirs.get(name)) != outcomes.get(name)]
    print(f"{program.name}: {len(theirs)} tests, {len(differing)} outcomes differ {differing} {ours.errors}")
    print(
        f"  plainly {plain:.0f} s; orttui -j 2, nothing cached, {ours.json['seconds']:.0f} s; {ours.json['counts']}",
        flush=True,
    )
    return {name: test["ms"] for name, test in ours.tests.items() if test["outcome"] == "pass"}


def sample(title, program, names, peer, rounds):
    chosen = set(random.Random(1).sample(names, SAMPLE))
    names = [name for name in names if name in chosen]
    command = [*ORTTUI, "run", program, "-j", 2, "--filter", ":".join(names)]

    def bare(*parts):
        return wall_seconds(*([program, "--gtest_filter=" + ":".join(part)] for part in parts), cwd=program.parent)

    with tempfile.TemporaryDirectory() as home:
        wall_seconds(command, ORTTUI_HOME=home)
        contenders = {
            "halves, cut in the middle": lambda: bare(names[: SAMPLE // 2], names[SAMPLE // 2 :]),
            "halves, every other test": lambda: bare(names[::2], names[1::2]),
            "orttui, times remembered": lambda: wall_seconds(command, ORTTUI_HOME=home),
            "orttui, nothing cached": lambda: cold(command),
        }
        if peer:
            theirs = [sys.executable, peer, "-w", 2, "-d", home, program, "--gtest_filter=" + ":".join(names)]
            contenders["gtest-parallel"] = lambda: wall_seconds(theirs, cwd=program.parent, HOME=home)
        side_by_side(title, contenders, rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test-all", type=Path, help="a built onnxruntime_test_all")
    parser.add_argument("--provider-test", type=Path, help="a built onnxruntime_provider_test")
    parser.add_argument("--gtest-parallel", type=Path, help="the gtest-parallel script")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    synthetic(given.rounds)
    if program := given.test_all:
        sample(
            f"{SAMPLE} tests of {program.name}", program, list(whole_run(program)), given.gtest_parallel, given.rounds
        )
    if program := given.provider_test:
        short = [name for name, ms in whole_run(program).items() if ms < SHORT_MS]
        sample(f"{SAMPLE} operator tests under {SHORT_MS} ms", program, short, given.gtest_parallel, given.rounds)


if __name__ == "__main__":
    main()
