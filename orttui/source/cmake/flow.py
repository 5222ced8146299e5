"""Sequences and branches. Every branch is read, each from the same state and under its own guard."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from orttui.condition.evaluate import Answer
from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, atom, both, judged, negation, passed_over, state_of
from orttui.source.cmake.found import Premise
from orttui.source.cmake.reach import FOLLOWED, KEEPS, PARENT, WRITES, Reach
from orttui.source.cmake.state import CMakeState
from orttui.source.cmake.store import Changes
from orttui.source.cmake.syntax import Command

_EXITS = ("continue", "break", "return")
_DEEPEST = 50
_LONG_DETOUR = 20
_MOST_DETOURS = 10


class Exit(NamedTuple):
    """A return, a break or a continue, with the condition under which it happens."""

    kind: str
    rest: Guard | None = None
    """The guard of the commands that it skips; None when they are skipped under any flags."""


Action = Callable[[], Exit | None]


class Branch(NamedTuple):
    guard: Guard
    action: Action | None
    premises: tuple[Premise, ...] = ()


def wider(condition: Exit | None, other: Exit | None) -> Exit | None:
    if condition is None or other is None:
        return condition or other
    return condition._replace(kind=max(condition.kind, other.kind, key=_EXITS.index))


class Flow:
    """Follows branches, also those that the flags leave undecided."""

    def __init__(self, cmake: CMakeState, reach: Reach, step: Callable[[Command], Exit | None]) -> None:
        self.cmake, self.reach, self._step = cmake, reach, step
        self.open: list[object] = []
        """The functions and files that are running."""
        self.endless: set[object] = set()
        """Those that are not entered again until the outermost loop or call ends."""
        self._in_vain: Counter[Command] = Counter()
        self._fruitful: set[Command] = set()

    def run(self, commands: list[Command], start: int = 0) -> Exit | None:
        step = self._step
        for index in range(start, len(commands)):
            leaving = step(commands[index])
            if leaving:
                if leaving.rest and index + 1 < len(commands):
                    return wider(leaving, self.under(leaving.rest, partial(self.run, commands, index + 1)))
                return leaving
        return None

    def worthwhile(self, command: Command, guard: Guard | None, action: Action) -> Action | None:
        """What to do about the command's body under this guard, inside the current one."""
        reach = self.reach.of_body(command)
        if reach & FOLLOWED[state_of(both(self.cmake.guard, guard))]:
            return action
        return self.cmake.pass_over if reach & WRITES else None

    def under(self, guard: Guard | None, action: Action) -> Exit | None:
        if guard is None:
            return action()
        if guard.state == PRESENT:
            return self.fork([Branch(guard, action)])
        return self.fork([Branch(guard, action), Branch(passed_over(guard), None)])

    def fork(self, branches: list[Branch]) -> Exit | None:
        cmake, store = self.cmake, self.cmake.store
        outer = cmake.guard, cmake.premises
        results: list[tuple[Guard, Changes]] = []
        leaving, is_changed = None, False
        first_version = last_version = cmake.uncertainty.version
        for guard, action, premises in branches:
            if action is None:
                results.append((guard, {}))
                continue
            cmake.guard, cmake.premises = both(outer[0], guard), outer[1] + premises
            store.begin()
            left = action()
            last_version, cmake.uncertainty.version = max(last_version, cmake.uncertainty.version), first_version
            changes = store.roll_back()
            results.append((guard, changes))
            is_changed |= bool(changes)
            if left and guard.state == UNKNOWN:
                leaving = wider(leaving, Exit(left.kind, guard))
            elif left and guard.state == PRESENT:
                skipped = Guard(ABSENT, f"{guard.reason}, so {left.kind}() skips this", *guard[2:])
                leaving = Exit(left.kind, left.rest or skipped)
        cmake.guard, cmake.premises = outer
        cmake.uncertainty.version = last_version
        if is_changed:
            store.join(results)
        return leaving

    def may_enter(self, what: object, name: str) -> bool:
        """A recursion must end by itself, unless it is in a branch whose values may be nonsense."""
        cmake = self.cmake
        depth, state = self.open.count(what), state_of(cmake.guard)
        is_allowed = what not in self.endless and depth < (1, 3, _DEEPEST)[state]
        if depth >= _DEEPEST:
            cmake.warn(f"stopped following {name}: it leads back to itself without end")
        elif state == UNKNOWN and depth > 2:
            cmake.warn(f"stopped following {name}: where its recursion ends cannot be decided")
        if depth >= _DEEPEST or cmake.budget.is_exhausted:
            self.endless.add(what)
        if not is_allowed:
            cmake.pass_over()
        return is_allowed

    def ask(self, command: Command) -> Answer:
        self.cmake.command = command
        try:
            return self.cmake.condition(command.arguments)
        except ValueError as error:
            if state_of(self.cmake.guard) == PRESENT:
                self.cmake.warn(f"CMake would refuse {command.shown}: {error}")
            return Answer(None, atom(object()))

    def guard_of(self, command: Command, truth: bool | None) -> Guard:
        cmake, text = self.cmake, command.shown
        for name, value in cmake.settings.assume.items():
            if name in text and cmake.variable(name).text == value and name not in cmake.flags:
                text += f", taking {name} to be {value},"
        if cmake.nesting.calls:
            text += f" in {cmake.site.written_name}()"
        return judged(text, truth, command.file, command.line)

    def _detour(self, arm: Command) -> Exit | None:
        """A macro's branch not taken. If it is long and neither lists nor queues a test, it is soon left out."""
        cmake = self.cmake
        if self._in_vain[arm] >= _MOST_DETOURS and arm not in self._fruitful:
            cmake.pass_over()
            return None
        steps, count = cmake.budget.untaken_steps, len(cmake.found.registrations)
        leaving = self.run(arm.body)
        if len(cmake.found.registrations) > count:
            self._fruitful.add(arm)
        elif cmake.budget.untaken_steps - steps > _LONG_DETOUR:
            self._in_vain[arm] += 1
        return leaving

    def _branch(self, arm: Command, guard: Guard, premises: tuple[Premise, ...]) -> Branch:
        is_detour = (
            guard.state == ABSENT and self.cmake.nesting.calls and not self.reach.of_body(arm) & (KEEPS | PARENT)
        )
        action = partial(self._detour, arm) if is_detour else partial(self.run, arm.body)
        return Branch(guard, self.worthwhile(arm, guard, action), premises)

    def run_if(self, command: Command) -> Exit | None:
        cmake = self.cmake
        branches: list[Branch] = []
        before: Guard | None = None
        premises: tuple[Premise, ...] = ()
        for arm in (command, *command.alternatives):
            if arm.name == "else":
                if before is None:
                    return self.run(arm.body)
                return self.fork([*branches, self._branch(arm, before, premises)])
            reads, outer = cmake.reads, cmake.guard
            cmake.guard = both(outer, before)
            truth, formula = self.ask(arm)
            cmake.guard = outer
            if isinstance(formula, bool) and (reads != cmake.reads or cmake.macro_values):
                # Inside a loop or a call, a constant condition only sorts data.
                if cmake.nesting.repeats and not formula:
                    continue
                if cmake.nesting.repeats and before is None:
                    return self.run(arm.body)
                formula = atom(object())
            guard = self.guard_of(arm, truth)
            branches.append(self._branch(arm, both(before, guard) or guard, (*premises, Premise(formula, arm.shown))))
            before = both(before, passed_over(guard))
            if command.alternatives:
                premises += (Premise(negation(formula), f"the else branch of {arm.shown}"),)
        return self.fork([*branches, Branch(before, None)]) if before else None
