"""Browsing results: the part that a live build and an opened report have in common."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widgets import Static

from orttui.model.machine import Problem
from orttui.model.report import GREEN, Report
from orttui.model.tests import OutputRef, TestCase, TestId
from orttui.ui.action import Action, bindings
from orttui.ui.actions import BOARD_ACTIONS
from orttui.ui.background import in_background, tell
from orttui.ui.commands.outside import open_editor
from orttui.ui.details import group_details, place, test_details
from orttui.ui.dialogs.form import Field, FormDialog
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.filtered_screen import FilteredScreen
from orttui.ui.looks import Piece, content
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.output_pager import OutputPager
from orttui.ui.widgets.test_tree import TestTree
from orttui.ui.widgets.text_line import TextLine
from orttui.workspace.board import Board, Group, State
from orttui.workspace.workspace import Workspace

WIDE_COLUMNS = 130


class BoardScreen(FilteredScreen):
    ACTIONS: ClassVar[tuple[Action, ...]] = BOARD_ACTIONS
    BINDINGS = bindings(BOARD_ACTIONS)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_COLUMNS, "-wide")]
    DEFAULT_CSS = """
    BoardScreen #problems { display: none; }
    BoardScreen #panes { height: 1fr; }
    BoardScreen #left { height: 11fr; }
    BoardScreen #right { height: 10fr; border-top: solid $panel-lighten-2; }
    BoardScreen #details { height: auto; max-height: 70%; padding: 0 1; }
    BoardScreen.-wide #panes { layout: horizontal; }
    BoardScreen.-wide #left { height: 1fr; width: 5fr; }
    BoardScreen.-wide #right { height: 1fr; width: 4fr; border-top: none; }
    BoardScreen.-wide #details { max-height: 50%; }
    BoardScreen.-zoomed #left { display: none; }
    BoardScreen.-zoomed #details { max-height: 2; }
    """

    def __init__(self, workspace: Workspace) -> None:
        self.tests = TestTree()
        super().__init__(self.tests)
        self.workspace = workspace
        self.report: Report | None = None
        self.problems: list[Problem] = []
        self.by_cause = False
        self.pager, self.problem_line = OutputPager(), TextLine("problems")
        self.details = Static(id="details")
        self._details: list[Piece] = []

    @property
    def board(self) -> Board:
        return self.tests.board

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.problem_line
        yield from self.filter_row()
        yield Container(
            Vertical(self.heading, self.tests, id="left"),
            Vertical(self.details, self.pager, id="right"),
            id="panes",
        )
        yield self.status
        yield KeyBar()

    def on_resize(self) -> None:
        self.call_after_refresh(lambda: self.heading.show(TestTree.heading(self.tests.size.width - 1)))

    def regroup(self) -> None:
        self.tests.groups = self.board.cause_groups() if self.by_cause else self.board.groups
        self.tests.empty_text = "No failures." if self.by_cause or self.tests.narrow else "No tests."
        self.refilter()

    def case_of(self, test: TestId) -> TestCase | None:
        return None

    def focus_test(self) -> TestId | None:
        """The test under the cursor; on a group, one of its tests that is running."""
        row = self.tests.current
        if not isinstance(row, Group):
            return row
        running = (
            test
            for test in list(self.board.running)
            if (suite := self.board.suite(test)) and row in (suite, suite.parent)
        )
        return next(running, None)

    def show_details(self, pieces: list[Piece], output: OutputRef | bytes, *, live: bool = False) -> None:
        if pieces != self._details:
            self._details, text = pieces, content(*pieces)
            # Laying the screen out again costs more than drawing it, so do it only for another height.
            height = text.get_height(self.details.styles.get_rules(), max(1, self.details.size.width))
            self.details.update(text, layout=height != self.details.size.height)
        self.pager.show(output, follow=live)

    def draw_details(self) -> None:
        row, test = self.tests.current, self.focus_test()
        if test is None:
            self.show_details(group_details(row) if isinstance(row, Group) else [], b"")
            return
        case, judged = self.case_of(test), self.board.results.get(test)
        pieces = test_details(
            self.board, test, place(case.file, case.line) if case else "", brief=not self.has_class("-wide")
        )
        if judged:
            self.show_details(
                pieces,
                judged.result.output
                or (judged.result.excerpt or "\n\n".join(map(str, judged.result.failures))).encode(errors="replace"),
            )
        else:
            self.show_details(pieces, self.board.running.get(test) or b"", live=True)

    def on_row_list_moved(self) -> None:
        self.draw_details()

    def on_test_tree_test_chosen(self) -> None:
        self.pager.focus()

    def trouble(self) -> list[Piece]:
        errors = self.report.errors if self.report else []
        return [(f"{error}\n{error.output[-3000:]}".strip(), "bad") for error in errors] + [
            (str(one), "warn") for one in self.problems
        ]

    def draw_problems(self) -> None:
        trouble = self.trouble()
        self.problem_line.display = bool(trouble)
        for text, tone in trouble[:1]:
            lead = f"! (1 of {len(trouble)}) " if len(trouble) > 1 else "! "
            self.problem_line.show((lead + text.partition("\n")[0], tone))

    def verdict_pieces(self) -> list[Piece]:
        if self.report is None:
            return []
        green = self.report.exit_status == GREEN
        return [
            (("✓ " if green else "✗ ") + self.report.verdict_line, "good" if green else "bad"),
            (f"  {self.report.counts_line}", ""),
        ]

    def action_filter(self) -> None:
        self.set_focus(self.filter_input)

    def action_switch_pane(self) -> None:
        if not self.has_class("-zoomed"):
            self.set_focus(self.tests if self.focused is self.pager else self.pager)

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self.set_focus(self.pager if self.has_class("-zoomed") else self.tests)

    def action_back(self) -> None:
        self.remove_class("-zoomed")
        if not self.step_back():
            self.leave()

    def leave(self) -> None:
        pass

    def _only_red(self, group: Group, names: list[str]) -> list[str]:
        return (
            [name for name in names if self.board.state(TestId(group.binary, name)) is State.RED]
            if group.counts[State.RED]
            else []
        )

    def action_failures_only(self) -> None:
        self.tests.narrow = None if self.tests.narrow else self._only_red
        self.regroup()

    def action_by_cause(self) -> None:
        self.by_cause = not self.by_cause
        self.regroup()

    def _red_tests(self) -> Iterator[tuple[bool, TestId]]:
        """Each red test in the tree's order, and whether it comes after the cursor."""
        row, passed = self.tests.current, False
        for top in self.tests.groups:
            for leaf in top.children or (top,):
                passed = passed or row in (top, leaf)
                if leaf.counts[State.RED] or (
                    isinstance(row, TestId) and leaf.binary == row.binary and row.name in leaf.names
                ):
                    for test in self.tests.tests_in(leaf):
                        if test == row:
                            passed = True
                        elif self.board.state(test) is State.RED:
                            yield passed, test

    def go_to_failure(self, *, backwards: bool) -> None:
        ordered = [test for _, test in sorted(self._red_tests(), key=lambda pair: not pair[0])]
        if ordered:
            self.tests.reveal(ordered[-1 if backwards else 0])
        else:
            tell(self, "There is no other failure here.")

    def action_next_failure(self) -> None:
        self.go_to_failure(backwards=False)

    def action_previous_failure(self) -> None:
        self.go_to_failure(backwards=True)

    def places(self) -> list[tuple[str, int]]:
        """Where the editor may open, the best first."""
        test = next(self.tests.tests_in(self.tests.current), None) if self.tests.current else None
        judged, case = (self.board.results.get(test), self.case_of(test)) if test else (None, None)
        failures = [(one.file, one.line) for one in judged.result.failures] if judged else []
        return failures + ([(case.file, case.line)] if case else [])

    def action_edit(self) -> None:
        open_editor(self, self.workspace, self.places())

    def action_problems(self) -> None:
        lines = [(f"{text}\n", tone) for text, tone in self.trouble()]
        self.app.push_screen(TextDialog("Problems", lines or [("There are none.", "")]))

    def action_save_report(self) -> None:
        from orttui.workspace.reports import write_by_suffix

        report = self.report
        if report is None:
            tell(self, "There is no run to save yet.")
            return

        def save(values: list[str] | None) -> None:
            if values:
                path = Path(values[0]).expanduser().absolute()
                in_background(self, lambda: write_by_suffix(report, path), lambda _: tell(self, f"Saved {path}"))

        form = FormDialog("Save the report: .xml, .md or .json", [Field("File", "orttui-report.xml")])
        self.app.push_screen(form, save)
