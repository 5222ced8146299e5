"""Brings a build's earlier results back from the history, judged by the expectations as they are now."""

from dataclasses import replace

from orttui.catalog.catalog import Catalog
from orttui.detect.profile import PROJECT_FOLDER
from orttui.model.events import RunError
from orttui.model.machine import OUTDATED, Gpu, Problem
from orttui.model.options import RunOptions
from orttui.model.tests import Judged
from orttui.system.files import stamp
from orttui.system.folders import config_folder
from orttui.workspace.events import Loaded
from orttui.workspace.reports import run_report
from orttui.workspace.result_tree import ResultTree, natural
from orttui.workspace.run_warnings import NEWLY_SKIPPED, VANISHED
from orttui.workspace.workspace import Workspace

_ABOUT_A_RUN = (NEWLY_SKIPPED, VANISHED, OUTDATED)


def empty_tree(catalog: Catalog) -> ResultTree:
    binaries = sorted(catalog.binaries, key=lambda binary: (not binary.registered, natural(binary.name)))
    return ResultTree({one.name: one.names for one in binaries}, {one.name: one.modified for one in binaries})


def earlier_errors(workspace: Workspace, catalog: Catalog) -> list[RunError]:
    return [one.error for one in workspace.history.open_errors() if any(map(catalog.case, one.suspects))]


def outside_state(workspace: Workspace) -> object:
    """Differs once another orttui has recorded something, or a rule or a baseline has been edited."""
    own = workspace.project.home / PROJECT_FOLDER
    files = [config_folder() / "rules.toml", own / "rules.toml", own / "baselines" / f"{workspace.variant}.toml"]
    return workspace.history.outside_changes(), list(map(stamp, files))


def load_earlier(workspace: Workspace, catalog: Catalog, options: RunOptions, gpus: list[Gpu]) -> Loaded:
    history, judge, tree = workspace.history, workspace.judge(options=options), empty_tree(catalog)
    tree.expect(judge, {binary.name: binary.names for binary in catalog.binaries})
    run, latest = next(iter(history.runs(1)), None), history.latest()
    report = run_report(workspace, run, latest) if run else None
    for judged in report.tests if report else ():
        if latest.get(judged.result.id) is judged.result:
            del latest[judged.result.id]
    for judged in [*(Judged(one, judge.judge(one)) for one in latest.values()), *(report.tests if report else ())]:
        binary, name = judged.result.id
        if binary in catalog.by_name and name in catalog.by_name[binary].index_of:
            tree.add(judged)
    problems = workspace.problems(catalog, gpus) + judge.problems()
    if history.database.trouble:
        problems.append(Problem("storage", history.database.trouble))
    if report:  # what was wrong with the machine then has just been looked at again
        report = replace(report, problems=[one for one in report.problems if one.kind in _ABOUT_A_RUN])
    search = run.filter or run.options.get("find", "") if run else ""
    return Loaded(catalog, tree, report, search, history.filters(), earlier_errors(workspace, catalog), problems)
