"""Brings a build's earlier results back from the history, judged by the expectations as they are now."""

from orttui.catalog.catalog import Catalog
from orttui.controller.events import Loaded, RanElsewhere
from orttui.controller.result_tree import ResultTree, natural
from orttui.detect.profile import PROJECT_FOLDER
from orttui.expect.judge import Judge
from orttui.model.events import RunError
from orttui.model.machine import Gpu, Problem
from orttui.model.options import RunOptions
from orttui.model.report import Report
from orttui.model.tests import Judged, Result, TestId
from orttui.project.earlier_runs import run_report
from orttui.project.workspace import Workspace
from orttui.run.warnings import NEWLY_SKIPPED, VANISHED
from orttui.system.files import Stamp, stamp
from orttui.system.folders import config_folder

_ABOUT_A_RUN = (NEWLY_SKIPPED, VANISHED)


def empty_tree(catalog: Catalog) -> ResultTree:
    binaries = sorted(catalog.binaries, key=lambda binary: (not binary.registered, natural(binary.name)))
    return ResultTree(
        {binary.name: binary.names for binary in binaries}, {binary.name: binary.program_id for binary in binaries}
    )


def earlier_errors(workspace: Workspace, catalog: Catalog) -> list[RunError]:
    return [
        open_error.error
        for open_error in workspace.history.open_errors()
        if any(map(catalog.case, open_error.suspects))
    ]


def _expectation_stamps(workspace: Workspace) -> list[Stamp]:
    own = workspace.project.home / PROJECT_FOLDER
    files = [config_folder() / "rules.toml", own / "rules.toml", own / "baselines" / f"{workspace.variant}.toml"]
    return list(map(stamp, files))


def _judged(
    workspace: Workspace, catalog: Catalog, judge: Judge, latest: dict[TestId, Result]
) -> tuple[list[Judged], Report | None]:
    """The results of tests that the build has, and the last run. That run's are judged by its own options."""
    run = next(iter(workspace.history.runs(1)), None)
    report = run_report(workspace, run, latest) if run else None
    of_the_run = report.tests if report else []
    for result, _ in of_the_run:
        if latest.get(result.id) is result:
            del latest[result.id]
    if report:  # what was wrong with the machine then is looked at afresh
        report.problems = [problem for problem in report.problems if problem.kind in _ABOUT_A_RUN]
    listed = {binary.name: binary.index_of for binary in catalog.binaries}
    judged = [*(Judged(result, judge.judge(result)) for result in latest.values()), *of_the_run]
    return [entry for entry in judged if entry.result.id.name in listed.get(entry.result.id.binary, ())], report


def _rows(catalog: Catalog) -> list[object]:
    return [(binary.name, binary.names, binary.built, binary.error, binary.note) for binary in catalog.binaries]


class EarlierResults:
    """Reads them, and knows what has been recorded or edited since."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._workspace, self._build, self._catalog = workspace, workspace.build, catalog
        self._expectations = _expectation_stamps(workspace)
        self._first_open_run, self._changes = workspace.history.first_open_run(), workspace.history.outside_changes()

    def still_hold_for(self, catalog: Catalog) -> bool:
        """Whether the build is configured as before and has the same tests, as it does after most relinks."""
        return self._workspace.build is self._build and _rows(catalog) == _rows(self._catalog)

    def load(self, options: RunOptions, gpus: list[Gpu]) -> Loaded:
        workspace, history, catalog = self._workspace, self._workspace.history, self._catalog
        judge, tree = workspace.judge(options=options), empty_tree(catalog)
        tree.expect(judge, {binary.name: binary.names for binary in catalog.binaries})
        results, report = _judged(workspace, catalog, judge, history.latest())
        for judged in results:
            tree.add(judged)
        problems = workspace.problems(catalog, gpus) + judge.problems()
        if history.database.trouble:
            problems.append(Problem("storage", history.database.trouble))
        search = next((run.filter or run.options.get("find", "") for run in history.runs(1)), "")
        return Loaded(catalog, tree, report, search, history.filters(), earlier_errors(workspace, catalog), problems)

    @property
    def expectations_changed(self) -> bool:
        return _expectation_stamps(self._workspace) != self._expectations

    def ran_elsewhere(self) -> int | None:
        """If another orttui has written since this was last asked: the first run that it may have added to."""
        history = self._workspace.history
        since, self._first_open_run = self._first_open_run, history.first_open_run()
        before, self._changes = self._changes, history.outside_changes()
        return since if self._changes != before else None

    def load_since(self, run: int, options: RunOptions) -> RanElsewhere:
        workspace, catalog = self._workspace, self._catalog
        judge, latest = workspace.judge(options=options), workspace.history.latest_since(run)
        return RanElsewhere(*_judged(workspace, catalog, judge, latest), earlier_errors(workspace, catalog))
