"""A condition as a formula over the flags, to tell whether any flags can make it true."""

from collections.abc import Hashable
from typing import Any

Formula = bool | tuple[Any, ...]
_MOST_STEPS = 2_000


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
