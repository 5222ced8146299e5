"""Takes a failure's message apart: what was checked, the values, the test's own words and the provider."""

import math
import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from orttui.model.tests import Failure, Trace

TOLERANCE_FAILURE = "The difference between"


class Form(Enum):
    """The kinds of check that gtest words differently."""

    EQUALITY = auto()
    RELATION = auto()
    TOLERANCE = auto()
    BOOLEAN = auto()
    MATCHER = auto()
    PREDICATE = auto()
    EXCEPTION = auto()
    MESSAGE = auto()
    """FAIL(), and whatever else compares no values."""


class Operand(NamedTuple):
    """An expression in a check, with the value that it had."""

    expression: str
    value: str
    """A literal is its own value."""


_STATUS = re.compile(r"(?i:status|expect_?result|error_?(?:code|message))|\b(?:IsOK|ok|what)\(\)")
_COMPARES = re.compile(r"[=!<>]=| [<>] |(?i:equal|isnan|isinf|isfinite|near|close|memcmp|compare)")


class Assertion(NamedTuple):
    """A failure's message, taken apart."""

    form: Form
    check: str = ""
    """What was checked, as in the source: `a == b`."""
    operands: tuple[Operand, ...] = ()
    message: str = ""
    """What the test added, or an exception's description."""
    wanted: str = ""
    """What a matcher or a boolean check asked for."""
    miss: float = 0.0
    """How far apart a tolerance check's values are."""

    @property
    def unbounded(self) -> str:
        """`nan` or `inf` for a miss that has no size."""
        return "" if math.isfinite(self.miss) else str(self.miss)

    @property
    def is_about_status(self) -> bool:
        return self.form is not Form.TOLERANCE and any(_STATUS.search(operand.expression) for operand in self.operands)

    @property
    def is_wrong_value(self) -> bool:
        """A failed comparison of anything but a status."""
        if self.form is Form.BOOLEAN and not _COMPARES.search(self.check):
            return False
        return bool(self.operands) and not self.is_about_status


_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
# A value runs over several lines if its own printer says so.
_EQUALITY = re.compile(
    r"Expected equality of these values:\n *(.*)\n"
    r"(?: *Which is: (.*(?:(?:\n(?!  \S| *Which is: ).*)+(?=\n  \S))?)\n)? *(.*)"
    r"(?:\n *Which is: (.*))?(?:\nIgnoring case)?(?:\nWith diff:(?:\n[-+@ ].*)*)?"
)
_RELATION = re.compile(
    r"Expected: \((?>(.*?)\) ([<>!=]=?) \()(?>(.*?)\)(?: \(ignoring case\))?, actual: )(.*?) vs (.*)"
)
_TOLERANCE = re.compile(
    TOLERANCE_FAILURE + r" .* is (\S+), (?:which exceeds .*, )?where\n(.*) evaluates to (\S+),\n"
    r"(.*) evaluates to (\S+?)(?:, and\n|\.\nThe abs_error parameter )(.*?) evaluates to (\S+?)(?:\.| which .*)(?=\n|$)"
)
_BOOLEAN = re.compile(r"Value of: (.*)\n *Actual: ((?:true|false)(?s:.*?))\nExpected: (true|false)")
_MATCHER = re.compile(r"Value of: (.*)\nExpected: ((?s:.*?))\n *Actual: (.*)")
_PREDICATE = re.compile(r"(.*) evaluates to false, where((?:\n.* evaluates to .*)+)")
_MOCK_ARGUMENT = re.compile(r"(?m)^ *Expected (arg #\d+): (.*)\n *Actual: (.*)")
_EXCEPTION = 'C++ exception with description "'
_THROWN_IN = re.compile(r'" thrown in [^\n]{1,80}\.$')
_PROVIDER_TRACE = re.compile(r"(?:provider type|registered execution providers): (\w+(?::\w+)*)")
# The CPU provider gets every node that no other takes, so `ep:'CPU…'` doesn't say what the test ran on.
_PROVIDER = re.compile(r"\b(?!IExecution)(?!(?<=ep:')CPU)[A-Z][A-Za-z0-9]{0,30}ExecutionProvider\b")
_SEED = re.compile(r"(?i)\bseed(?:\W{1,3}|\s+(?:is|was|of)\s+)(\d+)")


def without_numbers(text: str) -> str:
    return _NUMBER.sub("<n>", text)


def _size(number: str) -> float:
    try:
        return abs(float(number))
    except ValueError:
        return math.inf if "INF" in number else math.nan  # MSVC's -nan(ind) and 1.#INF


def _comparison(text: str) -> tuple[Assertion, int] | None:
    """With the length of gtest's own part."""
    if found := _TOLERANCE.match(text):
        operands = tuple(Operand(found[group], found[group + 1]) for group in (2, 4, 6))
        check = f"|{found[2]} - {found[4]}| <= {found[6]}"
        return Assertion(Form.TOLERANCE, check, operands, miss=_size(found[1])), found.end()
    if found := _EQUALITY.match(text):
        operands = (Operand(found[1], found[2] or found[1]), Operand(found[3], found[4] or found[3]))
        return Assertion(Form.EQUALITY, f"{found[1]} == {found[3]}", operands), found.end()
    if found := _RELATION.match(text):
        operands = (Operand(found[1], found[4]), Operand(found[3], found[5]))
        return Assertion(Form.RELATION, " ".join(found.group(1, 2, 3)), operands, wanted=found[2]), found.end()
    if found := _BOOLEAN.match(text):
        return Assertion(Form.BOOLEAN, found[1], (Operand(found[1], found[2]),), wanted=found[3]), found.end()
    if found := _MATCHER.match(text):
        return Assertion(Form.MATCHER, found[1], (Operand(found[1], found[3]),), wanted=found[2]), found.end()
    if found := _PREDICATE.match(text):
        operands = tuple(Operand(*line.split(" evaluates to ", 1)) for line in found[2].split("\n")[1:])
        return Assertion(Form.PREDICATE, found[1], operands), found.end()
    return None


@lru_cache(maxsize=256)
def _parse(text: str, rest: str) -> Assertion:
    whole = "\n".join(map(str.rstrip, (f"{text}\n\n{rest}" if rest else text).split("\n")))
    if text.startswith(_EXCEPTION):
        return Assertion(Form.EXCEPTION, message=_THROWN_IN.sub("", whole.removeprefix(_EXCEPTION)).strip())
    if found := _comparison(whole):
        return found[0]._replace(message=whole[found[1] :].strip())
    if argument := _MOCK_ARGUMENT.search(whole):
        operands = (Operand(argument[1], argument[3]),)
        return Assertion(Form.MATCHER, argument[1], operands, whole, argument[2])
    return Assertion(Form.MESSAGE, message=whole.removeprefix("Failed\n"))


def assertion_of(failure: Failure) -> Assertion:
    return _parse(failure.text, failure.rest)


def names_provider(trace: Trace) -> bool:
    return bool(_PROVIDER_TRACE.match(trace.text))


def traced_providers(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for names in _PROVIDER_TRACE.findall(text) for name in names.split(":")))


def providers_of(failure: Failure) -> tuple[str, ...]:
    """The execution providers that it failed on: those of ORT's innermost trace, else any that it mentions."""
    for trace in failure.traces:
        if names_provider(trace):
            return traced_providers(trace.text)
    texts = (*(trace.text for trace in failure.traces), assertion_of(Failure(failure.text)).message)
    return tuple(dict.fromkeys(name for text in texts for name in _PROVIDER.findall(text)))


def seed_of(failure: Failure) -> str:
    return next((found[1] for trace in failure.traces if (found := _SEED.search(trace.text))), "")
