"""The conditions that something stands under.

A guard says what a condition came to under the given flags, and where it is written.
A formula is the same condition over any flags, to tell whether some could make it true.
"""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

ABSENT, UNKNOWN, PRESENT = 0, 1, 2
Formula = bool | tuple[Any, ...]
_MOST_STEPS = 2_000


class Guard(NamedTuple):
    """The condition that decides whether something happens, with its place."""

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


@lru_cache(maxsize=4096)
def judged(condition: str, truth: bool | None, file: str, line: int) -> Guard:
    """The guard of a condition's own branch."""
    if truth is None:
        return Guard(UNKNOWN, f"{condition} cannot be decided from the source", file, line)
    return Guard(PRESENT if truth else ABSENT, f"{condition} is {'true' if truth else 'false'}", file, line)


@lru_cache(maxsize=4096)
def passed_over(guard: Guard) -> Guard:
    """The guard of the branches after this one."""
    if guard.state == UNKNOWN:
        return guard
    return Guard(PRESENT - guard.state, f"{guard.reason}, and this is its else branch", *guard[2:])


def atom(key: Hashable) -> Formula:
    return ("atom", key)


def negation(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else ("not", formula)


def conjunction(left: Formula, right: Formula) -> Formula:
    if left is False or right is False:
        return False
    return right if left is True else left if right is True else ("and", left, right)


def disjunction(left: Formula, right: Formula) -> Formula:
    return negation(conjunction(negation(left), negation(right)))


def _given(formula: Formula, chosen: Formula, truth: bool) -> Formula:
    if isinstance(formula, bool) or formula[0] == "atom":
        return truth if formula == chosen else formula
    if formula[0] == "not":
        return negation(_given(formula[1], chosen, truth))
    return conjunction(_given(formula[1], chosen, truth), _given(formula[2], chosen, truth))


def satisfiable(formulas: list[Formula]) -> bool:
    """Whether all can hold at once. A search that takes too long counts as yes."""
    whole: Formula = True
    for formula in formulas:
        whole = conjunction(whole, formula)
    pending = [whole]
    for _ in range(_MOST_STEPS):
        if not pending:
            return False
        first = current = pending.pop()
        if current is True:
            return True
        while isinstance(first, tuple) and first[0] != "atom":
            first = first[1]
        if current is not False:
            pending += [_given(current, first, False), _given(current, first, True)]
    return True
