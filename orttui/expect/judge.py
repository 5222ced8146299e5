"""Applies expectations to raw outcomes. Whatever nothing explains is unexpected."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from orttui.expect.baseline import Baseline, Entry
from orttui.expect.crash import crash_of
from orttui.expect.fallback import as_fallback
from orttui.expect.name_lists import SEARCH_SECONDS
from orttui.expect.place import Sources
from orttui.expect.reference import Reference, release_of
from orttui.expect.rules import Rule, Rules, excuse_for, fault_in
from orttui.expect.summary import summarise_failure
from orttui.model.assertion import assertion_of
from orttui.model.machine import Problem
from orttui.model.names import is_disabled
from orttui.model.tests import Ending, Expectation, Expected, Judgement, Outcome, Result, TestId, Verdict
from orttui.model.text import count

OK = Judgement(Verdict.OK)
_PASSES = Expectation(Expected.PASS)
_NO_EXPECTATION = {
    Outcome.FAIL: "failed, and no rule or baseline explains it",
    Outcome.CRASH: "crashed, and no rule or baseline explains it",
    Outcome.TIMEOUT: "timed out",
    Outcome.ERROR: "its set-up failed",
}
_NEW_WAY = "a known failure that now fails in a new way"
_TOO_LOOSE = "its baseline entry has format version 1, which keeps too little to excuse a failure"
_RENEW = "Check the failures, then renew their entries with `orttui expect record`."
_GIVEN_UP = f"a signature took more than {SEARCH_SECONDS} s to search, so it is no longer used"
_SIMPLIFY = "It probably backtracks: remove nested repeats such as (a+)+."


def _reason(baseline: Baseline, entry: Entry) -> str:
    return entry.reason or f"in the baseline for {baseline.variant}"


def _version_problems(baseline: Baseline, *, is_own: bool) -> list[Problem]:
    theirs, ours = baseline.project_version, baseline.version_here
    if not (theirs and ours) or release_of(theirs) == release_of(ours):
        return []
    kind, command = "reference baseline", "orttui expect record --all"
    if is_own:
        kind, command = "baseline", f"orttui expect record --project-version {ours}"
    message = f"The {kind} for {baseline.variant} was recorded on version {theirs}, but this source tree is {ours}."
    hint = f"Its tests may fail in other ways here. Record a whole run of this one with `{command}`."
    return [Problem("other-version", message, hint)]


@dataclass
class Judge:
    """Precedence: faults of the machine, the project's baseline, rules, the reference baseline."""

    rules: Rules
    baseline: Baseline
    reference: Reference
    allow_xpass: bool = False
    fail_flaky: bool = False
    imported: bool = False
    """The results come from a report, which may not know binaries or signals."""
    sources: Sources = field(default_factory=Sources)

    def __post_init__(self) -> None:
        self._predicting = [rule for rule in self.rules.causes if rule.expect]
        self.notices = {rule.reason: rule.text.encode() for rule in self.rules.notices}
        recorded = self.baseline.entries or self.baseline.whole_run or self.reference.entries
        variants = [] if recorded else [rule.variant for rule in self.rules.likely]
        self.related = [
            baseline
            for variant in dict.fromkeys(variants)
            if variant != self.baseline.variant
            for baseline in self.rules.baselines_of(variant)
            if baseline.entries
        ]
        """Other variants' baselines, which say what is likely while this one has none."""
        self._references = [] if self.baseline.whole_run else self.reference.predicting
        self._excusing: list[Baseline] = []
        """The reference baselines that have excused a failure so far."""

    @property
    def entries(self) -> list[Entry]:
        """All that predict something."""
        return [entry for baseline in (self.baseline, *self._references, *self.related) for entry in baseline.entries]

    def problems(self) -> list[Problem]:
        """Warnings about the expectations themselves. Judging can add to them."""
        problems = []
        if loose := sum(bool(entry.signatures) for entry in self.baseline.entries):
            message = f"{self.baseline.path} has {count(loose, 'test')} in format version 1, which excuses nothing."
            problems.append(Problem("loose-baseline", message, _RENEW))
        for baseline in dict.fromkeys((self.baseline, *self._references, *self._excusing, *self.related)):
            problems += _version_problems(baseline, is_own=baseline is self.baseline)
        if self.related:
            message = (
                f"No run of {self.baseline.variant} has been recorded. What fails in {self.related[0].variant} "
                "is shown as likely, and is not excused for that alone."
            )
            problems.append(Problem("likely", message, "Record a run with `orttui expect record --all`."))
        slow = self.rules.given_up
        return problems + [Problem("slow-rule", f"{rule.file}:{rule.line}: {_GIVEN_UP}.", _SIMPLIFY) for rule in slow]

    def _entries_for(self, test: TestId, baselines: Iterable[Baseline]) -> Iterator[tuple[Baseline, Entry]]:
        for baseline in baselines:
            if entry := baseline.find(test, any_binary=self.imported):
                yield baseline, entry

    def _recorded(self, test: TestId, baselines: Iterable[Baseline]) -> Expectation | None:
        for baseline, entry in self._entries_for(test, baselines):
            return Expectation(entry.expected, _reason(baseline, entry), str(baseline.path), entry.line)
        return None

    def _own_expectation(self, test: TestId) -> Expectation | None:
        if recorded := self._recorded(test, [self.baseline]):
            return recorded
        for rule in self._predicting:
            if rule.expect and rule.covers(test.name):
                return Expectation(rule.expect, rule.reason, rule.file, rule.line)
        return None

    def _related_entry(self, test: TestId) -> tuple[Baseline, Entry] | None:
        return next((found for found in self._entries_for(test, self.related) if not found[1].environment), None)

    def _likely(self, test: TestId) -> Expectation | None:
        if not (self.related and (found := self._related_entry(test))):
            return None
        baseline, entry = found
        reason = f"likely, as in {baseline.variant}" + (f" ({entry.reason})" if entry.reason else "")
        return Expectation(entry.expected, reason, str(baseline.path), entry.line, likely=True)

    def _if_new(self, name: str) -> Expectation | None:
        """A run that did not have a test says nothing about it."""
        runs = self._references or self.related
        if not (runs and all(baseline.lacks(name) for baseline in runs)):
            return None
        run = f"{runs[0].variant} {runs[0].project_version}".strip()
        return Expectation(Expected.UNKNOWN, f"the recorded run of {run} did not have this test")

    def expectation(self, test: TestId, *, run_disabled: bool = False) -> Expectation:
        """For a test that this variant builds."""
        if is_disabled(test.name) and not run_disabled:
            return Expectation(Expected.DISABLED, "its name has DISABLED_")
        known = self._own_expectation(test) or self._recorded(test, self._references) or self._likely(test)
        return known or self._if_new(test.name) or _PASSES

    def unusual(self, binary: str, names: list[str]) -> dict[TestId, Expectation]:
        """The expectations other than a pass among these tests, found quickly."""
        recorded = {entry.name for entry in self.entries}
        candidates = [name for name in names if name in recorded or "DISABLED_" in name or self._if_new(name)]
        candidates += [name for rule in self._predicting if rule.tests for name in rule.tests.select(names)]
        found = {test: self.expectation(test) for test in (TestId(binary, name) for name in candidates)}
        return {test: expectation for test, expectation in found.items() if expectation.expected is not Expected.PASS}

    def fault_behind(self, result: Result) -> Rule | None:
        return fault_in(self.rules.faults, result)

    def judge(self, result: Result) -> Judgement:
        if result.outcome is Outcome.PASS:
            return self._flaky_pass(result) if result.flaked else self._pass(result.id)
        if result.outcome in (Outcome.SKIP, Outcome.DISABLED):
            return OK
        if result.ending is Ending.NOT_BUILT:
            return Judgement(Verdict.ENVIRONMENT, True, result.note, "Build it, or leave it out with a filter.")
        if result.outcome is Outcome.NOT_RUN:
            return Judgement(Verdict.UNEXPECTED, True, f"not run: {result.note}")
        return self._failure(result)

    def _pass(self, test: TestId) -> Judgement:
        own = self._own_expectation(test)
        # Where the version is not known, a test may have passed in the run of one and failed in another's.
        having = [baseline for baseline in self._references if not baseline.lacks(test.name)]
        failed_in_all = len(having) == len(list(self._entries_for(test, having)))
        expectation = own or (self._recorded(test, having) if failed_in_all else None)
        if expectation is None or expectation.expected in (Expected.FLAKY, Expected.SKIP):
            return OK
        return Judgement(
            Verdict.XPASS,
            red=own is not None and not self.allow_xpass,
            reason=f"passed, but was expected to {expectation.expected}: {expectation.reason}",
            hint="Drop it with `orttui expect prune`, or change the rule." if own else "",
            file=expectation.file,
            line=expectation.line,
        )

    def _only_lacked_memory(self, result: Result) -> bool:
        crowding = [rule for rule in self.rules.faults if rule.retry_alone]
        parts = [result._replace(failures=(failure,), excerpt="") for failure in result.failures] or [result]
        wrong_value = any(assertion_of(failure).is_wrong_value for failure in result.failures)
        return not wrong_value and all(fault_in(crowding, part) for part in parts)

    def _flaky_pass(self, result: Result) -> Judgement:
        known = self._failure(result).verdict is Verdict.FLAKY
        if (
            not known
            and result.flaked is Outcome.CRASH
            and (report := crash_of(result).report)
            and not report.is_signal
        ):
            return Judgement(Verdict.UNEXPECTED, True, f"{report.tool} reported {report.kind}, though a retry passed")
        if self._only_lacked_memory(result):
            return Judgement(Verdict.FLAKY, False, "ran out of GPU memory beside other tests, then passed alone")
        red = self.fail_flaky and not known
        if result.turn and (earlier := result.turn.earlier):
            reason = f"passes alone; failed after {earlier} {'other' if earlier == 1 else 'others'}"
            hint = f"Find the tests that break it with `orttui bisect {shlex.quote(result.id.name)}`."
            return Judgement(Verdict.FLAKY, red, reason, hint)
        return Judgement(Verdict.FLAKY, red, "failed, then passed with the same program and seed")

    def _by_entry(self, baseline: Baseline, entry: Entry, result: Result) -> Judgement:
        if entry.signatures:
            return Judgement(Verdict.UNEXPECTED, True, _TOO_LOOSE, _RENEW, str(baseline.path), entry.line)
        if difference := entry.difference(result, self.sources):
            return Judgement(Verdict.UNEXPECTED, True, _NEW_WAY, difference, str(baseline.path), entry.line)
        verdict = Verdict.FLAKY if entry.flaky else Verdict.XFAIL
        return Judgement(verdict, False, _reason(baseline, entry), "", str(baseline.path), entry.line)

    def _by_reference(self, result: Result) -> Judgement | None:
        """Known from the run of any version, else as the nearest one that predicts it has it."""
        nearest = None
        for baseline, entry in self._entries_for(result.id, self.reference.baselines):
            judgement = self._by_entry(baseline, entry, result)
            if not judgement.red:
                if baseline not in self._excusing:
                    self._excusing.append(baseline)
                return judgement
            if not nearest and baseline in self.reference.predicting:
                nearest = judgement
        return nearest

    def _failure(self, result: Result) -> Judgement:
        entry = self.baseline.find(result.id, any_binary=self.imported)
        recorded = entry and self._by_entry(self.baseline, entry, result)
        fault = self.fault_behind(result)
        if fault and not (entry and entry.environment and recorded and not recorded.red):
            return Judgement(Verdict.ENVIRONMENT, True, fault.reason, fault.hint, fault.file, fault.line)
        if entry and recorded and not entry.signatures:
            return recorded
        rule, unexplained = excuse_for(self.rules.causes, result)
        if rule and not unexplained:
            verdict = Verdict.FLAKY if rule.expect is Expected.FLAKY else Verdict.XFAIL
            return Judgement(verdict, False, rule.reason, "", rule.file, rule.line)
        by_reference = self._by_reference(result)
        if by_reference and not by_reference.red:
            return by_reference
        if recorded:
            return recorded
        if rule and unexplained:
            hint = f"new failure: {summarise_failure(unexplained).cause}"
            return Judgement(Verdict.UNEXPECTED, True, _NEW_WAY, hint, rule.file, rule.line)
        return by_reference or self._unexplained(result)

    def _unexplained(self, result: Result) -> Judgement:
        if found := self._related_entry(result.id):
            baseline, entry = found
            difference = entry.difference(result, self.sources)
            reason = (
                f"likely to fail, as in {baseline.variant}, but it fails in another way"
                if difference
                else f"likely from the variant: it fails just so in {baseline.variant}, but is not recorded here"
            )
            hint = difference or "If that is right, accept it with `orttui expect record --all`."
            return Judgement(Verdict.UNEXPECTED, True, reason, hint, str(baseline.path), entry.line)
        if fallback := as_fallback(result):
            return fallback
        slow = next((rule for rule in self.rules.given_up if rule.covers(result.id.name)), None)
        hint = f"{slow.file}:{slow.line}: {_GIVEN_UP}. {_SIMPLIFY}" if slow else ""
        return Judgement(Verdict.UNEXPECTED, True, _NO_EXPECTATION[result.flaked or result.outcome], hint)
