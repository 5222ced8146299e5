"""Finds registrations that no flags can reach."""

from orttui.condition.guard import PRESENT, satisfiable, state_of
from orttui.condition.value import MARK
from orttui.source.cmake.state import Premise, SourceRegistration
from orttui.source.values import DeadRegistration


def _conflict(premises: tuple[Premise, ...]) -> list[Premise]:
    """The fewest premises that cannot hold together; none if all can."""
    needed = list(premises)
    if satisfiable([premise.formula for premise in needed]):
        return []
    for premise in premises:
        rest = [other for other in needed if other is not premise]
        if not satisfiable([other.formula for other in rest]):
            needed = rest
    return needed


def dead_registrations(registrations: list[SourceRegistration]) -> dict[tuple[str, str, int], DeadRegistration]:
    """By name, file and line. A call is dead only if every way through its macro is."""
    by_call: dict[tuple[str, str, int], list[SourceRegistration]] = {}
    for one in registrations:
        by_call.setdefault((one.name, one.site.file, one.site.line), []).append(one)
    dead = {}
    for call, ways in by_call.items():
        is_taken = any(state_of(way.guard) == PRESENT for way in ways)
        if not is_taken and MARK not in call[0] and all(_conflict(way.premises) for way in ways):
            first, *others = [premise.text for premise in _conflict(ways[-1].premises)]
            cause = f"{' and '.join(others)}, which {first} rules out" if others else f"{first} never holds"
            dead[call] = DeadRegistration(*call, cause)
    return dead
