"""The project's own functions and macros."""

from functools import partial
from typing import NamedTuple

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, state_of
from orttui.condition.position import slots_of
from orttui.condition.value import Item, Value, flatten, of_text, texts
from orttui.source.cmake.flow import Exit, Flow
from orttui.source.cmake.reach import TESTS
from orttui.source.cmake.syntax import Command
from orttui.source.cmake.unseen import register_unfollowed
from orttui.source.inputs import folder_of


class DefinedCommand(NamedTuple):
    """A function or a macro that the project defines."""

    command: Command
    parameters: list[str]
    guard: Guard | None
    captured: dict[str, Value]
    """The arguments of the macro in which it was defined, which CMake pastes in as text."""
    rival: bool
    """Whether an undecided branch may have left an earlier definition in force."""


def _argument(word: Item, varies: bool) -> Value:
    return of_text(word[0], varies) if word[1] is None else Value(flatten([word]), varies)


Definitions = dict[str, DefinedCommand]


class Calls:
    """Defines and calls the project's functions and macros."""

    def __init__(self, flow: Flow, definitions: Definitions) -> None:
        self._flow, self._definitions = flow, definitions

    def define(self, command: Command) -> None:
        cmake = self._flow.cmake
        name, *parameters = texts(cmake.words(command.arguments))
        name, state = name.lower(), state_of(cmake.guard)
        cmake.set_property(("COMMAND", name), [])
        old = self._definitions.get(name)
        reach = self._flow.reach
        if old and old.command is not command and (old.guard or cmake.guard) and name not in reach.rivalled:
            reach.rivalled.add(name)
            reach.redefined(name)
        if old and state_of(old.guard) != ABSENT:
            if state == ABSENT:
                return
            self._definitions[f"_{name}"] = old
        elif state == ABSENT and name in cmake.commands:
            return
        reach.redefined(name)
        rival = bool(old and state == UNKNOWN and state_of(old.guard) and old.command is not command)
        self._definitions[name] = DefinedCommand(command, parameters, cmake.guard, cmake.macro_values, rival)

    def call(self, definition: DefinedCommand, words: list[Item]) -> Exit | None:
        cmake, command = self._flow.cmake, definition.command
        reach = self._flow.reach.of_body(command)
        if not self._flow.may_enter(command, f"{cmake.command.written_name}()"):
            if cmake.budget.is_exhausted and reach & TESTS and command not in self._flow.open:
                register_unfollowed(self._flow, texts(words)[:1], cmake.doubt("what this call does"))
            return None
        count = len(definition.parameters)
        real = [index for index, (_, guard) in enumerate(words) if guard is None or guard.state != ABSENT]
        if len(real) < count:
            raise ValueError(f"it takes at least {count} arguments")
        varies = cmake.varies
        each = [_argument(words[index], varies) for index in real]
        values = {f"ARGV{number}": value for number, value in enumerate(each)}
        values |= zip(definition.parameters, each, strict=False)
        values["ARGV"] = Value(flatten(words), varies)
        values["ARGN"] = Value(flatten(words[real[count - 1] + 1 if count else 0 :]), varies)
        is_sure = all(state_of(words[index][1]) == PRESENT for index in real)
        values["ARGC"] = of_text(str(len(real)) if is_sure else slots_of(Value(tuple(words))).length(), varies)
        action = partial(self._body, definition, values)
        guard = definition.guard
        guard = (
            guard if guard and (definition.rival or (guard.state == ABSENT and not cmake.in_untaken_branch)) else None
        )
        if cmake.command.name not in self._flow.reach.rivalled:
            return self._flow.under(guard, action)
        cmake.pass_over()
        with cmake.looping(varies=True):  # other flags could make it register other names
            return self._flow.under(guard, action)

    def _body(self, definition: DefinedCommand, values: dict[str, Value]) -> Exit | None:
        cmake, command = self._flow.cmake, definition.command
        levels, outer = cmake.store.levels, cmake.macro_values
        is_function = command.name == "function"
        if is_function:
            scope = levels[-1].copy()
            scope.update(values.items())
            scope["CMAKE_CURRENT_FUNCTION_LIST_DIR"] = of_text(folder_of(command.file))
            levels.append(scope)
        cmake.macro_values = definition.captured if is_function else values | definition.captured
        self._flow.open.append(command)
        cmake.nesting.calls, cmake.nesting.repeats, cmake.nesting.open_loops = (
            cmake.nesting.calls + 1,
            cmake.nesting.repeats + 1,
            cmake.nesting.open_loops + 1,
        )
        leaving = self._flow.run(command.body)
        cmake.nesting.calls, cmake.nesting.repeats, cmake.nesting.open_loops = (
            cmake.nesting.calls - 1,
            cmake.nesting.repeats - 1,
            cmake.nesting.open_loops - 1,
        )
        self._flow.open.pop()
        cmake.macro_values = outer
        if is_function:
            levels.pop()
        return None if is_function else leaving
