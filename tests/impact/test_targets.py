"""Affected tests in a real CMake project, under each way of learning its targets."""

import os
import shutil

import pytest

from orttui.detect.build import builds_in
from orttui.model.tests import TestCase
from tests.support.programs import cmake

LISTS = """cmake_minimum_required(VERSION 3.20)
project(shapes CXX)
enable_testing()
include_directories(include)
add_subdirectory("the libs")
configure_file(version.h.in version.h)
add_executable(area_test tests/circle.cc tests/square.cc tests/sizes.cc tests/main.cc)
target_link_libraries(area_test shapes::area)
add_executable(text_test tests/text.cc $<TARGET_OBJECTS:objects>)
target_link_libraries(text_test text)
add_dependencies(text_test loaded)
add_executable(unbuilt_test tests/unbuilt.cc)
target_link_libraries(unbuilt_test text)
add_executable(example example.cc)
add_executable(tool tool.cc)
add_executable(passed passed.cc)
target_compile_definitions(text_test PRIVATE PASSED="$<TARGET_FILE:passed>")
target_compile_options(example PRIVATE "SHELL:-include forced.h")
foreach(name area_test text_test unbuilt_test)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
"""
FILES = {
    "CMakeLists.txt": LISTS,
    "the libs/CMakeLists.txt": "add_library(base base.cc)\nadd_library(area area.cc)\n"
    "add_library(shapes::area ALIAS area)\n"
    "target_link_libraries(area PRIVATE base)\nadd_library(text SHARED text.cc)\n"
    "target_link_libraries(text PRIVATE common)\n"
    "add_library(common common.cc)\ntarget_link_libraries(base PUBLIC common)\nadd_library(objects OBJECT objects.cc)\n"
    "add_library(loaded MODULE loaded.cc)\nadd_library(plugin MODULE plugin.cc)\n",
    **{f"the libs/{name}.cc": "" for name in ("area", "text", "common", "objects", "loaded", "plugin")},
    "the libs/base.cc": "#include <shapes/base.h>",
    **dict.fromkeys(("example.cc", "tool.cc", "passed.cc", "version.h.in", "README.md", "guide/use.md"), ""),
    **dict.fromkeys(("include/shapes/base.h", "include/shapes/pi.h", "include/forced.h"), ""),
    "include/shapes/circle.h": '#include "pi.h"',
    "tests/circle.cc": '#include "shapes/circle.h"\n#include "forced.h"\nint Radius() { return 1; }\n'
    "TEST(Circle, Area) {}\nTEST_P(Sized, Grows) {}",
    "tests/square.cc": 'int Radius();\nTEST(Square, Area) { Radius(); system("./tool"); }',
    "tests/sizes.cc": "#include <staged/pi.h>\nTEST(Sizes, Known) {}\nINSTANTIATE_TEST_SUITE_P(All, Sized, Values(1));",
    "tests/main.cc": "TEST(Main, Starts) {}\nint main() {}",
    "tests/text.cc": 'TEST(Text, Reads) { open("data/a.txt"); open("data/b.md"); }',
    "tests/unbuilt.cc": "TEST(Unbuilt, T) {}",
    **dict.fromkeys(("tests/data/a.txt", "tests/data/b.md", "tests/data/unnamed.md"), ""),
}
AREA = "All/Sized.Grows/0 Circle.Area Main.Starts Sizes.Known Square.Area"
KINDS = {
    "ninja": ["-G", "Ninja"],
    "multi-config": ["-G", "Ninja Multi-Config"],
    "makefiles": ["-G", "Unix Makefiles"],
    "file API": ["-G", "Ninja"],
    "unbuilt": [],
}


def project(make_tree, root, kind, *flags):
    """Returns the tree and the options for asking about it."""
    if "Ninja" in " ".join(KINDS[kind]) and not shutil.which("ninja"):
        pytest.skip("Ninja is not installed")
    tree = make_tree(root, "generic").write(FILES)
    tree.list("area_test", *(f"tests/{name}.cc" for name in ("circle", "square", "sizes", "main")))
    tree.list("text_test", "tests/text.cc")
    tree.listed += [
        TestCase("area_test", "All/Sized.Grows/0", "../tests/circle.cc", 5),
        TestCase(*["unbuilt_test"] * 2),
    ]
    if kind == "unbuilt":
        return tree, {}
    tree.write({"build/.cmake/api/v1/query/codemodel-v2": ""} if kind == "file API" else {})
    cmake("-S", root, "-B", root / "build", *KINDS[kind], "-DCMAKE_CXX_COMPILER_WORKS=1", *flags)
    if kind == "file API":
        (root / "build/build.ninja").unlink()
    build = builds_in(root / "build")[0]
    programs = {name: str(build.binary_folder / name) for name in ("area_test", "text_test")}
    return tree, {"build": build, "programs": programs | {"unbuilt_test": "unbuilt_test"}}


@pytest.fixture(scope="module", params=KINDS)
def shapes(request, make_tree, tmp_path_factory):
    return project(make_tree, tmp_path_factory.mktemp("shapes"), request.param)


EXPECTED = {
    "the libs/area.cc": AREA,
    "the libs/base.cc": AREA,
    "include/shapes/base.h": AREA,
    "the libs/text.cc": "Text.Reads unbuilt_test",
    "the libs/objects.cc": "Text.Reads",
    "the libs/loaded.cc": "Text.Reads",
    "the libs/common.cc": "all",
    "the libs/plugin.cc": "all",
    "include/shapes/pi.h": "All/Sized.Grows/0 Circle.Area Sizes.Known Square.Area",
    "include/forced.h": "all",
    "tests/square.cc": "Square.Area",
    "tests/sizes.cc": "All/Sized.Grows/0 Sizes.Known",
    "tests/main.cc": AREA,
    "tests/unbuilt.cc": "unbuilt_test",
    "tests/data/a.txt": "Text.Reads unbuilt_test",
    "tests/data/b.md": "Text.Reads unbuilt_test",
    "tests/data/unnamed.md": "all",
    "example.cc": "",
    "tool.cc": "Square.Area",
    "README.md": "",
    "guide/use.md": "",
    "version.h.in": "all",
    "the libs/CMakeLists.txt": "all",
    "the libs/new.cc": "all",
}


def test_follows_includes_and_targets(shapes):
    tree, options = shapes
    before = {path: path.stat().st_mtime_ns for path in tree.root.rglob("*")}
    assert {file: tree.chosen(file, **options) for file in EXPECTED} == EXPECTED
    assert before == {path: path.stat().st_mtime_ns for path in tree.root.rglob("*")}


def test_a_program_whose_path_a_test_is_given_reaches_it(shapes):
    tree, options = shapes
    assert tree.chosen("passed.cc", **options) in ("Text.Reads", "all")


def test_says_why(shapes):
    tree, options = shapes
    assert set(tree.affected("include/shapes/base.h", **options).reasons.values()) == {"base.h → base.cc → area_test"}
    assert tree.affected("the libs/common.cc", **options).everything == "every test program is built from common.cc"


def test_unity_builds_scripts_links_and_stale_build_files(make_tree, tmp_path):
    tree, options = project(make_tree, tmp_path / "real", "ninja", "-DCMAKE_UNITY_BUILD=ON")
    assert tree.chosen("the libs/base.cc", **options) == AREA
    (tmp_path / "link").symlink_to(tree.root)
    tree.root = tmp_path / "link"
    assert tree.chosen(tree.root / "the libs/base.cc", **options) == AREA

    tree.listed.append(TestCase("script", "script"))
    options["programs"]["script"] = "/bin/sh"
    assert tree.chosen("the libs/objects.cc", **options) == "Text.Reads script"
    assert tree.chosen("README.md", **options) == ""

    tree.write({"CMakeLists.txt": LISTS + "target_link_libraries(text_test base)"})
    later = (tree.root / "build/build.ninja").stat().st_mtime + 5
    os.utime(tree.root / "CMakeLists.txt", (later, later))
    assert tree.chosen("the libs/base.cc", **options) == f"{AREA} Text.Reads script"


def configured(tree, lists):
    tree.write({"CMakeLists.txt": f"cmake_minimum_required(VERSION 3.20)\nproject(onnxruntime CXX)\n{lists}"})
    cmake("-S", tree.root, "-B", tree.root / "build", "-DCMAKE_CXX_COMPILER_WORKS=1")
    programs = {case.binary: str(tree.root / "build" / case.binary) for case in tree.listed}
    return {"build": builds_in(tree.root / "build")[0], "programs": programs}


def test_changed_code_that_the_build_does_not_compile_is_named_with_a_variant_that_does(ort):
    files = {"cuda/k.cc": '#include "k.h"\n#include "../both.h"', "cuda/k.h": "", "both.h": "", "stray.cc": ""}
    ort.write(files | {"t.cc": '#include "both.h"\nTEST(A, T) {}'}).list("t", "t.cc")
    ort.write({"cuda/bench.cc": ""})
    lists = """add_executable(t t.cc)
        function(onnxruntime_add_shared_library_module name)
          add_library(${name} MODULE ${ARGN})
        endfunction()
        if(onnxruntime_USE_CUDA)
          onnxruntime_add_shared_library_module(k cuda/k.cc)
        endif()
        option(BENCHMARKS "" OFF)
        if(BENCHMARKS)
          add_executable(bench cuda/bench.cc)
        endif()"""
    options = configured(ort, lists)
    found = ort.affected(*files, "t.cc", "gone.cc", "cuda/bench.cc", **options)
    hints = {problem.file: problem.hint for problem in found.untested}
    in_no_variant = {"stray.cc": "", "cuda/bench.cc": ""}
    assert hints == dict.fromkeys(("cuda/k.cc", "cuda/k.h"), "The variant cuda compiles it.") | in_no_variant
    assert not found.compiles_nothing
    assert ort.affected("cuda/k.h", "README.md", **options).compiles_nothing


@pytest.mark.parametrize(
    ("file", "flag", "variant"),
    [("dml/k.cc", "USE_DML", "directml"), ("cuda/plugin/k.cc", "BUILD_CUDA_EP_AS_PLUGIN", "cuda-plugin")],
)
def test_the_variant_is_found_by_its_flag_or_by_the_words_of_its_name(ort, file, flag, variant):
    ort.write({file: "", "t.cc": "TEST(A, T) {}"}).list("t", "t.cc")
    options = configured(ort, f"add_executable(t t.cc)\nif(onnxruntime_{flag})\nadd_library(k {file})\nendif()\n")
    assert [problem.hint for problem in ort.affected(file, **options).untested] == [
        f"The variant {variant} compiles it."
    ]


def test_a_plugins_code_reaches_the_tests_that_depend_on_it_or_load_it_by_name(ort):
    plugin = "onnxruntime/core/providers/toy"
    code = {
        "work.h": "int Work();",
        "work.cc": '#include "work.h"\nint Work() { return 1; }',
        "entry.cc": '#include "work.h"\nextern "C" int Enter() { return Work(); }',
    }
    tests = {"a.cc": "TEST(Depends, T) {}", "b.cc": 'TEST(Loads, T) { Open(Named("toy")); }', "c.cc": "TEST(Not, T) {}"}
    ort.write(code, plugin).write(tests, "onnxruntime/test")
    lists = f"add_library(toy MODULE {plugin}/work.cc {plugin}/entry.cc)\n"
    for name in "abc":
        ort.list(name, f"onnxruntime/test/{name}.cc")
        lists += f"add_executable({name} onnxruntime/test/{name}.cc)\n"
    options = configured(ort, lists + "add_dependencies(a toy)\n")
    assert ort.chosen(f"{plugin}/work.cc", **options) == "Depends.T Loads.T"


def test_files_of_other_languages_packages_select_nothing(shapes):
    tree, options = shapes
    assert tree.chosen("js/node/package-lock.json", "csharp/a.csproj", **options) == ""
    assert tree.chosen("tests/data/package.json", **options) == "all"
