"""The functions of a C++ file and the checks in them, read without a compiler."""

import re
from bisect import bisect_right
from collections import Counter
from typing import NamedTuple

_NOT_CODE = re.compile(
    r"(?P<unseen>//[^\n]*|/\*.*?(?:\*/|\Z)|^[ \t]*#(?:\\\n|[^\n])*)"
    r'|R"(?P<mark>[^\s()\\]{0,16})\(.*?(?:\)(?P=mark)"|\Z)|"(?:\\.|[^"\\\n])*"|\'(?:\\.\w{0,8}|[^\'\\\n])\'',
    re.DOTALL | re.MULTILINE,
)
_MACRO_CALL = re.compile(r"\b(?!SCOPED_TRACE\b)(?:FAIL|[A-Z][A-Z0-9]*_[A-Z0-9_]+)\s*\(")
_PARENTHESIS = re.compile(r"[()]")
_PUNCTUATION = re.compile(r"[{};]")
_FUNCTION_HEAD = re.compile(r"(?s)(?!.*\b(?:namespace|class|struct)\b[^()]*$).*\)")


def squeezed(code: str) -> str:
    """The same however it is formatted, and whether or not its checks end the test."""
    return "".join(code.split()).replace("ASSERT_", "EXPECT_")


def _blank(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))


class Span(NamedTuple):
    """A stretch of a file."""

    text: str
    """A check's call, or a function's head, on one line."""
    first: int
    last: int


class Function:
    """A test's body or another function, with any lambdas in it."""

    def __init__(self, span: Span, checks: list[Span], lines: list[str]) -> None:
        self.head = span.text
        self.checks = checks
        self._lines = dict(enumerate(lines[span.first - 1 : span.last], span.first))
        counts = Counter(map(squeezed, self._lines.values()))
        self._unique = {
            code: number
            for number, line in self._lines.items()
            if counts[code := squeezed(line)] == 1 and re.search(r"\w", code)
        }
        self._alike: dict[str, list[Span]] = {}
        for check in checks:
            self._alike.setdefault(squeezed(check.text), []).append(check)

    def checks_like(self, statement: str) -> list[Span]:
        return self._alike.get(squeezed(statement), [])

    def line_of(self, code: str) -> int:
        """0 unless exactly one line has that code."""
        return self._unique.get(squeezed(code), 0)

    def step_before(self, check: Span) -> str:
        """The nearest line above that tells this check from those that are written the same."""
        earlier = [other.last for other in self.checks_like(check.text) if other.first < check.first]
        for number in range(check.first - 1, max(earlier, default=min(self._lines) - 1), -1):
            if self.line_of(self._lines[number]):
                return " ".join(self._lines[number].split())
        return ""


class Outline:
    """One file. Code that it cannot follow has no functions."""

    def __init__(self, text: str) -> None:
        # Both keep each character's position. The shape also lacks strings, whose brackets don't count.
        self._code = _NOT_CODE.sub(lambda found: _blank(found[0]) if found["unseen"] else found[0], text)
        self._shape = _NOT_CODE.sub(lambda found: _blank(found[0]), text)
        self._lines = self._code.split("\n")
        self._line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
        self._bodies: dict[Span, tuple[int, int]] = {}
        self._functions: dict[Span, Function] = {}
        self._find_bodies()
        self.heads = {squeezed(span.text) for span in self._bodies}

    def _span(self, start: int, text_end: int, end: int) -> Span:
        text = " ".join(self._code[start:text_end].split())
        return Span(text, bisect_right(self._line_starts, start), bisect_right(self._line_starts, end))

    def _find_bodies(self) -> None:
        start = opening = depth = 0
        for mark in _PUNCTUATION.finditer(self._shape):
            if depth:
                depth += (mark[0] == "{") - (mark[0] == "}")
                if not depth:
                    self._bodies[self._span(start, opening, mark.start())] = opening, mark.start()
            elif mark[0] == "{" and _FUNCTION_HEAD.match(head := self._shape[start : mark.start()].lstrip()):
                start, opening, depth = mark.start() - len(head), mark.start(), 1
            if not depth:
                start = mark.end()

    def _checks_between(self, start: int, end: int) -> list[Span]:
        calls = {found.end() - 1: found.start() for found in _MACRO_CALL.finditer(self._shape, start, end)}
        opened: list[int] = []
        checks = {}
        for mark in _PARENTHESIS.finditer(self._shape, start, end):
            if mark[0] == "(":
                opened.append(mark.start())
            elif opened and (call := calls.get(opened.pop())):
                checks[call] = self._span(call, mark.end(), mark.start())
        return [checks[call] for call in sorted(checks)]

    def function_at(self, line: int) -> Function | None:
        span = next((span for span in self._bodies if span.first <= line <= span.last), None)
        if span and span not in self._functions:
            self._functions[span] = Function(span, self._checks_between(*self._bodies[span]), self._lines)
        return self._functions[span] if span else None
