"""What cannot be followed is unknown, with a warning. The rest of the tree is still listed."""

import threading

import pytest

from orttui.model.errors import CancelledError

TWICE = "".join(f"function(f{at} t)\nf{at + 1}(${{t}})\nf{at + 1}(${{t}})\nendfunction()\n" for at in range(40))
LATER = "\nif(a STREQUAL done)\nadd_test(depends x)\nendif()\nadd_test(after x)"


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr("orttui.source.cmake.loops._MOST_ROUNDS", 100)
    monkeypatch.setattr("orttui.source.cmake.progress._MOST_STEPS", 3_000)
    monkeypatch.setattr("orttui.source.cmake.state._LARGEST_VALUE", 10_000)


@pytest.mark.parametrize(
    ("text", "warning", "depends"),
    [
        (
            "function(f)\nadd_test(t x)\nf()\nf()\nendfunction()\nf()",
            ":6: stopped following f(): it leads back",
            "absent",
        ),
        ("include(${CMAKE_CURRENT_LIST_FILE})", "leads back to itself", "absent"),
        ("add_subdirectory(. again)", "leads back to itself", "absent"),
        ("while(1)\nstring(APPEND a b)\nendwhile()", ":4: stopped following this loop after 100 rounds", "unknown"),
        ("foreach(i RANGE 999999999999)\nset(a ${i})\nendforeach()", ":4: stopped following this loop", "unknown"),
        ("set(a a)\nforeach(i RANGE 50)\nset(a ${a} ${a})\nendforeach()", ":6: this value has grown too", "unknown"),
        ("set(a a)\nforeach(i RANGE 50)\nset(a ${a}${a})\nendforeach()", ":6: this value has grown too", "unknown"),
        ("foreach(i RANGE 90)\n" * 6 + "set(a ${i})\n" + "endforeach()\n" * 6, "takes too long", "unknown"),
        (TWICE + "function(f40 t)\nadd_test(${t} x)\nendfunction()\nf0(t)", "takes too long", "absent"),
    ],
    ids=lambda value: value[:20],
)
def test_the_rest_is_listed_after_something_endless(project, small_limits, text, warning, depends):
    presences = project.lists(text + LATER).presences()
    assert (presences["after"], presences["depends"]) == ("present", depends)
    assert any(warning in one for one in project.listing().warnings)


def test_the_rounds_that_are_not_followed_are_one_unknown_row(project, small_limits):
    presences = project.lists("foreach(i RANGE 999)\nadd_test(t${i} x)\nendforeach()").presences()
    assert presences == {**{f"t{number}": "present" for number in range(100)}, "t${i}": "unknown"}


def test_the_limit_is_for_each_loop_or_call_and_not_for_the_tree(project, small_limits):
    body = 'string(APPEND name "")\n' * 100
    calls = "".join(f"f(t{number})\n" for number in range(100))
    listing = project.lists(f"function(f name)\n{body}add_test(${{name}} x)\nendfunction()\n{calls}").listing()
    assert ([test.presence for test in listing.tests], listing.warnings) == (["present"] * 100, [])


def test_a_file_that_is_nested_too_deeply_is_unknown(project):
    deep = "if(NOT A)\n" * 2000 + "add_test(NAME deep COMMAND x)\n" + "endif()\n" * 2000 + "set(a done)"
    project.lists("if(NOT F)\ninclude(deep.cmake)\nendif()" + LATER, **{"deep.cmake": deep})
    assert project.presences() == {"deep": "unknown", "depends": "unknown", "after": "present"}
    assert "nested too deeply" in project.listing().warnings[0]


def test_a_broken_included_file_leaves_what_it_sets_unknown(project):
    project.lists("include(broken.cmake)" + LATER, **{"broken.cmake": "set(a done)\n<<<<<<< HEAD\n"})
    assert project.presences() == {"depends": "unknown", "after": "present"}
    assert "broken.cmake:2: not a whole CMake command" in project.listing().warnings[0]


def test_a_large_header_is_read_and_a_huge_one_is_unknown(project, monkeypatch):
    header = "// " + "a long comment\n" * 500 + "#define VERSION 7\n" + "extern int counter;\n" * 20_000
    project.lists(
        'file(READ v.h text)\nstring(REGEX REPLACE ".*NOWHERE(.).*" "" text "${text}")\n'
        'if(text MATCHES "VERSION ([0-9]+)" AND CMAKE_MATCH_1 EQUAL 7)\nadd_test(t x)\nendif()\nadd_test(after x)',
        **{"v.h": header},
    )
    assert project.presences() == {"t": "present", "after": "present"}
    monkeypatch.setattr("orttui.source.cmake.commands.files._LARGEST_READ", 1000)
    assert project.presences(AGAIN="1") == {"t": "unknown", "after": "present"}
    assert "v.h is too large" in project.listing(AGAIN="1").warnings[0]


def test_code_with_no_bearing_on_tests_is_not_run(project, small_limits):
    project.lists(
        "function(spin output)\nwhile(1)\nstring(APPEND a b)\nendwhile()\nset(${output} ${a} PARENT_SCOPE)\n"
        "endfunction()\nfunction(f name)\nadd_test(${name} x)\nspin(name)\n"
        'file(WRITE out "${name}")\nendfunction()\nf(t)'
    )
    assert (project.presences(), project.listing().warnings) == ({"t": "present"}, [])


@pytest.mark.parametrize("place", ["CMakeLists.txt", "a.cc"])
def test_a_cancelled_reading_stops_and_caches_nothing(project, monkeypatch, place):
    monkeypatch.setattr("orttui.source.inputs._SECONDS_BETWEEN_REPORTS", 0)
    project.lists("add_executable(u a.cc b.cc)\nadd_test(u u)", **{"a.cc": "TEST(A, B) {}", "b.cc": "TEST(C, D) {}"})
    tree, cancel, lines = project.tree(), threading.Event(), []

    def progress(line):
        lines.append(line)
        if line == f"Reading {place}":
            cancel.set()

    with pytest.raises(CancelledError):
        tree.listing({}, cancel, progress)
    assert lines[-1] == f"Reading {place}"
    assert [test.name for test in tree.listing({}).tests] == ["A.B", "C.D"]
    assert tree.listing({}, progress=pytest.fail).warnings == []


def test_a_long_loop_can_be_cancelled(project, monkeypatch):
    monkeypatch.setattr("orttui.source.inputs._SECONDS_BETWEEN_REPORTS", 0)
    project.lists("foreach(i RANGE 9999)\nadd_test(t${i} x)\nendforeach()")
    cancel, lines = threading.Event(), []
    with pytest.raises(CancelledError):
        project.tree().listing({}, cancel, lambda line: lines.append(line) or (len(lines) == 5 and cancel.set()))
    assert len(lines) == 5


def test_a_long_branch_not_taken_that_lists_nothing_is_not_read_for_every_call(project, monkeypatch):
    monkeypatch.setattr("orttui.source.cmake.state.MOST_UNTAKEN_STEPS", 2_000)
    work = "string(APPEND file x)\n" * 50
    project.lists(
        f"function(f name)\nif(SYCL)\n{work}target_sources(${{name}} PRIVATE ${{file}})\nendif()\n"
        "if(GPU)\nadd_test(${name} x)\nendif()\nendfunction()\nforeach(i RANGE 99)\nf(t${i})\nendforeach()"
    )
    assert (list(project.presences().values()), project.listing().warnings) == (["absent"] * 100, [])
