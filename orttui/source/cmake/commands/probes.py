"""Commands that ask the machine. None is run: what they would set is unknown, unless it is a flag."""

import re
from collections.abc import Callable
from itertools import pairwise

from orttui.condition.guard import judged
from orttui.condition.plain import arguments_of
from orttui.condition.value import UNSET, Item, of_text, texts, unknowable
from orttui.model.flags import is_false_constant
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.store import CACHE
from orttui.source.cmake.syntax import assigned_names

Handler = Callable[[CMakeState, list[Item]], None]
_OUTPUT_KEYWORDS = (
    "RESULT",
    "RETURN_VALUE",
    "RESULT_VARIABLE",
    "RESULTS_VARIABLE",
    "OUTPUT_VARIABLE",
    "ERROR_VARIABLE",
)
STANDARD_MODULES = re.compile(
    r"(Check|CMake|CPack|CTest|Find|Use|Test|Write|Install|Get|Select|Generate)\w*|GoogleTest|FetchContent"
    r"|ExternalProject|ExternalData|GNUInstallDirs|ProcessorCount|FeatureSummary|BundleUtilities|Dart"
)


def _cached_result(place: int) -> Handler:
    def handle(cmake: CMakeState, words: list[Item]) -> None:
        name = texts(words)[place]
        if cmake.variable(name).defined is False or cmake.variable(name).text.endswith("NOTFOUND"):
            is_answered = cmake.store.levels[CACHE].get(name, UNSET).defined
            if not is_answered:
                cmake.assign(name, unknowable(name))

    return handle


def _plain_result(cmake: CMakeState, words: list[Item]) -> None:
    cmake.set_probed(texts(words)[0])


def _keyword_results(cmake: CMakeState, words: list[Item]) -> None:
    plain = texts(words)
    for keyword, name in pairwise(plain):
        if keyword in _OUTPUT_KEYWORDS:
            cmake.set_probed(name)


def _try_run(cmake: CMakeState, words: list[Item]) -> None:
    for place in (0, 1):
        _cached_result(place)(cmake, words)


def _check_language(cmake: CMakeState, words: list[Item]) -> None:
    _cached_result(0)(cmake, [(f"CMAKE_{texts(words)[0]}_COMPILER", None)])


def _check_type_size(cmake: CMakeState, words: list[Item]) -> None:
    name = texts(words)[1]
    for result in (name, f"HAVE_{name}"):
        _cached_result(0)(cmake, [(result, None)])


def _find_package(cmake: CMakeState, words: list[Item]) -> None:
    name, *rest = texts(words)
    if not is_false_constant(cmake.variable(f"CMAKE_DISABLE_FIND_PACKAGE_{name}").text):
        cmake.assign(f"{name}_FOUND", of_text("FALSE", True))
        return
    _probe_prefix(cmake, name)
    # Qt5 sets QT_*, and PythonInterp sets PYTHON_*.
    _probe_prefix(cmake, re.sub(r"(?<=\D)(\d+|Interp|Libs|Toolkit)$", "", name))
    _probe_module(cmake, name)
    # Configuring goes on only if a required package is there.
    is_found = "REQUIRED" in rest or (
        "CMAKE_CACHEFILE_DIR" in cmake.flags and not is_false_constant(cmake.flags.get(f"{name}_DIR", ""))
    )
    if is_found:
        cmake.assign(f"{name}_FOUND", of_text("TRUE", True))
    else:
        cmake.set_probed(f"{name}_FOUND")


def _probe_module(cmake: CMakeState, name: str) -> None:
    """The project's own Find module may set variables of any name."""
    for folder in texts(cmake.variable("CMAKE_MODULE_PATH").items):
        path = cmake.path(f"{folder}/Find{name}.cmake")
        if cmake.files.is_file(path):
            for variable in assigned_names(cmake.files.text(path)):
                if cmake.variable(variable).defined is False:
                    cmake.set_unknown(variable)


def _probe_prefix(cmake: CMakeState, name: str) -> None:
    if f"{name.lower()}_" not in cmake.probed_prefixes:
        cmake.probed_prefixes += (f"{name.lower()}_",)


def _pkg_config(cmake: CMakeState, words: list[Item]) -> None:
    _probe_prefix(cmake, texts(words)[0])


def _fetch(cmake: CMakeState, words: list[Item]) -> None:
    for name in texts(words):
        _probe_prefix(cmake, name)


def include_standard_module(cmake: CMakeState, name: str) -> None:
    """What one of CMake's own modules does, as far as tests depend on it."""
    if name == "CTest":
        if cmake.variable("BUILD_TESTING").defined is False:
            cmake.assign("BUILD_TESTING", of_text("ON", True), CACHE)
        truth, command = cmake.condition(arguments_of("BUILD_TESTING")).truth, cmake.command
        guard = judged("BUILD_TESTING, which include(CTest) needs,", truth, command.file, command.line)
        cmake.set_property(("TESTING",), [("on", guard)], append=True)
    elif name.startswith("Find") and not name.startswith("FindPackage"):
        cmake.probed_prefixes += (f"{name[4:].lower()}_",)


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
