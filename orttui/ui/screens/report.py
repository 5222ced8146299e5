"""A run made elsewhere, or an earlier run, opened for browsing."""

import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.screen import Screen

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import ResultTree
from orttui.model.standing import standing_of
from orttui.model.tests import TestCase
from orttui.project import baselines
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts
from orttui.triage.triage import Triage, TriageRequest, triage
from orttui.ui.actions import REPORT_ACTIONS, bindings
from orttui.ui.jobs import start_job
from orttui.ui.widgets.headline import Headline
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.results_view import ResultsView
from orttui.ui.widgets.text_line import TextLine
from orttui.ui.writing import offer_change, save_report


class ReportScreen(Screen[None]):
    """Shows a report that no longer changes."""

    ACTIONS = REPORT_ACTIONS
    BINDINGS = bindings(REPORT_ACTIONS)
    AUTO_FOCUS = "#tree"

    def __init__(self, workspace: Workspace, title: str, load: Callable[[Path, threading.Event], Triage]) -> None:
        """`load` gets a folder for the tests' output."""
        super().__init__()
        self._title, self._load = title, load
        self._scratch = tempfile.TemporaryDirectory(prefix="orttui-", ignore_cleanup_errors=True)
        self._found: Triage | None = None
        self.view, self._keys = ResultsView(workspace), KeyBar()
        self._header, self._status = TextLine("header"), Headline()

    def compose(self) -> ComposeResult:
        yield from (self._header, self.view, self._status, self._keys)

    def on_mount(self) -> None:
        self._header.show((self._title, "strong"))
        self._status.show_parts([("Reading…", "note")])
        self._reload()

    def on_unmount(self) -> None:
        self._scratch.cleanup()

    def _reload(self) -> None:
        def load(cancel: threading.Event) -> tuple[Triage, ResultTree]:
            found = self._load(Path(self._scratch.name), cancel)
            return found, ResultTree.of_results(found.report.tests, found.judge)

        def failed(message: str) -> None:
            self._status.show_parts([("✗ It could not be read", "bad")])
            self.view.details.show("Error", [(message, "bad")])

        start_job(self, "load", load, lambda loaded: self._show(*loaded), failed)

    def _show(self, found: Triage, results: ResultTree) -> None:
        first, self._found, report, view = self._found is None, found, found.report, self.view
        view.workspace = found.workspace
        view.usually_by_cause = bool(results.cause_groups())
        view.by_cause = (first or view.by_cause) and view.usually_by_cause
        cases = (TestCase(*test) for test in results.results)
        view.show_results(
            results, TestFacts(found.workspace, Catalog().with_cases(cases), lambda: found.report.results)
        )
        view.show_troubles(report.errors, report.problems)
        self._header.show((found.workspace.title, "strong"), "  ", (report.variant, "note"), f"  {self._title}")
        evidence = report.evidence
        self._status.show_standing(standing_of(evidence), evidence, report.counts_line, report.places_line)
        if first:
            view.tests.go_to_failure()

    def on_row_list_moved(self) -> None:
        self._keys.offer(self.view.footer_keys("record", "save_report", "back"))

    on_descendant_focus = on_row_list_moved

    def on_results_view_left(self) -> None:
        if len(self.app.screen_stack) > 2:
            self.dismiss()

    def action_record(self) -> None:
        if found := self._found:
            results = [self.view.results.results[test].result for test in self.view.tests.tests_to_record()]
            offer_change(self, lambda: baselines.record(found.judge, results), self._reload)

    def action_prune(self) -> None:
        if found := self._found:
            judge, results, programs = found.judge, found.report.results, found.workspace.find_binaries
            offer_change(self, lambda: baselines.prune(judge, results, programs()), self._reload)

    def action_save_report(self) -> None:
        save_report(self, self._found.report if self._found else None)


def triage_screen(workspace: Workspace, request: TriageRequest) -> ReportScreen:
    title = "triage of " + ", ".join(file.name for file in request.files)
    return ReportScreen(workspace, title, partial(triage, request))
