"""The runner against bare gtest, gtest-parallel and the speed limit: python -m tests.benchmarks.runner --help"""

import argparse
import compileall
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from orttui.detect.profile import load_profiles
from tests.benchmarks.timing import side_by_side, wall_seconds
from tests.support.command import ORTTUI, orttui
from tests.support.programs import programs_build
from tests.support.replay import against_the_limit, recorded_ms, replay, units_of

SAMPLE = 300
SHORT_MS = 100
SEED = "7"
RECORDED = Path(__file__).resolve().parents[3] / "shared/data/builds/cpu"


def cold(command, **environment):
    with tempfile.TemporaryDirectory() as home:
        return wall_seconds(command, ORTTUI_HOME=home, **environment)


def on_terminal(command, **environment):
    """As a person runs it. Its few lines fit the terminal's buffer unread."""
    own_end, child_end = os.openpty()
    streams = {"stdout": child_end, "stderr": child_end}
    started = time.perf_counter()
    subprocess.run(list(map(str, command)), env={**os.environ, "TERM": "xterm", **environment}, check=True, **streams)
    took = time.perf_counter() - started
    os.close(child_end)
    os.close(own_end)
    return took


def alone(folder):
    """The synthetic program, away from the build that holds the others."""
    program = Path(folder, "synthetic")
    program.symlink_to(programs_build() / "synthetic")
    return program


def peer_seconds(given, program, *arguments, **environment):
    """gtest-parallel keeps its logs and its remembered times in this home."""
    command = [sys.executable, given.gtest_parallel, "-w", 2, "-d", given.scratch, program, *arguments]
    return wall_seconds(command, cwd=program.parent, HOME=given.scratch, **environment)


def many(given):
    """5,000 tests of 1 ms with nothing cached, against two bare shards"""
    program = alone(given.scratch)
    shape = {"SYNTHETIC_TESTS": "5000", "SYNTHETIC_TEST_US": "1000", "SYNTHETIC_START_US": "200000"}
    shards = [["env", "GTEST_TOTAL_SHARDS=2", f"GTEST_SHARD_INDEX={index}", program] for index in range(2)]
    contenders = {
        "two bare shards": lambda: wall_seconds(*shards, **shape),
        "orttui -j 2, nothing cached": lambda: cold([*ORTTUI, "run", program, "-j", 2], **shape),
    }
    if given.earlier:
        contenders["the earlier orttui"] = lambda: cold([given.earlier, "run", program, "-j", 2], **shape)
    side_by_side("5,000 tests of 1 ms, 0.2 s to start", contenders, given.rounds)


def one(given):
    """`orttui run` of one test, beyond the bare program; of ORT's too, with --provider-test"""
    synthetic = (alone(given.scratch), "OperatorSuite0.HandlesCase0")
    programs = {
        "5,000, 0.15 s to start": (*synthetic, {"SYNTHETIC_TESTS": "5000", "SYNTHETIC_START_US": "150000"}),
        "50, which start at once": (*synthetic, {"SYNTHETIC_TESTS": "50", "SYNTHETIC_START_US": "0"}),
    }
    if given.provider_test:
        programs["ORT's"] = (given.provider_test, "MathOpTest.Add_int32", {})
    for number, (title, (program, name, size)) in enumerate(programs.items()):
        home = f"{given.scratch}/{number}"
        shape = size | {"ORTTUI_HOME": home}
        command = [*ORTTUI, "run", program, "--filter", name]
        contenders = {
            "the bare program": partial(wall_seconds, [program, f"--gtest_filter={name}"], cwd=program.parent, **shape),
            "orttui": partial(wall_seconds, command, **shape),
            "orttui on a terminal": partial(on_terminal, command, **shape),
        }
        if given.earlier:
            theirs = partial(
                wall_seconds, [given.earlier, *command[len(ORTTUI) :]], **shape | {"ORTTUI_HOME": f"{home}/earlier"}
            )
            contenders["the earlier orttui"] = theirs
            contenders["the earlier one on a terminal"] = partial(on_terminal, *theirs.args, **theirs.keywords)
        if given.gtest_parallel:
            contenders["gtest-parallel"] = partial(peer_seconds, given, program, f"--gtest_filter={name}", **shape)
        for warm_up in contenders.values():
            warm_up()
        bare, *others = side_by_side(f"one test of {title}", contenders, given.rounds * 5).items()
        print(
            "  beyond the bare program: " + "; ".join(f"{who} {(took - bare[1]) * 1000:.0f} ms" for who, took in others)
        )


def sample(given, title, program, longest_ms):
    """A seeded sample of the tests that passed, and were short enough, in the recorded run."""
    listed = {test["name"] for test in orttui("list", program, "--json", ORTTUI_HOME=given.scratch).json["tests"]}
    times = recorded_ms(given.recorded, ["pass"])
    names = [test.name for test, ms in times.items() if test.binary == program.stem and ms < longest_ms]
    names = [name for name in names if name in listed]
    chosen = set(random.Random(1).sample(names, SAMPLE))
    names = [name for name in names if name in chosen]
    command = [*ORTTUI, "run", program, "-j", 2, "--filter", ":".join(names)]

    def bare(*parts):
        return wall_seconds(*([program, "--gtest_filter=" + ":".join(part)] for part in parts), cwd=program.parent)

    wall_seconds(command, ORTTUI_HOME=given.scratch)
    contenders = {
        "halves, cut in the middle": lambda: bare(names[: SAMPLE // 2], names[SAMPLE // 2 :]),
        "halves, every other test": lambda: bare(names[::2], names[1::2]),
        "orttui": lambda: wall_seconds(command, ORTTUI_HOME=given.scratch),
        "orttui, nothing cached": lambda: cold(command),
    }
    if given.earlier:
        theirs = partial(wall_seconds, [given.earlier, *command[len(ORTTUI) :]], **given.earlier_home)
        theirs()
        contenders["the earlier orttui, remembered"] = theirs
    medians = side_by_side(title, contenders, given.rounds)
    if given.gtest_parallel:  # once, since it starts a process for each test
        took = peer_seconds(given, program, "--gtest_filter=" + ":".join(names))
        print(f"  gtest-parallel, one round: {took:.1f} s, {took / medians['orttui']:.1f}x orttui")


def operators(given):
    """300 short operator tests, against two halves; needs --provider-test"""
    sample(given, f"{SAMPLE} operator tests under {SHORT_MS} ms", given.provider_test, SHORT_MS)


def framework(given):
    """300 tests of any length, against two halves; needs --test-all"""
    sample(given, f"{SAMPLE} tests of {given.test_all.name}", given.test_all, float("inf"))


def replayed(given):
    """ORT's recorded times through the real scheduler, on simulated workers"""
    times, profile = recorded_ms(given.recorded), load_profiles()["onnxruntime"]
    splittable = profile.splittable
    noise = random.Random(1)
    stale = {test: round(ms * noise.lognormvariate(0, 0.25)) for test, ms in times.items()}
    print(f"{len(times):,} recorded tests, {sum(times.values()) / 1000:.0f} s, on {given.workers} simulated workers")
    for title, remembered, patterns in (
        ("every suite whole, times remembered", times, ()),
        ("the profile, times remembered", times, splittable),
        ("the profile, times a quarter off", stale, splittable),
        ("the profile, a first run", {}, splittable),
    ):
        played = replay(units_of(times, remembered, patterns), times, given.workers)
        ratio = against_the_limit(played, times, given.workers)
        print(f"  {title:<38}{max(one.end for one in played):6.1f} s  {ratio:5.2f}x the limit  {len(played)} processes")


def plain_outcomes(program, scratch):
    report = Path(scratch, "plain.json")
    command = [program, f"--gtest_output=json:{report}"]
    took = wall_seconds(command, cwd=program.parent, ORT_TEST_RANDOM_SEED_VALUE=SEED)
    print(f"{program.name}, plainly: {took:.0f} s", flush=True)
    words = {"COMPLETED": "pass", "SKIPPED": "skip", "SUPPRESSED": "disabled"}
    return {
        (program.stem, f"{suite['name']}.{case['name']}"): "fail" if "failures" in case else words[case["result"]]
        for suite in json.loads(report.read_text())["testsuites"]
        for case in suite["testsuite"]
    }


def whole(given):
    """whole programs of one build on --workers, against the limit and a plain run's outcomes; takes many minutes"""
    programs = list(filter(None, (given.test_all, given.provider_test)))
    theirs = {test: outcome for one in programs for test, outcome in plain_outcomes(one, given.scratch).items()}
    arguments = ["-j", given.workers, "--json", "--seed", SEED, *(f"--binary={one.stem}" for one in programs)]
    for state in ("a first run", "times remembered"):
        started = time.perf_counter()
        done = orttui("run", programs[0].parent, *arguments, ORTTUI_HOME=given.scratch, timeout=None)
        took, tests = time.perf_counter() - started, done.json["tests"]
        ours = {(test["binary"], test["name"]): test["outcome"] for test in tests}
        differing = [test for test in theirs.keys() | ours.keys() if theirs.get(test) != ours.get(test)]
        total, longest = (which(test["ms"] for test in tests) / 1000 for which in (sum, max))
        print(f"  orttui -j {given.workers}, {state}: {took:.1f} s; tests {total:.0f} s, the longest {longest:.1f} s")
        ratio = took / max(total / given.workers, longest)
        print(
            f"    {ratio:.2f}x the limit; {len(differing)} of {len(ours)} differ {differing} {done.errors}", flush=True
        )


ROWS = {"many": many, "one": one, "operators": operators, "replay": replayed, "framework": framework, "whole": whole}


def main():
    rows = "\n".join(f"  {name:<11}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(epilog=f"rows:\n{rows}", formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", help="by default many, one, and where they can run, operators and replay")

    def path(text):
        return Path(text).absolute()

    parser.add_argument("--test-all", type=path, help="a built onnxruntime_test_all")
    parser.add_argument("--provider-test", type=path, help="a built onnxruntime_provider_test")
    parser.add_argument("--gtest-parallel", type=path, help="the gtest-parallel script")
    parser.add_argument("--earlier", type=path, help="another version's orttui command, to measure beside this one")
    parser.add_argument("--recorded", type=path, default=RECORDED, help="the folder of a CPU build's results.tsv.xz")
    parser.add_argument("--workers", type=int, default=16, help="for replay and whole")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    compileall.compile_dir(Path(__file__).parents[2] / "orttui", quiet=1)  # as an install does
    recorded = given.recorded.is_dir()
    possible = {
        **dict.fromkeys(("many", "one"), True),
        "operators": recorded and given.provider_test,
        "replay": recorded,
        "framework": recorded and given.test_all,
        "whole": given.test_all or given.provider_test,
    }
    if lacking := [name for name in given.rows if not possible.get(name)]:
        parser.error(f"{', '.join(lacking)}: no such row, or its program or --recorded is missing")
    for name in given.rows or [name for name in ("many", "one", "operators", "replay") if possible[name]]:
        with tempfile.TemporaryDirectory() as given.scratch:
            given.earlier_home = {"ORTTUI_HOME": f"{given.scratch}/earlier"}
            ROWS[name](given)


if __name__ == "__main__":
    main()
