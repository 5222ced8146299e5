"""Every run tests the source as it is now."""

import os
import shutil
import subprocess

import pytest

from tests.support.c_project import GENERATORS, CProject
from tests.support.command import ORTTUI, orttui, wait_until
from tests.support.programs import cmake

each_generator = pytest.mark.parametrize("generator", GENERATORS)
CHECK = "add_executable(check check.c)\nadd_test(NAME check COMMAND check)\n"
RETURNS_LIMIT = {"check.c": '#include "limit.h"\nint main(void) { return LIMIT; }', "limit.h": "#define LIMIT 0"}
LOADS = """#include <dlfcn.h>
#include <stdlib.h>
int main(void) { return ((int (*)(void))dlsym(dlopen(%s, RTLD_NOW), "kernel"))(); }"""
KERNEL = "int kernel(void) { return %d; }"


def started(shop, *arguments):
    return subprocess.Popen(
        [*ORTTUI, *arguments], cwd=shop.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


@each_generator
def test_an_edit_is_tested_and_a_build_with_nothing_to_do_is_quiet(tmp_path, generator):
    project = CProject(tmp_path, CHECK, RETURNS_LIMIT, generator, built=False)
    assert project("run").status == 0
    quiet = project("run")
    assert (quiet.status, "uild" in quiet.out, "Building" in quiet.err) == (0, False, False)
    project.save("limit.h", "#define LIMIT 1")
    done = project("run")
    assert (done.status, "Building" in done.err) == (1, True)


@each_generator
@pytest.mark.parametrize(
    ("lists", "name"),
    [
        ("add_library(kernel MODULE kernel.c)", 'getenv("KERNEL")'),
        ("add_library(kernel SHARED kernel.c)", 'getenv("KERNEL")'),
        (
            "add_library(kernel SHARED kernel.c)\nadd_executable(tool tool.c)\ntarget_link_libraries(tool kernel)",
            '"./libkernel.so"',
        ),
    ],
    ids=["module", "shared", "linked by another program"],
)
def test_a_library_that_cmake_does_not_tie_to_its_test_is_built(tmp_path, monkeypatch, generator, lists, name):
    monkeypatch.setenv("KERNEL", "./libkernel.so")
    files = {"check.c": LOADS % name, "kernel.c": KERNEL % 0, "tool.c": "int main(void) { return 0; }"}
    project = CProject(tmp_path, f"{CHECK}target_link_libraries(check ${{CMAKE_DL_LIBS}})\n{lists}", files, generator)
    assert project.run().status == 0
    project.save("kernel.c", KERNEL % 1)
    assert project.run().column("outcome") == {"check": "fail"}


@each_generator
def test_only_what_the_selection_needs_is_built(tmp_path, generator):
    lists = (
        "add_executable(helper helper.c)\nadd_executable(check check.c)\nadd_library(aside SHARED aside.c)\n"
        "add_executable(tool tool.c)\ntarget_link_libraries(tool aside)\nadd_test(NAME tool COMMAND tool)\n"
        "add_test(NAME check COMMAND check $<TARGET_FILE:helper>)"
    )
    files = {
        "check.c": "#include <stdlib.h>\nint main(int n, char** words) { return system(words[1]) != 0; }",
        **dict.fromkeys(("helper.c", "tool.c"), "int main(void) { return 0; }"),
        "aside.c": "int aside;",
    }
    project = CProject(tmp_path, lists, files, generator)
    project.save("aside.c", "#error broken")
    assert project.run("--binary", "check").status == 0
    project.save("helper.c", "int main(void) { return 1; }")
    assert project.run("--binary", "check").column("outcome") == {"check": "fail"}
    assert project.run().json["state"] == "build-failed"


@each_generator
def test_a_script_gets_the_whole_build(tmp_path, generator):
    lists = "add_executable(tool check.c)\nadd_test(NAME script COMMAND sh ${CMAKE_SOURCE_DIR}/script.sh)"
    project = CProject(tmp_path, lists, RETURNS_LIMIT | {"script.sh": "./tool"}, generator)
    project.save("limit.h", "#define LIMIT 1")
    assert project.run().column("outcome") == {"script": "fail"}


@each_generator
def test_a_change_to_the_cmake_files_is_followed(tmp_path, generator):
    project = CProject(tmp_path, CHECK, RETURNS_LIMIT | {"new.c": "int main(void) { return 1; }"}, generator)
    assert project.run().status == 0
    lists = (
        (tmp_path / "CMakeLists.txt")
        .read_text()
        .replace("(check ", "(renamed ")
        .replace("COMMAND check", "COMMAND renamed")
    )
    project.save("CMakeLists.txt", f"{lists}add_executable(other new.c)\nadd_test(NAME new COMMAND other)\n")
    assert project.run().column("outcome") == {"check": "pass", "new": "fail"}


@each_generator
@pytest.mark.parametrize(("guard", "status"), [("", 1), ("#ifdef NEVER\n", 0)])
def test_affected_compiles_a_header_that_the_dependency_files_leave_out(tmp_path, generator, guard, status):
    lists = (
        'set(CMAKE_DEPFILE_FLAGS_C "-MMD -MT <DEP_TARGET> -MF <DEP_FILE>")\n'
        f"{CHECK}target_include_directories(check SYSTEM PRIVATE include)"
    )
    include = f'{guard}#include "limit.h"\n' + ("#endif\n#define LIMIT 0\n" if guard else "")
    files = {"check.c": f"{include}int main(void) {{ return LIMIT; }}", "include/limit.h": "#define LIMIT 0"}
    project = CProject(tmp_path, lists, files, generator)
    project.save("include/limit.h", "#define LIMIT 1")
    unbuilt = project.run("--affected-by", "include/limit.h", "--no-build")
    assert (unbuilt.status, "check.c has not been compiled since" in unbuilt.errors) == (status, bool(status))
    done = project.run("--affected-by", "include/limit.h")
    assert (done.status, done.errors) == (status, "")
    project.save("include/limit.h", "#define LIMIT 0")
    assert project.run("--affected-by", "include/limit.h").status == 0


@pytest.mark.parametrize("way", ["flag", "config", "copied", "read-only"])
def test_a_run_that_does_not_build_says_so_everywhere(workshop, tmp_path, way):
    shop = workshop(a="A.One")
    shop.save("a", "#error")
    build = shutil.copytree(shop.build, tmp_path / "copy") if way == "copied" else shop.build
    if way == "config":
        (shop.root / ".orttui").mkdir()
        (shop.root / ".orttui/config.toml").write_text("build = false")
    if way == "read-only":
        build.chmod(0o555)
    done = shop("run", build, "--junit", "r.xml", *(["--no-build"] if way == "flag" else []))
    assert (done.status, shop.compiled) == (0, ["a"])
    for text in (
        done.out,
        shop("history", build).out,
        shop("history", build, "--run", 1).out,
        shop("triage", "r.xml").out,
    ):
        assert "All as expected: 0 unexpected (did not build)" in text
    assert shop("run", build, "--build").status == (1 if way in ("flag", "config") else 2)


def test_a_repeat_builds_once(workshop):
    shop = workshop(a="A.One")
    shop.save("a", "A.One print edited")
    assert len(shop.run("--repeat", 3).tests["A.One"]["attempts"]) == 3
    assert shop.compiled == ["a", "a"]


@pytest.mark.parametrize("other", ["user", "orttui"])
def test_it_waits_for_another_build_in_the_folder(workshop, other):
    shop = workshop(a="A.One")
    shop.save("a", "A.One fail edited")
    shop.hold("build")
    command = ["cmake", "--build", shop.build] if other == "user" else [*ORTTUI, "run", shop.build]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        wait_until(lambda: len(shop.compiled) == 2)
        with started(shop, "run") as ours:
            try:
                assert "Waiting for another build" in ours.stderr.readline()
            finally:
                shop.release("build")
            assert "edited" in ours.communicate()[0]
    assert shop.compiled == ["a", "a"]


def test_a_run_that_a_build_starts_does_not_wait_for_that_build(tmp_path):
    command = " ".join(ORTTUI)
    lists = f"{CHECK}add_custom_target(verify COMMAND {command} run . > said DEPENDS check)"
    project = CProject(tmp_path, lists, RETURNS_LIMIT)
    cmake("--build", project.build, "--target", "verify")
    assert "did not build" in (project.build / "said").read_text()


def test_a_program_that_the_build_does_not_make_is_red(tmp_path):
    project = CProject(tmp_path, f"{CHECK}add_test(NAME gone COMMAND ${{CMAKE_BINARY_DIR}}/gone)", RETURNS_LIMIT)
    done = project.run()
    assert (done.status, done.column("outcome")) == (1, {"check": "pass", "gone": "not-run"})


@pytest.mark.skipif(not shutil.which("ninja"), reason="Ninja is not installed")
def test_each_configuration_builds_and_runs_only_its_own_programs(tmp_path):
    lists = f"{CHECK}add_test(NAME other COMMAND ${{CMAKE_BINARY_DIR}}/Debug/check)"
    project = CProject(tmp_path, lists, RETURNS_LIMIT, "Ninja Multi-Config")
    assert f"cmake --build {project.build} --config Release" in project("run", "-C", "Release", "--no-build").err
    done = project.run("-C", "Release")
    assert (done.status, done.column("outcome")) == (1, {"check": "pass", "other": "error"})
    assert "its Debug program" in done.errors


@pytest.mark.parametrize("replaced", ["a", "libplugin.so"])
def test_a_file_that_is_replaced_during_the_run_even_by_an_older_one_is_red(workshop, replaced):
    shop = workshop(a="A.One make begun; HOLD")
    file = shop.build / "bin" / replaced
    file.touch()
    shop.hold("tests")
    with started(shop, "run") as run:
        try:
            wait_until((shop.build / "begun").exists)
            older = shutil.copy2(file, shop.build / "older")
            os.utime(older, (1, 1))
            older.replace(file)
        finally:
            shop.release("tests")
        assert "replaced during the run" in run.communicate()[0]
    assert run.returncode == 1


def test_a_library_that_a_test_writes_does_not_put_its_results_out_of_date(workshop):
    shop = workshop(a="A.One make bin/libjit.so")
    assert [orttui("run", shop.build).status for _ in range(2)] == [0, 0]
