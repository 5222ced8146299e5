"""A build's tests, live. Keys become requests to the controller; its events come back here to be drawn."""

import asyncio
import gc
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.message import Message
from textual.screen import Screen

from orttui.build.log import BuildOutput
from orttui.controller import events
from orttui.controller.controller import Controller
from orttui.controller.status import TestStatus
from orttui.model.binary import Binary
from orttui.model.events import RunStarted
from orttui.model.standing import RunState
from orttui.model.tests import FAILING, Judged, Outcome, OutputRef, Result, TestId, Verdict
from orttui.model.text import count
from orttui.project import baselines, variant_view
from orttui.project.git import commit_of
from orttui.project.stats_context import stats_context
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts
from orttui.select.request import Request
from orttui.select.selection import Selection, select
from orttui.ui import lookups, one_test, run_options, writing
from orttui.ui.actions import RUN_ACTIONS, bindings
from orttui.ui.first_failure import FirstFailure
from orttui.ui.jobs import cancel_jobs, copy, start_job, tell
from orttui.ui.places import let_an_exception_out
from orttui.ui.screens.matrix import MatrixScreen
from orttui.ui.what_to_run import WhatToRun
from orttui.ui.widgets.build_lines import BuildHeader, StatusLine, describe
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.results_view import ResultsView
from orttui.ui.widgets.tree_search import TreeSearch, why_not_built

_PARTITIONING_TESTS = "SessionStateTest.TestResourceAwarePartitioning*"
_REDRAW_SECONDS = 0.2
_SECONDS_TO_CLOSE = 10


def _needs_the_marks(action: Callable[["TestsScreen"], None]) -> Callable[["TestsScreen"], None]:
    """Finding a change's tests takes seconds. A key that is typed meanwhile is meant for them, not for the old row."""

    def now_or_later(screen: "TestsScreen") -> None:
        if screen.waiting_for_marks is None:
            action(screen)
        else:
            screen.waiting_for_marks.append(partial(action, screen))
            tell(screen, "That will follow when the tests have been marked.")

    return now_or_later


class TestsScreen(Screen[None]):
    """The main screen."""

    ACTIONS = RUN_ACTIONS
    BINDINGS = bindings(RUN_ACTIONS)
    AUTO_FOCUS = "#tree"

    class Woken(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, TestsScreen.Woken)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.status = workspace, TestStatus()
        self.controller = Controller(workspace, lambda: self.post_message(self.Woken()))
        self.view, self._keys = ResultsView(workspace), KeyBar()
        self._header, self._status_line = BuildHeader("header"), StatusLine()
        self._what, self._first_failure = WhatToRun(self.view, self.status), FirstFailure(self.view.tests)
        self._watch_mode = ""
        self._build_log: OutputRef | None = None
        self.cancelling = False
        self.waiting_for_marks: list[Callable[[], None]] | None = None
        """None unless tests are being found to be marked."""

    def compose(self) -> ComposeResult:
        yield from (self._header, self.view, self._status_line, self._keys)

    def on_mount(self) -> None:
        self.view.tests.why_not_built = self._why_not_built
        self._ticker = self.set_interval(_REDRAW_SECONDS, self._drain)
        self.controller.load(self._what.defaults.options)

    async def on_unmount(self) -> None:
        await asyncio.to_thread(self.controller.close, _SECONDS_TO_CLOSE)

    # From the controller

    def on_tests_screen_woken(self) -> None:
        self._drain()

    def _drain(self) -> None:
        status, view = self.status, self.view
        reds, loaded = status.tree.reds, status.loaded
        for event in self.controller.drain():
            if isinstance(event, events.Busy) and not status.activity:
                self._first_failure.work_asked_for()
            status.apply(event)
            if isinstance(event, Judged):
                self._first_failure.take(event)
            else:
                self._react(event, loaded)
        if view.failures_only and reds != status.tree.reds:
            view.regroup()
        self._first_failure.follow()
        (self._ticker.resume if status.activity else self._ticker.pause)()
        view.show_troubles(status.errors, status.problems)
        view.redraw()
        self._draw_lines()

    def _why_not_built(self, search: TreeSearch, cancel: threading.Event) -> str:
        return why_not_built(self.workspace, self.status.catalog, search, cancel)

    def _latest_results(self) -> list[Result]:
        return [judged.result for judged in list(self.status.tree.results.values())]

    def _react(self, event: events.Event, was_loaded: bool) -> None:
        status, view = self.status, self.view
        match event:
            case events.TestsListed(catalog) | events.Loaded(catalog):
                facts = view.tests.facts
                if not (facts and facts.catalog is catalog):
                    facts = TestFacts(self.workspace, catalog, self._latest_results)
                view.tests.notes = {binary.name: note for binary in catalog.binaries if (note := _why_no_cases(binary))}
                view.show_results(status.tree, facts)
                if isinstance(event, events.TestsListed):
                    self.call_after_refresh(event.drawn.set)
                else:
                    view.search.input.earlier = event.searches
                    view.tests.read_operators()
                    if not was_loaded:
                        self._reopen(event)
            case events.RanElsewhere():
                view.regroup()
            case events.Relisted(catalog):
                view.show_results(status.tree, TestFacts(self.workspace, catalog, self._latest_results))
            case events.BuildStarted(log):
                self._build_log = log
            case BuildOutput() | events.BuildWaiting() if self._build_log:  # a build with nothing to do stays unseen
                view.build = (self._build_log, None)
            case events.BuildEnded(failed, errors):
                view.build = (self._build_log, errors) if failed and self._build_log else None
            case RunStarted():
                self._run_started(event)
            case events.RunEnded(report):
                if report.state is RunState.REFUSED:
                    tell(self, str(report.errors[0]), bad=True)
                view.tests.read_operators()
                if view.by_cause or view.failures_only or view.tests.order in ("status", "time"):
                    view.regroup()
            case events.Idle():
                self.cancelling = False
            case events.Refused(message):
                tell(self, message, bad=True)
            case events.WatchChanged(_, warning) if warning:
                tell(self, warning)
            case events.TaskEnded(then):
                then()

    def _run_started(self, run: RunStarted) -> None:
        view = self.view
        view.build = None
        if run.reasons:
            view.take_change(run.reasons)
            if self._what.change:  # saves may have widened the change
                view.tests.set_marks(set(run.tests))
        elif view.only_change and not all(map(view.reasons.__contains__, run.tests)):
            view.show_only_change(False)
        if not run.finished:
            self._first_failure.run_started()

    def _reopen(self, loaded: events.Loaded) -> None:
        """Where the last run left off, unless the user has already gone somewhere."""
        view, tests = self.view, loaded.report.tests if loaded.report else []
        if self.focused is view.tests and not (view.search.text or view.tests.cursor or self._what.last):
            view.find(loaded.search)
            if not view.tests.go_to_failure() and len(tests) == 1:
                view.tests.reveal(tests[0].result.id)
        self._renew_watch()
        gc.freeze()  # or each full collection would walk every test and drop frames

    def on_resize(self) -> None:
        self.call_after_refresh(self._draw_lines)

    def _draw_lines(self) -> None:
        status, marks = self.status, self.view.tests.marks
        watching = {"programs": "watching", "sources": "watching sources"}.get(status.watching, "")
        marked = f"{len(marks):,} {'affected' if self._what.change else 'marked'}" if marks or self._what.change else ""
        modes = ["cancelling" if self.cancelling else "", watching, marked, describe(self._what.defaults)]
        self._header.show_build(self.workspace, status)
        self._status_line.show_status(status, modes)
        self.on_row_list_moved()

    def on_row_list_moved(self) -> None:
        status, judged = self.status, self.view.judged
        outcome = judged and (judged.result.flaked or judged.result.outcome)
        unexplained = judged and judged.judgement.verdict in (Verdict.UNEXPECTED, Verdict.FLAKY)
        applying = {
            "cancel": status.activity and status.loaded,
            "skip_build": status.is_building,
            "backtrace": outcome is Outcome.CRASH or (judged and let_an_exception_out(judged.result)),
            "bisect": outcome in FAILING
            and unexplained
            and judged
            and judged.result.turn
            and judged.result.turn.earlier,
            "run_selection": True,
            "rerun_failed": status.tree.reds or status.errors,
            "run_all": True,
            "watch_sources": True,
            "unmark_all": self.view.tests.marks or self._what.change,
            "rerun_last": status.report,
        }
        always = ("select_affected", "mark", "matrix", "stats", "copy_command", "debug", "options")
        self._keys.offer(self.view.footer_keys(*filter(applying.get, applying), *always))

    on_descendant_focus = on_row_list_moved

    # Running

    def _renew_watch(self) -> None:
        self.controller.rerun_on_change(self._what.watched())

    def _start(self, request: Request, *, remember: bool = True) -> None:
        if self.status.progress:
            tell(self, "It will run after this run. Cancel this one with x.")
        if remember:
            self._what.remember(request)
            self._renew_watch()
        if text := request.filter or request.find:
            earlier = self.view.search.input.earlier
            earlier[:] = dict.fromkeys([text, *earlier])
        if self.view.by_cause:
            self.view.action_by_cause()
        self._first_failure.work_asked_for()
        self.controller.run(request)
        self._drain()

    @_needs_the_marks
    def action_run_selection(self) -> None:
        self._start(self._what.selected())

    def action_run_all(self) -> None:
        self._start(self._what.searched())

    def on_input_submitted(self) -> None:
        if self.view.search.text:
            self.action_run_all()

    def on_input_changed(self) -> None:
        if self._what.follows_git and not self.view.search.text:
            self._renew_watch()

    def action_rerun_last(self) -> None:
        self._start(self._what.again(), remember=False)

    def action_rerun_failed(self) -> None:
        self._start(self._what.defaults._replace(failed=True))

    def action_cancel(self) -> None:
        self.cancelling = bool(self.status.activity)
        self.controller.cancel()
        cancel_jobs(self, "mark")
        self.waiting_for_marks = None
        self._draw_lines()

    @_needs_the_marks
    def action_build(self) -> None:
        row, marks = self.view.tests.current, self.view.tests.marks
        on_unbuilt = isinstance(row, TestId) and not self.status.catalog.by_name[row.binary].built
        if on_unbuilt:  # a search for the program's name would hide its tests
            self.view.find("")
        request = self._what.selected() if marks or on_unbuilt else self._what.watched()
        self._start(request._replace(options=request.options._replace(build=True)))

    def action_skip_build(self) -> None:
        if self.status.is_building:
            self.controller.skip_build()

    def _watch(self, mode: str) -> None:
        def is_in_git(_: threading.Event) -> bool:
            root = self.workspace.project.root
            return bool(mode == "sources" and root and commit_of(root))

        def show(selection: Selection) -> None:
            self.view.take_change(selection.reasons)
            if selection.ranks and not self.status.activity:
                self.view.tests.go_to(0)

        def begin(in_git: bool) -> None:
            self._what.follows_git, self.view.change_dismissed = in_git, False
            self._renew_watch()
            start_job(self, "watch", lambda _: self.controller.watch(mode), lambda _: None)
            if mode:
                when = "Each save builds and" if mode == "sources" else "Each relink"
                tell(self, f"{when} runs {self._what.watched_in_words}.")
            if (request := self._what.watched()).only_affected and mode:
                start_job(self, "select", self._selection_job(request), show)
            elif not self._what.change:
                self.view.take_change({})

        mode = self._watch_mode = "" if mode == self._watch_mode else mode
        start_job(self, "watch", is_in_git, begin)

    @_needs_the_marks
    def action_watch(self) -> None:
        self._watch("programs")

    @_needs_the_marks
    def action_watch_sources(self) -> None:
        self._watch("sources")

    @_needs_the_marks
    def action_repeat(self) -> None:
        run_options.ask_repeat(self, self._what.selected(), self._start)

    def action_options(self) -> None:
        def keep(new: Request) -> None:
            self._what.set_defaults(new)
            self._renew_watch()
            self._reload()

        run_options.ask_options(self, self._what.defaults, keep)

    def _reload(self) -> None:
        self.controller.load(self._what.defaults.options)

    # Marks

    def _mark(self, marks: set[TestId], change: Request | None = None) -> None:
        self._what.change = change
        self.view.tests.set_marks(marks)
        self._renew_watch()
        self._draw_lines()

    @_needs_the_marks
    def action_mark(self) -> None:
        tests, marks = set(self.view.row_tests()), self.view.tests.marks
        self._mark(marks - tests if tests <= marks else marks | tests)
        self.view.tests.move(1)

    @_needs_the_marks
    def action_unmark_all(self) -> None:
        self._mark(set())
        self.view.take_change({})

    def _selection_job(self, request: Request) -> Callable[[threading.Event], Selection]:
        return partial(select, self.workspace, self.status.catalog, request)

    def _mark_selected_by(self, request: Request, what: str) -> None:
        def mark(selection: Selection) -> None:
            tests = list(selection.ranks or selection.seeds)
            self.view.change_dismissed = False
            self.view.take_change(selection.reasons)
            if tests:
                self.view.go_to(tests[0])
            self._mark(set(tests), request if request.only_affected else None)
            message = f"Marked {count(len(tests), 'test')} {what}.{' r runs them.' if tests else ''}"
            if selection.affected.everything and not request.top:
                message += f" That is all of them: {selection.affected.everything}"
            tell(self, message)
            waiting, self.waiting_for_marks = self.waiting_for_marks or [], None
            for action in waiting if tests else ():
                action()

        def refuse(message: str) -> None:
            self.waiting_for_marks = None
            tell(self, message, bad=True)

        self.waiting_for_marks = []
        cancel_jobs(self, "select")
        start_job(self, "mark", self._selection_job(request), mark, refuse)

    def action_select_file(self) -> None:
        files = {file for binary in self.status.catalog.binaries for file, _ in binary.places}
        lookups.choose_file(
            self.view, files, lambda file: self._mark_selected_by(Request(files=(file,)), f"in {file.name}")
        )

    def action_select_changed(self) -> None:
        self._mark_selected_by(Request(changed_since="HEAD"), "in the files changed in git")

    def action_select_affected(self) -> None:
        self._mark_selected_by(Request(affected_since="HEAD"), "that the changes can reach")

    def action_select_affected_by(self) -> None:
        run_options.ask_change(self, lambda request: self._mark_selected_by(request, "that it can reach"))

    # One test

    def action_copy_command(self) -> None:
        one_test.copy_command(self.view, self.status.catalog, self._what.defaults.options)

    def action_debug(self) -> None:
        one_test.debug(self.view, self.status.catalog, self._what.defaults.options)

    def action_backtrace(self) -> None:
        one_test.get_backtrace(self.view, self.controller, self._what.defaults.options)

    def action_bisect(self) -> None:
        one_test.find_culprits(self.view, self.controller, self._what.defaults.options)

    # Expectations, reports and other screens

    def action_record(self) -> None:
        tree, tests = self.status.tree, self.view.tests.tests_to_record()
        results = [judged.result for judged in filter(None, map(tree.result, tests)) if not tree.is_stale(judged)]
        writing.offer_change(self, lambda: baselines.record(self.workspace.judge(), results), self._reload)

    def action_prune(self) -> None:
        writing.offer_change(self, lambda: baselines.prune_build(self.workspace), self._reload)

    def action_save_report(self) -> None:
        writing.save_report(self, self.status.report_to_save())

    def action_export_filter(self) -> None:
        def export(cancel: threading.Event) -> tuple[str, list[str]]:
            return baselines.negative_filter(variant_view.view_of(self.workspace, cancel=cancel))

        start_job(self, "export", export, lambda exported: copy(self, exported[0], *exported[1]))

    def action_flags(self) -> None:
        lookups.show_flags(self.view, self.status.gpus or [])

    def action_switch_build(self) -> None:
        lookups.switch_build(self.view, lambda workspace: self.app.switch_screen(TestsScreen(workspace)))

    def action_matrix(self) -> None:
        self.app.push_screen(MatrixScreen(self.workspace, self.view.search.text))

    def action_triage(self) -> None:
        lookups.ask_for_report(self.view)

    def action_history(self) -> None:
        lookups.show_history(self.view)

    def action_compare(self) -> None:
        lookups.show_comparison(self.view)

    def action_slowest(self) -> None:
        lookups.show_slowest(self.view)

    def _run_partitioning_tests(self) -> None:
        panel, catalog = self.app.screen, self.status.catalog

        def run_unless(reason: str) -> None:
            if reason:
                tell(self, reason, bad=True)
            elif self.app.screen is panel:
                self.app.pop_screen()
                self.view.find(_PARTITIONING_TESTS)
                self.action_run_all()

        start_job(
            self,
            "partitioning",
            lambda _: variant_view.why_missing(self.workspace, catalog, _PARTITIONING_TESTS),
            run_unless,
        )

    def action_stats(self, model: Path | None = None) -> None:
        from orttui.ui.screens.stats import StatsScreen  # it loads onnx

        self.app.push_screen(StatsScreen(stats_context(self.workspace), self._run_partitioning_tests, model))


def _why_no_cases(binary: Binary) -> str:
    if not binary.built or binary.error:
        return "listing failed" if binary.built else "not built"
    return "runs as one row" if binary.note else "" if binary.registered else "not in CTest"
