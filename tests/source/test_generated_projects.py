"""Generated CMake programs, read by orttui and configured by the real CMake."""

import os
import re
from itertools import count

from hypothesis import Phase, given, settings
from hypothesis import strategies as st

# Each example runs CMake, so shrinking a failure would take many minutes.
EXAMPLES = int(os.environ.get("ORTTUI_EXAMPLES", "30"))
CONDITIONS = [
    *[
        "F",
        "G",
        "NOT F",
        "F AND G",
        "F OR X",
        "X",
        "NOT X",
        "NOT Y",
        "DEFINED Y",
        "${G}",
        "U",
        "NOT U",
        "U AND F",
    ],
    *["X STREQUAL a", '"${Y}" STREQUAL "${X}"', "b IN_LIST L", "L", "TEST first", "item STREQUAL a", "FALSE"],
    *["X GREATER 0", "X EQUAL 1", "${X}", 'Y MATCHES "^[aA]"'],
]
STATEMENTS = [
    *["register(t# x)"] * 4,
    *["register(t#_${X} x)", "register(t#_${Y} x)", "register(first x)"],
    *[
        "set(X a)",
        "set(X OFF)",
        "set(Y b)",
        "set(Y ${X})",
        "unset(Y)",
        "set(F OFF)",
        'set(G ON CACHE BOOL "" FORCE)',
    ],
    *[
        "list(APPEND L a#)",
        "list(APPEND L b)",
        "list(REMOVE_ITEM L b)",
        "set(L c)",
        "list(FILTER L EXCLUDE REGEX a)",
    ],
    *["list(LENGTH L X)", 'string(TOUPPER "${X}" Y)', "set(X up PARENT_SCOPE)"],
    "foreach(each IN LISTS L)\nregister(l#_${each} x)\nendforeach()",
    'list(LENGTH L n)\nif(n GREATER 0)\nmath(EXPR n "${n} - 1")\nforeach(i RANGE ${n})\nlist(GET L ${i} each)\n'
    "register(i#_${each} x)\nendforeach()\nendif()",
    "set(q ${L})\nwhile(q)\nlist(POP_FRONT q each)\nregister(q#_${each} x)\nendwhile()",
    *['set(L "${L};d")', "list(POP_BACK L)", "list(FIND L b X)", "list(INSERT L 0 e)", "set(L ${L} PARENT_SCOPE)"],
]
HELPER = """
function(register name)
  if(NOT TEST ${name})
    add_test(NAME ${name} COMMAND ${ARGN})
  endif()
endfunction()
option(F "" OFF)
option(G "" ON)
set(X b)
set(L b)
execute_process(COMMAND ${CMAKE_COMMAND} -E echo_append ${PROBE} OUTPUT_VARIABLE U)
"""


def blocks(depth, in_loop=False):
    exits = ["return()", *(["break()", "continue()"] if in_loop else [])]
    choices = [st.sampled_from(STATEMENTS)] * 2
    if depth:
        condition, inner = st.sampled_from(CONDITIONS), blocks(depth - 1, in_loop)
        alone, looped = blocks(depth - 1), blocks(depth - 1, True)
        choices += [
            st.builds("if({})\n{}\nendif()".format, condition, inner),
            st.builds(
                "if({})\n{}\nelseif({})\n{}\nelse()\n{}\nendif()".format,
                condition,
                inner,
                condition,
                inner,
                inner,
            ),
            st.builds("if({})\n{}\n{}\nendif()".format, condition, inner, st.sampled_from(exits)),
            looped.map("foreach(item a ${{L}})\n{}\nendforeach()".format),
            alone.map("function(f@)\n{}\nendfunction()\nf@()".format),
            alone.map("macro(f@)\n{}\nendmacro()\nf@()".format),
        ]
    return st.lists(st.one_of(choices), min_size=1, max_size=4).map(_joined)


def _joined(statements):
    # A definition and its call get a name of their own.
    return "\n".join(text.replace("@", str(len(text))) for text in statements)


def _numbered(text):
    numbers = count()
    return "".join(str(next(numbers)) if letter == "#" else letter for letter in text)


programs = st.lists(blocks(2), min_size=2, max_size=3).map("\n".join).map(_numbered)
flags = st.fixed_dictionaries({}, optional={"F": st.sampled_from(["ON", "OFF"]), "G": st.sampled_from(["1", "0"])})


@settings(max_examples=EXAMPLES, phases=[Phase.generate])
@given(programs, flags)
def test_known_flags_give_exactly_what_cmake_registers(project, program, values):
    project.lists(HELPER + "set(U ${PROBE})\n" + program)
    real = project.registered_by_cmake(**values, PROBE="ON")
    presences = project.presences(**values, PROBE="ON")
    assert {name: presence for name, presence in presences.items() if presence != "absent"} == dict.fromkeys(
        real, "present"
    )


@settings(max_examples=EXAMPLES, phases=[Phase.generate])
@given(programs, flags)
def test_what_is_called_certain_holds_whatever_a_probe_finds(project, program, values):
    project.lists(HELPER + program)
    presences = project.presences(**values)
    shapes = [re.sub(r"\$\{.*", ".*", name) for name, presence in presences.items() if presence != "absent"]
    for probe in ("ON", "OFF"):
        real = project.registered_by_cmake(**values, PROBE=probe)
        assert {name for name, presence in presences.items() if presence == "present"} <= real
        assert all(any(re.fullmatch(shape, name, re.S) for shape in shapes) for name in real)
        assert not {dead.name for dead in project.listing().dead if dead.name != "first"} & real
