"""Rules by cause: a condition, optional test patterns, a failure signature and a reason."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import regex

from orttui.condition.plain import holds, variables_in
from orttui.expect.baseline import Baseline
from orttui.expect.crash import crash_of
from orttui.expect.name_lists import SEARCH_SECONDS, name_lists
from orttui.model.assertion import Form, assertion_of, providers_of
from orttui.model.errors import near_matches
from orttui.model.filter import Filter
from orttui.model.tests import Expected, Failure, Outcome, Result
from orttui.model.text import one_line
from orttui.read.capture import TOO_MANY_FAILURES
from orttui.system.toml_file import Table, Tables, Texts, TomlFile, texts

HARDWARE_VARIABLES = frozenset({"gpu_count", "gpu_name", "gpu_compute_capability", "gpu_memory_mb"})
_UNNAMED = "unnamed"
_LIST_MENTION = regex.compile(r"(?<!\\)\$\{([A-Za-z_]\w*)\}")


class _RulesFile(Table):
    rule: Tables = []
    environment: Tables = []
    notice: Tables = []
    likely: Tables = []
    names: Tables = []


class _CauseTable(Table):
    reason: str
    when: str = ""
    tests: Texts = ()
    signature: Texts = ()
    also: Texts = ()
    provider: Texts = ()
    expect: Literal["fail", "crash", "skip", "flaky"] | None = None


class _FaultTable(Table):
    reason: str
    signature: Texts
    when: str = ""
    hint: str = ""
    retry_alone: bool = False


class _NoticeTable(Table):
    reason: str
    text: str
    when: str = ""


class _LikelyTable(Table):
    when: str
    variant: str


class TimedPattern:
    """A regular expression that is given up, and matches nothing more, once a search takes too long."""

    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is no regular expression."""
        self.given_up = False
        try:
            self._compiled = regex.compile(text)
        except (regex.error, RecursionError, OverflowError) as error:
            raise ValueError(str(error)) from error

    def search(self, text: str) -> regex.Match[str] | None:
        try:
            return None if self.given_up else self._compiled.search(text, timeout=SEARCH_SECONDS)
        except (TimeoutError, MemoryError):
            self.given_up = True
            return None


def _reported_text(failure: Failure) -> str:
    """Without what a matcher asked for, which is just what did not happen."""
    found = assertion_of(failure)
    return failure.text.replace(found.wanted, "", 1) if found.form is Form.MATCHER else failure.text


def _provider_name(name: str) -> str:
    return name.lower().removesuffix("executionprovider")


class Rule(NamedTuple):
    """One table of a rules file, of any kind."""

    reason: str
    when: str
    file: str
    line: int
    signatures: tuple[TimedPattern, ...] = ()
    also: tuple[TimedPattern, ...] = ()
    """Failures that only follow from one that matches a signature."""
    tests: Filter | None = None
    providers: frozenset[str] = frozenset()
    expect: Expected | None = None
    hint: str = ""
    retry_alone: bool = False
    text: str = ""
    variant: str = ""

    def covers(self, name: str) -> bool:
        return self.tests is None or bool(self.tests.matches(name))

    def found_in(self, text: str) -> bool:
        return any(signature.search(text) for signature in self.signatures)

    def _allows(self, providers: Iterable[str]) -> bool:
        return not self.providers or not self.providers.isdisjoint(list(map(_provider_name, providers)) or [_UNNAMED])

    def explains(self, failure: Failure) -> bool:
        if not self._allows(providers_of(failure)):
            return False
        is_wrong_value = assertion_of(failure).is_wrong_value
        if not self.signatures:
            return not (is_wrong_value and self.expect is Expected.CRASH)
        if failure.text == TOO_MANY_FAILURES.text or (self.tests is None and is_wrong_value):
            return False
        return self.found_in(_reported_text(failure))

    def tolerates(self, failure: Failure) -> bool:
        named = providers_of(failure)
        return (
            any(pattern.search(_reported_text(failure)) for pattern in self.also)
            and not assertion_of(failure).is_wrong_value
            and (not named or self._allows(named))
        )

    def explains_crash(self, result: Result) -> bool:
        """A sanitizer's finding is excused only by a signature that matches its first line."""
        if self.expect is not Expected.CRASH or not self._allows(providers_of(Failure(result.excerpt))):
            return False
        if (report := crash_of(result).report) and not report.is_signal:
            return self.found_in(f"{report.tool}: {report.what}")
        printed = (result.excerpt, result.last_prints, *map(_reported_text, result.failures))
        return not self.signatures or any(map(self.found_in, printed))

    def shows_in(self, result: Result) -> bool:
        return fault_in([self], result) is not None


def fault_in(faults: Iterable[Rule], result: Result) -> Rule | None:
    """The first whose signature shows. Its reason gains the signature's group `name`, such as a missing file."""
    parts = (*map(_reported_text, result.failures), result.excerpt, result.last_prints, result.note)
    text = "\n\n".join(part for part in dict.fromkeys(parts) if part)
    for rule in faults:
        for signature in rule.signatures:
            if found := signature.search(text):
                name = one_line(found.groupdict().get("name") or "", 200)
                return rule._replace(reason=f"{rule.reason}: {name}") if name else rule
    return None


class Excuse(NamedTuple):
    """How far the rules explain a test's failures."""

    rule: Rule | None
    """The rule for the crash, or for the first failure that has one."""
    unexplained: Failure | None = None


def excuse_for(rules: Iterable[Rule], result: Result) -> Excuse:
    """It holds if there is a rule and no failure is unexplained."""
    outcome = result.flaked or result.outcome
    covering = [rule for rule in rules if rule.covers(result.id.name) and rule.expect is not Expected.SKIP]
    used = [rule for rule in covering if rule.explains_crash(result)][:1] if outcome is Outcome.CRASH else []
    if outcome is not Outcome.FAIL and not used:
        return Excuse(None)
    fitting = used + [rule for rule in covering if rule.expect is not Expected.CRASH]
    left = []
    for failure in result.failures or (() if used else (Failure(""),)):
        if rule := next((rule for rule in fitting if rule.explains(failure)), None):
            used.append(rule)
        else:
            left.append(failure)
    used = list(dict.fromkeys(used))
    unexplained = next((failure for failure in left if not any(rule.tolerates(failure) for rule in used)), None)
    return Excuse(used[0] if used else None, unexplained)


class Rules(NamedTuple):
    """Each list has the highest precedence first."""

    causes: list[Rule]
    faults: list[Rule]
    notices: list[Rule]
    likely: list[Rule]
    baselines_of: Callable[[str], list[Baseline]]
    """Opens what is recorded for a variant that `likely` names."""

    @property
    def _lists(self) -> tuple[list[Rule], list[Rule], list[Rule], list[Rule]]:
        return self.causes, self.faults, self.notices, self.likely

    @property
    def need_hardware(self) -> bool:
        conditions = (rule.when for rules in self._lists for rule in rules if rule.when)
        return any(variables_in(condition) & HARDWARE_VARIABLES for condition in conditions)

    @property
    def given_up(self) -> list[Rule]:
        rules = (*self.causes, *self.faults)
        return [rule for rule in rules if any(pattern.given_up for pattern in (*rule.signatures, *rule.also))]

    def holding(self, variables: Mapping[str, str]) -> "Rules":
        def applies(rule: Rule) -> bool:
            if not rule.when:
                return True
            # Nothing is known of the GPU that ran someone else's log, so nothing is assumed.
            unknown = (variables_in(rule.when) & HARDWARE_VARIABLES) - variables.keys()
            return not unknown and holds(rule.when, variables)

        causes, faults, notices, likely = (list(filter(applies, rules)) for rules in self._lists)
        return Rules(causes, faults, notices, likely, self.baselines_of)


def _patterns(
    file: TomlFile, key: str, written: Texts, line: int, lists: Mapping[str, str]
) -> tuple[TimedPattern, ...]:
    def filled_in(mention: regex.Match[str]) -> str:
        if (name := mention[1]) not in lists:
            raise file.error(
                file.line_of(key, line), f"no [[names]] table is called {name}.{near_matches(name, lists)}"
            )
        return lists[name]

    try:
        patterns = tuple(TimedPattern(_LIST_MENTION.sub(filled_in, text)) for text in texts(written))
    except ValueError as error:
        raise file.error(file.line_of(key, line), f"{key} is not a regular expression: {error}") from error
    if any(pattern.search("") or (pattern.search("x") and pattern.search("7")) for pattern in patterns):
        raise file.error(file.line_of(key, line), f"this {key} matches any failure. Make it narrower.")
    return patterns


def _rule(file: TomlFile, table: Table, line: int, lists: Mapping[str, str]) -> Rule:
    values = msgspec.structs.asdict(table)
    try:
        if values["when"]:
            holds(values["when"], {})
    except ValueError as error:
        raise file.error(file.line_of("when", line), f"when is not a CMake condition: {error}") from error
    tests, expect = ":".join(texts(values.pop("tests", ()))), values.pop("expect", None)
    names_tests = tests and not Filter(tests).selects_all
    if expect and not names_tests:
        raise file.error(file.line_of("expect", line), "expect needs tests: name the tests that it is about")
    rule = Rule(
        values.pop("reason", ""),
        file=str(file.path),
        line=line,
        signatures=_patterns(file, "signature", values.pop("signature", ()), line, lists),
        also=_patterns(file, "also", values.pop("also", ()), line, lists),
        tests=Filter(tests) if names_tests else None,
        providers=frozenset(map(_provider_name, texts(values.pop("provider", ())))),
        expect=Expected(expect) if expect else None,
        **values,
    )
    if not (rule.signatures or rule.expect or rule.text or rule.variant):
        raise file.error(line, "a rule needs a signature, or tests and expect")
    return rule


def load_rules(paths: Iterable[Path], baselines_of: Callable[[str], list[Baseline]], root: Path | None = None) -> Rules:
    """`paths` has the lowest precedence first. `root` is the source tree."""
    lists: dict[str, str] = {}
    rules = Rules([], [], [], [], baselines_of)
    kinds: list[tuple[str, type[Table], list[Rule]]] = [
        ("rule", _CauseTable, rules.causes),
        ("environment", _FaultTable, rules.faults),
        ("notice", _NoticeTable, rules.notices),
        ("likely", _LikelyTable, rules.likely),
    ]
    for file in map(TomlFile, paths):
        file.read(_RulesFile)
        lists |= name_lists(file, root)
        for key, shape, known in kinds:
            known[:0] = [_rule(file, table, line, lists) for table, line in file.tables(key, shape)]
    return rules
