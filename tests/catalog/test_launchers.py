"""gtest programs that CTest starts through a launcher or a wrapper script."""

import shutil
import sys

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from orttui.catalog.launchers import passes_arguments_on
from orttui.project.workspace import Workspace
from tests.support.c_project import CProject
from tests.support.programs import programs_build

CASES = ("A.Sees env WHO=me", "A.Fails fail wrong", "B.Later")
OUTCOMES = {"A.Sees": "pass", "A.Fails": "fail", "B.Later": "pass"}


def script(shop, text):
    path = shop.build / "wrap"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "launcher",
    [
        ("cmake", "-E", "env", "WHO=me", "GTEST_BRIEF=1"),
        ("timeout", "60", "env", "WHO=me"),
        ("sh", "-c", 'WHO=me exec "$@"', "name"),
        ("./wrap",),
        ("sh", "wrap"),
        ("env", "WHO=me", sys.executable, "../wrap.py"),
    ],
)
def test_the_cases_behind_a_launcher_are_rows_and_run_through_it(shop, launcher):
    script(shop, 'export WHO=me\nexec "$@"')
    shop.write("wrap.py", "import subprocess, sys\nsys.exit(subprocess.call(sys.argv[1:]))\n")
    shop.add("t", *launcher, shop.program("t", *CASES))
    done = shop.run()
    assert (done.column("outcome"), done.errors) == (OUTCOMES, "")


def test_a_script_may_name_the_program_itself(shop):
    shop.program("inner", *CASES)
    shop.add("t", script(shop, 'WHO=me exec "$(dirname "$0")/inner" "$@"'))
    assert shop("list", "--json").column("registered") == dict.fromkeys(OUTCOMES, True)
    assert shop.run().column("outcome") == OUTCOMES


def test_single_cases_and_a_filter_variable_are_read_behind_a_launcher(shop):
    path = shop.program("t", *CASES)
    shop.add("t.A.Sees", "env", "WHO=me", path, "--gtest_filter=A.Sees")
    shop.add("later", "cmake", "-E", "env", "GTEST_FILTER=B.*", path)
    assert shop.run().column("binary") == {"A.Sees": "t", "B.Later": "later"}


@pytest.mark.parametrize("text", ['ls "$@"', '"$1"', 'files=$*; echo "checked ($@)"', '"$@" --gtest_filter=A.T'])
def test_a_script_that_is_no_plain_launcher_is_not_run_to_list(shop, text):
    path = shop.program("t", "A.T")
    shop.add("check", "env", script(shop, f"touch ran\n{text}"), path)
    shop.add("removes", "rm", path)
    assert list(shop("list", "--json").tests) == ["check", "removes"]
    assert not (shop.build / "ran").exists() and path.exists()


@pytest.mark.parametrize("text", ['! "$@"', '"$@" && "$@"', '"$@" > log', '"$@"; test -e made', '"$@"; exit 3'])
@pytest.mark.parametrize("steps", ["make made", "fail wrong"])
def test_a_launcher_that_does_more_is_one_row_judged_as_ctest_would(shop, text, steps):
    shop.add("t", script(shop, text), shop.program("t", f"A.T {steps}"))
    done = shop.run()
    assert (list(done.tests), done.status) == (["t"], int(bool(shop.ctest().returncode)))


def test_results_go_out_of_date_with_the_program_and_with_its_wrapper(shop):
    path = shop.program("t", "A.T")
    shop.add("t", script(shop, 'exec "$@"'), path)
    identities = set()
    for changed in (None, path, shop.build / "wrap"):
        if changed:
            changed.touch()
        identities.add(Workspace.open(shop.build).catalog().by_name["t"].program_id)
    assert len(identities) == 3


def test_the_program_and_the_projects_own_launcher_are_built_first(tmp_path):
    lists = f"""
        add_executable(starter EXCLUDE_FROM_ALL starter.c)
        add_executable(t EXCLUDE_FROM_ALL t.c)
        add_custom_command(TARGET t POST_BUILD COMMAND {shutil.which("cp")} {programs_build() / "scripted"} t)
        add_test(NAME unit COMMAND ${{CMAKE_COMMAND}} -E env WHO=me $<TARGET_FILE:starter> $<TARGET_FILE:t>)
    """
    starter = "#include <unistd.h>\nint main(int n, char** v) { return execv(v[1], v + 1); }\n"
    files = {"starter.c": starter, "t.c": "int main(void) { return 0; }\n", "build/t.tests": f"{CASES[0]}\n"}
    project = CProject(tmp_path, lists, files, built=False)
    assert project.run().column("outcome") == {"A.Sees": "pass"}
    (project.build / "t").unlink()
    assert project.run("-f", "A.Sees").column("outcome") == {"A.Sees": "pass"}


@pytest.mark.parametrize(
    ("text", "program", "passes"),
    [
        ('program=$1; shift\n"$program" "$@" | tee log', "", True),
        ('exec valgrind -q \\\n --tool=none "${@}"', "", True),
        ('real="$here/unit"\nexec "$real" "$@"', "unit", True),
        ('echo unit\nexec "$@"', "unit", False),
        ('for file in "$@"; do nm "$file"; done', "", False),
        ('words=("$@")', "", False),
        ('mpiexec -n 2 "$@"', "", False),
    ],
)
def test_which_scripts_pass_their_arguments_on(text, program, passes):
    assert passes_arguments_on(text, program) == passes


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.text("$(){}\"'`\\\n;|&=-/ exc1"))
def test_a_script_passes_its_arguments_on_only_if_it_uses_them(text):
    assert not passes_arguments_on(text)
    assert not passes_arguments_on(f'{text}\nexec "$@"', "unit")
    assert passes_arguments_on(f'exec "$@"\n{text}')
