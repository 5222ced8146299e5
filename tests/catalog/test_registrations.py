"""What each CTest property means for a gtest program's rows. `test_like_ctest` checks the verdicts in bulk."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.catalog.ctest_regex import first_match
from orttui.model.binary import Launch
from orttui.project.workspace import Workspace
from orttui.run.ctest_verdict import CtestWatch
from tests.support.programs import cmake
from tests.support.registered import warnings_of


def test_a_case_with_will_fail_or_a_pattern_gets_ctests_verdict_in_its_own_row(shop):
    path = shop.program("t", "A.Fails fail wrong", "A.Passes", "A.Says print oops", "A.Quiet", "A.Plain")
    for case, rule in {
        "A.Fails": {"WILL_FAIL": "ON"},
        "A.Passes": {"WILL_FAIL": "ON"},
        "A.Says": {"FAIL_REGULAR_EXPRESSION": "oops"},
        "A.Quiet": {"FAIL_REGULAR_EXPRESSION": "oops"},
        "A.Plain": {},
    }.items():
        shop.add(case, path, f"--gtest_filter={case}", **rule)
    done = shop.run()
    assert list(done.column("outcome").values()) == ["pass", "fail", "fail", "pass", "pass"]
    assert "WILL_FAIL" in done.tests["A.Passes"]["message"]
    assert (set(done.column("binary").values()), done.errors) == ({"t"}, "")


def test_a_pattern_sees_the_whole_program_though_workers_are_free(shop):
    shop.gtest("t", "A.T print first; sleep 50", "B.T print second; sleep 50", FAIL_REGULAR_EXPRESSION="first.*second")
    assert "FAIL_REGULAR_EXPRESSION" in shop.run("-j", 4).errors


def test_a_known_crash_does_not_hide_forbidden_output(shop):
    shop.gtest("t", "A.Says print oops", "A.Known crash", "A.Later", FAIL_REGULAR_EXPRESSION="oops")
    assert "FAIL_REGULAR_EXPRESSION" in shop.run().errors


def test_a_skip_code_skips_what_did_not_pass_and_says_so(shop):
    shop.gtest("t", "A.Passes", "A.Fails fail wrong", "A.Leaves exit 77", "A.Unreached", SKIP_RETURN_CODE=77)
    done = shop.run()
    assert (done.status, list(done.column("outcome").values())) == (0, ["pass", "skip", "skip", "skip"])
    assert "it failed, but" in done.tests["A.Fails"]["message"]


def test_one_skipped_case_does_not_hide_the_failure_of_another(shop):
    shop.gtest("t", "A.Skips skip later", "A.Fails fail wrong", SKIP_REGULAR_EXPRESSION=r"\[  SKIPPED \]")
    assert shop.run().column("outcome") == {"A.Skips": "skip", "A.Fails": "fail"}


def test_a_fixture_that_is_one_case_is_added_and_goes_first(shop):
    path = shop.program("t", "A.Uses need made", "B.Makes sleep 100; make made", "C.Cleans remove made")
    for case, role in (("A.Uses", "REQUIRED"), ("B.Makes", "SETUP"), ("C.Cleans", "CLEANUP")):
        shop.add(f"prefix.{case}", path, f"--gtest_filter={case}", **{f"FIXTURES_{role}": "f"})
    done = shop.run("-f", "A.Uses", "-j", 3)
    assert done.column("outcome") == dict.fromkeys(["A.Uses", "B.Makes", "C.Cleans"], "pass")
    assert not shop.lines("made")


def test_depends_names_a_case_as_ctest_does(shop):
    path = shop.program("t", "A.Uses need made", "B.Makes sleep 100; make made")
    shop.add("x.A.Uses", path, "--gtest_filter=A.Uses", DEPENDS="x.B.Makes")
    shop.add("x.B.Makes", path, "--gtest_filter=B.Makes")
    assert shop.run("-j", 2).status == 0


def test_a_fixture_may_build_the_program(shop):
    shop.add("builds", "cp", shutil.which("true"), "made", FIXTURES_SETUP="f")
    shop.add("uses", shop.build / "made", FIXTURES_REQUIRED="f")
    assert shop.run().column("outcome") == {"builds": "pass", "uses": "pass"}


def test_a_cycle_of_dependencies_which_stops_ctest_is_red(shop):
    shop.add("a", "true", DEPENDS="b")
    shop.add("b", "true", DEPENDS="a")
    done = shop.run()
    assert "cycle" in shop.ctest().stderr and done.status == 1
    assert "cycle" in done.errors


@pytest.mark.parametrize(
    ("before", "after", "ran"), [("touch made", "true", True), ("false", "true", False), ("touch made", "false", True)]
)
def test_the_custom_files_commands_run_around_the_tests(shop, before, after, ran):
    shop.gtest("t", "A.T need made")
    shop.write(
        "build/CTestCustom.cmake", f'set(CTEST_CUSTOM_PRE_TEST "{before}")\nset(CTEST_CUSTOM_POST_TEST "{after}")'
    )
    assert shop("list").status == 0 and not (shop.build / "made").exists()
    done = shop.run()
    assert done.column("outcome") == {"A.T": "pass" if ran else "error"}
    assert bool(done.status) == bool(shop.ctest().returncode) == ("false" in before + after)


def test_ignoring_the_only_test_does_not_bring_it_back_as_found_by_its_bytes(shop):
    shop.gtest("t", "A.T fail wrong")
    shop.write("build/CTestCustom.cmake", "set(CTEST_CUSTOM_TESTS_IGNORE t)")
    assert shop.run().status == 2


def test_registered_shards_run_each_case_once(shop):
    path = shop.program("t", "A.One", "A.DISABLED_Off", "A.Two", "B.Three")
    for index in (0, 1):
        shop.add(f"s{index}", path, ENVIRONMENT=f"GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX={index}")
    assert shop.run().column("binary") == {"A.One": "s0", "B.Three": "s0", "A.DISABLED_Off": "s1", "A.Two": "s1"}


def test_shards_may_be_registered_with_flags(shop):
    path = shop.program("t", "A.One", "A.Two", "B.Three")
    for index in (0, 1):
        shop.add(f"s{index}", path, "--gtest_total_shards=2", f"--gtest_shard_index={index}")
    done = shop.run()
    assert (done.status, done.column("binary")) == (0, {"A.One": "s0", "B.Three": "s0", "A.Two": "s1"})
    assert "--shard" in shop("run", "--", "--gtest_shard_index=0").err


def test_a_registrations_gtest_variables_reach_its_tests(shop):
    variables = ("GTEST_FILTER=Other.*", "GTEST_DATA=here", "GTEST_RANDOM_SEED=7")
    path = shop.program("t", "A.T " + "; ".join(f"env {one}" for one in variables) + "; argument --gtest_random_seed=7")
    shop.add("t", path, "--gtest_filter=A.*", ENVIRONMENT=";".join(variables))
    assert shop.run().column("outcome") == {"A.T": "pass"}


def test_each_subfolder_that_enables_testing_is_read(shop):
    def configure(*folders):
        adding = "".join(f"add_subdirectory({folder})\n" for folder in folders)
        shop.write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.20)\nproject(shop NONE)\n{adding}")
        cmake("-S", shop.root, "-B", shop.build)

    shop.testfile.unlink()
    shop.program("outside", "A.T")
    shop.write("lib/CMakeLists.txt", "add_subdirectory(tests)\n")
    for folder, name, command in (("lib/tests", "deep", "false"), ("tools", "tool", "true")):
        shop.write(f"{folder}/CMakeLists.txt", f"enable_testing()\nadd_test(NAME {name} COMMAND {command})\n")
    configure("lib")
    assert shop.run().column("outcome") == {"deep": "fail", "A.T": "pass"}
    configure("lib", "tools")
    assert shop.run().column("outcome") == {"deep": "fail", "tool": "pass", "A.T": "pass"}
    configure("tools")
    assert shop.run().column("outcome") == {"tool": "pass", "A.T": "pass"}


def test_a_registrations_own_gpu_is_kept(zoo, fake_gpus):
    fake_gpus((9, 0), (9, 0))
    registration = (
        "add_test(NAME zoo COMMAND ${ZOO})\nset_tests_properties(zoo PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=0,1)"
    )
    zoo.configure(registration, "-Donnxruntime_USE_CUDA=ON", project="onnxruntime")
    assert "on 2 workers" in zoo.run("Basic.Passes").err
    assert zoo.notes("starts") == ["0,1"]


def test_processors_keep_tests_apart(shop):
    for name in "ab":
        shop.add(name, "sh", "-c", "mkdir held && sleep 0.2 && rmdir held", PROCESSORS=2)
    assert shop.run("-j", 3).status == 0


def test_a_property_that_is_not_honoured_is_named_where_it_applies(shop):
    shop.add("a", "true", RESOURCE_GROUPS="gpus:1", PROCESSOR_AFFINITY="ON", LABELS="x")
    shop.add("b", "true", DEF_SOURCE_LINE="b.cc:3", OWNER="me")
    said = warnings_of(shop.run(), "ctest-property")
    assert "RESOURCE_GROUPS" in said and "PROCESSOR_AFFINITY" in said and "LABELS" not in said
    assert not warnings_of(shop.run("-f", "b"), "ctest-property")


def test_a_program_that_outlasts_its_timeout_only_as_a_whole_is_named(shop):
    shop.gtest("t", *(f"A{number}.T sleep 400" for number in range(6)), TIMEOUT=2)
    assert "TIMEOUT" in warnings_of(shop.run("-j", 6), "ctest-property")


def test_the_default_timeout_is_ctests_and_zero_is_none(shop):
    shop.write("build/DartConfiguration.tcl", "TimeOut: 1500\n")
    shop.add("a", "true")
    shop.add("b", "true", TIMEOUT=0)
    assert [one.launch.timeout for one in Workspace.open(shop.build).catalog().binaries] == [1500, 0]


@pytest.fixture
def ctest_calls(shop, monkeypatch):
    calls, real = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda command, **more: calls.append(command) or real(command, **more))
    return calls


def names_in(shop):
    return {one.name: one.built for one in Workspace.open(shop.build).catalog().binaries}


def test_ctest_is_asked_again_only_when_something_that_it_read_has_changed(shop, ctest_calls):
    (shop.build / "sub").mkdir()
    later = shop.build / "later.cmake"
    shop.testfile.write_text('add_test(a "true")\nsubdirs("sub")\n')
    assert names_in(shop) == names_in(shop) == {"a": True}
    assert len(ctest_calls) == 1
    shop.write("build/sub/CTestTestfile.cmake", f'if(EXISTS "{later}")\n  include("{later}")\nendif()\n')
    assert names_in(shop) == {"a": True}
    later.write_text('add_test(b "made")')
    assert names_in(shop) == {"a": True, "b": False}
    shutil.copy(shutil.which("true"), shop.build / "sub" / "made")
    assert names_in(shop) == {"a": True, "b": True}
    shop.write("build/CTestCustom.cmake", "set(CTEST_CUSTOM_TESTS_IGNORE a)")
    assert names_in(shop) == {"b": True}
    ctest_calls.clear()
    assert names_in(shop) == {"b": True} and not ctest_calls


@pytest.mark.parametrize(
    "line", ['set(name "$ENV{WHO}")', "execute_process(COMMAND sh -c [[printf $WHO]] OUTPUT_VARIABLE name)"]
)
def test_a_ctest_file_that_computes_its_tests_is_never_cached(shop, monkeypatch, line):
    shop.testfile.write_text(f'{line}\nadd_test(${{name}} "true")')
    for name in ("first", "second"):
        monkeypatch.setenv("WHO", name)
        assert names_in(shop) == {name: True}


def test_the_catalog_is_the_same_object_until_something_changes(shop):
    shop.gtest("t", "A.T")
    shop.gtest("broken", "main crash")
    workspace = Workspace.open(shop.build)
    first = workspace.catalog()
    assert workspace.catalog() is first
    os.utime(shop.build / "t")
    second = workspace.catalog()
    shop.program("extra", "B.T")
    assert first is not second is not workspace.catalog()


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"\d", "1", False),
        (r"\d", "d", True),
        ("a{2}", "aa", False),
        ("a$", "a\n", False),
        ("^b", "a\nb", False),
        ("^.$", "é", False),
    ],
)
def test_patterns_are_cmakes_not_pythons(pattern, text, found):
    assert bool(first_match([pattern], text)) == found


@given(
    st.lists(st.sampled_from([b"a", b"b", b"\n", b"\r", b"\0", b"\x1b", b"[0m"])),
    st.sampled_from(["a\nb", "b\n$", "^a.*b"]),
)
def test_the_verdict_does_not_depend_on_how_the_output_arrives(chunks, pattern):
    launch = Launch(("t",), ".", pass_patterns=(pattern,))
    piecemeal, at_once = CtestWatch(launch), CtestWatch(launch)
    for chunk in chunks:
        piecemeal.add(chunk)
    at_once.add(b"".join(chunks))
    assert piecemeal.verdict(0) == at_once.verdict(0)
