"""Doubt about one element stays with that element."""

import pytest

QUEUES = {
    "property": 'get_property(q GLOBAL PROPERTY Q)\nset(q ${q} ${name})\nset_property(GLOBAL PROPERTY Q "${q}")',
    "appended": "set_property(GLOBAL APPEND PROPERTY Q ${name})",
    "cache": 'set(C ${C} ${name} CACHE INTERNAL "")\nset_property(GLOBAL PROPERTY Q ${C})',
    "spliced": 'get_property(q GLOBAL PROPERTY Q)\nif(q)\nset(name "${q};${name}")\nendif()\n'
    'set_property(GLOBAL PROPERTY Q "${name}")',
}
LENGTH = "list(LENGTH q n)\n"
LAST = LENGTH + 'math(EXPR last "${n} - 1")\n'
ADD = "add_test(NAME ${t} COMMAND x)\n"
GET = "list(GET q ${i} t)\n" + ADD
DRAINS = {
    "items": f"foreach(t IN LISTS q)\n{ADD}endforeach()",
    "range": f"{LAST}if(${{n}} GREATER_EQUAL 1)\nforeach(i RANGE ${{last}})\n{GET}endforeach()\nendif()",
    "from one": f'{LENGTH}foreach(k RANGE 1 ${{n}})\nmath(EXPR i "${{k}}-1")\n{GET}endforeach()',
    "counter": f'{LENGTH}set(i 0)\nwhile(i LESS n)\n{GET}math(EXPR i "${{i}} + 1")\nendwhile()',
    "pop": f"while(q)\nlist(POP_FRONT q t)\n{ADD}endwhile()",
    "pop back": f"{LENGTH}while(n GREATER 0)\nlist(POP_BACK q t)\n{ADD}{LENGTH}endwhile()",
    "remove": f'while(NOT "${{q}}" STREQUAL "")\nlist(GET q 0 t)\nlist(REMOVE_AT q 0)\n{ADD}endwhile()',
    "zip": f"foreach(t u IN ZIP_LISTS q q)\n{ADD}endforeach()",
    "sorted": f"list(SORT q)\nlist(REMOVE_DUPLICATES q)\n{LAST}foreach(i RANGE ${{last}})\n{GET}endforeach()",
}
# These are not recognised as going over the items. They may spread doubt, but must lose no test.
ODD_DRAINS = {
    "backwards": f"{LAST}foreach(i RANGE ${{last}} 0 -1)\n{GET}endforeach()",
    "doubled": f'{LENGTH}math(EXPR m "${{n}} * 2 - 1")\nforeach(k RANGE 0 ${{m}} 2)\n'
    f'math(EXPR i "${{k}} / 2")\n{GET}endforeach()',
    "count down": f'{LENGTH}while(n GREATER 0)\nmath(EXPR n "${{n}} - 1")\nlist(GET q ${{n}} t)\n{ADD}endwhile()',
    "pop or stop": f"while(TRUE)\nlist(POP_FRONT q t)\nif(NOT t)\nbreak()\nendif()\n{ADD}endwhile()",
}
CALLS = """
queue(first)
if(GPU)
  queue(gpu)
endif()
find_program(TOOL no-such-tool)
if(TOOL)
  queue(tooled)
endif()
queue(middle)
if(NOT TOOL)
  queue(untooled)
endif()
queue(last)
get_property(q GLOBAL PROPERTY Q)
"""
SURE = {"first", "middle", "last"}


def queued(project, queue, drain):
    return project.lists(f"function(queue name)\n{queue}\nendfunction()\n{CALLS}{drain}\nadd_test(after x)")


@pytest.mark.parametrize(
    ("queue", "drain"), [*[(queue, "range") for queue in QUEUES], *[("property", drain) for drain in DRAINS]]
)
def test_each_queued_test_keeps_its_own_condition(project, queue, drain):
    listing = queued(project, QUEUES[queue], DRAINS[drain]).listing()
    assert {test.name: test.presence for test in listing.tests} == {
        **dict.fromkeys([*SURE, "after"], "present"),
        **dict.fromkeys(["tooled", "untooled"], "unknown"),
        "gpu": "absent",
    }
    assert (listing.warnings, listing.dead) == ([], [])
    assert project.tests()["gpu"].reason == "if(GPU) is false"
    assert project.present(TOOL="x") == project.registered_by_cmake(TOOL="x")


@pytest.mark.parametrize("drain", ODD_DRAINS)
def test_an_unusual_loop_loses_no_queued_test(project, drain):
    presences = queued(project, QUEUES["property"], ODD_DRAINS[drain]).presences()
    assert all(presences[name] != "absent" for name in SURE)
    assert presences["tooled"] == presences["untooled"] == "unknown"
    assert presences["after"] == "present"
    assert project.present(TOOL="x") == project.registered_by_cmake(TOOL="x")


@pytest.mark.parametrize(
    ("queue", "drain"),
    [
        (
            "set_property(GLOBAL APPEND PROPERTY Q ${name})\nset_property(GLOBAL APPEND PROPERTY S ${name}.cc)",
            f"get_property(s GLOBAL PROPERTY S)\n{LAST}foreach(i RANGE ${{last}})\nlist(GET s ${{i}} file)\n{GET}",
        ),
        (
            "set_property(GLOBAL APPEND PROPERTY Q ${name} ${name}.cc)",
            f'{LAST}foreach(i RANGE 0 ${{last}} 2)\nmath(EXPR j "${{i}} + 1")\nlist(GET q ${{j}} file)\n{GET}',
        ),
    ],
)
def test_names_and_sources_that_are_queued_in_step_stay_paired(project, queue, drain):
    names = [*SURE, "gpu", "tooled", "untooled"]
    queued(project, queue, drain.replace("COMMAND x", "COMMAND ${t}") + "add_executable(${t} ${file})\nendforeach()")
    tests = project.write({f"{name}.cc": f"TEST(S, {name}) {{}}" for name in names}).tests()
    assert {name: tests[f"S.{name}"].binary for name in names} == {name: name for name in names}
    assert {name for name in names if tests[f"S.{name}"].presence == "present"} == SURE


def test_a_name_that_is_one_of_a_few_is_listed_under_each(project):
    project.lists(
        "find_program(TOOL t)\nif(TOOL)\nset(kind fast)\nelse()\nset(kind slow)\nendif()\n"
        "function(f a b)\nadd_test(NAME ${a}_${b} COMMAND x)\nendfunction()\nf(${kind} test)\n"
        'set(words a)\nif(TOOL)\nset(words "${words} b")\nendif()\nstring(APPEND words " c")\n'
        "separate_arguments(words)\nforeach(word ${words})\nadd_test(${word} x)\nendforeach()"
    )
    unknown = dict.fromkeys(["fast_test", "slow_test", "b"], "unknown")
    assert project.presences() == {**unknown, "a": "present", "c": "present"}


@pytest.mark.parametrize("off", ["OFF", "0", "False"])
@pytest.mark.parametrize("declared", ['option(FLASH "" ON)', 'cmake_dependent_option(FLASH "" ON "TOOL" OFF)'])
def test_a_flag_given_as_off_decides_although_a_probe_may_turn_it_off_too(project, declared, off):
    project.lists(
        f"find_program(TOOL t)\n{declared}\nif(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 11.6)\nset(FLASH OFF)\n"
        "endif()\nset(copy ${FLASH})\nif(FLASH)\nadd_test(t x)\nendif()\nif(${copy})\nadd_test(u x)\nendif()"
    )
    assert project.presences(FLASH=off) == {"t": "absent", "u": "absent"}
    assert project.presences(FLASH="ON") == project.presences() == {"t": "unknown", "u": "unknown"}


@pytest.mark.parametrize(
    ("condition", "presence"),
    [
        ("n GREATER 1", "present"),
        ("n GREATER 2", "unknown"),
        ("n EQUAL 3", "unknown"),
        ("n EQUAL 4", "absent"),
        ("c GREATER -1", "present"),
        ("d EQUAL -1", "present"),
        ("b EQUAL -1", "unknown"),
        ("head STREQUAL a AND tail STREQUAL c", "present"),
        ("second STREQUAL c", "unknown"),
        ("second STREQUAL a", "absent"),
    ],
)
def test_what_holds_with_or_without_a_doubtful_element_is_decided(project, condition, presence):
    project.lists(
        "find_program(TOOL t)\nset(l A)\nif(TOOL)\nlist(APPEND l B)\nendif()\nlist(APPEND l C)\nlist(LENGTH l n)\n"
        "list(FIND l B b)\nlist(FIND l C c)\nlist(FIND l D d)\nlist(GET l 0 head)\nlist(GET l 1 second)\n"
        f"list(GET l -1 tail)\nif({condition.replace('EQUAL a', 'EQUAL A').replace('EQUAL c', 'EQUAL C')})\n"
        "add_test(t x)\nendif()"
    )
    assert project.presences() == {"t": presence}
