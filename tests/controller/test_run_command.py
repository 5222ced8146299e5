"""`orttui run` is green only for what it has shown."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from tests.support.command import ORTTUI, orttui, wait_until
from tests.support.programs import cmake


def is_red(junit):
    return bool(ElementTree.parse(junit).findall(".//error"))


def test_a_failed_build_is_reported_everywhere_and_remembered(workshop):
    shop = workshop(a="A.One")
    files = ("--junit", "r.xml", "--markdown", "r.md")
    shop.run(*files)
    shop.save("a", "#error")
    done = shop.run("--build", *files)
    assert (done.status, done.json["exit_status"], done.json["tests"]) == (1, 1, [])
    assert "build failed" in done.errors and "build failed" in (shop.root / "r.md").read_text()
    assert is_red(shop.root / "r.xml")
    assert [one["kind"] for one in shop.run().json["problems"]] == ["build-failed"]
    shop.save("a", "A.One")
    shop.make()
    assert shop.run().json["problems"] == []


def test_a_program_is_red_from_its_failed_build_until_it_is_linked_again(workshop):
    shop = workshop(a="A.One", b="B.One")
    shop.save("a", "#error")
    assert shop.run("--build", "--binary", "a").status == 1
    done = shop.run("--junit", "r.xml")
    assert done.status == 1 and "failed build" in done.errors and is_red(shop.root / "r.xml")
    assert shop.run("--binary", "b").status == 0
    shop.save("a", "A.One")
    shop.make()
    assert [shop.run().status, shop.run("--failed").status] == [0, 2]


@pytest.mark.parametrize("bad", [["--filter", "Nothing"], ["--binary", "none"], ["--shard", "9/2"], ["--failed"]])
def test_a_run_that_never_starts_leaves_no_earlier_green_report(workshop, bad):
    shop = workshop(a="A.One")
    shop.run("--junit", "r.xml")
    assert not is_red(shop.root / "r.xml")
    assert shop("run", "--junit", "r.xml", *bad).status == 2
    assert is_red(shop.root / "r.xml")


def test_build_finds_a_new_test_in_another_program_but_builds_no_more_than_a_name_needs(workshop):
    shop = workshop(a="Conv.Old", b="B.One")
    shop.save("b", "B.One\nConv.New fail new")
    assert shop.run("--build", "--filter", "Conv.Old").status == 0
    assert not shop.is_current("b")
    assert shop.run("--build", "--filter", "Conv*").column("outcome") == {"Conv.Old": "pass", "Conv.New": "fail"}


def test_changed_is_red_until_the_change_is_in_the_program(workshop):
    shop = workshop(a="A.One", b="B.One")
    commit = shop.commit()
    shop.save("a", "A.One print edited")
    done = shop.run("--changed")
    assert done.status == 1 and "src/a.cc changed after a was built" in done.errors
    done = shop.run("--changed", "--build")
    assert (done.status, list(done.tests)) == (0, ["A.One"])
    assert shop("history", "--json").json["runs"][0]["commit"] == commit


@pytest.mark.parametrize("generator", ["Unix Makefiles", "Ninja"])
def test_affected_is_red_until_the_build_has_compiled_a_changed_source(tmp_path, generator):
    if generator == "Ninja" and not shutil.which("ninja"):
        pytest.skip("Ninja is not installed")
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nenable_testing()\n"
        "add_library(sum lib/sum.c)\nadd_library(aside lib/aside.c)\nadd_executable(check check.c)\n"
        "target_link_libraries(check sum)\nadd_dependencies(check aside)\nadd_test(NAME check COMMAND check)",
        "check.c": "int sum(void); int main(void) { return sum(); }",
        "lib/sum.c": "int sum(void) { return 0; }",
        "lib/aside.c": "int aside;",
        "other/gpu.c": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    cmake("-S", tmp_path, "-B", tmp_path / "build", "-G", generator)
    cmake("--build", tmp_path / "build")

    def run(named):
        return orttui("run", "--json", "--affected-by", named, cwd=tmp_path)

    # `aside` is built for the program but not linked into it, so the program stays older than its source.
    for source in ("lib/sum.c", "lib/aside.c"):
        assert run(source).status == 0
        (tmp_path / source).touch()
        for done in (run(source), run("lib")):
            assert done.status == 1 and f"{source} changed after check was built" in done.errors
        cmake("--build", tmp_path / "build")
        assert run(source).status == 0
    (tmp_path / "other/gpu.c").touch()
    done = run("other/gpu.c")
    assert done.status == 0 and "other/gpu.c changed after check was built" in done.err


def test_changed_is_red_when_a_changed_files_program_is_not_built(workshop):
    shop = workshop(a="A.One", b="B.One")
    shop.commit()
    shop.save("a", "A.One print edited")
    shop.make()
    shop.save("b", "TEST(B, One) {}")
    (shop.build / "bin" / "b").unlink()
    done = shop.run("--changed")
    assert (done.status, done.column("outcome")) == (1, {"A.One": "pass", "b": "not-run"})


def test_failed_reruns_what_ran_with_an_error_until_that_is_gone(workshop):
    shop = workshop(a="A.Red fail old\nA.Leaks set leak\nlast given leak; exit 23", b="B.One")
    shop.run()
    shop.save("a", "A.Red\nA.Leaks set leak\nlast given leak; exit 23")
    shop.make()
    shop.run("--filter", "B.One")
    done = shop.run("--failed")
    assert (done.status, set(done.tests)) == (1, {"A.Red", "A.Leaks"})
    shop.save("a", "A.Red\nA.Leaks")
    assert [shop.run("--failed", "--build").status, shop.run("--failed").status] == [0, 2]


def test_tests_that_begin_to_skip_or_vanish_are_named_once(workshop):
    shop = workshop(a="A.Stays\nA.Skips\nA.Goes\nA.Always skip no")
    shop.run()
    shop.save("a", "A.Stays\nA.Skips skip no GPU\nA.Always skip no")
    done = shop.run("--build")
    said = {one["kind"]: one["message"].rpartition(": ")[2] for one in done.json["problems"]}
    assert said == {"newly-skipped": "A.Skips.", "vanished": "A.Goes."} and "warning: 1 test" in done.err
    compared = shop("compare", "--json").json
    assert [[one["name"] for one in compared[key]] for key in ("newly_skipped", "vanished")] == [
        ["A.Skips"],
        ["A.Goes"],
    ]
    assert "A.Goes" in shop("compare").out
    assert shop.run().json["problems"] == []


def test_a_part_is_called_a_part(workshop):
    shop = workshop(a="A.One\nA.Two")
    assert shop("run", "--find", "one").out.endswith("All as expected: 0 unexpected (only 1 of 2 tests)\n")
    assert shop("run").out.endswith("All as expected: 0 unexpected\n")


def test_history_gives_a_run_back_with_its_options(workshop):
    shop = workshop(a="A.Flaky unless tried; make tried; fail once")
    ran = shop.run("--retries", 1, "--fail-flaky", "--shard", "1/1")
    again = shop("history", "--run", 1, "--json")
    assert (ran.status, again.status, again.json["shard"]) == (1, 1, "1/1")
    assert again.json == ran.json


@pytest.mark.parametrize(("signal", "status", "state"), [(2, 130, "cancelled"), (9, 1, "killed")])
def test_a_stopped_repeat_keeps_its_rounds(workshop, signal, status, state):
    shop = workshop(a="A.One fail always")
    (shop.root / "r.xml").write_text("<testsuites/>")
    command = [*ORTTUI, "run", "--repeat", "1000000", "--junit", "r.xml"]
    with subprocess.Popen(command, cwd=shop.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (done := shop("history", "--run", 1, "--json")).out and done.tests["A.One"].get("attempts"))
        process.send_signal(signal)
    done = shop("history", "--run", 1, "--json")
    assert (done.status, done.json["interrupted"], done.tests["A.One"]["outcome"]) == (status, signal == 2, "fail")
    assert shop("history", "--json").json["runs"][0]["state"] == state
    assert "<error" in (shop.root / "r.xml").read_text() or "<failure" in (shop.root / "r.xml").read_text()
