"""Applies expectations to raw outcomes. Whatever nothing explains is unexpected."""

from dataclasses import dataclass

from orttui.expect.baseline import Baseline, Entry
from orttui.expect.rules import Rule, Rules, excusing_rule
from orttui.model.names import is_disabled
from orttui.model.tests import Ending, Expectation, Expected, Judgement, Outcome, Result, TestId, Verdict

OK = Judgement(Verdict.OK)
_PASSES = Expectation(Expected.PASS)
_NO_EXPECTATION = {
    Outcome.FAIL: "failed, and no rule or baseline explains it",
    Outcome.CRASH: "crashed, and no rule or baseline explains it",
    Outcome.TIMEOUT: "timed out",
    Outcome.ERROR: "its set-up failed",
}


@dataclass
class Judge:
    """Precedence: the project's baseline, faults of the machine, rules, the reference baseline."""

    rules: Rules
    baseline: Baseline
    reference: Baseline
    allow_xpass: bool = False
    fail_flaky: bool = False
    imported: bool = False
    """The results come from a report, which may not know binaries or signals."""

    def __post_init__(self) -> None:
        self._predicting = [rule for rule in self.rules.causes if rule.expect]
        self.notices = {rule.reason: rule.text.encode() for rule in self.rules.notices}

    def _reason(self, baseline: Baseline, entry: Entry) -> str:
        if baseline is self.reference:
            return f"in the reference baseline for {baseline.variant} ({entry.reason or baseline.origin})"
        return entry.reason or f"in the baseline for {baseline.variant}"

    def _from_entry(self, baseline: Baseline, test: TestId) -> Expectation | None:
        entry = baseline.find(test, any_binary=self.imported)
        if entry is None:
            return None
        return Expectation(entry.expected, self._reason(baseline, entry), str(baseline.path), entry.line)

    def _own_expectation(self, test: TestId) -> Expectation | None:
        if recorded := self._from_entry(self.baseline, test):
            return recorded
        for rule in self._predicting:
            if rule.expect and rule.covers(test.name):
                return Expectation(rule.expect, rule.reason, rule.file, rule.line)
        return None

    def expectation(self, test: TestId) -> Expectation:
        """For a test that this variant builds."""
        if is_disabled(test.name):
            return Expectation(Expected.DISABLED, "its name has DISABLED_")
        return self._own_expectation(test) or self._from_entry(self.reference, test) or _PASSES

    def unusual(self, binary: str, names: list[str]) -> dict[TestId, Expectation]:
        """The expectations other than a pass among these tests, found quickly."""
        recorded = {entry.name for entry in self.baseline.entries + self.reference.entries}
        candidates = [name for name in names if name in recorded or "DISABLED_" in name]
        candidates += [name for rule in self._predicting if rule.tests for name in rule.tests.select(names)]
        found = {test: self.expectation(test) for test in (TestId(binary, name) for name in candidates)}
        return {test: one for test, one in found.items() if one.expected is not Expected.PASS}

    def fault_behind(self, result: Result) -> Rule | None:
        return next((rule for rule in self.rules.faults if rule.shows_in(result)), None)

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
        expectation = own or self._from_entry(self.reference, test)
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

    def _flaky_pass(self, result: Result) -> Judgement:
        known = self._failure(result).verdict is Verdict.FLAKY
        return Judgement(Verdict.FLAKY, self.fail_flaky and not known, "failed, then passed when retried alone")

    def _by_entry(self, baseline: Baseline, entry: Entry, result: Result) -> Judgement:
        if difference := entry.difference(result, from_log=self.imported):
            reason = "a known failure that now fails in a new way"
            return Judgement(Verdict.UNEXPECTED, True, reason, difference, str(baseline.path), entry.line)
        verdict = Verdict.FLAKY if entry.flaky else Verdict.XFAIL
        return Judgement(verdict, False, self._reason(baseline, entry), "", str(baseline.path), entry.line)

    def _failure(self, result: Result) -> Judgement:
        entry = self.baseline.find(result.id, any_binary=self.imported)
        recorded = entry and self._by_entry(self.baseline, entry, result)
        fault = self.fault_behind(result)
        if fault and not (entry and entry.environment and recorded and not recorded.red):
            return Judgement(Verdict.ENVIRONMENT, True, fault.reason, fault.hint, fault.file, fault.line)
        if recorded:
            return recorded
        if rule := excusing_rule(self.rules.causes, result):
            verdict = Verdict.FLAKY if rule.expect is Expected.FLAKY else Verdict.XFAIL
            return Judgement(verdict, False, rule.reason, "", rule.file, rule.line)
        if entry := self.reference.find(result.id, any_binary=self.imported):
            return self._by_entry(self.reference, entry, result)
        return Judgement(Verdict.UNEXPECTED, True, _NO_EXPECTATION[result.flaked or result.outcome])
