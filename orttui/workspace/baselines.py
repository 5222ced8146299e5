"""Recording, pruning and exporting expectations."""

from collections.abc import Iterable
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.expect.baseline import Entry
from orttui.expect.baseline_edit import BaselineChange as BaselineChange
from orttui.expect.baseline_edit import pruning, recording
from orttui.expect.judge import Judge
from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter, literal
from orttui.model.names import suite_of
from orttui.model.tests import Expected, Result, TestId
from orttui.system.programs import FILTER_LIMIT
from orttui.workspace.variant_view import VariantView
from orttui.workspace.workspace import UNKNOWN_VARIANT, Workspace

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
    everything: bool = False,
    as_flaky: bool = False,
) -> BaselineChange:
    if judge.baseline.variant == UNKNOWN_VARIANT:
        raise OrttuiError("A baseline belongs to one variant, and this run's is not known. Give --variant.")
    return recording(judge, results, with_environment=with_environment, everything=everything, as_flaky=as_flaky)


def prune(judge: Judge, results: Iterable[Result], catalog: Catalog | None) -> BaselineChange:
    """A test has vanished only if its binary is built, lists cleanly and lacks it."""
    binaries = catalog.binaries if catalog else []

    def has_vanished(entry: Entry) -> bool:
        owners = [binary for binary in binaries if entry.binary in ("", binary.name)]
        return bool(owners) and all(
            binary.built
            and not binary.error
            and entry.name not in binary.index_of
            and entry.name not in binary.unlisted
            for binary in owners
        )

    return pruning(judge, results, has_vanished)


def prune_build(workspace: Workspace, baseline: Path | None = None) -> BaselineChange:
    """By each test's latest result, unless its binary has changed since."""
    workspace.require_build()
    catalog = workspace.catalog()
    results = [
        result
        for test, result in workspace.history.latest().items()
        if test.binary in catalog.by_name and result.binary_time == catalog.by_name[test.binary].modified
    ]
    return prune(workspace.judge(baseline=baseline), results, catalog)


def negative_filter(view: VariantView, binary: str = "") -> tuple[str, list[str]]:
    """A filter that leaves out what is expected to fail, and warnings about it."""
    judge = view.judge
    listed = [case.id for case in view.catalog.cases()] if view.catalog else []
    if view.catalog and all(one.built and not one.error for one in view.catalog.binaries):
        tests, patterns = listed, []
    else:
        # With no listing, only exact names and the rules' own patterns are sure not to hide other tests.
        tests = listed + [
            TestId(entry.binary, entry.name) for entry in judge.baseline.entries + judge.reference.entries
        ]
        rules = [rule for rule in judge.rules.causes if rule.expect in _EXCLUDED and rule.tests]
        patterns = [rule.tests.text for rule in rules if rule.tests and "-" not in rule.tests.text]
    suites: dict[str, dict[str, bool]] = {}
    for test in tests:
        if not binary or test.binary in ("", binary):
            excluded = judge.expectation(test).expected in _EXCLUDED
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
    warnings = [f"The filter also leaves out {name}, which is expected to pass." for name in hidden]
    if len(text) > FILTER_LIMIT:
        warnings.append("The filter is too long for one argument. Export it for one --binary at a time.")
    return text, warnings
