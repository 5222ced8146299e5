"""Evaluates an if() condition to true, false or unknown.

CMake has no grammar for conditions. It sweeps over the words once for each kind of operator, again
and again until nothing changes. So AND and OR rank alike, and `A OR B AND C OR D` pairs up as
`(A OR B) AND (C OR D)`. The same sweeps are made here.
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

from orttui.condition.guard import Formula, atom, conjunction, disjunction, negation
from orttui.condition.regex import TooCostly, regex_for
from orttui.condition.truth import COMPARISONS, compare, constant, is_off
from orttui.condition.value import MARK, Value, shown, texts

FILE_TESTS = frozenset({"EXISTS", "IS_DIRECTORY", "IS_SYMLINK", "IS_READABLE", "IS_WRITABLE", "IS_EXECUTABLE"})
UNARY = FILE_TESTS | {"DEFINED", "IS_ABSOLUTE", "COMMAND", "POLICY", "TARGET", "TEST"}
BINARY = COMPARISONS | {"MATCHES", "IN_LIST", "IS_NEWER_THAN"}
LOGICAL = frozenset({"AND", "OR"})
_NOT = frozenset({"NOT"})


class Word(NamedTuple):
    text: str
    quoted: bool


class Answer(NamedTuple):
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

    def evaluate(self, words: list[Word]) -> Answer:
        """Raises ValueError for a condition that CMake refuses."""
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
        before, at = len(tokens), 0
        while at + 1 < len(tokens):
            first, second = tokens[at], tokens[at + 1]
            if keywords is UNARY or keywords is _NOT:
                if _keyword(first) in keywords:
                    tokens[at : at + 2] = [self._unary(_keyword(first), second)]
            elif keywords is BINARY and _keyword(first) == "MATCHES":
                tokens[at : at + 2] = [Answer(False, False)]
            elif at + 2 < len(tokens) and _keyword(second) in keywords:
                apply = self._binary if keywords is BINARY else self._logical
                tokens[at : at + 3] = [apply(first, _keyword(second), tokens[at + 2])]
            at += 1
        return len(tokens) < before

    def _truth(self, token: Token) -> Answer:
        if isinstance(token, Answer):
            return token
        if MARK in token.text:
            return _answer(None, None)
        truth = constant(token.text)
        if truth is not None or (token.quoted and self.quotes_protect):
            return _answer(bool(truth), None)
        value = self.variable(token.text)
        truth = None if MARK in value.text or value.defined is None else not is_off(value.text)
        if truth is None and any(MARK not in text and not is_off(text) for text in texts(value.items)):
            truth = value.defined or None  # a list with one sure item is true, whatever else it holds
        return _answer(truth, value if value.varies else None)

    def _logical(self, left: Token, keyword: str, right: Token) -> Answer:
        one, other = self._truth(left), self._truth(right)
        deciding, truths = keyword == "OR", (one.truth, other.truth)
        truth = deciding if deciding in truths else None if None in truths else not deciding
        return Answer(truth, (disjunction if deciding else conjunction)(one.formula, other.formula))

    def _unary(self, keyword: str, operand: Token) -> Answer:
        if keyword == "NOT":
            truth, formula = self._truth(operand)
            return Answer(None if truth is None else not truth, negation(formula))
        name = _text(operand)
        if MARK in name:
            return _answer(None, None)
        if keyword == "DEFINED":
            value = self.variable(name)
            return _answer(value.defined, (keyword, value) if value.varies else None)
        if keyword == "IS_ABSOLUTE":
            return _answer(is_absolute(name), None)
        if keyword == "POLICY":
            return _answer(bool(re.fullmatch(r"CMP0[01]\d\d", name)), object())
        return _answer(self.has(keyword, name), object())

    def _operand(self, token: Token, may_be_flag: bool) -> tuple[str, Hashable]:
        """Its text, and what that depends on."""
        text = _text(token)
        if isinstance(token, Answer):
            return text, None if isinstance(token.formula, bool) else token.formula
        if MARK in text or (token.quoted and self.quotes_protect):
            return text, None
        value = self.variable(text)
        if value.defined is False:
            return text, value if value.varies and may_be_flag and text.isidentifier() else None
        return value.text if value.defined else MARK, value if value.varies else None

    def _binary(self, left: Token, keyword: str, right: Token) -> Answer:
        one, one_key = self._operand(left, may_be_flag=True)
        other = _text(right)
        other_key: Hashable = None
        truth: bool | None = None
        if keyword == "MATCHES":
            truth = self._matches(one, other)
        elif keyword == "IN_LIST" and MARK not in one + other:
            value = self.variable(other)
            other_key = value if value.varies else None
            truth = self._holds_item(value, one)
        elif keyword in COMPARISONS:
            other, other_key = self._operand(right, may_be_flag=keyword[:3] != "STR")
            truth = None if MARK in one + other else compare(one, keyword, other)
        varies = one_key is not None or other_key is not None
        return _answer(truth, (one_key or one, keyword, other_key or other) if varies else None)

    @staticmethod
    def _holds_item(value: Value, wanted: str) -> bool | None:
        if wanted in texts(value.items) or (value.defined and value.text == wanted):
            return True
        possible = (text for text, guard in value.items if guard is None or guard.state)
        return None if any(text == wanted or MARK in text for text in possible) else False

    def _matches(self, subject: str, pattern: str) -> bool | None:
        try:
            if MARK not in subject + pattern:
                match = regex_for(pattern, subject).search(subject)
                self.matched(match, known=True)
                return match is not None
        except TooCostly:
            pass
        self.matched(None, known=False)
        return None
