"""Fills boards from a build or from a report."""

from orttui.catalog.catalog import Catalog
from orttui.expect.judge import Judge
from orttui.model.report import Report
from orttui.model.tests import Judged
from orttui.workspace.board import Board
from orttui.workspace.reports import results_of_run, run_report
from orttui.workspace.workspace import Workspace


def _expect(board: Board, judge: Judge, names: dict[str, list[str]]) -> None:
    board.expect({test: one for binary in names for test, one in judge.unusual(binary, names[binary]).items()})


def restore(board: Board, workspace: Workspace, catalog: Catalog, judge: Judge) -> Report | None:
    """Adds the expectations, and each test's latest result judged by them. Returns the last run."""
    _expect(board, judge, {binary.name: binary.names for binary in catalog.binaries})
    history = workspace.history
    run, results = next(iter(history.runs()), None), history.latest()
    if run and not run.verdict:  # it was killed, so older results must not stand in for those it lacks
        results |= results_of_run(workspace, run.id)
    judged = {test: Judged(result, judge.judge(result)) for test, result in results.items()}
    for test, one in judged.items():
        binary = catalog.by_name.get(test.binary)
        if binary and test.name in binary.index_of:
            board.apply(one)
    return run and run_report(workspace, run, [judged[test] for test in history.selection_of(run.id) if test in judged])


def board_of_report(report: Report, judge: Judge) -> Board:
    names: dict[str, list[str]] = {}
    for result, _ in report.tests:
        names.setdefault(result.id.binary, []).append(result.id.name)
    board = Board(names)
    _expect(board, judge, names)
    for judged in report.tests:
        board.apply(judged)
    return board
