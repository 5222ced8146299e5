"""Evaluates an if() condition to true, false or unknown.

CMake has no grammar for conditions. It sweeps over the words once for each kind of operator, again
and again until nothing changes. So AND and OR rank alike, and `A OR B AND C OR D` pairs up as
`(A OR B) AND (C OR D)`. The same sweeps are made here.
"""

import re
from collections.abc import Hashable, Iterable
from itertools import product
from typing import NamedTuple

from orttui.condition.guard import Formula, atom, conjunction, disjunction, negation
from orttui.condition.position import Position
from orttui.condition.regex import TooCostly, first_match
from orttui.condition.truth import COMPARISONS, compare, constant
from orttui.condition.value import MARK, OPAQUE, Value, bare, choices_of, shown, texts
from orttui.model.flags import is_false_constant

FILE_TESTS = frozenset({"EXISTS", "IS_DIRECTORY", "IS_SYMLINK", "IS_READABLE", "IS_WRITABLE", "IS_EXECUTABLE"})
UNARY = FILE_TESTS | {"DEFINED", "IS_ABSOLUTE", "COMMAND", "POLICY", "TARGET", "TEST"}
BINARY = COMPARISONS | {"MATCHES", "IN_LIST", "IS_NEWER_THAN"}
LOGICAL = frozenset({"AND", "OR"})
_NUMERIC = frozenset({"LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL"})
_NOT = frozenset({"NOT"})


class Word(NamedTuple):
    """One word of a condition, after its variables are expanded."""

    text: str
    quoted: bool


class Answer(NamedTuple):
    """The truth of a condition under these flags, and its formula for any flags."""

    truth: bool | None
    formula: Formula


Token = Word | Answer


def is_absolute(path: str) -> bool:
    return path[:1] in ("/", "~") or path[1:3] in (":/", ":\\")


def _keyword(token: Token) -> str:
    return token.text if isinstance(token, Word) and not token.quoted else ""


def _answer(truth: bool | None, key: Hashable) -> Answer:
    """`key` names what the truth depends on; None when no flag can change it."""
    if key is None:
        return Answer(truth, atom(object()) if truth is None else truth)
    return Answer(truth, atom(key))


def _text(token: Token) -> str:
    if isinstance(token, Word):
        return token.text
    return MARK if token.truth is None else str(int(token.truth))


def _agreed(truths: Iterable[bool | None]) -> bool | None:
    distinct = set(truths)
    return distinct.pop() if len(distinct) == 1 else None


def _telling(text: str, number: str) -> tuple[str, ...]:
    """The values of `text` that decide how it compares with a number."""
    text = bare(text)
    if MARK not in text or not isinstance(text, Position):
        return choices_of(text)
    lowest, highest = text.bounds
    if not re.fullmatch(r"-?\d{1,9}", number):
        return ()
    return str(lowest), str(highest), str(min(max(int(number), lowest), highest))


def _compared(ones: tuple[str, ...], keyword: str, others: tuple[str, ...]) -> bool | None:
    if len(ones) == len(others) == 1 and MARK not in ones[0] and MARK not in others[0]:
        return compare(ones[0], keyword, others[0])
    truths: list[bool | None] = []
    values = _telling if keyword in _NUMERIC else lambda text, _: choices_of(text)
    for first, other in product(ones, others):
        pairs = product(values(first, other), values(other, first))
        truths += [compare(left, keyword, right) for left, right in pairs] or [_unequal(first, keyword, other)]
    return _agreed(truths)


def _unequal(first: str, keyword: str, other: str) -> bool | None:
    """Opaque text with some sure letters is not empty."""
    is_empty_test = keyword == "STREQUAL" and "" in (first, other)
    return False if is_empty_test and re.sub(OPAQUE, "", first + other).strip(";") else None


class Evaluator:
    """A subclass says what the variables, targets and files are."""

    quotes_protect = True
    """False under the old behaviour of policy CMP0054."""

    def variable(self, name: str) -> Value:
        raise NotImplementedError

    def has(self, keyword: str, name: str) -> bool | None:
        """Answers COMMAND, TARGET, TEST and the file tests."""
        raise NotImplementedError

    def matched(self, match: re.Match[str] | None, known: bool) -> None:
        """Told of each MATCHES, which sets variables."""

    def identity(self, value: Value) -> Hashable:
        """Equal for two reads that agree under any flags; None if no flag bears on the value."""
        return value if value.varies else None

    def evaluate(self, words: list[Word]) -> Answer:
        """Raises ValueError for a condition that CMake refuses."""
        if ("(", False) not in words and (")", False) not in words:
            return self._reduce([*words])
        nest: list[list[Token]] = [[]]
        for word in words:
            if word == ("(", False):
                nest.append([])
            elif word == (")", False) and len(nest) > 1:
                inner = self._reduce(nest.pop())
                nest[-1].append(inner)
            else:
                nest[-1].append(word)
        if len(nest) > 1 or (")", False) in nest[0]:
            raise ValueError("its parentheses do not match")
        return self._reduce(nest[0])

    def _reduce(self, tokens: list[Token]) -> Answer:
        if not tokens:
            return Answer(False, False)
        if len(tokens) == 2 and tokens[0] == ("NOT", False):
            return self._unary("NOT", tokens[1])
        if len(tokens) > 1:
            used = {_keyword(token) for token in tokens}
            for keywords in (UNARY, BINARY, _NOT, LOGICAL):
                while not used.isdisjoint(keywords) and self._sweep(tokens, keywords):
                    pass
        if len(tokens) > 1:
            rest = " ".join(shown(token.text) if isinstance(token, Word) else "(...)" for token in tokens)
            raise ValueError(f"an operator or an operand is missing in: {rest}")
        return self._truth(tokens[0])

    def _sweep(self, tokens: list[Token], keywords: frozenset[str]) -> bool:
        before, index = len(tokens), 0
        while index + 1 < len(tokens):
            first, second = tokens[index], tokens[index + 1]
            if keywords is UNARY or keywords is _NOT:
                if _keyword(first) in keywords:
                    tokens[index : index + 2] = [self._unary(_keyword(first), second)]
            elif keywords is BINARY and _keyword(first) == "MATCHES":
                tokens[index : index + 2] = [Answer(False, False)]
            elif index + 2 < len(tokens) and _keyword(second) in keywords:
                apply = self._binary if keywords is BINARY else self._logical
                tokens[index : index + 3] = [apply(first, _keyword(second), tokens[index + 2])]
            index += 1
        return len(tokens) < before

    def _truth(self, token: Token) -> Answer:
        if isinstance(token, Answer):
            return token
        if MARK in token.text:
            choices = _telling(token.text, "0")
            return _answer(_agreed(self._truth(Word(text, token.quoted)).truth for text in choices), None)
        truth = constant(token.text)
        if truth is not None or (token.quoted and self.quotes_protect):
            return _answer(bool(truth), None)
        value = self.variable(token.text)
        text = value.text
        if MARK not in text:
            truth = not is_false_constant(text)
        else:
            truth = _agreed(not is_false_constant(choice) for choice in _telling(text, "0"))
            if truth is None and any(MARK not in text and not is_false_constant(text) for text in texts(value.items)):
                truth = value.defined or None  # a list with one sure item is true, whatever else it holds
        return _answer(None if truth and value.defined is None else truth, self.identity(value))

    def _logical(self, left: Token, keyword: str, right: Token) -> Answer:
        first, other = self._truth(left), self._truth(right)
        deciding, truths = keyword == "OR", (first.truth, other.truth)
        truth = deciding if deciding in truths else None if None in truths else not deciding
        return Answer(truth, (disjunction if deciding else conjunction)(first.formula, other.formula))

    def _unary(self, keyword: str, operand: Token) -> Answer:
        if keyword == "NOT":
            truth, formula = self._truth(operand)
            return Answer(None if truth is None else not truth, negation(formula))
        name = _text(operand)
        if MARK in name:
            return _answer(None, None)
        if keyword == "DEFINED":
            value = self.variable(name)
            return _answer(value.defined, (keyword, self.identity(value)) if value.varies else None)
        if keyword == "IS_ABSOLUTE":
            return _answer(is_absolute(name), None)
        if keyword == "POLICY":
            return _answer(bool(re.fullmatch(r"CMP0[01]\d\d", name)), object())
        return _answer(self.has(keyword, name), object())

    def _operand(self, token: Token, may_be_flag: bool) -> tuple[tuple[str, ...], Hashable]:
        """The texts that it can stand for, and what that depends on."""
        text = _text(token)
        if isinstance(token, Answer):
            return (text,), None if isinstance(token.formula, bool) else token.formula
        if token.quoted and self.quotes_protect:
            return (text,), None
        if MARK in text:
            each = [self._operand(Word(choice, False), may_be_flag)[0] for choice in choices_of(text)]
            return tuple(first for some in each for first in some) or (text,), None
        value = self.variable(text)
        if value.defined is False:
            return (text,), self.identity(value) if may_be_flag and text.isidentifier() else None
        if value.defined is None:
            return (text, value.if_defined.text) if value.if_defined else (MARK,), self.identity(value)
        return (value.text,), self.identity(value)

    def _binary(self, left: Token, keyword: str, right: Token) -> Answer:
        ones, one_key = self._operand(left, may_be_flag=True)
        others: tuple[str, ...] = (_text(right),)
        other_key: Hashable = None
        truth: bool | None = None
        if keyword == "MATCHES":
            truth = self._matches(ones, others[0])
        elif keyword == "IN_LIST" and MARK not in others[0]:
            value = self.variable(others[0])
            other_key = self.identity(value)
            truth = _agreed(self._holds_item(value, text) for first in ones for text in choices_of(first) or [MARK])
        elif keyword in COMPARISONS:
            others, other_key = self._operand(right, may_be_flag=keyword[:3] != "STR")
            truth = _compared(ones, keyword, others)
        if (one_key is None and MARK in "".join(ones)) or (other_key is None and MARK in "".join(others)):
            return Answer(truth, atom(object()))
        varies = one_key is not None or other_key is not None
        return _answer(truth, (one_key or ones, keyword, other_key or others) if varies else None)

    @staticmethod
    def _holds_item(value: Value, wanted: str) -> bool | None:
        if MARK in wanted:
            return None
        if wanted in texts(value.items) or (value.defined and value.text == wanted):
            return True
        possible = (text for text, guard in value.items if guard is None or guard.state)
        return None if any(text == wanted or MARK in text for text in possible) else False

    def _matches(self, subjects: tuple[str, ...], pattern: str) -> bool | None:
        each = [choices_of(subject) for subject in subjects]
        try:
            if MARK not in pattern and all(each):
                matches = [first_match(pattern, text) for some in each for text in some]
                self.matched(matches[0], known=len(matches) == 1 or not any(matches))
                return _agreed(match is not None for match in matches)
        except TooCostly:
            pass
        self.matched(None, known=False)
        return None
