"""Recording, pruning and exporting expectations."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.expect.baseline import Entry
from orttui.expect.baseline_edit import BaselineChange as BaselineChange
from orttui.expect.baseline_edit import pruning, recording
from orttui.expect.judge import Judge
from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter, literal
from orttui.model.names import suite_of
from orttui.model.tests import Expected, Outcome, Result, TestId
from orttui.model.text import count
from orttui.project.variant_view import VariantView
from orttui.project.workspace import UNKNOWN_VARIANT, Workspace
from orttui.system.programs import FILTER_LIMIT

_EXCLUDED = (Expected.FAIL, Expected.CRASH, Expected.FLAKY)


def last_results(workspace: Workspace) -> list[Result]:
    workspace.require_build()
    for run in workspace.history.runs()[:1]:
        return list(workspace.history.results_of(run.id).values())
    raise OrttuiError(f"{workspace.place}: there is no run to record yet. Run some tests first.")


def record(
    judge: Judge,
    results: Iterable[Result],
    *,
    with_environment: bool = False,
    with_timeouts: bool = False,
    everything: bool = False,
    as_flaky: bool = False,
) -> BaselineChange:
    if judge.baseline.variant == UNKNOWN_VARIANT:
        raise OrttuiError("A baseline belongs to one variant, and this run's is not known. Give --variant.")
    return recording(
        judge,
        results,
        with_environment=with_environment,
        with_timeouts=with_timeouts,
        everything=everything,
        as_flaky=as_flaky,
    )


def _passed(result: Result) -> bool:
    return result.outcome is Outcome.PASS and not result.flaked


def prune(judge: Judge, results: Iterable[Result], catalog: Catalog | None) -> BaselineChange:
    """By a log or a report. One that is named after a binary, of the catalog or of an entry, speaks for it alone."""
    known = {*(catalog.by_name if catalog else ()), *(entry.binary for entry in judge.baseline.entries)} - {""}
    namesakes = Counter(entry.name for entry in judge.baseline.entries)
    by_name: dict[str, list[Result]] = {}
    for result in results:
        by_name.setdefault(result.id.name, []).append(result)

    def is_fixed(entry: Entry) -> bool:
        named = by_name.get(entry.name, [])
        evidence = [result for result in named if result.id.binary == entry.binary]
        if not evidence and namesakes[entry.name] == 1:
            evidence = [result for result in named if not entry.binary or result.id.binary not in known]
        return bool(evidence) and all(map(_passed, evidence))

    return pruning(judge.baseline, is_fixed, lambda entry: False)


def _may_come_from_data(name: str, parameters: Mapping[str, set[str]]) -> bool:
    """Whether an unlisted test is one for a value that its program may not find on this machine."""
    parameter = name.partition(".")[2].partition("/")[2]
    listed = parameters.get(suite_of(name), set())
    # If the suite has that value, the test itself was removed. A mere number stands for no particular value.
    return bool(parameter) and parameter not in listed and not (parameter.isdigit() and listed)


def _prune_listed(
    judge: Judge, results: list[Result], catalog: Catalog, *, whole_build: bool, with_absent: bool
) -> BaselineChange:
    """An entry that names no binary may be about any, so only a whole build that lists cleanly can speak for it."""
    passed = {result.id for result in results if _passed(result)}
    # These very programs had those tests, so it is not their code that changed.
    ran = {TestId(binary, result.id.name) for result in results for binary in (result.id.binary, "")}
    sure = {binary.name for binary in catalog.binaries if binary.built and binary.names and not binary.error}
    if whole_build and not catalog.ctest_failure and sure and len(sure) == len(catalog.by_name):
        sure.add("")
    having: dict[str, set[str]] = {}
    parameters: dict[str, set[str]] = {}
    for binary in catalog.binaries:
        for name in (*binary.names, *binary.unlisted):
            having.setdefault(name, set()).add(binary.name)
            parameters.setdefault(suite_of(name), set()).add(name.partition(".")[2].partition("/")[2])

    def owners(entry: Entry) -> set[str]:
        found = having.get(entry.name, set())
        return found & {entry.binary} if entry.binary else found

    def is_fixed(entry: Entry) -> bool:
        found = owners(entry) if entry.binary in sure else set()
        return bool(found) and all(TestId(binary, entry.name) in passed for binary in found)

    def may_lack_data(entry: Entry) -> bool:
        return TestId(entry.binary, entry.name) in ran or _may_come_from_data(entry.name, parameters)

    unlisted = [entry for entry in judge.baseline.entries if entry.binary in sure and not owners(entry)]
    absent = [] if with_absent else list(filter(may_lack_data, unlisted))
    change = pruning(judge.baseline, is_fixed, (set(unlisted) - set(absent)).__contains__)
    change.absent = absent
    return change


def prune_build(workspace: Workspace, baseline: Path | None = None, *, with_absent: bool = False) -> BaselineChange:
    """By each test's latest result, unless its binary has changed since."""
    workspace.require_build()
    catalog = workspace.catalog()
    results = [
        result
        for test, result in workspace.history.latest().items()
        if test.binary in catalog.by_name and result.program_id == catalog.by_name[test.binary].program_id
    ]
    judge, whole_build = workspace.judge(baseline=baseline), not workspace.location.executable
    return _prune_listed(judge, results, catalog, whole_build=whole_build, with_absent=with_absent)


def _export_warnings(judge: Judge, text: str, likely: int, *, listed: bool) -> list[str]:
    warnings = [str(problem) for problem in judge.problems() if problem.kind == "other-version"]
    variant = judge.baseline.variant
    if text == "*":
        warnings.append(f"No test is known to fail in {variant}, so the filter leaves out nothing.")
    if likely:
        warnings.append(
            f"The filter leaves out {count(likely, 'test')} only likely to fail, as in "
            f"{judge.related[0].variant}: no run of {variant} has been recorded. --no-likely keeps them in."
        )
    unnamed = [
        rule
        for rule in judge.rules.causes
        if not rule.expect or (not listed and rule.expect in _EXCLUDED and rule.tests and "-" in rule.tests.text)
    ]
    if reasons := list(dict.fromkeys(rule.reason for rule in unnamed)):
        warnings.append(
            f"Failures that only a rule explains are not in the filter, so such tests run ({'; '.join(reasons)}). "
            "Record a run with `orttui expect record --all` to name them."
        )
    return warnings


def negative_filter(view: VariantView, binary: str = "", *, with_likely: bool = True) -> tuple[str, list[str]]:
    """A filter that leaves out what is expected to fail, and warnings about it."""
    judge = view.judge
    listed = [case.id for case in view.catalog.cases()] if view.catalog else []
    if view.catalog and all(binary.built and not binary.error for binary in view.catalog.binaries):
        tests, patterns = listed, []
    else:
        # With no listing, only exact names and the rules' own patterns are sure not to hide other tests.
        tests = listed + [TestId(entry.binary, entry.name) for entry in judge.entries]
        rules = [rule for rule in judge.rules.causes if rule.expect in _EXCLUDED and rule.tests]
        patterns = [rule.tests.text for rule in rules if rule.tests and "-" not in rule.tests.text]
    suites: dict[str, dict[str, bool]] = {}
    likely: set[str] = set()
    for test in tests:
        if not binary or test.binary in ("", binary):
            expectation = judge.expectation(test)
            excluded = expectation.expected in _EXCLUDED and (with_likely or not expectation.likely)
            if excluded and expectation.likely:
                likely.add(test.name)
            members = suites.setdefault(suite_of(test.name), {})
            members[test.name] = members.get(test.name, True) and excluded
    for suite, members in sorted(suites.items()):
        if suite and tests is listed and all(members.values()) and len(members) > 1:
            patterns.append(f"{literal(suite)}.*")
        elif suite:
            patterns += sorted(literal(name) for name, excluded in members.items() if excluded)
    text = "-" + ":".join(patterns) if patterns else "*"
    matches = Filter(text).matches
    hidden = [
        name for members in suites.values() for name, excluded in members.items() if not excluded and not matches(name)
    ]
    warnings = _export_warnings(judge, text, len(likely), listed=tests is listed)
    warnings += [f"The filter also leaves out {name}, which is expected to pass." for name in hidden]
    if len(text) > FILTER_LIMIT:
        warnings.append("The filter is too long for one argument. Export it for one --binary at a time.")
    return text, warnings
