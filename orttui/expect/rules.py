"""Rules by cause: a condition, optional test patterns, a failure signature and a reason."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from orttui.condition.plain import holds, variables_in
from orttui.model.assertion import TOLERANCE_FAILURE
from orttui.model.filter import Filter
from orttui.model.tests import Expected, Failure, Outcome, Result
from orttui.run.capture import TOO_MANY_FAILURES
from orttui.system.toml_file import Kinds, TomlFile

HARDWARE_VARIABLES = frozenset({"gpu_count", "gpu_name", "gpu_compute_capability", "gpu_memory_mb"})
_PATTERNS = (str, list)
_RULE_KEYS: Kinds = {
    "reason": str,
    "when": str,
    "tests": _PATTERNS,
    "signature": _PATTERNS,
    "also": _PATTERNS,
    "expect": str,
}
_FAULT_KEYS: Kinds = {"reason": str, "when": str, "signature": _PATTERNS, "hint": str, "retry_alone": bool}
_NOTICE_KEYS: Kinds = {"reason": str, "when": str, "text": str}
_PREDICTIONS = (Expected.FAIL, Expected.CRASH, Expected.SKIP, Expected.FLAKY)
_COMPARISON = re.compile(
    r"Expected equality of these values:\n(.*)\n(?:\s+Which is.*\n)?(.*)|Expected: (\(.*\) [<>!=]=? \(.*)"
)
_STATUS_OPERAND = re.compile(r"status|expect_?result|error_?code", re.IGNORECASE)


def is_wrong_value(failure: Failure) -> bool:
    """A failed comparison of anything but a status."""
    comparison = _COMPARISON.match(failure.text)
    return failure.text.startswith(TOLERANCE_FAILURE) or bool(
        comparison and not _STATUS_OPERAND.search(" ".join(filter(None, comparison.groups())))
    )


@dataclass(frozen=True)
class Rule:
    reason: str
    when: str
    file: str
    line: int
    signatures: tuple[re.Pattern[str], ...] = ()
    also: tuple[re.Pattern[str], ...] = ()
    """Failures that only follow from one that matches a signature."""
    tests: Filter | None = None
    expect: Expected | None = None
    hint: str = ""
    retry_alone: bool = False
    text: str = ""

    def covers(self, name: str) -> bool:
        return self.tests is None or bool(self.tests.matches(name))

    def found_in(self, text: str) -> bool:
        return any(signature.search(text) for signature in self.signatures)

    def explains(self, failure: Failure) -> bool:
        if not self.signatures:
            return True
        if failure == TOO_MANY_FAILURES or (self.tests is None and is_wrong_value(failure)):
            return False
        return self.found_in(failure.text)

    def tolerates(self, failure: Failure) -> bool:
        return any(pattern.search(failure.text) for pattern in self.also) and not is_wrong_value(failure)

    def shows_in(self, result: Result) -> bool:
        return any(self.found_in(text) for text in (result.excerpt, *(one.text for one in result.failures)))


def excusing_rule(rules: Iterable[Rule], result: Result) -> Rule | None:
    """The rule for the first failure, if every one of the test's failures fits some rule."""
    outcome = result.flaked or result.outcome
    fitting = [rule for rule in rules if rule.covers(result.id.name) and rule.expect is not Expected.SKIP]
    if outcome is Outcome.CRASH:
        named = (rule for rule in fitting if rule.expect is Expected.CRASH)
        return next((rule for rule in named if not rule.signatures or rule.shows_in(result)), None)
    if outcome is not Outcome.FAIL:
        return None
    fitting = [rule for rule in fitting if rule.expect is not Expected.CRASH]
    failures = result.failures or (Failure(""),)
    found = [next((rule for rule in fitting if rule.explains(failure)), None) for failure in failures]
    used = [rule for rule in found if rule]
    all_fit = all(
        rule or any(one.tolerates(failure) for one in used) for rule, failure in zip(found, failures, strict=True)
    )
    return used[0] if used and all_fit else None


class Rules(NamedTuple):
    """Each list has the highest precedence first."""

    causes: list[Rule]
    faults: list[Rule]
    notices: list[Rule]

    @property
    def need_hardware(self) -> bool:
        return any(rule.when and variables_in(rule.when) & HARDWARE_VARIABLES for rules in self for rule in rules)

    def holding(self, variables: Mapping[str, str]) -> "Rules":
        def applies(rule: Rule) -> bool:
            # Nothing is known of the GPU that ran someone else's log, so nothing is assumed.
            unknown = (variables_in(rule.when) & HARDWARE_VARIABLES) - variables.keys()
            return not unknown and holds(rule.when, variables)

        return Rules(*([rule for rule in rules if not rule.when or applies(rule)] for rules in self))


def _patterns(file: TomlFile, table: dict[str, Any], key: str, line: int) -> tuple[re.Pattern[str], ...]:
    try:
        patterns = tuple(map(re.compile, file.strings(table, key, line)))
    except re.error as error:
        raise file.error(file.line_of(key, line), f"{key} is not a regular expression: {error}") from error
    if any(pattern.search("") or (pattern.search("x") and pattern.search("7")) for pattern in patterns):
        raise file.error(file.line_of(key, line), f"this {key} matches any failure. Make it narrower.")
    return patterns


def _rule(file: TomlFile, table: dict[str, Any], line: int) -> Rule:
    try:
        if "when" in table:
            holds(table["when"], {})
    except ValueError as error:
        raise file.error(file.line_of("when", line), f"when is not a CMake condition: {error}") from error
    tests = ":".join(file.strings(table, "tests", line))
    expect = table.get("expect")
    if expect is not None and expect not in _PREDICTIONS:
        raise file.error(file.line_of("expect", line), f"expect must be one of {', '.join(_PREDICTIONS)}")
    if tests and Filter(tests).selects_all:
        tests = ""
    if expect and not tests:
        raise file.error(file.line_of("expect", line), "expect needs tests: name the tests that it is about")
    return Rule(
        table["reason"],
        table.get("when", ""),
        str(file.path),
        line,
        signatures=_patterns(file, table, "signature", line),
        also=_patterns(file, table, "also", line),
        tests=Filter(tests) if tests else None,
        expect=Expected(expect) if expect else None,
        hint=table.get("hint", ""),
        retry_alone=table.get("retry_alone", False),
        text=table.get("text", ""),
    )


def load_rules(paths: Iterable[Path]) -> Rules:
    """`paths` has the lowest precedence first."""
    rules = Rules([], [], [])
    for file in map(TomlFile, paths):
        file.check(file.data, dict.fromkeys(("rule", "environment", "notice"), (list, dict)))
        for kind, keys, required, into in (
            ("rule", _RULE_KEYS, ("reason",), rules.causes),
            ("environment", _FAULT_KEYS, ("reason", "signature"), rules.faults),
            ("notice", _NOTICE_KEYS, ("reason", "text"), rules.notices),
        ):
            read = []
            for table, line in file.tables(kind):
                file.check(table, keys, line, required)
                read.append(rule := _rule(file, table, line))
                if not (rule.signatures or rule.expect or rule.text):
                    raise file.error(line, "a rule needs a signature, or tests and expect")
            into[:0] = read
    return rules
