import json
import os
import shutil
from pathlib import Path

import pytest

from orttui.detect.profile import load_profiles
from orttui.source.tree import SourceTree, guess_profile_name
from tests.benchmarks.source_scan import listing_of, score_registered

SOURCE = os.environ.get("ORTTUI_PADDLE_SOURCE", "")
REGISTERED = os.environ.get("ORTTUI_PADDLE_REGISTERED", "")


@pytest.fixture
def lone_list(shared, tmp_path):
    return SourceTree(shared / "paddle" / "CMakeLists.txt", load_profiles()["paddle"])


@pytest.mark.parametrize("case", range(9))
def test_matches_what_cmake_registers(shared, lone_list, case):
    wanted = json.loads((shared / "paddle" / "registered.json").read_text())[case]
    tests = lone_list.listing(wanted["flags"]).tests
    assert {test.presence for test in tests} <= {"present", "absent"}
    assert {
        test.name: {"macro": test.macro, "sources": list(test.sources), "timeout": test.timeout}
        for test in tests
        if test.presence == "present"
    } == {name: {"timeout": None, **test} for name, test in wanted["tests"].items()}


def test_lists_the_same_names_under_any_flags(shared, lone_list):
    cases = json.loads((shared / "paddle" / "registered.json").read_text())
    every = sorted({name for case in cases for name in case["tests"]})
    for case in cases:
        assert sorted(test.name for test in lone_list.listing(case["flags"]).tests) == every


@pytest.mark.parametrize("flags", [{}, {"WITH_GPU": "ON"}, {"WITH_ROCM": "ON"}, {"WITH_TESTING": "OFF"}])
def test_points_out_the_dead_branch_under_any_flags(lone_list, flags):
    (dead,) = lone_list.listing(flags).dead
    assert (dead.name, dead.line) == ("tensor_util_test", 30)
    assert dead.reason == "nv_test needs WITH_GPU, which the else branch of if(WITH_GPU) rules out"


def test_explains_absence_and_warns_of_missing_subfolders(lone_list):
    listing = lone_list.listing({})
    reasons = {test.name: test.reason for test in listing.tests}
    assert reasons["tensor_test"] == "nv_test needs WITH_GPU"
    assert reasons["aes_cipher_test"] == "if(WITH_CRYPTO) is false"
    assert [warning.partition("CMakeLists.txt")[2] for warning in listing.warnings] == [
        ":4: the subfolder details is missing, so its tests are not listed",
        ":5: the subfolder ir is missing, so its tests are not listed",
    ]
    assert {"WITH_CRYPTO", "WITH_GPU", "WITH_TESTING", "WITH_ONNXRUNTIME"} <= lone_list.known_flags()


def test_recognises_the_list_by_its_macros(shared, project):
    profiles = load_profiles()
    assert guess_profile_name(shared / "paddle" / "CMakeLists.txt", profiles) == "paddle"
    project.lists("function(cc_test name)\nendfunction()\ncc_test(mine)")
    assert guess_profile_name(project.root / "CMakeLists.txt", profiles) is None


def test_the_trees_own_definitions_win_over_the_profile(shared, project):
    macro = "function({} name)\nif({})\nadd_test(NAME ${{name}} COMMAND x)\nendif()\nendfunction()\n"
    project.lists(
        "include(cmake/rules.cmake)\nadd_subdirectory(other)\nadd_subdirectory(test/cpp)",
        **{"cmake/rules.cmake": macro.format("nv_test", "WITH_NV"), "other/CMakeLists.txt": "cc_test(other)"},
    ).write({"test/cpp/CMakeLists.txt": ""})
    shutil.copy(shared / "paddle" / "CMakeLists.txt", project.root / "test/cpp")
    tree = project.tree("paddle", "test/cpp/CMakeLists.txt")
    tests = {test.name: test for test in tree.listing({"WITH_GPU": "ON"}).tests}
    assert "other" not in tests
    assert (tests["tensor_test"].presence, tests["tensor_test"].line) == ("absent", 15)
    assert tests["tensor_test"].reason == "if(WITH_NV) in nv_test() is false"
    assert tests["tensor_test"].reason_file.endswith("cmake/rules.cmake")
    assert tests["scope_test"].presence == "present"


def test_a_macro_that_registers_later_through_a_global_property(project):
    project.lists(
        "function(cc_test name)\nif(WITH_TESTING)\nset_property(GLOBAL APPEND PROPERTY NAMES ${name})\n"
        "endif()\n"
        "endfunction()\nadd_subdirectory(test)\nget_property(names GLOBAL PROPERTY NAMES)\n"
        "foreach(name ${names})\nadd_test(NAME ${name} COMMAND x)\nendforeach()",
        **{"test/CMakeLists.txt": "cc_test(late)"},
    )
    for path in ("", "test/CMakeLists.txt"):
        for testing, presence in (("ON", "present"), ("OFF", "absent")):
            (test,) = project.tree("paddle", path).listing({"WITH_TESTING": testing}).tests
            assert (test.name, test.presence) == ("late", presence)


def test_building_and_registering_can_be_separate_macros(project):
    project.write(
        {"CMakeLists.txt": "cc_test_build(a SRCS a.cc)\ncc_test_build(b SRCS b.cc)\ncc_test_run(a COMMAND a)"}
    )
    (test,) = project.tree("paddle").listing({}).tests
    assert (test.name, test.presence, test.sources) == ("a", "present", ("a.cc",))


@pytest.mark.skipif(not SOURCE, reason="ORTTUI_PADDLE_SOURCE does not name a whole Paddle tree")
@pytest.mark.parametrize("variant", ["cpu", "gpu", "rocm", "xpu"])
def test_a_whole_tree_is_listed(variant):
    listing = listing_of(Path(SOURCE), variant, {})
    assert len({test.binary for test in listing.tests if test.presence == "present"}) > 1_500
    assert not [warning for warning in listing.warnings if "follow" in warning]
    if REGISTERED:
        result = score_registered(listing, Path(REGISTERED, f"{variant}.txt"))
        called = result["registered, and called"]
        assert called["nothing"] + called["absent"] <= 0.005 * called.total()
        assert result["not registered, and called"]["present"] == 0
        assert result["dead, yet registered by no other call"] == []
