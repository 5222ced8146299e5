"""A registration is called dead only if no flags can reach it."""

import pytest


def test_only_contradictions_are_dead(project):
    project.lists(
        "if(A)\nif(NOT A OR (B AND NOT B))\nadd_test(never x)\nendif()\nendif()\n"
        "if(FALSE)\nadd_test(switched_off x)\nendif()\n"
        "if(A)\nset(A ${B})\nif(NOT A)\nadd_test(alive x)\nendif()\nendif()\n"
        "if(A)\nelseif(A)\nadd_test(shadowed x)\nendif()"
    )
    assert [dead.name for dead in project.listing().dead] == ["never", "switched_off", "shadowed"]


@pytest.mark.parametrize("kind", ["function", "macro"])
def test_a_call_that_contradicts_its_macro_is_dead(project, kind):
    project.lists(
        f'{kind}(gpu_test name)\ncmake_parse_arguments(p "" "" SRCS ${{ARGN}})\nif(GPU)\nadd_test(${{name}} x)\n'
        f"set_property(GLOBAL APPEND PROPERTY ALL ${{name}})\nendif()\nend{kind}()\nif(NOT GPU)\ngpu_test(t)\nendif()"
    )
    assert [dead.name for dead in project.listing().dead] == ["t"]


@pytest.mark.parametrize(
    ("kind", "keep", "fetch"),
    [
        ("function", "set_property(GLOBAL APPEND PROPERTY Q ${name})", "get_property(Q GLOBAL PROPERTY Q)"),
        ("function", "set_property(DIRECTORY APPEND PROPERTY Q ${name})", "get_directory_property(Q Q)"),
        ("function", 'set(Q ${Q} ${name} CACHE INTERNAL "")', ""),
        ("function", "set(Q ${Q} ${name} PARENT_SCOPE)", ""),
        ("function", 'cmake_language(EVAL CODE "cmake_language(DEFER CALL add_test [[${name}]] x)")', ""),
        ("function", 'file(APPEND ${CMAKE_BINARY_DIR}/q "${name}")', "file(READ ${CMAKE_BINARY_DIR}/q Q)"),
        ("macro", "list(APPEND Q ${name})", ""),
    ],
)
def test_a_call_that_queues_its_test_on_another_way_is_not_dead(project, kind, keep, fetch):
    project.lists(
        f"{kind}(my_test name)\nif(WIN32)\nadd_test(${{name}} x)\nelse()\n{keep}\nendif()\nend{kind}()\n"
        f"if(NOT WIN32 AND GPU)\nmy_test(t)\nendif()\n{fetch}\nforeach(t ${{Q}})\nadd_test(NAME ${{t}} COMMAND x)\n"
        "endforeach()"
    )
    assert project.listing().dead == project.listing(GPU="ON").dead == []


def test_a_command_that_other_flags_define_otherwise_is_not_dead(project):
    project.lists(
        "if(GPU)\nfunction(my_test name)\nadd_test(${name} x)\nendfunction()\nelse()\nfunction(my_test name)\n"
        "if(NOT GPU)\nadd_test(${name} x)\nendif()\nendfunction()\nendif()\nif(GPU)\nmy_test(t)\nendif()"
    )
    assert (project.listing().dead, project.present(GPU="ON")) == ([], {"t"})


def test_what_a_dead_call_would_only_do_under_the_same_contradiction_changes_nothing(project):
    project.lists(
        "function(gpu_test name)\nif(GPU)\nadd_test(${name} x)\nfile(WRITE ${name}.sh x)\nendif()\nendfunction()\n"
        "if(GPU)\ngpu_test(t)\nelse()\ngpu_test(t)\nendif()"
    )
    assert [(dead.name, dead.line) for dead in project.listing().dead] == [("t", 13)]


@pytest.mark.parametrize(
    "between",
    [
        "find_program(X tool)",
        'option(X "" ON)',
        "include(generated.cmake OPTIONAL)",
        "their_probe(X)",
        "foreach(one ${WANTED})\nset(X ON)\nendforeach()",
        "find_it()",
    ],
)
def test_a_variable_that_other_flags_could_change_between_two_tests_is_no_contradiction(project, between):
    project.lists(
        "function(find_it)\nfind_library(X z)\nadd_library(z INTERFACE)\nendfunction()\n"
        f"if(NOT X)\n{between}\nif(X)\nadd_test(t x)\nendif()\nendif()"
    )
    assert project.listing(X="ON").dead == project.listing().dead == []


@pytest.mark.parametrize("kind", ["function", "macro"])
@pytest.mark.parametrize(("condition", "line"), [("GPU", 12), ("NOT GPU", 10), ("OTHER", 12), ("NOT OTHER", 10)])
def test_an_absent_test_is_explained_by_the_call_that_cmake_reaches(project, kind, condition, line):
    project.lists(
        f"{kind}(gpu_test name)\nif(GPU)\nadd_test(${{name}} x)\nendif()\nend{kind}()\n"
        f"if({condition})\ngpu_test(t)\nelse()\ngpu_test(t)\nendif()"
    )
    test = project.tests()["t"]
    assert (test.presence, test.line, test.reason) == ("absent", line, "if(GPU) in gpu_test() is false")
