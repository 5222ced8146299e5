"""The tests that `--failed` and `--last` stand for."""

from orttui.catalog.catalog import Catalog
from orttui.model.options import RunOptions
from orttui.model.tests import TestId
from orttui.project.workspace import Workspace
from orttui.select.request import Request


def failed_tests(workspace: Workspace, catalog: Catalog, options: RunOptions) -> dict[TestId, int | None]:
    """Tests that are red, ran with an error outside tests, or were not reached in the last run, with their seeds."""
    history, judge = workspace.history, workspace.judge(options=options)
    failed = {result.id: result.seed for result in history.latest().values() if judge.judge(result).red}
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
        failed = {inner: failed[test] for inner in inside if in_last_run or inner not in earlier} | failed
    return failed


def as_last_run(workspace: Workspace, request: Request) -> tuple[Request, dict[TestId, int | None]]:
    """The request that the last run stood for, and each test's seed in it."""
    history = workspace.history
    for run in history.runs(1):
        scope, seeds = (
            history.scope_of(run.id),
            {test: result.seed for test, result in history.results_of(run.id).items()},
        )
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
