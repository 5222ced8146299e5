"""Preprocessor guards around gtest cases."""

import os
import re
import shutil
import subprocess
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

TARGET = "add_executable(unit a.cc)\nadd_test(NAME unit COMMAND unit)\n"


def with_source(project, text, cmake="", **files):
    return project.lists(TARGET + cmake, **{"a.cc": text}, **files)


name = st.sampled_from(["AA", "BB", "CC", "DD"])
number = st.sampled_from(["0", "1", "2", "010", "0x1F", "3u", "-1", "true"])
expression = st.recursive(
    st.one_of(
        name,
        number,
        name.map("defined({})".format),
        name.map("defined {}".format),
        name.map("TWICE({})".format),
    ),
    lambda inner: st.one_of(
        st.builds("{}({})".format, st.sampled_from(["!", "-", "~", "not ", ""]), inner),
        st.builds(
            "{} {} {}".format,
            inner,
            st.sampled_from([*"+-*<>&|^", "&&", "||", "==", "!=", "<=", "and"]),
            inner,
        ),
        st.builds("{} ? {} : {}".format, inner, inner, inner),
    ),
    max_leaves=5,
)
opening = st.one_of(
    expression.map("#if {}".format), name.map("#ifdef {}".format), name.map(" # ifndef {} // why".format)
)
line = st.one_of(
    st.sampled_from(
        [
            "TEST(S, T@) {}",
            "TEST_F(S,\n  T@) {}",
            "WRAPPED(T@)",
            "/* TEST(S, T@)\n#endif */",
            "// TEST(S, T@)",
        ]
    ),
    st.sampled_from(
        [
            'auto s = "TEST(S, T@) \\" /*";',
            'auto r = R"x(\n#if 0\nTEST(S, T@) )" )x";',
            "int n = 1'000 + '\"';",
        ]
    ),
    st.builds("#undef {0}\n#define {0} {1}".format, name, st.one_of(number, name)),
    name.map("#undef {}".format),
)
code = st.recursive(
    st.lists(line, min_size=1, max_size=3).map("\n".join),
    lambda inner: st.one_of(
        st.builds("{}\n{}\nTEST(S, T@) {{}}\n#endif".format, opening, inner),
        st.builds("{}\n{}\n#elif {}\nTEST(S, T@) {{}}\n#else\n{}\n#endif".format, opening, inner, expression, inner),
    ),
    max_leaves=5,
)
PRELUDE = "#define TWICE(x) ((x) * 2)\n#define WRAPPED(name) \\\n  TEST(W, name##_w) {}\n"


@pytest.mark.skipif(not shutil.which("cpp"), reason="no C preprocessor is installed")
@settings(max_examples=int(os.environ.get("ORTTUI_EXAMPLES", "40")))
@given(st.lists(code, min_size=3, max_size=5), st.dictionaries(name, st.sampled_from(["", "=0", "=2"])))
def test_guards_agree_with_the_preprocessor(project, pieces, macros):
    numbers = count()
    text = PRELUDE + re.sub("@", lambda _: str(next(numbers)), "\n".join(pieces)) + "\nTEST(S, Last) {}\n"
    defines = [f"-D{key}{value}" for key, value in macros.items()]
    with_source(project, text, f"add_definitions({' '.join(defines)})")
    command = [
        "cpp",
        "-x",
        "c++",
        "-P",
        "-DTEST(a,b)=<<a.b>>",
        "-DTEST_F=TEST",
        *defines,
        project.root / "a.cc",
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    real = {"".join(found.split()) for found in re.findall("<<(.*?)>>", output, re.S)}
    presences = project.presences()
    assert {key: value for key, value in presences.items() if value != "absent"} == dict.fromkeys(real, "present")


def test_a_case_shows_its_guard_and_both_places(project):
    with_source(
        project,
        "TEST(S, Always) {}\n#ifdef USE_GPU\nTEST(S, Gpu) {}\n#else\nTYPED_TEST(S, Cpu) {}\n#endif\n",
        'option(GPU "" OFF)\nif(GPU)\ntarget_compile_definitions(unit PRIVATE USE_GPU)\nendif()\n',
    )
    tests = project.tests()
    gpu = tests["S.Gpu"]
    assert (gpu.binary, gpu.presence, gpu.reason) == ("unit", "absent", "#ifdef USE_GPU is false")
    assert (gpu.file, gpu.line, gpu.reason_line) == (str(project.root / "a.cc"), 3, 2)
    assert (tests["S.Cpu"].kind, tests["S.Always"].reason) == ("typed", "")
    assert project.present(GPU="ON") == {"S.Always", "S.Gpu"}


GUARDED = "#if FEATURE\nTEST(S, On) {}\n#else\nTEST(S, Off) {}\n#endif\n"


@pytest.mark.parametrize(
    "cmake",
    [
        "if(F)\nadd_compile_definitions(FEATURE=1)\nendif()",
        "if(F)\nadd_definitions(-Wall -DFEATURE)\nendif()",
        "add_definitions(-DFEATURE)\nif(NOT F)\nremove_definitions(-DFEATURE)\nendif()",
        'if(F)\nset(CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS} -Wall -DFEATURE=2")\nendif()',
        "if(F)\ntarget_compile_options(unit PRIVATE -DFEATURE)\nendif()",
        "target_compile_definitions(unit PRIVATE $<$<BOOL:${F}>:OTHER FEATURE>)",
        "target_compile_definitions(unit PRIVATE FEATURE=$<BOOL:${F}>)",
        "if(F)\nset_source_files_properties(a.cc PROPERTIES COMPILE_DEFINITIONS FEATURE)\nendif()",
        "if(F)\nset_property(TARGET unit APPEND PROPERTY COMPILE_DEFINITIONS FEATURE)\nendif()",
        "add_library(core INTERFACE)\nadd_library(ns::core ALIAS core)\nadd_library(mid m.cc)\n"
        "target_link_libraries(mid PUBLIC ns::core)\ntarget_link_libraries(unit mid)\n"
        "target_compile_definitions(mid PRIVATE FEATURE)\n"
        "if(F)\ntarget_compile_definitions(core INTERFACE FEATURE)\nendif()",
    ],
)
def test_each_way_to_define_a_macro(project, cmake):
    with_source(project, GUARDED, cmake)
    assert project.presences(F="ON") == {"S.On": "present", "S.Off": "absent"}
    assert project.presences(F="OFF") == {"S.On": "absent", "S.Off": "present"}


@pytest.mark.parametrize("template", ["#cmakedefine FEATURE 1", "#cmakedefine01 FEATURE", "#define FEATURE @FEATURE@"])
def test_macros_from_a_configured_header(project, template):
    cmake = "configure_file(config.h.in config.h)\ninclude_directories(${CMAKE_BINARY_DIR})"
    with_source(project, '#include "config.h"\n' + GUARDED, cmake, **{"config.h.in": template})
    assert (project.present(FEATURE="1"), project.present(FEATURE="0")) == ({"S.On"}, {"S.Off"})


def test_headers_give_macros_wrappers_and_cases(project):
    header = (
        "#ifndef H\n#define H\n#ifdef GPU\n#define FEATURE 1\n#define GPU_TEST(s, n) TEST(s, Gpu##n)\n"
        "#define MAYBE_Slow Slow\n#else\n#define GPU_TEST(s, n) void n()\n#define MAYBE_Slow DISABLED_Slow\n"
        "#endif\nTEST(S, InHeader) {}\n#endif\n"
    )
    text = "#include <lib/h.h>\n#include <lib/h.h>\nGPU_TEST(S, Add) {}\nTEST(S, MAYBE_Slow) {}\n" + GUARDED
    cmake = "target_include_directories(unit PRIVATE include)\nif(F)\nadd_definitions(-DGPU)\nendif()"
    with_source(project, text, cmake, **{"include/lib/h.h": header})
    assert project.present(F="ON") == {"S.InHeader", "S.GpuAdd", "S.Slow", "S.On"}
    assert project.present() == {"S.InHeader", "S.DISABLED_Slow", "S.Off"}
    assert project.tests()["S.GpuAdd"].reason == "#ifdef GPU is false"


@pytest.mark.parametrize(
    ("before", "guard", "cmake"),
    [
        ("#include <cuda.h>", "#if CUDA_VERSION >= 12000", ""),
        ("", "#ifdef __AVX2__", ""),
        ("", "#if __cplusplus >= 202002L", ""),
        ("", "#if __has_include(<format>)", ""),
        ("#include <climits>", "#if INT_MAX > 5", ""),
        ("#ifdef __clang__\n#define MINE\n#endif", "#ifdef MINE", ""),
        ("", "#ifdef HAS_Z", "find_package(ZLIB)\nif(ZLIB_FOUND)\nadd_definitions(-DHAS_Z)\nendif()"),
        ("", "#ifdef ANY", "execute_process(COMMAND x OUTPUT_VARIABLE out)\nadd_definitions(${out})"),
    ],
)
def test_what_the_source_cannot_tell_is_unknown(project, before, guard, cmake):
    test = with_source(project, f"{before}\n{guard}\nTEST(S, T) {{}}\n#endif\n", cmake).tests()["S.T"]
    assert test.presence == "unknown"
    assert guard in test.reason


def test_a_known_operand_can_decide_beside_an_unknown_one(project):
    with_source(project, "#if defined(__AVX2__) && 0\nTEST(S, A) {}\n#elif __AVX2__ || 1\nTEST(S, B) {}\n#endif")
    assert project.presences() == {"S.A": "absent", "S.B": "present"}


def test_the_build_type_and_the_system_define_macros(project):
    with_source(project, "#ifdef NDEBUG\nTEST(S, Fast) {}\n#endif\n#ifdef _WIN32\nTEST(S, Windows) {}\n#endif")
    assert project.present(CMAKE_BUILD_TYPE="Release", CMAKE_SYSTEM_NAME="Linux") == {"S.Fast"}
    assert project.present(CMAKE_BUILD_TYPE="Debug", CMAKE_SYSTEM_NAME="Windows") == {"S.Windows"}


def test_a_parameterised_case_needs_its_instantiation(project):
    text = "TEST_P(S, T) {}\n#ifdef GPU\nINSTANTIATE_TEST_SUITE_P(All, S, Values(1, 2));\n#endif\n"
    with_source(project, text, "if(F)\nadd_definitions(-DGPU)\nendif()")
    assert (project.tests()["S.T"].kind, project.present(), project.present(F="1")) == (
        "param",
        set(),
        {"S.T"},
    )


def test_lookalikes_are_no_cases(project):
    with_source(project, "FRIEND_TEST(S, A);\nMY_TEST(S, B) {}\nint LATEST(int, int);\nGTEST_TEST(S /* c */, C) {}")
    assert project.presences() == {"S.C": "present"}
