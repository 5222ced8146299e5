"""Generates registrations, runs real ctest and orttui on them, and requires the same verdict for each program.

ORTTUI_TEST_SEEDS=N tries more of them. Both use the cmake and ctest that come first on the PATH.
"""

import os
import random
import re

import pytest

from tests.support.programs import cmake, programs_build
from tests.support.registered import Registered

PROGRAMS = 12
ORDER_DEPENDENT = {"p0", "p1", "p2", "p3"}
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
# What the last case does depends on whether the first, of another suite, ran in its process.
AFTER_FIRST = ("given first; fail it shared a process", "given first; crash", "given first; print second")
LAUNCHERS = (*[()] * 6, ("cmake", "-E", "env", "WHO=me"), ("env", "GTEST_FILTER=A.*"), ("sh", "-c", '"$@"', "sh"))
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
    if name in ORDER_DEPENDENT:
        steps |= {"A.One": "set first", "A.Two": "print fine", "B.One": dice.choice(AFTER_FIRST)}
    fixture = kind != "whole" and dice.random() < 0.4
    if fixture:
        made = project.build / f"{name}.made"
        steps |= {
            "B.One": f"{dice.choice(('print fine', 'print fine', 'fail wrong'))}; make {made}",
            "A.One": f"need {made}",
        }
    path = project.program(name, dice.choice(MAINS), *(f"{case} {one}" for case, one in steps.items()))
    needs = {"FIXTURES_REQUIRED": name} if fixture else {}
    names, launcher = [], dice.choice(LAUNCHERS)
    if kind != "cases":
        names.append(name)
        flags = dice.sample(FLAGS, dice.choice((0, 0, 1, 2)))
        project.add(name, *launcher, path, *flags, **properties(dice, hangs), **needs)
    for case in CASES if kind != "whole" else ():
        if (fixture and case == "B.One") or dice.random() < 0.7:
            names.append(f"{name}.{case}")
            own = properties(dice, hangs) | ({"FIXTURES_SETUP": name} if fixture and case == "B.One" else needs)
            if dice.random() < 0.5:  # as gtest_discover_tests does
                own.setdefault("SKIP_REGULAR_EXPRESSION", r"\[  SKIPPED \]")
            flags = dice.sample(FLAGS[:1] * 4 + FLAGS[4:], dice.choice((0, 1)))
            project.add(names[-1], *launcher, path, f"--gtest_filter={case}", *flags, **own)
    return names


def programs_in(names):
    return {re.match(r"p\d*", f"{name}p")[0] for name in names}


def failed_under_ctest(project):
    theirs = project.ctest("-j4")
    failed = programs_in(re.findall(r"- (\S+) \(", theirs.stdout.partition("The following tests FAILED")[2]))
    assert bool(failed) == bool(theirs.returncode), theirs.stderr
    return failed


def check_run(project, failed, *options, may_differ=frozenset()):
    for made in project.build.glob("*.made"):
        made.unlink()
    ours = project.run(*options)
    red = [test["binary"] for test in ours.json["tests"] if test["verdict"] != "ok"]
    red = programs_in(red + [error["binary"] for error in ours.json["errors"]])
    for name in (red ^ failed) - may_differ:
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
    assert red - may_differ == failed - may_differ
    assert bool(ours.status) == bool(red)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ORTTUI_TEST_SEEDS", 8))))
def test_each_program_is_red_just_when_ctest_fails_it(tmp_path, seed):
    dice, project = random.Random(seed), Registered(tmp_path)
    names = [name for number in range(PROGRAMS) for name in register(project, f"p{number}", dice)]
    if dice.random() < 0.5:
        project.write("build/CTestCustom.cmake", f"set(CTEST_CUSTOM_TESTS_IGNORE {' '.join(dice.sample(names, 3))})")
    failed = failed_under_ctest(project)
    for _ in range(2):  # the second time it has listings and times
        check_run(project, failed)
    with_fixture = {file.stem for file in project.build.glob("*.tests") if ".made" in file.read_text()}
    check_run(project, failed, "-j", 4, "--batch", may_differ=ORDER_DEPENDENT | with_fixture)


@pytest.mark.parametrize("mode", ["whole", "discovered"])
def test_cmakes_own_registrations_share_a_process_just_where_ctest_does(tmp_path, mode):
    project = Registered(tmp_path)
    path = project.program("p0", "A.First set first", "B.Second given first; fail it shared a process")
    registration = {"whole": "add_test(NAME p0 COMMAND p0)", "discovered": "gtest_discover_tests(p0 TEST_PREFIX p0.)"}
    project.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.20)
        project(shop C)
        enable_testing()
        include(GoogleTest)
        set(CMAKE_TEST_LAUNCHER ${{CMAKE_COMMAND}} -E env WHO=me)
        add_executable(p0 main.c)
        add_custom_command(TARGET p0 POST_BUILD COMMAND cp {programs_build() / "scripted"} {path})
        {registration[mode]}
        """,
    )
    project.write("main.c", "int main(void) { return 0; }\n")
    cmake("-S", project.root, "-B", project.build)
    ours = project.run()
    assert ours.column("outcome") == {"A.First": "pass", "B.Second": "fail" if mode == "whole" else "pass"}
    assert (ours.status, ours.json["problems"]) == (len(failed_under_ctest(project)), [])
