"""What to run: from a user's wishes to a list of tests, each with its seed."""

import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.options import RunOptions, Shard, fresh_seed
from orttui.model.report import Scope
from orttui.model.tests import EXPECTED_TO_FAIL, Outcome, TestId
from orttui.model.text import decode, one_line
from orttui.run.selection import by_files, by_filter, in_groups, in_shard, whole_groups, with_fixtures
from orttui.workspace.workspace import Workspace


@dataclass(frozen=True)
class Request:
    """Every criterion narrows the selection."""

    options: RunOptions = field(default_factory=RunOptions)
    filter: str = ""
    tests: tuple[TestId, ...] | None = None
    groups: tuple[tuple[str, str], ...] = ()
    """Binaries and suites among `tests`, which stand for all that they hold when it runs."""
    binaries: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    changed_since: str | None = None
    failed: bool = False
    last: bool = False
    """The last run's tests, with its seed."""
    expected_failures: str = "run"
    """run, skip or only."""
    shard: Shard | None = None
    failures_first: bool = False
    seed: int | None = None
    """The seed of an earlier run, to use again."""


@dataclass
class Selection:
    seeds: dict[TestId, int]
    seed: int
    filter: str
    scope: Scope


def changed_files(root: Path, revision: str) -> list[Path]:
    """Files that differ from the revision, untracked ones too, relative to the root."""

    def git(*arguments: str) -> str:
        try:
            done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, stdin=subprocess.DEVNULL)
        except OSError as error:
            raise OrttuiError(f"{root}: cannot run git: {error.strerror}") from error
        if done.returncode:
            raise OrttuiError(f"{root}: git can't tell what changed: {one_line(decode(done.stderr), 200)}")
        return os.fsdecode(done.stdout)

    names = git("ls-files", "--others", "--exclude-standard", "-z")
    names += git("diff", "--name-only", "--relative", "-z", "--end-of-options", revision, "--")
    return [Path(name) for name in names.split("\0") if name]


def _failed(workspace: Workspace, catalog: Catalog, options: RunOptions) -> dict[TestId, int | None]:
    """Tests that are red now, and what the last run failed to reach or to finish cleanly."""
    history, judge = workspace.history, workspace.judge(options=options)
    trouble = history.latest(only_trouble=True).values()
    failed = {one.id: one.seed for one in trouble if catalog.case(one.id) and judge.judge(one).red}
    for run in history.runs()[:1]:
        results = history.results_of(run.id)
        troubled = {error.binary for error in history.errors_of(run.id)}
        troubled -= {test.binary for test in failed}
        for test in history.selection_of(run.id):
            result = results.get(test)
            unclean = test.binary in troubled and result and result.outcome is not Outcome.DISABLED
            if result is None or unclean or judge.judge(result).red:
                failed.setdefault(test, result.seed if result else run.seed)
    # A binary that stood as one row, unbuilt or unlistable, now stands for all of its tests.
    for test in [test for test in failed if test.name == test.binary and test.binary in catalog.by_name]:
        failed |= {TestId(test.binary, name): failed[test] for name in catalog.by_name[test.binary].names}
    return failed


def _inherited_seed(workspace: Workspace, options: RunOptions) -> int | None:
    environment = {**os.environ, **options.environment}
    values = (environment.get(name, "") for name in workspace.profile.seed_variables)
    return next((int(value) for value in values if value.isdecimal() and len(value) < 18), None)


def of_tests(request: Request, catalog: Catalog, tests: list[TestId]) -> Request:
    return replace(request, tests=tuple(tests), groups=tuple(whole_groups(catalog, tests)))


def _as_last_run(workspace: Workspace, request: Request) -> tuple[Request, dict[TestId, int | None]]:
    """The request that the last run stood for, and each test's seed in it."""
    history = workspace.history
    for run in history.runs()[:1]:
        scope, seeds = history.scope_of(run.id), {test: one.seed for test, one in history.results_of(run.id).items()}
        tests = None if scope.whole_filter else tuple(history.selection_of(run.id))
        return replace(request, filter=run.filter, tests=tests, groups=tuple(scope.groups), seed=run.seed), seeds
    return replace(request, tests=()), {}


def _candidates(catalog: Catalog, request: Request) -> list[TestId]:
    """A binary that can't be listed or isn't built stands in for its tests, so that they are missed loudly."""
    if request.tests is None:
        return by_filter(catalog, request.filter)
    involved = {test.binary for test in request.tests}
    broken = [one.name for one in catalog.binaries if one.name in involved and (one.error or not one.built)]
    known = [test for test in request.tests if catalog.case(test)]
    return list(dict.fromkeys([*known, *in_groups(catalog, request.groups), *(TestId(one, one) for one in broken)]))


def _narrowed(workspace: Workspace, catalog: Catalog, request: Request, tests: list[TestId]) -> list[TestId]:
    for name in request.binaries:
        if name not in catalog.by_name:
            raise OrttuiError(f"{workspace.place} has no test binary {name!r}.{near_matches(name, catalog.by_name)}")
    if request.binaries:
        tests = [test for test in tests if test.binary in request.binaries]
    # What a broken binary holds is unknown, so no criterion below may drop it.
    unknown = [test for test in tests if catalog.by_name[test.binary].error]
    unbuilt = [test for test in tests if not catalog.by_name[test.binary].built]
    if request.filter and (request.last or request.failed):
        matching = set(by_filter(catalog, request.filter))
        tests = [test for test in tests if test in matching]
    if request.files or request.changed_since:
        changed = changed_files(workspace.project.home, request.changed_since) if request.changed_since else []
        in_files = by_files(catalog, [*map(workspace.project.relative, request.files), *changed])
        tests = [test for test in tests if test in in_files]
    if request.expected_failures != "run":
        judge, wanted = workspace.judge(), request.expected_failures == "only"
        tests = [test for test in tests if (judge.expectation(test).expected in EXPECTED_TO_FAIL) == wanted]
    if request.shard:
        tests = in_shard(tests, request.shard) + [test for test in unbuilt if test in tests]
    return list(dict.fromkeys(tests + unknown))


def select(workspace: Workspace, catalog: Catalog, request: Request) -> Selection:
    base, earlier = _as_last_run(workspace, request) if request.last else (request, {})
    if request.failed:
        earlier = _failed(workspace, catalog, request.options)
        base = replace(request, tests=tuple(earlier), groups=(), seed=next(iter(earlier.values()), None))
    candidates = _candidates(catalog, base)
    tests = _narrowed(workspace, catalog, request, candidates)
    seed = _inherited_seed(workspace, request.options) if request.options.seed is None else request.options.seed
    if seed is None:
        seed = fresh_seed() if base.seed is None else base.seed
    else:
        earlier = {}
    whole_filter = base.tests is None and len(tests) == len(candidates)
    # An unlistable binary's one row must not widen a rerun to all of that binary.
    listed = (test for test in tests if not catalog.by_name[test.binary].error)
    scope = Scope(whole_filter, [] if whole_filter else whole_groups(catalog, listed))
    seeds = {test: seed if (own := earlier.get(test)) is None else own for test in with_fixtures(catalog, tests)}
    return Selection(seeds, seed, base.filter, scope)
