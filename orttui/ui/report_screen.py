"""A run made elsewhere, or an earlier run, opened for browsing."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from orttui.model.report import Report
from orttui.ui.background import in_background
from orttui.ui.board_screen import BoardScreen
from orttui.ui.commands.expectations import offer_change
from orttui.workspace import baselines
from orttui.workspace.board import Board
from orttui.workspace.boards import board_of_report
from orttui.workspace.triage import Triage
from orttui.workspace.workspace import Workspace


class ReportScreen(BoardScreen):
    def __init__(self, workspace: Workspace, title: str, load: Callable[[Path], Triage]) -> None:
        """`load` gets a folder for the tests' output."""
        super().__init__(workspace)
        self._title, self._load = title, load
        self._scratch = tempfile.TemporaryDirectory(prefix="orttui-")
        self._triage: Triage | None = None
        self.by_cause = True

    def on_mount(self) -> None:
        self.header.show((self._title, "strong"))
        self.status.show(("Reading…", "note"))
        self.reload()

    def on_unmount(self) -> None:
        self._scratch.cleanup()

    def reload(self) -> None:
        def load() -> tuple[Triage, Board]:
            found = self._load(Path(self._scratch.name))
            return found, board_of_report(found.report, found.judge)

        def failed(message: str) -> None:
            self.status.show(("✗ It could not be read", "bad"))
            self.show_details([(message, "bad")], b"")

        in_background(self, load, lambda loaded: self._show(*loaded), failed)

    def _show(self, found: Triage, board: Board) -> None:
        report: Report = found.report
        self._triage, self.workspace, self.report, self.problems = (
            found,
            found.workspace,
            report,
            report.problems,
        )
        self.tests.board = board
        self.by_cause = self.by_cause and bool(board.cause_groups())
        self.header.show((found.workspace.title, "strong"), "  ", (report.variant, "note"), f"  {self._title}")
        self.status.show(*self.verdict_pieces())
        self.draw_problems()
        self.regroup()

    def leave(self) -> None:
        if len(self.app.screen_stack) > 2:
            self.dismiss()

    def action_record(self) -> None:
        if found := self._triage:
            results = [self.board.results[test].result for test in self.tests.tests_in()]
            offer_change(self, lambda: baselines.record(found.judge, results), self.reload)

    def action_prune(self) -> None:
        if found := self._triage:
            results = found.report.results
            offer_change(self, lambda: baselines.prune(found.judge, results, None), self.reload)
