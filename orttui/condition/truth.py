"""CMake's rules for what is true, and for comparing numbers and versions."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from itertools import zip_longest
from typing import Any

from orttui.model.flags import is_false_constant, is_true_constant

_NUMBER = re.compile(
    r"\s*[-+]?(?:(0x(?:[\da-f]+\.?[\da-f]*|\.[\da-f]+)(?:p[-+]?\d{1,2})?)"
    r"|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)",
    re.I | re.A,
)
_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "LESS": operator.lt,
    "LESS_EQUAL": operator.le,
    "GREATER": operator.gt,
    "GREATER_EQUAL": operator.ge,
    "EQUAL": operator.eq,
}
COMPARISONS = frozenset(kind + order for kind in ("", "STR", "VERSION_") for order in _ORDERS) | {"PATH_EQUAL"}


def _number(match: re.Match[str] | None) -> float:
    if match is None:
        return float("nan")
    return float.fromhex(match[0][:30]) if match[1] else float(match[0])


@lru_cache(maxsize=4096)
def constant(text: str) -> bool | None:
    """The truth of a constant; None for a word that names a variable."""
    if is_true_constant(text):
        return True
    if is_false_constant(text):
        return False
    match = _NUMBER.fullmatch(text)
    return _number(match) != 0 if match else None


def _version_order(left: str, right: str) -> int:
    """CMake reads on for as long as either side is at a digit, and takes each part as unsigned."""
    while left[:1].isdigit() or right[:1].isdigit():
        sides = [re.match(r"(?:\s*([-+]?\d{1,19}))?\.?", side) for side in (left, right)]
        assert sides[0] and sides[1]
        if difference := int(sides[0][1] or 0) % 2**64 - int(sides[1][1] or 0) % 2**64:
            return difference
        if not (sides[0].end() or sides[1].end()):
            break
        left, right = left[sides[0].end() :], right[sides[1].end() :]
    return 0


def compare(left: str, keyword: str, right: str) -> bool:
    if keyword == "PATH_EQUAL":
        return all(part == other for part, other in zip_longest(re.split("/+", left), re.split("/+", right)))
    if keyword.startswith("STR"):
        return _ORDERS[keyword[3:]](left, right)
    if keyword.startswith("VERSION_"):
        return _ORDERS[keyword[8:]](_version_order(left, right), 0)
    return _ORDERS[keyword](_number(_NUMBER.match(left)), _number(_NUMBER.match(right)))
