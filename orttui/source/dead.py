"""Finds registrations that no flags can reach."""

from orttui.condition.guard import PRESENT, satisfiable, state_of
from orttui.condition.value import MARK
from orttui.source.cmake.state import CMakeState, Premise, SourceRegistration
from orttui.source.values import DeadRegistration


def _conflict(premises: tuple[Premise, ...]) -> list[Premise]:
    """The fewest premises that cannot hold together."""
    needed = list(premises)
    for premise in premises:
        rest = [other for other in needed if other is not premise]
        if not satisfiable([other.formula for other in rest]):
            needed = rest
    return needed


def dead_registrations(
    cmake: CMakeState, registrations: list[SourceRegistration]
) -> dict[tuple[str, str, int], DeadRegistration]:
    """By name, file and line. A call is dead only if every way through its macro is.

    That includes the ways that register nothing yet, but keep something for later or were not followed.
    """
    by_call: dict[tuple[str, str, int], list[SourceRegistration]] = {}
    for one in registrations:
        by_call.setdefault((one.name, one.site.file, one.site.line), []).append(one)
    dead = {}
    for call, ways in by_call.items():
        if MARK in call[0] or any(state_of(way.guard) == PRESENT or way.is_open_ended for way in ways):
            continue
        cmake.files.monitor.check()
        paths = [*[way.premises for way in ways], *cmake.escapes.get(call[1:], [])]
        if not any(satisfiable([premise.formula for premise in path]) for path in paths):
            first, *others = [premise.text for premise in _conflict(ways[-1].premises)]
            cause = f"{' and '.join(others)}, which {first} rules out" if others else f"{first} never holds"
            dead[call] = DeadRegistration(*call, cause)
    return dead
