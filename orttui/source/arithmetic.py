"""C's integer expressions, for `#if` and math(EXPR), where an operand may be unknown."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache

TOKEN = re.compile(r"""\w+|'(?:\\.|[^'\\])+'|"(?:\\.|[^"\\])*"|&&|\|\||[<>=!]=|<<|>>|\#\#|\S""")
_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|\d{1,30})(u?)l*(u?)", re.I)
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_RANKS = {symbol: rank for rank, level in enumerate(_LEVELS, 1) for symbol in level.split()}
_WORD = 1 << 64
# A value, and whether it is unsigned. None is unknown.
Number = tuple[int, bool] | None


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - _quotient(left, right) * right,
}


def _fit(value: int, unsigned: bool) -> tuple[int, bool]:
    return (value % _WORD if unsigned else (value + _WORD // 2) % _WORD - _WORD // 2), unsigned


def _apply(left: Number, symbol: str, right: Number) -> Number:
    if symbol in ("&&", "||"):
        deciding = symbol == "||"
        truths = [side and bool(side[0]) for side in (left, right)]
        return (int(deciding), False) if deciding in truths else None if None in truths else (int(not deciding), False)
    if left is None or right is None or (symbol in "/%" and right[0] == 0):
        return None
    if symbol in ("<<", ">>"):
        if not 0 <= right[0] < 64:
            return None
        return _fit(left[0] << right[0] if symbol == "<<" else left[0] >> right[0], left[1])
    unsigned = left[1] or right[1]
    result = _OPERATIONS[symbol](_fit(left[0], unsigned)[0], _fit(right[0], unsigned)[0])
    return (int(result), False) if isinstance(result, bool) else _fit(result, unsigned)


class _Expression:
    """Evaluates an integer expression as C does."""

    def __init__(self, tokens: list[str], octal: bool) -> None:
        self.tokens, self._octal = ["", *reversed(tokens)], octal

    def _expect(self, symbol: str) -> None:
        if self.tokens.pop() != symbol:
            raise ValueError(f"{symbol} is missing")

    def _operand(self) -> Number:
        token = self.tokens.pop()
        if token == "(":
            inner = self.expression()
            self._expect(")")
            return inner
        if token in ("!", "-", "+", "~"):
            value = self._operand()
            if value is None or token == "+":
                return value
            return (int(not value[0]), False) if token == "!" else _fit(-value[0] - (token == "~"), value[1])
        if match := _INTEGER.fullmatch(token):
            digits = match[1]
            number = int(digits, (8 if self._octal and digits[0] == "0" else 10) if digits.isdigit() else 0)
            return _fit(number, bool(match[2] or match[3]) or number >= _WORD // 2)
        if token.isidentifier() or token[:1] == "'":
            return (ord(token[1]), False) if token[0] == "'" and len(token) == 3 else None
        raise ValueError("an operand is missing")

    def _binary(self, lowest: int) -> Number:
        left = self._operand()
        while _RANKS.get(self.tokens[-1], 0) >= lowest:
            symbol = self.tokens.pop()
            left = _apply(left, symbol, self._binary(_RANKS[symbol] + 1))
        return left

    def expression(self) -> Number:
        condition = self._binary(1)
        if self.tokens[-1] != "?":
            return condition
        self.tokens.pop()
        if_true = self.expression()
        self._expect(":")
        other = self.expression()
        chosen = (if_true if if_true == other else None) if condition is None else if_true if condition[0] else other
        return chosen and _fit(chosen[0], any(side and side[1] for side in (if_true, other)))


def value_of(tokens: list[str], *, octal: bool = True) -> int | None:
    """None when the result rests on a name, or the expression is malformed."""
    reader = _Expression(tokens, octal)
    try:
        result = reader.expression()
    except (ValueError, IndexError, RecursionError):
        return None
    return result[0] if result and reader.tokens == [""] else None


@lru_cache(maxsize=4096)
def calculate(expression: str) -> int | None:
    return value_of(TOKEN.findall(expression), octal=False)
