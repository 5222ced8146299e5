"""The tests screen's actions."""

from dataclasses import replace
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.tests import TestId
from orttui.model.text import count
from orttui.ui.action import bindings
from orttui.ui.actions import BOARD_ACTIONS, RUN_ACTIONS
from orttui.ui.background import in_background, tell
from orttui.ui.commands import run_options
from orttui.ui.commands.outside import open_editor, run_outside
from orttui.ui.running_screen import RunningScreen
from orttui.workspace.board import State
from orttui.workspace.request import Request, of_tests, select
from orttui.workspace.workspace import Workspace

_PARTITIONING_TESTS = "SessionStateTest.TestResourceAwarePartitioning*"


class TestsScreen(RunningScreen):
    """Each action imports what it needs, so that the screen opens quickly."""

    ACTIONS = RUN_ACTIONS + BOARD_ACTIONS
    BINDINGS = bindings(RUN_ACTIONS)

    def _selected(self) -> list[TestId]:
        if self.tests.marks:
            return sorted(self.tests.marks)
        return list(self.tests.tests_in(self.tests.current)) if self.tests.current else []

    def _seed_of(self, tests: list[TestId]) -> int | None:
        """That of a failure among them, so that running it again reproduces it."""
        red = (self.board.results.get(test) for test in tests if self.board.state(test) is State.RED)
        return next((judged.result.seed for judged in red if judged), None)

    def _selection_request(self) -> Request:
        tests = self._selected()
        request = replace(self.defaults, filter=self.filter_input.value.strip(), seed=self._seed_of(tests))
        return of_tests(request, self.desk.catalog, tests)

    def _mark(self, marks: set[TestId]) -> None:
        self.tests.set_marks(marks)
        self.draw_status()

    def action_mark(self) -> None:
        tests = set(self.tests.tests_in(self.tests.current))
        self._mark(self.tests.marks - tests if tests <= self.tests.marks else self.tests.marks | tests)
        self.tests.move(1)

    def action_unmark_all(self) -> None:
        self._mark(set())

    def action_run_selection(self) -> None:
        self.start(self._selection_request())

    def action_run_all(self) -> None:
        self.start(replace(self.defaults, filter=self.filter_input.value.strip()))

    def on_input_submitted(self) -> None:
        if self.filter_input.value.strip():
            self.action_run_all()

    def action_rerun_last(self) -> None:
        repeating = self.last_request.options if self.last_request else self.defaults.options
        options = replace(self.defaults.options, repeat=repeating.repeat, until_failure=repeating.until_failure)
        self.start(replace(self.defaults, options=options, last=True), remember=False)

    def action_rerun_failed(self) -> None:
        self.start(replace(self.defaults, failed=True))

    def action_cancel(self) -> None:
        self.cancel()

    def action_build(self) -> None:
        row = self.tests.current
        on_unbuilt = isinstance(row, TestId) and not self.desk.catalog.by_name[row.binary].built
        if on_unbuilt:  # a filter for the program's name would hide its tests
            self.filter_input.value = ""
        self.start(self._selection_request() if self.tests.marks or on_unbuilt else self.current_request(), build=True)

    def action_watch(self) -> None:
        self.watch_for_changes("programs")

    def action_watch_sources(self) -> None:
        self.watch_for_changes("sources")

    def action_repeat(self) -> None:
        run_options.ask_repeat(self, self._selection_request(), self.start)

    def action_options(self) -> None:
        def keep(request: Request) -> None:
            self.defaults = request
            if self.last_request:
                self.last_request = replace(
                    self.last_request,
                    options=request.options,
                    shard=request.shard,
                    expected_failures=request.expected_failures,
                )
            self.draw_status()

        run_options.ask_options(self, self.defaults, keep)

    def _mark_selected_by(self, request: Request, what: str) -> None:
        def mark(tests: list[TestId]) -> None:
            self._mark(set(tests))
            tell(self, f"Marked {count(len(tests), 'test')} in {what}." + " r runs them." * bool(tests))
            if tests:
                self.tests.reveal(tests[0])

        in_background(self, lambda: list(select(self.workspace, self.desk.catalog, request).seeds), mark)

    def action_select_file(self) -> None:
        from orttui.ui.commands.lookups import choose_file

        def chosen(file: Path) -> None:
            self._mark_selected_by(Request(files=(file,)), file.name)

        choose_file(self, {file for binary in self.desk.catalog.binaries for file, _ in binary.places}, chosen)

    def action_select_changed(self) -> None:
        self._mark_selected_by(Request(changed_since="HEAD"), "the files changed in git")

    def _hand_over(self, *, debug: bool) -> None:
        from orttui.workspace.external import debugger_call, reproduce_line

        tests = list(self.tests.tests_in(self.tests.current)) if self.tests.current else []
        if not tests:
            return
        binary, judged = self.desk.catalog.by_name[tests[0].binary], self.board.results.get(tests[0])
        names = [test.name for test in tests if test.binary == binary.name]
        seed = self._seed_of(tests) or (judged.result.seed if judged else self.defaults.options.seed)
        try:
            if debug:
                run_outside(self, *debugger_call(self.workspace, binary, names, seed, self.defaults.options))
            else:
                line = reproduce_line(self.workspace, binary, names, seed, self.defaults.options)
                self.app.copy_to_clipboard(line)
                tell(self, f"Copied: {line[:600]}")
        except OrttuiError as error:
            tell(self, str(error), bad=True)

    def action_copy_command(self) -> None:
        self._hand_over(debug=False)

    def action_debug(self) -> None:
        self._hand_over(debug=True)

    def action_edit(self) -> None:
        from orttui.ui.commands.lookups import pick

        errors = self.desk.build_log.errors if self.desk.build_log else []
        places = [(error.file, error.line) for error in errors]
        if len(errors) > 1:
            choices = [
                ((f"{Path(one.file).name}:{one.line}: {one.text}", ""), [(one.file, one.line)]) for one in errors
            ]
            pick(
                self,
                "Compiler errors",
                lambda: choices,
                lambda chosen: open_editor(self, self.workspace, chosen),
                "edit",
            )
        else:
            open_editor(self, self.workspace, places or self.places())

    def action_back(self) -> None:
        if self.desk.build_log and not self.busy and self.focused is self.tests:
            self.desk.build_log = None
            self.redraw()
        else:
            super().action_back()

    def _rejudge(self) -> None:
        self.job(lambda: self.desk.restore(self.defaults))

    def action_record(self) -> None:
        from orttui.ui.commands.expectations import offer_change
        from orttui.workspace.baselines import record

        tests = self.tests.marks or set(self.tests.tests_in())
        results = [
            one.result
            for test, one in list(self.board.results.items())
            if test in tests and not self.board.is_stale(test)
        ]
        offer_change(self, lambda: record(self.workspace.judge(), results), self._rejudge)

    def action_prune(self) -> None:
        from orttui.ui.commands.expectations import offer_change
        from orttui.workspace.baselines import prune_build

        offer_change(self, lambda: prune_build(self.workspace), self._rejudge)

    def action_export_filter(self) -> None:
        from orttui.workspace.baselines import negative_filter
        from orttui.workspace.variant_view import view_of

        def copy(exported: tuple[str, list[str]]) -> None:
            self.app.copy_to_clipboard(exported[0])
            tell(self, "\n".join([f"Copied: {exported[0][:300]}", *exported[1][:3]]))

        in_background(self, lambda: negative_filter(view_of(self.workspace)), copy)

    def action_flags(self) -> None:
        from orttui.ui.commands.lookups import show_flags

        show_flags(self, self.gpus or [])

    def action_switch_build(self) -> None:
        from orttui.ui.commands.lookups import switch_build

        def switch(workspace: Workspace) -> None:
            self.app.switch_screen(TestsScreen(workspace))

        switch_build(self, switch)

    def action_matrix(self) -> None:
        from orttui.ui.matrix_screen import MatrixScreen

        self.app.push_screen(MatrixScreen(self.workspace, self.filter_input.value))

    def action_triage(self) -> None:
        from orttui.ui.commands.lookups import ask_for_report

        ask_for_report(self)

    def action_history(self) -> None:
        from orttui.ui.commands.lookups import show_history

        show_history(self)

    def action_compare(self) -> None:
        from orttui.ui.commands.lookups import show_comparison

        show_comparison(self)

    def action_slowest(self) -> None:
        from orttui.ui.commands.lookups import show_slowest

        show_slowest(self)

    def _run_partitioning_tests(self) -> None:
        from orttui.workspace.variant_view import why_missing

        panel = self.app.screen

        def run_unless(reason: str) -> None:
            if reason:
                tell(self, reason, bad=True)
            elif self.app.screen is panel:
                self.app.pop_screen()
                self.filter_input.value = _PARTITIONING_TESTS
                self.action_run_all()

        in_background(self, lambda: why_missing(self.workspace, self.desk.catalog, _PARTITIONING_TESTS), run_unless)

    def action_stats(self) -> None:
        from orttui.ui.stats.screen import StatsScreen
        from orttui.workspace.stats_context import stats_context

        self.app.push_screen(StatsScreen(stats_context(self.workspace), self._run_partitioning_tests))
