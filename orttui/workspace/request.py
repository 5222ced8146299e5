"""What to run: from a user's wishes to a list of tests, each with its seed."""

import os
import threading
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from orttui.catalog.catalog import Catalog
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.options import RunOptions, Shard, fresh_seed
from orttui.model.report import Scope
from orttui.model.search import Search
from orttui.model.tests import EXPECTED_TO_FAIL, TestId
from orttui.run.head_start import HeadStart
from orttui.run.selection import by_files, by_filter, by_labels, in_groups, in_shard, whole_groups, with_fixtures
from orttui.workspace.changes import unlisted_test_files
from orttui.workspace.facts import TestFacts, files_of_change
from orttui.workspace.workspace import Workspace


class Request(NamedTuple):
    """Every criterion narrows the selection."""

    options: RunOptions = RunOptions()
    filter: str = ""
    find: str = ""
    tests: tuple[TestId, ...] | None = None
    groups: tuple[tuple[str, str], ...] = ()
    """Binaries and suites among `tests`, which stand for all that they hold when it runs."""
    binaries: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    changed_since: str | None = None
    affected_since: str | None = None
    affected_by: tuple[Path, ...] = ()
    failed: bool = False
    last: bool = False
    """The last run's tests, with its seed."""
    expected_failures: str = "run"
    """run, skip or only."""
    shard: Shard | None = None
    failures_first: bool = False
    seed: int | None = None
    """In place of a fresh one: the seed of an earlier run, or of a head start."""
    head_start: HeadStart | None = None

    @property
    def only_affected(self) -> bool:
        return bool(self.affected_since or self.affected_by)


@dataclass
class Selection:
    request: Request
    """With `last` and `failed` spelt out."""
    seeds: dict[TestId, int]
    seed: int
    scope: Scope
    has_fresh_seed: bool
    """Whether the same request would get another seed."""
    changed: list[Path] = field(default_factory=list)
    """The files whose change it is meant to test."""
    uncompiled: dict[Path, set[str]] = field(default_factory=dict)
    """By changed source, the binaries whose build has yet to compile it."""
    reasons: dict[TestId, str] = field(default_factory=dict)
    not_narrowed: str = ""
    """Why a change selected every test."""


def stored_options(request: Request) -> dict[str, Any]:
    return request.options._asdict() | {"find": request.find}


def restored_options(stored: Mapping[str, Any]) -> RunOptions:
    values = {name: stored[name] for name in RunOptions._fields if name in stored}
    plain: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}
    return RunOptions(**plain)


def _failed(workspace: Workspace, catalog: Catalog, options: RunOptions) -> dict[TestId, int | None]:
    """Tests that are red, that ran with an error outside tests, or that the last run did not reach."""
    history, judge = workspace.history, workspace.judge(options=options)
    failed = {one.id: one.seed for one in history.latest().values() if judge.judge(one).red}
    for error in history.open_errors():
        failed = error.suspects | failed
    for run in history.runs(1):
        results = history.results_of(run.id)
        as_run = workspace.judge(options=options._replace(fail_flaky=bool(run.options.get("fail_flaky"))))
        for test in history.selection_of(run.id):
            if test not in results or as_run.judge(results[test]).red:
                failed.setdefault(test, results[test].seed if test in results else run.seed)
    # A binary that stood as one row, unbuilt or unlistable, stands for those of its tests that have not run since.
    for test in [test for test in failed if test.name == test.binary and test.binary in catalog.by_name]:
        inside = [TestId(test.binary, name) for name in catalog.by_name[test.binary].names]
        earlier, in_last_run = history.earlier(inside), any(test in history.selection_of(r.id) for r in history.runs(1))
        failed = {one: failed[test] for one in inside if in_last_run or one not in earlier} | failed
    return failed


def _inherited_seed(workspace: Workspace, options: RunOptions) -> int | None:
    environment = {**os.environ, **options.environment}
    values = (environment.get(name, "") for name in workspace.profile.seed_variables)
    return next((int(value) for value in values if value.isdecimal() and len(value) < 18), None)


def of_tests(request: Request, catalog: Catalog, tests: list[TestId]) -> Request:
    return request._replace(tests=tuple(tests), groups=tuple(whole_groups(catalog, tests)))


def _as_last_run(workspace: Workspace, request: Request) -> tuple[Request, dict[TestId, int | None]]:
    """The request that the last run stood for, and each test's seed in it."""
    history = workspace.history
    for run in history.runs(1):
        scope, seeds = history.scope_of(run.id), {test: one.seed for test, one in history.results_of(run.id).items()}
        base = request._replace(
            options=request.options._replace(shuffle=request.options.shuffle or bool(run.options.get("shuffle"))),
            filter=run.filter,
            find=run.options.get("find", ""),
            tests=None if scope.whole_filter else tuple(history.selection_of(run.id)),
            groups=tuple(scope.groups),
            seed=run.seed,
        )
        return base, seeds
    return request._replace(tests=()), {}


def _found(catalog: Catalog, facts: TestFacts, text: str, tests: list[TestId], cancel: threading.Event) -> list[TestId]:
    search = Search.parse(text)
    if any(kind == "op" for kind, _ in search.terms):
        facts.read_operators(cancel)
    matching = set(search.select(tests, facts.tests_by))
    for binary in catalog.binaries:
        inside = (TestId(binary.name, name) for name in binary.unlisted if binary.unfollowed)
        if ((binary.error or binary.opaque) and binary.registered) or any(search.select(inside, facts.tests_by)):
            matching.add(TestId(binary.name, binary.name))
    return [test for test in tests if test in matching]


def _matching(catalog: Catalog, facts: TestFacts, request: Request, cancel: threading.Event) -> list[TestId]:
    """Tests that CTest does not run are taken where they are asked for: by program, by file, or as the only match."""
    by_file = bool(request.files or request.changed_since or request.only_affected)
    tests = by_filter(catalog, request.filter, unregistered=by_file)
    if asked := {name for name in request.binaries if not catalog.by_name[name].registered}:
        more = [test for test in by_filter(catalog, request.filter, unregistered=True) if test.binary in asked]
        tests = list(dict.fromkeys(tests + more))
    if not request.find:
        return tests
    found = _found(catalog, facts, request.find, tests, cancel)
    return found or _found(catalog, facts, request.find, by_filter(catalog, request.filter, unregistered=True), cancel)


def _candidates(catalog: Catalog, facts: TestFacts, request: Request, cancel: threading.Event) -> list[TestId]:
    """A binary that can't be listed or isn't built stands in for its tests, so that they are missed loudly."""
    if request.tests is None:
        return _matching(catalog, facts, request, cancel)
    involved = {test.binary for test in request.tests}
    one_row = (one.name for one in catalog.binaries if one.error or one.unfollowed or not one.built)
    broken = [name for name in one_row if name in involved]
    known = [test for test in request.tests if catalog.case(test)]
    return list(dict.fromkeys([*known, *in_groups(catalog, request.groups), *(TestId(one, one) for one in broken)]))


def select(workspace: Workspace, catalog: Catalog, request: Request, cancel: threading.Event) -> Selection:
    for name in request.binaries:
        if name not in catalog.by_name:
            raise OrttuiError(f"{workspace.place} has no test binary {name!r}.{near_matches(name, catalog.by_name)}")
    base, earlier = _as_last_run(workspace, request) if request.last else (request, {})
    if request.failed:
        earlier = _failed(workspace, catalog, request.options)
        base = request._replace(tests=tuple(earlier), groups=(), seed=next(iter(earlier.values()), None))
    seed = _inherited_seed(workspace, request.options) if request.options.seed is None else request.options.seed
    has_fresh_seed = seed is None and not (request.last or request.failed)
    if seed is None:
        seed = fresh_seed() if base.seed is None else base.seed
    else:
        earlier = {}
    facts = TestFacts.of_build(workspace, catalog)
    candidates = _candidates(catalog, facts, base, cancel)
    selection = Selection(base, {}, seed, Scope(False, []), has_fresh_seed)
    tests = [test for test in candidates if not request.binaries or test.binary in request.binaries]
    if request.options.labels:
        tests = by_labels(catalog, tests, request.options.labels)
    # What a broken binary holds is unknown, so no criterion below may drop it.
    broken = {one.name for one in catalog.binaries if one.error and (one.registered or one.name in request.binaries)}
    unknown = [test for test in tests if test.binary in broken]
    unbuilt = [test for test in tests if not catalog.by_name[test.binary].built]
    if (request.last or request.failed) and (request.filter or request.find):
        named = by_filter(catalog, request.filter, unregistered=True)
        matching = set(_found(catalog, facts, request.find, named, cancel) if request.find else named)
        tests = [test for test in tests if test in matching]
    if request.files or request.changed_since:
        selection.changed = files_of_change(workspace, request.changed_since, ())
        files = [*map(workspace.project.relative, request.files), *selection.changed]
        in_files = by_files(catalog, files)
        if unbuilt and unlisted_test_files(workspace, catalog, files):
            in_files |= set(unbuilt)
        tests = [test for test in tests if test in in_files]
    if request.only_affected:
        selection.changed = files_of_change(workspace, request.affected_since, request.affected_by)
        affected = facts.affected(selection.changed, cancel)
        selection.reasons, selection.not_narrowed = affected.reasons, affected.everything
        selection.uncompiled = affected.uncompiled
        if affected.everything:
            tests = [test for test in tests if catalog.is_registered(test) or test.binary in request.binaries]
        else:
            tests = [test for test in tests if test in affected.reasons]
    if request.expected_failures != "run":
        judge, wanted = workspace.judge(), request.expected_failures == "only"
        tests = [test for test in tests if (judge.expectation(test).expected in EXPECTED_TO_FAIL) == wanted]
    if request.shard:
        tests = in_shard(tests, request.shard) + [test for test in unbuilt if test in tests]
    tests = list(dict.fromkeys(tests + unknown))
    whole_filter = base.tests is None and len(tests) == len(candidates)
    # An unlistable binary's one row must not widen a rerun to all of that binary.
    listed = (test for test in tests if not catalog.by_name[test.binary].error)
    selection.scope = Scope(whole_filter, [] if whole_filter else whole_groups(catalog, listed))
    selection.seeds = {t: seed if (own := earlier.get(t)) is None else own for t in with_fixtures(catalog, tests)}
    return selection


def no_match(text: str, names: list[str], facts: TestFacts) -> str:
    near = Search.parse(text).near_names(names, facts.tests_by)
    return f"{text!r} finds no test" + (f" (did you mean {', '.join(near)}?)" if near else "")


def no_label(patterns: Sequence[str], labels: Collection[str]) -> str:
    known = f"the labels are {', '.join(sorted(labels)[:20])}" if labels else "no test has a label"
    return f"no test that can be selected has a label that matches {' and '.join(map(repr, patterns))} ({known})"


def why_empty(workspace: Workspace, catalog: Catalog, request: Request) -> str:
    patterns = request.options.labels
    if patterns and not by_labels(catalog, by_filter(catalog, ""), patterns):
        return no_label(patterns, TestFacts.of_build(workspace, catalog).tests_by("label"))
    if request.failed:
        return "no test has failed or is left over from the last run"
    if request.last:
        return "there is no earlier run of these tests"
    if request.files or request.changed_since:
        return "no test is declared in " + (", ".join(map(str, request.files)) or "the changed files")
    if request.only_affected:
        return "the change reaches no test that can be selected"
    if request.find:
        names = [name for binary in catalog.binaries for name in binary.names]
        return no_match(request.find, names, TestFacts.of_build(workspace, catalog))
    if request.filter:
        hint = "" if "*" in request.filter else f" (a filter must match the whole name; try '*{request.filter}*')"
        return f"the filter {request.filter!r} matches no test that can be selected{hint}"
    return "there is nothing to run"
