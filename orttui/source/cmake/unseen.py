"""Commands whose definition is not in the tree, or is not followed."""

import re
from functools import partial

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, passed_over
from orttui.condition.plain import arguments_of
from orttui.condition.value import Item, texts
from orttui.source.cmake.commands.targets import declare
from orttui.source.cmake.commands.tests import add_registration
from orttui.source.cmake.commands.variables import positional, sections
from orttui.source.cmake.flow import Branch, Flow
from orttui.source.cmake.found import Premise
from orttui.source.settings import TestMacro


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
            add_registration(cmake, name, name)

    if guard is None:
        register()
    else:
        flow.fork([Branch(guard, register, tuple(premises)), Branch(passed_over(guard), None)])


def unread_command(flow: Flow, words: list[Item]) -> None:
    """A command defined out of sight. It may set the variables it names, or register a test."""
    cmake, command = flow.cmake, flow.cmake.command
    plain = texts(words)
    cmake.pass_over()
    if "test" in command.name:
        cmake.warn(
            f"{command.written_name}() is not defined in the files read, so its tests are unknown. "
            "Describe it as a [[macro]] in source.toml."
        )
    if not (plain and re.search(r"(^|_)g?(unit)?tests?(_|$)", command.name)):
        for name in plain:
            if name.isidentifier() and name not in cmake.found.targets and cmake.variable(name).defined is False:
                cmake.set_unknown(name)
        return
    name = plain[1] if plain[0] in ("NAME", "TARGET") and plain[1:] else plain[0]
    sources = [word for word in words if re.search(r"\.(cc|cpp|cxx|cu)$", word[0])]

    def register() -> None:
        if name not in cmake.found.targets:
            declare(cmake, name, "EXECUTABLE", sources)
        add_registration(cmake, name, name)

    if not cmake.get_property("TEST", name, cmake.folder).defined:
        reason = f"{command.written_name}() is not defined in the files read"
        flow.under(Guard(UNKNOWN, reason, command.file, command.line), register)


def register_unfollowed(flow: Flow, names: list[str], doubt: Guard) -> None:
    for name in names:
        flow.under(doubt, partial(add_registration, flow.cmake, name, name))
