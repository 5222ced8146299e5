"""Generates registrations, runs real ctest and orttui on them, and requires the same verdict for each program.

ORTTUI_TEST_SEEDS=N tries more of them.
"""

import os
import random
import re

import pytest

from tests.support.registered import Registered

PROGRAMS = 12
CASES = ("A.One", "A.Two", "B.One", "B.DISABLED_Off")
STEPS = (
    *["print fine"] * 9,
    *["fail wrong"] * 2,
    "print first",
    "print second",
    "print no device; fail no device",
    "skip no device",
    "exit 77",
    "exit 3",
    "crash",
    "env WHO=me",
    "env CUDA_VISIBLE_DEVICES=3",
    "again; fail on the second round",
    "print stuck; sleep 60000",
)
SCRIPTS = (
    "true",
    "echo first",
    "printf fine",
    "echo first; echo second; exit 3",
    "echo fine; sleep 0.1; echo second",
    "echo no device; exit 1",
    "exit 77",
    r"printf 'first\r\nsecond\0fine{2}'",
    "kill -9 $$",
    'test "$WHO" = me',
    "echo stuck; exec sleep 60",
)
MAINS = (
    *[""] * 14,
    "main printer dots",
    "main printer banners",
    "main output xml:own.xml",
    "main exit 77",
    "last exit 5",
)
PATTERNS = (
    "fine",
    "first.*second",
    "no device;wrong",
    "^first",
    "fine\n$",
    "second$",
    r"\d",
    "fine{2}",
    "[f]i(ne|rst)\n",
    "PASSED",
    "FAILED",
    r"3 tests from 2",
    "(unclosed",
)
FLAGS = (
    "--gtest_also_run_disabled_tests",
    "--gtest_also_run_disabled_tests=0",
    "--gtest_filter=A.*",
    "--gtest_filter=-*One",
    "--gtest_repeat=2",
    "--gtest_brief=1",
    "--gtest_fail_fast",
    "--gtest_color=no",
    "--gtest_output=xml:out.xml",
    "--gtest_list_tests",
)
SETTINGS = (
    "WHO=me",
    "CUDA_VISIBLE_DEVICES=3",
    "GTEST_FILTER=B.*",
    "GTEST_FILTER=A.One",
    "GTEST_ALSO_RUN_DISABLED_TESTS=1",
    "GTEST_REPEAT=2",
    "GTEST_BRIEF=1",
    "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0",
    "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1",
)
PROPERTIES = {
    "WILL_FAIL": ("ON",),
    "PASS_REGULAR_EXPRESSION": PATTERNS,
    "FAIL_REGULAR_EXPRESSION": PATTERNS,
    "SKIP_REGULAR_EXPRESSION": PATTERNS,
    "SKIP_RETURN_CODE": ("77", "1"),
    "REQUIRED_FILES": ("CMakeCache.txt", "CMakeCache.txt;nothing.onnx"),
    "ENVIRONMENT": SETTINGS,
    "ENVIRONMENT_MODIFICATION": ("WHO=set:m;WHO=string_append:e", "WHO=unset:", "WHO=set:x;WHO=reset:", "WHO=what:"),
    "DISABLED": ("ON", "OFF"),
    "PROCESSORS": ("2", "64"),
    "RUN_SERIAL": ("ON",),
    "RESOURCE_LOCK": ("gpu",),
    "WORKING_DIRECTORY": ("/",),
}


def properties(dice, hangs):
    chosen = {key: dice.choice(PROPERTIES[key]) for key in dice.sample(list(PROPERTIES), dice.randint(0, 3))}
    if dice.random() < 0.2:
        chosen["ENVIRONMENT"] = dice.choice(SETTINGS)
    return chosen | ({"TIMEOUT_AFTER_MATCH": "0.1;stuck"} if hangs else {})


def register(project, name, dice):
    """Returns the names of its registrations, which all start with its own."""
    kind = dice.choice(("script", "whole", "whole", "cases", "cases", "both"))
    if kind == "script":
        script = dice.choice(SCRIPTS)
        project.add(name, "sh", "-c", script, **properties(dice, "stuck" in script))
        return [name]
    steps = {case: dice.choice(STEPS) for case in CASES}
    hangs = any("stuck" in one for one in steps.values())
    fixture = kind != "whole" and dice.random() < 0.4
    if fixture:
        made = project.build / f"{name}.made"
        steps |= {
            "B.One": f"{dice.choice(('print fine', 'print fine', 'fail wrong'))}; make {made}",
            "A.One": f"need {made}",
        }
    path = project.program(name, dice.choice(MAINS), *(f"{case} {one}" for case, one in steps.items()))
    needs = {"FIXTURES_REQUIRED": name} if fixture else {}
    names = []
    if kind != "cases":
        names.append(name)
        flags = dice.sample(FLAGS, dice.choice((0, 0, 1, 2)))
        # With its set-up among its own cases, the verdict would depend on the order of two suites.
        flags += ["--gtest_filter=A.*"] if fixture else []
        project.add(name, path, *flags, **properties(dice, hangs), **needs)
    for case in CASES if kind != "whole" else ():
        if (fixture and case == "B.One") or dice.random() < 0.7:
            names.append(f"{name}.{case}")
            own = properties(dice, hangs) | ({"FIXTURES_SETUP": name} if fixture and case == "B.One" else needs)
            if dice.random() < 0.5:  # as gtest_discover_tests does
                own.setdefault("SKIP_REGULAR_EXPRESSION", r"\[  SKIPPED \]")
            flags = dice.sample(FLAGS[:1] * 4 + FLAGS[4:], dice.choice((0, 1)))
            project.add(names[-1], path, f"--gtest_filter={case}", *flags, **own)
    return names


def programs_in(names):
    return {re.match(r"p\d*", f"{name}p")[0] for name in names}


def check_run(project, failed, status):
    for made in project.build.glob("*.made"):
        made.unlink()
    ours = project.run("-j", 4)
    red = [test["binary"] for test in ours.json["tests"] if test["verdict"] != "ok"]
    red = programs_in(red + [error["binary"] for error in ours.json["errors"]])
    for name in red ^ failed:
        print(
            *(line for line in project.testfile.read_text().split(")\n") if re.search(rf"\[{name}\b", line)), sep="\n"
        )
        print(project.lines(f"{name}.tests"), name in failed)
        print(
            [
                (t["name"], t["outcome"], t["message"])
                for t in ours.json["tests"]
                if programs_in([t["binary"]]) == {name}
            ]
        )
        print([error for error in ours.json["errors"] if programs_in([error["binary"]]) == {name}])
    assert red == failed
    assert bool(ours.status) == bool(status)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ORTTUI_TEST_SEEDS", 8))))
def test_each_program_is_red_just_when_ctest_fails_it(tmp_path, seed):
    dice, project = random.Random(seed), Registered(tmp_path)
    names = [name for number in range(PROGRAMS) for name in register(project, f"p{number}", dice)]
    if dice.random() < 0.5:
        project.write("build/CTestCustom.cmake", f"set(CTEST_CUSTOM_TESTS_IGNORE {' '.join(dice.sample(names, 3))})")
    theirs = project.ctest("-j4")
    failed = programs_in(re.findall(r"- (\S+) \(", theirs.stdout.partition("The following tests FAILED")[2]))
    for _ in range(2):  # the second time it has listings and times
        check_run(project, failed, theirs.returncode)
