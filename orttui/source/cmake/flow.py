"""Branches and loops. Every branch is read, each from the same state and under its own guard."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

from orttui.condition.evaluate import Answer
from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, atom, both, judged, negation, passed_over
from orttui.condition.value import (
    MARK,
    UNSET,
    Item,
    Value,
    of_text,
    opaque,
    shown,
    texts,
    unknowable,
)
from orttui.source.cmake.state import CMakeState, Premise
from orttui.source.cmake.store import Changes
from orttui.source.cmake.syntax import Command

# How far a command's effects reach. A branch not taken is read only if it reaches VARIABLES.
NOTHING, COMPILING, VARIABLES, TESTS = range(4)
_EXITS = ("continue", "break", "return")
_GHOST_ROUNDS = 50
_MOST_ROUNDS = 20_000


class Exit(NamedTuple):
    kind: str
    rest: Guard | None = None
    """The guard of the commands that it skips; None when they are skipped under any flags."""


Action = Callable[[], Exit | None]


class Branch(NamedTuple):
    guard: Guard
    action: Action | None
    premises: tuple[Premise, ...] = ()


def _wider(one: Exit | None, other: Exit | None) -> Exit | None:
    if one is None or other is None:
        return one or other
    return one._replace(kind=max(one.kind, other.kind, key=_EXITS.index))


def _matters(reach: int, guard: Guard) -> bool:
    return reach >= (VARIABLES if guard.state == ABSENT else COMPILING)


class Flow:
    def __init__(self, cmake: CMakeState) -> None:
        self.cmake = cmake
        self.calls = 0
        self.repeats = 0
        """How many loops and calls are open. Inside them a constant condition only sorts data."""

    def step(self, command: Command) -> Exit | None:
        raise NotImplementedError

    def reach_of_body(self, command: Command) -> int:
        raise NotImplementedError

    def run(self, commands: list[Command], start: int = 0) -> Exit | None:
        for index in range(start, len(commands)):
            leaving = self.step(commands[index])
            if leaving:
                if leaving.rest and index + 1 < len(commands):
                    return _wider(leaving, self.under(leaving.rest, partial(self.run, commands, index + 1)))
                return leaving
        return None

    def under(self, guard: Guard, action: Action) -> Exit | None:
        if guard.state == PRESENT:
            return self.fork([Branch(guard, action)])
        return self.fork([Branch(guard, action), Branch(passed_over(guard), None)])

    def fork(self, branches: list[Branch]) -> Exit | None:
        cmake = self.cmake
        outer = cmake.guard, cmake.premises
        results: list[tuple[Guard, Changes]] = []
        leaving = None
        for guard, action, premises in branches:
            if action is None:
                results.append((guard, {}))
                continue
            cmake.guard, cmake.premises = both(outer[0], guard), outer[1] + premises
            cmake.store.begin()
            left = action()
            results.append((guard, cmake.store.roll_back()))
            if left and guard.state == UNKNOWN:
                leaving = _wider(leaving, Exit(left.kind, guard))
            elif left and guard.state == PRESENT:
                skipped = Guard(ABSENT, f"{guard.reason}, so {left.kind}() skips this", *guard[2:])
                leaving = Exit(left.kind, left.rest or skipped)
        cmake.guard, cmake.premises = outer
        if any(changes for _, changes in results):
            cmake.store.join(results)
        return leaving

    def _ask(self, command: Command) -> Answer:
        self.cmake.command = command
        try:
            return self.cmake.condition(command.arguments)
        except ValueError as error:
            self.cmake.warn(f"CMake would refuse {command.shown}: {error}")
            return Answer(None, atom(object()))

    def _guard(self, command: Command, truth: bool | None) -> Guard:
        cmake, text = self.cmake, command.shown
        for name, value in cmake.settings.assume.items():
            if name in text and cmake.variable(name).text == value and name not in cmake.flags:
                text += f", taking {name} to be {value},"
        if self.calls:
            text += f" in {cmake.site.written_name}()"
        return judged(text, truth, command.file, command.line)

    def run_if(self, command: Command) -> Exit | None:
        cmake = self.cmake
        branches: list[Branch] = []
        before: Guard | None = None
        premises: tuple[Premise, ...] = ()
        for arm in (command, *command.alternatives):
            action = partial(self.run, arm.body)
            needed = self.reach_of_body(arm)
            if arm.name == "else":
                if before is None:
                    return action()
                branches.append(Branch(before, action if _matters(needed, before) else None, premises))
                return self.fork(branches)
            reads, outer = cmake.reads, cmake.guard
            cmake.guard = both(outer, before)
            truth, formula = self._ask(arm)
            cmake.guard = outer
            is_literal = reads == cmake.reads and not cmake.macro_values
            if isinstance(formula, bool) and self.repeats and not is_literal:
                if not formula:
                    continue
                if before is None:
                    return action()
            if isinstance(formula, bool) and not is_literal:
                formula = atom(object())
            guard = self._guard(arm, truth)
            own = both(before, guard) or guard
            path = (*premises, Premise(formula, arm.shown))
            branches.append(Branch(own, action if _matters(needed, own) else None, path))
            before = both(before, passed_over(guard))
            premises += (Premise(negation(formula), f"the else branch of {arm.shown}"),)
        return self.fork([*branches, Branch(before, None)]) if before else None

    def _rounds(self, command: Command) -> tuple[list[str], Iterator[list[Item]]]:
        """The loop's variables, and their values in each round."""
        cmake = self.cmake
        words = cmake.words(command.arguments)
        plain = [text for text, _ in words]
        if plain[1:2] == ["RANGE"]:
            bounds = texts(words[2:])
            if MARK in "".join(bounds):
                return plain[:1], iter([[(opaque(plain[0]), None)]])
            numbers = [int(bound) if re.fullmatch(r"[-+]?\d{1,18}", bound) else 0 for bound in bounds]
            first, last, *stride = [0, *numbers] if len(numbers) == 1 else numbers
            step = (stride[0] if stride else 0) or (1 if first <= last else -1)
            counted = range(first, last + (1 if step > 0 else -1), step)
            return plain[:1], ([(str(number), None)] for number in counted)
        if "ZIP_LISTS" in plain and plain[plain.index("ZIP_LISTS") - 1] == "IN":
            at = plain.index("ZIP_LISTS")
            lists = [texts(cmake.read(name).items) for name in plain[at + 1 :]]
            names = plain[: at - 1] if at > 2 else [f"{plain[0]}_{number}" for number in range(len(lists))]
            return names, ([(text, None) for text in row] for row in zip_longest(*lists, fillvalue=""))
        items = words[1:]
        if plain[1:2] == ["IN"]:
            items, reading_lists = [], False
            for word in words[2:]:
                if word[0] in ("LISTS", "ITEMS"):
                    reading_lists = word[0] == "LISTS"
                elif reading_lists:
                    items += [(text, both(word[1], own)) for text, own in cmake.read(word[0]).items]
                else:
                    items.append(word)
        return [plain[0]], ([item] for item in items)

    def _round(self, command: Command, names: list[str], row: list[Item]) -> Exit | None:
        self.cmake.spend(1)
        # Written past the journal: a loop variable never outlives its loop.
        for name, (text, _) in zip(names, row, strict=False):
            self.cmake.store.levels[-1][name] = of_text(text)
        leaving = self.run(command.body)
        return None if leaving and leaving.kind == "continue" else leaving

    def run_foreach(self, command: Command) -> Exit | None:
        cmake = self.cmake
        names, rounds = self._rounds(command)
        saved = [cmake.store.levels[-1].get(name, UNSET) for name in names]
        for name, value in zip(names, saved, strict=True):
            cmake.assign(name, value)  # so that an open branch restores this, should the body assign it
        reach = self.reach_of_body(command)
        leaving: Exit | None = None
        self.repeats += 1
        for count, row in enumerate(rounds):
            if count > _MOST_ROUNDS:
                cmake.command = command
                raise cmake.error(f"gave up here: this loop has more than {_MOST_ROUNDS:,} rounds")
            guard = both(leaving.rest if leaving else None, row[0][1])
            if guard and not _matters(reach, guard):
                continue
            if row[0][0].startswith(MARK):
                unread = f"{command.shown} goes over {shown(row[0][0])}, which only configuring tells"
                guard = both(guard, Guard(UNKNOWN, unread, command.file, command.line))
            action = partial(self._round, command, names, row)
            leaving = _wider(leaving, self.under(guard, action) if guard else action())
            if leaving and not leaving.rest:
                break
        self.repeats -= 1
        cmake.store.levels[-1].update(zip(names, saved, strict=True))
        return leaving if leaving and leaving.kind == "return" else None

    def _run_undecided(self, command: Command, guard: Guard) -> Exit | None:
        """Stands for any number of further rounds: what a round changes becomes unknown."""
        store = self.cmake.store
        before = dict(store.levels[-1])
        leaving = self.under(guard, partial(self.run, command.body))
        for name, value in list(store.levels[-1].items()):
            if before.get(name) is not value:
                self.cmake.assign(str(name), Value((*value.items, *unknowable(str(name)).items), True, None))
        return leaving

    def run_while(self, command: Command) -> Exit | None:
        leaving: Exit | None = None
        self.repeats += 1
        for count in range(_MOST_ROUNDS + 1):
            truth = self._ask(command).truth
            if count == _MOST_ROUNDS:
                raise self.cmake.error(f"gave up here: this loop has more than {_MOST_ROUNDS:,} rounds")
            if truth is False or (count > _GHOST_ROUNDS and self.cmake.is_ghost):
                break
            if truth is None:
                leaving = self._run_undecided(command, self._guard(command, None))
                break
            leaving = self._round(command, [], [])
            if leaving:
                if leaving.rest and leaving.rest.state == UNKNOWN:
                    self._run_undecided(command, leaving.rest)
                break
        self.repeats -= 1
        return leaving if leaving and leaving.kind == "return" else None
