"""A condition that something stands under, with what it came to and where it is written."""

from typing import NamedTuple

ABSENT, UNKNOWN, PRESENT = 0, 1, 2


class Guard(NamedTuple):
    state: int
    reason: str
    file: str
    line: int


def state_of(guard: Guard | None) -> int:
    return PRESENT if guard is None else guard.state


def both(outer: Guard | None, inner: Guard | None) -> Guard | None:
    """The guard that decides: the outermost that fails, or the innermost when all hold."""
    if outer is None or inner is None:
        return outer or inner
    return inner if inner.state < outer.state or inner.state == PRESENT == outer.state else outer


def judged(condition: str, truth: bool | None, file: str, line: int) -> Guard:
    """The guard of a condition's own branch."""
    if truth is None:
        return Guard(UNKNOWN, f"{condition} cannot be decided from the source", file, line)
    return Guard(PRESENT if truth else ABSENT, f"{condition} is {'true' if truth else 'false'}", file, line)


def passed_over(guard: Guard) -> Guard:
    """The guard of the branches after this one."""
    if guard.state == UNKNOWN:
        return guard
    return Guard(PRESENT - guard.state, f"{guard.reason}, and this is its else branch", *guard[2:])
