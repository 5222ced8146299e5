import pytest

CASES = {"a.cc": "TEST(A, One) {}", "gpu.cc": "TEST(Gpu, One) {}\nTEST(Gpu, Two) {}"}


@pytest.mark.parametrize(
    "sources",
    [
        "add_executable(unit a.cc)\nif(GPU)\ntarget_sources(unit PRIVATE gpu.cc)\nendif()",
        "set(s a.cc)\nif(GPU)\nlist(APPEND s gpu.cc)\nendif()\nadd_executable(unit ${s})",
        "file(GLOB s *.cc)\nif(NOT GPU)\nlist(FILTER s EXCLUDE REGEX gpu.cc$)\nendif()\nadd_executable(unit ${s})",
        "add_executable(unit a.cc $<$<BOOL:${GPU}>:gpu.cc>)",
        "add_library(o OBJECT a.cc)\nif(GPU)\ntarget_sources(o PRIVATE gpu.cc)\nendif()\n"
        "add_executable(unit $<TARGET_OBJECTS:o>)",
    ],
)
@pytest.mark.parametrize(
    "register",
    [
        "add_test(NAME unit COMMAND $<TARGET_FILE:unit>)",
        "gtest_discover_tests(unit)",
        "gtest_add_tests(TARGET unit)",
    ],
)
def test_cases_follow_their_source_file(project, sources, register):
    project.lists(f"include(GoogleTest)\n{sources}\n{register}", **CASES)
    assert project.presences() == {"A.One": "present", "Gpu.One": "absent", "Gpu.Two": "absent"}
    assert "GPU" in project.tests()["Gpu.One"].reason or "BOOL" in project.tests()["Gpu.One"].reason
    assert project.present(GPU="ON") == {"A.One", "Gpu.One", "Gpu.Two"}
    assert {test.binary for test in project.listing().tests} == {"unit"}


def test_cases_take_the_registrations_name_condition_timeout_and_filter(project):
    project.lists(
        "add_executable(unit a.cc gpu.cc)\nif(GPU)\n"
        "add_test(NAME on_gpu COMMAND unit --gtest_filter=Gpu.*-*.Two)\n"
        "set_tests_properties(on_gpu PROPERTIES LABELS x TIMEOUT 7.5)\nendif()",
        **CASES,
    )
    (off,), (on,) = project.listing().tests, project.listing(GPU="ON").tests
    assert (off.binary, off.name, off.presence, off.reason, off.reason_line) == (
        "on_gpu",
        "Gpu.One",
        "absent",
        "if(GPU) is false",
        5,
    )
    assert (on.presence, on.timeout, on.sources, on.macro) == ("present", 7.5, ("gpu.cc",), "add_test")


def test_an_early_return_and_a_subfolder_leave_absent_rows(project):
    project.lists(
        "if(A)\nadd_subdirectory(sub)\nendif()",
        **{"sub/CMakeLists.txt": "add_test(one x)\nif(NOT B)\nreturn()\nendif()\nadd_test(two x)"},
    )
    assert {test.reason for test in project.listing().tests} == {"if(A) is false"}
    assert project.tests(A="1")["two"].reason == "if(NOT B) is true, so return() skips this"
    assert project.present(A="1", B="1") == {"one", "two"}


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("find_package(CUDAToolkit)", "CUDAToolkit_FOUND"),
        ("find_package(CUDAToolkit REQUIRED)", "CUDAToolkit_VERSION VERSION_LESS 12"),
        ("find_package(Foo)", "TARGET Foo::foo"),
        ("find_package(MathLibrary)", "MATH_LIBRARY_FOUND"),
        ("find_package(Qt5)", "QT_QMAKE_EXECUTABLE"),
        ("set(CMAKE_MODULE_PATH ${CMAKE_SOURCE_DIR})\nfind_package(Own)", "HAS_SDK"),
        ("find_program(TOOL tool)", "TOOL"),
        ("include(CheckCXXCompilerFlag)\ncheck_cxx_compiler_flag(-mavx HAS_AVX)", "HAS_AVX"),
        ("execute_process(COMMAND x RESULT_VARIABLE r)\nstring(STRIP ${r} s)", "s EQUAL 0"),
        ("their_probe(RESULT)", "RESULT"),
        ("", 'CMAKE_CXX_COMPILER_ID STREQUAL "GNU"'),
        ("", "DEFINED ENV{CI}"),
        ("", "EXISTS /opt/data"),
        ("", "${UNSET} STREQUAL a"),
    ],
)
def test_what_only_configuring_tells_is_unknown(project, setup, condition):
    project.write({"FindOwn.cmake": "set(HAS_SDK ON)"}).lists(
        f"{setup}\nif({condition})\nadd_test(maybe x)\nadd_test(always x)\nelse()\nadd_test(always y)\nendif()"
    )
    assert project.presences() == {"maybe": "unknown", "always": "present"}
    assert condition in project.tests()["maybe"].reason


def test_a_flag_settles_a_probe_and_a_known_operand_settles_a_condition(project):
    project.lists("find_program(TOOL tool)\nif(TOOL AND WANTED)\nadd_test(t x)\nendif()")
    assert project.presences() == {"t": "absent"}
    assert project.presences(WANTED="ON") == {"t": "unknown"}
    assert project.presences(WANTED="ON", TOOL="/bin/tool") == {"t": "present"}


def test_an_undefined_test_macro_is_unknown_until_a_profile_describes_it(project):
    project.lists("their_gpu_test(conv FILES conv.cu LIBS m)")
    listing = project.listing()
    assert [(test.name, test.presence) for test in listing.tests] == [("conv", "unknown")]
    assert "CMakeLists.txt:4: their_gpu_test() is not defined" in listing.warnings[0]
    described = '[[macro]]\nname = "their_gpu_test"\nneeds = "GPU"\nsources = "FILES"\nkeywords = ["LIBS"]'
    project.write({".orttui/profiles/generic/source.toml": described})
    test = project.tests(GPU="ON")["conv"]
    assert (test.presence, test.sources, test.reason) == ("present", ("conv.cu",), "their_gpu_test needs GPU")


def test_a_profile_maps_flags_to_macros_and_leaves_folders_out(project):
    settings = '[defines]\nFROM_SDK = "SDK"\n[[leave_out]]\npaths = "gpu.cc"\nwhen = "NOT SDK"'
    project.lists("add_executable(u a.cc gpu.cc)\nadd_test(u u)", **CASES).write(
        {
            "a.cc": "#include <sdk.h>\n#ifdef FROM_SDK\nTEST(A, One) {}\n#endif",
            ".orttui/profiles/generic/source.toml": settings,
        }
    )
    assert set(project.presences().values()) == {"absent"}
    assert project.tests()["Gpu.One"].reason == "gpu.cc is left out when NOT SDK"
    assert len(project.present(SDK="ON")) == 3


def test_warns_when_cmake_would_refuse_the_flags(project):
    project.lists('if(A AND B)\nmessage(FATAL_ERROR "A excludes B")\nendif()')
    assert project.listing(A="1").warnings == []
    assert (
        project.listing(A="1", B="1").warnings[0].endswith(":5: CMake would stop here with these flags: A excludes B")
    )


def test_known_flags_include_those_of_branches_not_taken(project):
    project.lists(
        'option(A "")\nset(B x CACHE STRING "")\nif(C)\nadd_subdirectory(sub)\nendif()',
        **{"sub/CMakeLists.txt": 'option(D "")\nif(NOT (E OR F))\nendif()'},
    )
    assert set("ABCDEF") <= project.tree().known_flags()


def test_a_loop_variable_does_not_leak_from_a_branch_not_taken(project):
    project.lists("if(F)\nforeach(f a)\nset(f b)\nendforeach()\nendif()\nif(f)\nadd_test(t x)\nendif()")
    assert project.presences() == {"t": "absent"}


def test_ctest_has_no_tests_while_testing_is_off(project):
    project.write({"CMakeLists.txt": "project(p NONE)\ninclude(CTest)\nadd_test(t x)"})
    assert (project.present(), project.presences(BUILD_TESTING="OFF")) == ({"t"}, {"t": "absent"})


def test_a_project_without_ctest_lists_its_gtest_programs(project):
    project.lists("add_executable(tool main.cc)\nif(GPU)\nadd_executable(unit a.cc)\nendif()", **CASES)
    assert (project.presences(), project.presences(GPU="1")) == ({"A.One": "absent"}, {"A.One": "present"})


def test_the_disabled_property_is_reported(project):
    project.lists("add_test(t x)\nif(F)\nset_property(TEST t PROPERTY DISABLED TRUE)\nendif()")
    assert (project.tests()["t"].disabled, project.tests(F="1")["t"].disabled) == (False, True)


def test_a_flag_answers_for_a_package_or_a_program(project):
    project.lists(
        "find_package(Z)\nexecute_process(COMMAND x OUTPUT_VARIABLE K)\nif(Z_FOUND AND K)\nadd_test(t x)\nendif()"
    )
    assert project.presences(Z_FOUND="ON", K="2") == {"t": "present"}
    assert project.presences(Z_FOUND="OFF") == {"t": "absent"}


def test_an_assumption_is_named_in_the_reason_and_yields_to_a_flag(project):
    project.lists("file(READ /sdk/version SDK)\nif(SDK GREATER 8)\nadd_test(t x)\nendif()")
    project.write({".orttui/profiles/generic/source.toml": "[assume]\nSDK = 9"})
    assert project.tests()["t"].reason == "if(SDK GREATER 8), taking SDK to be 9, is true"
    assert project.presences(SDK="8") == {"t": "absent"}


def test_labels_come_from_the_test_and_its_folders(project):
    project.lists(
        "set_directory_properties(PROPERTIES LABELS all)\nadd_subdirectory(sub)\nadd_executable(unit a.cc)\n"
        "gtest_discover_tests(unit PROPERTIES LABELS quick)\nadd_executable(gpu gpu.cc)\n"
        "gtest_add_tests(TARGET gpu TEST_LIST found)\nset_tests_properties(${found} PROPERTIES LABELS cuda TIMEOUT 9)",
        **CASES,
    ).write(
        {
            "sub/CMakeLists.txt": 'add_test(t x)\nset_tests_properties(t PROPERTIES LABELS "b;a")\n'
            "if(F)\nset_property(TEST t APPEND PROPERTY LABELS f)\nendif()"
        }
    )
    tests = project.tests()
    assert [tests[name].labels for name in ("t", "A.One", "Gpu.One")] == [
        ("a", "all", "b"),
        ("all", "quick"),
        ("all", "cuda"),
    ]
    assert (tests["Gpu.One"].timeout, project.tests(F="1")["t"].labels) == (9, ("a", "all", "b", "f"))


def test_tells_what_each_program_is_made_of(project):
    project.lists(
        "function(lib name)\nadd_library(${name} ${ARGN})\nendfunction()\nlib(core core.cc)\nlib(whole w.cc)\n"
        "lib(objects OBJECT o.cc)\nadd_library(my::core ALIAS core)\nadd_custom_target(data)\n"
        "add_executable(unit a.cc $<TARGET_OBJECTS:objects>)\nadd_dependencies(unit data)\n"
        "target_link_libraries(unit my::core m $<LINK_LIBRARY:WHOLE_ARCHIVE,whole>)\nadd_test(quick unit)\n"
        "find_library(Z z)\ntarget_link_libraries(whole ${Z})",
        **CASES,
    )
    found = project.tree().targets({})
    unit = found.targets[found.runs["quick"]]
    assert (unit.kind, unit.sources, unit.opaque) == ("EXECUTABLE", (str(project.root / "a.cc"),), False)
    assert set(unit.uses) == {"objects", "my::core", "whole", "data"}
    assert (found.targets["my::core"].uses, found.targets["whole"].opaque) == (("core",), True)


def test_a_program_registered_by_case_is_unknown_when_no_case_is_found(project):
    project.lists("add_executable(bench b.cc)\ngtest_add_tests(TARGET bench)", **{"b.cc": "int main() {}"})
    assert project.presences() == {"bench": "unknown"}


def test_a_variable_that_is_set_anew_for_each_test_brings_no_former_file_along(project):
    project.lists(
        "macro(my_test name)\nif(CUDA)\nset(file ${name}.cu)\nelse()\nset(file ${name}.cc)\nendif()\n"
        "add_executable(${name} ${file})\nadd_test(${name} ${name})\nendmacro()\nmy_test(a)\nmy_test(gpu)",
        **CASES,
    )
    assert {(test.binary, test.name[:3]) for test in project.listing().tests} == {("a", "A.O"), ("gpu", "Gpu")}
