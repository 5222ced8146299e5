"""Commands that register tests."""

import re
from itertools import pairwise

from orttui.condition.guard import UNKNOWN, Guard, both
from orttui.condition.value import MARK, Item, of_text, opaque, shown, texts
from orttui.source.cmake.commands.properties import CASES_OF
from orttui.source.cmake.commands.variables import sections
from orttui.source.cmake.found import SourceRegistration
from orttui.source.cmake.state import CMakeState

_TARGET_FILE = re.compile(r"\$<TARGET_FILE:([^>]+)>")
_DISCOVERY_KEYWORDS = set(
    """TARGET SOURCES EXTRA_ARGS WORKING_DIRECTORY TEST_PREFIX TEST_SUFFIX TEST_FILTER NO_PRETTY_TYPES
    NO_PRETTY_VALUES PROPERTIES TEST_LIST DISCOVERY_TIMEOUT XML_OUTPUT_DIR DISCOVERY_MODE
    SKIP_DEPENDENCY""".split()  # noqa: SIM905
)


def add_registration(cmake: CMakeState, name: str, program: str, *, by_case: bool = False, text: str = "") -> None:
    guard, command = cmake.guard, cmake.command
    if MARK in name:
        guard = both(
            guard,
            Guard(UNKNOWN, f"only configuring tells the name {shown(name)}", command.file, command.line),
        )
    if not by_case:
        cmake.set_property(("TEST", name, cmake.folder), [(name, None)])
    sources = cmake.get_property("TARGET", program, "SOURCES").items
    where = cmake.premises, cmake.site, cmake.folder
    is_open_ended = cmake.nesting.varying_loops > 0
    cmake.found.registrations.append(
        SourceRegistration(name, program, by_case, text, guard, *where, sources, is_open_ended, cmake.site_guard)
    )


def _add_test(cmake: CMakeState, words: list[Item]) -> None:
    plain = texts(words)
    if plain[0] == "NAME":
        found = sections(words, {"NAME", "COMMAND", "CONFIGURATIONS", "WORKING_DIRECTORY", "COMMAND_EXPAND_LISTS"})
        name, command = texts(found["NAME"])[0], texts(found.get("COMMAND", [])) or [""]
    else:
        name, command = plain[0], plain[1:] or [""]
    named = _TARGET_FILE.fullmatch(command[0])
    program = named[1] if named else command[0].rpartition("/")[2].removesuffix(".exe")
    filters = [word.partition("=")[2] for word in command if word.startswith("--gtest_filter=")]
    add_registration(cmake, name, program, text=filters[-1] if filters else "")


def _by_case(cmake: CMakeState, words: list[Item]) -> None:
    found = {keyword: texts(values) for keyword, values in sections(words, _DISCOVERY_KEYWORDS).items()}
    target = (found.get("TARGET") or found[""])[0]
    properties = found.get("PROPERTIES", [])
    for name, value in pairwise(properties):
        if name in ("TIMEOUT", "LABELS", "DISABLED"):
            cmake.set_property(("TEST", target, cmake.folder, name), [(value, None)])
    for name in found.get("TEST_LIST", []):
        # Only the program knows the names. This one stands for them all in set_tests_properties().
        cmake.assign(name, of_text(f"{opaque(CASES_OF)}{target}", True))
    add_registration(cmake, target, target, by_case=True, text="".join(found.get("TEST_FILTER", [])))


def _enable_testing(cmake: CMakeState, words: list[Item]) -> None:
    cmake.set_property(("TESTING",), [("on", None)], append=True)


HANDLERS = {
    "enable_testing": _enable_testing,
    "add_test": _add_test,
    "gtest_discover_tests": _by_case,
    "gtest_add_tests": _by_case,
}
