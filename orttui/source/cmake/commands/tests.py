"""Commands that register tests."""

import re

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, passed_over
from orttui.condition.plain import arguments_of
from orttui.condition.value import MARK, Item, shown, texts
from orttui.source.cmake.commands.targets import declare
from orttui.source.cmake.commands.variables import positional, sections
from orttui.source.cmake.flow import Branch, Flow
from orttui.source.cmake.state import CMakeState, Premise, SourceRegistration
from orttui.source.settings import TestMacro

_TARGET_FILE = re.compile(r"\$<TARGET_FILE:([^>]+)>")
_DISCOVERY_KEYWORDS = set(
    """TARGET SOURCES EXTRA_ARGS WORKING_DIRECTORY TEST_PREFIX TEST_SUFFIX TEST_FILTER NO_PRETTY_TYPES
    NO_PRETTY_VALUES PROPERTIES TEST_LIST DISCOVERY_TIMEOUT XML_OUTPUT_DIR DISCOVERY_MODE
    SKIP_DEPENDENCY""".split()  # noqa: SIM905
)


def _register(cmake: CMakeState, name: str, program: str, *, by_case: bool = False, text: str = "") -> None:
    guard, command = cmake.guard, cmake.command
    if MARK in name:
        guard = both(
            guard,
            Guard(UNKNOWN, f"only configuring tells the name {shown(name)}", command.file, command.line),
        )
    if not by_case:
        cmake.set_property(("TEST", name, cmake.folder), [(name, None)])
    sources = cmake.get_property("TARGET", program, "SOURCES").items
    cmake.registrations.append(
        SourceRegistration(name, program, by_case, text, guard, cmake.premises, cmake.site, cmake.folder, sources)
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
    _register(cmake, name, program, text=filters[-1] if filters else "")


def _by_case(cmake: CMakeState, words: list[Item]) -> None:
    found = {keyword: texts(values) for keyword, values in sections(words, _DISCOVERY_KEYWORDS).items()}
    target = (found.get("TARGET") or found[""])[0]
    properties = found.get("PROPERTIES", [])
    if "TIMEOUT" in properties[:-1]:
        timeout = properties[properties.index("TIMEOUT") + 1]
        cmake.set_property(("TEST", target, cmake.folder, "TIMEOUT"), [(timeout, None)])
    for name in found.get("TEST_LIST", []):
        cmake.set_unknown(name)
    _register(cmake, target, target, by_case=True, text="".join(found.get("TEST_FILTER", [])))


def register_by_profile(flow: Flow, macro: TestMacro, words: list[Item]) -> None:
    """A test macro whose definition is not in the tree."""
    cmake, command = flow.cmake, flow.cmake.command
    (name,), rest = positional(words, 1)
    sources = sections(rest, {macro.sources, *macro.keywords}).get(macro.sources, [])
    guard: Guard | None = None
    premises = []
    for need in macro.needs:
        truth, formula = cmake.condition(arguments_of(need.text))
        text = f"{command.written_name} needs {need.text}"
        state = UNKNOWN if truth is None else PRESENT if truth else ABSENT
        guard = both(guard, Guard(state, text, command.file, command.line))
        premises.append(Premise(formula, text))

    def register() -> None:
        if macro.builds:
            declare(cmake, name, "EXECUTABLE", sources)
        if macro.registers:
            _register(cmake, name, name)

    if guard is None:
        register()
    else:
        flow.fork([Branch(guard, register, tuple(premises)), Branch(passed_over(guard), None)])


def unread_command(flow: Flow, words: list[Item]) -> None:
    """A command defined out of sight. It may set the variables it names, or register a test."""
    cmake, command = flow.cmake, flow.cmake.command
    plain = texts(words)
    if command.name == "cmake_language":
        cmake.warn("code given to cmake_language() is not followed")
        return
    if "test" in command.name:
        cmake.warn(
            f"{command.written_name}() is not defined in the files read, so its tests are unknown. "
            "Describe it as a [[macro]] in source.toml."
        )
    if not (plain and re.search(r"(^|_)g?(unit)?tests?(_|$)", command.name)):
        for name in plain:
            if name.isidentifier() and name not in cmake.targets and cmake.variable(name).defined is False:
                cmake.set_unknown(name)
        return
    name = plain[1] if plain[0] in ("NAME", "TARGET") and plain[1:] else plain[0]
    sources = [word for word in words if re.search(r"\.(cc|cpp|cxx|cu)$", word[0])]

    def register() -> None:
        if name not in cmake.targets:
            declare(cmake, name, "EXECUTABLE", sources)
        _register(cmake, name, name)

    if not cmake.get_property("TEST", name, cmake.folder).defined:
        reason = f"{command.written_name}() is not defined in the files read"
        flow.under(Guard(UNKNOWN, reason, command.file, command.line), register)


def _enable_testing(cmake: CMakeState, words: list[Item]) -> None:
    cmake.set_property(("TESTING",), [("on", None)], append=True)


HANDLERS = {
    "enable_testing": _enable_testing,
    "add_test": _add_test,
    "gtest_discover_tests": _by_case,
    "gtest_add_tests": _by_case,
}
