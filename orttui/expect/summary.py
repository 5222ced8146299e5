"""A failure in a few lines, with its cause first. The screen and every report show the same one."""

import re
from typing import NamedTuple

from orttui.expect.crash import crash_of
from orttui.expect.noise import Masks, masked
from orttui.expect.throw_sites import throw_sites, without_throw_sites
from orttui.model.assertion import Assertion, Form, Operand, assertion_of, providers_of, seed_of
from orttui.model.tests import Failure, Outcome, Result
from orttui.model.text import count, one_line

ASSERTION, THROW_SITE, TRACE = "assertion", "throw site", "trace"

_CAUSE_WIDTH = 400
_VALUE_WIDTH = 200
_VALUE_IN_CAUSE_WIDTH = 60
_WRAPPING: Masks = (
    (r"(?s)(?:\n|\\n)Stacktrace:.*", ""),
    (r"^\d{4}-\d\d-\d\d [\d:.]+ \[[^]]*\] ", ""),
    (r"\b\w+ failed but expected success: |Exception during initialization: |Resolve failed with status: ", ""),
    (r"\[ONNXRuntimeError\] : \d+ : \w+ : ", ""),
    (r"Non-zero status code returned while running (\S+) node\. Name:'[^']*' Status Message: ", r"\1: "),
    (r"^(\w+: )?.{1,300}? was false\. +(?=\S)", r"\1"),
    (r" ; GPU=.{0,900}? ; expr=(.*?);.*", r", in \1"),
    (r"(?<![^\s\"'(])(?:[A-Za-z]:)?(?:[/\\][\w.+~@-]+){2,}[/\\](?=[\w+-]+\.\w[\w.]*(?![\w./\\]))", ""),
)
_EXPECTED_NAME = re.compile(r"(?i)expect|want|golden|\bref|baseline|correct")
_ACTUAL_NAME = re.compile(r"(?i)actual|\bgot|result|output")
_CONSTANT = re.compile(r"(?:\w+::)*(?:k[A-Z]\w*|[A-Z][A-Z0-9_]+)")
_BYTES = re.compile(r"\b(\d+)-byte object <([0-9A-F .-]+)>")
_INDEX = re.compile(r"i: ?(\d+)")


class Place(NamedTuple):
    """A line of source that has to do with a failure."""

    role: str
    file: str
    line: int


class Summary(NamedTuple):
    """What is not known is empty."""

    cause: str = ""
    provider: str = ""
    expected: str = ""
    actual: str = ""
    seed: str = ""
    others: int = 0
    """How many further failures the test had."""
    places: tuple[Place, ...] = ()

    def lines(self) -> list[str]:
        facts = [("provider", self.provider), ("expected", self.expected), ("actual", self.actual), ("seed", self.seed)]
        facts += [(place.role, f"{place.file}:{place.line}") for place in self.places if place.role != TRACE]
        more = f"and {count(self.others, 'more failure')}" if self.others else ""
        return list(filter(None, [self.cause, *(f"{name}: {value}" for name, value in facts if value), more]))


def _plain(message: str) -> str:
    return one_line(masked(without_throw_sites(message), _WRAPPING), _CAUSE_WIDTH)


def _unpack(found: re.Match[str]) -> str:
    """gtest dumps the bytes of what it cannot print. A small one is nearly always an enum."""
    if found[1] in ("1", "2", "4") and "." not in found[2]:
        return str(int("".join(reversed(re.findall(r"\w\w", found[2]))) or "0", 16))
    return f"bytes {found[2]}"


def _shown(value: str, width: int = _VALUE_WIDTH) -> str:
    return one_line(_BYTES.sub(_unpack, value), width)


def _number(value: str) -> str:
    try:
        return f"{float(value):.7g}"
    except ValueError:
        return value


def _expected_and_actual(first: Operand, second: Operand) -> tuple[Operand, Operand]:
    """gtest doesn't know which is which. Names and constants tell; else the usual order does."""

    def looks_expected(operand: Operand) -> int:
        fixed = operand.expression == operand.value or _CONSTANT.fullmatch(operand.expression)
        if fixed or _EXPECTED_NAME.search(operand.expression):
            return 2 if fixed else 1
        return -1 if _ACTUAL_NAME.search(operand.expression) else 0

    return (first, second) if looks_expected(first) > looks_expected(second) else (second, first)


def _compared(found: Assertion) -> tuple[str, str, str]:
    """What is wrong in words, the expected value and the actual one."""
    if found.form is Form.TOLERANCE:
        expected, actual = _expected_and_actual(*found.operands[:2])
        tolerance = _number(found.operands[2].value)
        wrong = f"is {_number(actual.value)}" if found.unbounded else f"is off by {found.miss:.4g}"
        words = f"{actual.expression} {wrong}, with a tolerance of {tolerance}"
        return words, _number(expected.value), _number(actual.value)
    if found.form is Form.EQUALITY:
        expected, actual = _expected_and_actual(*found.operands)
        now, wanted = (_shown(value.value) for value in (actual, expected))
        brief = max(len(now), len(wanted)) <= _VALUE_IN_CAUSE_WIDTH and not now.startswith("bytes ")
        words = f"is {now}, not {wanted}" if brief else f"differs from {expected.expression}"
        return f"{actual.expression} {words}", wanted, now
    if found.form is Form.RELATION:
        left, right = (_shown(operand.value) for operand in found.operands)
        return f"{found.check} is false", f"{found.wanted} {right}", left
    if found.form is Form.PREDICATE:
        return f"{found.check} is false", "", ", ".join(_shown(operand.value) for operand in found.operands)
    value = found.operands[0].value
    if found.form is Form.BOOLEAN:
        return f"{found.check} is {_plain(value)}", "", ""
    words = f"{found.check} is {_shown(value, _VALUE_IN_CAUSE_WIDTH)}, but expected: {_shown(found.wanted)}"
    return words, _shown(found.wanted), _shown(value)


def _described(found: Assertion) -> tuple[str, str, str]:
    message = _plain(found.message.partition("\n\n")[0])
    if not found.operands:
        return message or "failed with no message", "", ""
    if found.is_about_status and found.form is Form.MATCHER:
        error = _plain(found.operands[0].value.removeprefix('"').removesuffix('"'))
        return f"another error than expected: {error}", _shown(found.wanted), _shown(error)
    if found.is_about_status and message:
        return message, "", ""
    words, expected, actual = _compared(found)
    if index := _INDEX.fullmatch(message):
        return f"{words} (i = {index[1]})", expected, actual
    return f"{message.rstrip('.')}: {words}" if message else words, expected, actual


def summarise_failure(failure: Failure) -> Summary:
    cause, expected, actual = _described(assertion_of(failure))
    places = [Place(ASSERTION, failure.file, failure.line)] if failure.file else []
    places += [Place(THROW_SITE, site.file, site.line) for site in throw_sites(failure.text)[-1:]]
    places += [Place(TRACE, trace.file, trace.line) for trace in failure.traces]
    provider = ", ".join(providers_of(failure))
    cause = one_line(cause, _CAUSE_WIDTH)
    return Summary(cause, provider, expected, actual, seed_of(failure), failure.times - 1, tuple(places))


def _of_crash(result: Result) -> Summary:
    crash, status = crash_of(result), "" if result.exit_status is None else str(result.exit_status)
    how = crash.sanitizer or crash.signal or (f"exited with status {status}" if status else "crashed")
    thrown = crash.words.partition("what():")[2].strip()
    words = "" if crash.report and not crash.report.is_signal else _plain(thrown or crash.words)
    places = tuple(Place(THROW_SITE, site.file, site.line) for site in throw_sites(crash.words)[-1:])
    return Summary(f"{how}; last words: {words}" if words else how, places=places)


def summarise(result: Result) -> Summary:
    """For a test that flaked, it is about the try that failed. A plain pass has an empty summary."""
    outcome = result.flaked or result.outcome
    if outcome is Outcome.PASS:
        return Summary()
    failures = sum(failure.times for failure in result.failures)
    first = summarise_failure(result.failures[0]) if result.failures else Summary()
    note = one_line(result.note, _CAUSE_WIDTH)
    if outcome is Outcome.CRASH:
        crash = _of_crash(result)
        summary = crash._replace(seed=first.seed, others=failures, places=crash.places + first.places)
    elif outcome is Outcome.TIMEOUT or not result.failures:
        summary = Summary(note or str(outcome), others=failures, places=first.places)
    else:
        cause = f"{note}: {first.cause}" if outcome is Outcome.ERROR and note else first.cause
        summary = first._replace(cause=cause, others=failures - 1)
    return summary._replace(seed=summary.seed or ("" if result.seed is None else str(result.seed)))
