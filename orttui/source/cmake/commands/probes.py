"""Commands that ask the machine. None is run: what they would set is unknown, unless it is a flag."""

import re
from collections.abc import Callable
from itertools import pairwise

from orttui.condition.truth import is_off
from orttui.condition.value import UNSET, Item, of_text, texts, unknowable
from orttui.source.cmake.machine import Machine
from orttui.source.cmake.store import CACHE

Handler = Callable[[Machine, list[Item]], None]
_OUTPUT_KEYWORDS = (
    "RESULT",
    "RETURN_VALUE",
    "RESULT_VARIABLE",
    "RESULTS_VARIABLE",
    "OUTPUT_VARIABLE",
    "ERROR_VARIABLE",
)


_ASSIGNED = re.compile(r"^[ \t]*(?:set|find_(?:path|library|program|file))[ \t]*\(\s*(\w+)\s", re.I | re.M)


def _cached_result(place: int) -> Handler:
    def handle(machine: Machine, words: list[Item]) -> None:
        name = texts(words)[place]
        if machine.variable(name).defined is False or machine.variable(name).text.endswith("NOTFOUND"):
            is_answered = machine.store.levels[CACHE].get(name, UNSET).defined
            if not is_answered:
                machine.assign(name, unknowable(name))

    return handle


def _plain_result(machine: Machine, words: list[Item]) -> None:
    machine.set_probed(texts(words)[0])


def _keyword_results(machine: Machine, words: list[Item]) -> None:
    plain = texts(words)
    for keyword, name in pairwise(plain):
        if keyword in _OUTPUT_KEYWORDS:
            machine.set_probed(name)


def _try_run(machine: Machine, words: list[Item]) -> None:
    for place in (0, 1):
        _cached_result(place)(machine, words)


def _check_language(machine: Machine, words: list[Item]) -> None:
    _cached_result(0)(machine, [(f"CMAKE_{texts(words)[0]}_COMPILER", None)])


def _check_type_size(machine: Machine, words: list[Item]) -> None:
    name = texts(words)[1]
    for result in (name, f"HAVE_{name}"):
        _cached_result(0)(machine, [(result, None)])


def _find_package(machine: Machine, words: list[Item]) -> None:
    name, *rest = texts(words)
    if machine.is_ghost:
        return
    if not is_off(machine.variable(f"CMAKE_DISABLE_FIND_PACKAGE_{name}").text):
        machine.assign(f"{name}_FOUND", of_text("FALSE", True))
        return
    _probe_prefix(machine, name)
    # Qt5 sets QT_*, and PythonInterp sets PYTHON_*.
    _probe_prefix(machine, re.sub(r"(?<=\D)(\d+|Interp|Libs|Toolkit)$", "", name))
    _probe_module(machine, name)
    # Configuring goes on only if a required package is there.
    is_found = "REQUIRED" in rest or (
        "CMAKE_CACHEFILE_DIR" in machine.flags and not is_off(machine.flags.get(f"{name}_DIR", ""))
    )
    if is_found:
        machine.assign(f"{name}_FOUND", of_text("TRUE", True))
    else:
        machine.set_probed(f"{name}_FOUND")


def _probe_module(machine: Machine, name: str) -> None:
    """The project's own Find module may set variables of any name."""
    for folder in texts(machine.variable("CMAKE_MODULE_PATH").items):
        path = machine.path(f"{folder}/Find{name}.cmake")
        if machine.inputs.is_file(path):
            for variable in set(_ASSIGNED.findall(machine.inputs.text(path))):
                if machine.variable(variable).defined is False:
                    machine.set_unknown(variable)


def _probe_prefix(machine: Machine, name: str) -> None:
    if f"{name.lower()}_" not in machine.probed_prefixes and not machine.is_ghost:
        machine.probed_prefixes += (f"{name.lower()}_",)


def _pkg_config(machine: Machine, words: list[Item]) -> None:
    _probe_prefix(machine, texts(words)[0])


def _fetch(machine: Machine, words: list[Item]) -> None:
    for name in texts(words):
        _probe_prefix(machine, name)


_RESULT_PLACES = {
    0: "find_file find_library find_path find_program try_compile",
    1: "check_c_compiler_flag check_cxx_compiler_flag check_c_source_compiles check_cxx_source_compiles"
    " check_c_source_runs check_cxx_source_runs check_function_exists check_include_file check_include_files"
    " check_include_file_cxx check_variable_exists",
    2: "check_compiler_flag check_linker_flag check_source_compiles check_source_runs check_symbol_exists"
    " check_cxx_symbol_exists",
    3: "check_library_exists check_struct_has_member",
}
HANDLERS: dict[str, Handler] = {
    **{name: _cached_result(place) for place, names in _RESULT_PLACES.items() for name in names.split()},
    **dict.fromkeys(
        ("site_name", "build_command", "processorcount", "get_cmake_property", "test_big_endian"),
        _plain_result,
    ),
    **dict.fromkeys(
        ("execute_process", "exec_program", "cmake_host_system_information", "check_ipo_supported"),
        _keyword_results,
    ),
    **dict.fromkeys(("pkg_check_modules", "pkg_search_module"), _pkg_config),
    **dict.fromkeys(("fetchcontent_makeavailable", "fetchcontent_populate", "fetchcontent_getproperties"), _fetch),
    "try_run": _try_run,
    "check_language": _check_language,
    "check_type_size": _check_type_size,
    "find_package": _find_package,
}
