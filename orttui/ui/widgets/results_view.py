"""Browsing results: a search, the tree, and the details and output of its row. A live build and a report share it."""

import os
import threading
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.message import Message
from textual.reactive import var
from textual.timer import Timer
from textual.widgets import Input

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import Group, ResultTree, State
from orttui.expect.summary import Place
from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.tests import Failure, Judged, OutputRef, TestCase, TestId
from orttui.model.text import count
from orttui.project.workspace import Workspace
from orttui.read.frames import Frame
from orttui.select.facts import TestFacts
from orttui.ui import outside, source_text
from orttui.ui.actions import RESULT_ACTIONS, bindings
from orttui.ui.details import group_details, group_summary, joined, place, registration_note, test_details
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.jobs import cancel_jobs, start_job, tell
from orttui.ui.looks import Piece
from orttui.ui.places import failure_places, places_of_death
from orttui.ui.widgets.folding_tree import TYPING_PAUSE_SECONDS
from orttui.ui.widgets.output_pager import OutputPager
from orttui.ui.widgets.search_bar import SEARCH_KEYS, SearchBar
from orttui.ui.widgets.test_tree import BY_RANK, ORDERS, TestTree
from orttui.ui.widgets.text_line import Banner, Details

_CURSOR_REST_SECONDS = 0.05


class Backtrace(NamedTuple):
    """What the debugger printed for one result, and the frame in it to look at."""

    judged: Judged
    text: bytes
    frame: Frame | None


class ResultsView(Vertical):
    """The search, the tree and the panes beside it."""

    ACTIONS = RESULT_ACTIONS
    BINDINGS = bindings(RESULT_ACTIONS)

    zoomed = var(False, init=False, toggle_class="-zoomed")

    class Left(Message):
        """Escape, with nothing more to step back from."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.banner, self.search = Banner(), SearchBar("words, op:Conv, ran:cuda or a filter")
        self.tests = TestTree(self.search.found.show)
        self.details, self.pager = Details(), OutputPager()
        self.pager.root = f"{root}{os.sep}" if (root := workspace.project.root) else ""
        self.by_cause = self.failures_only = self.only_change = False
        self.usually_by_cause = False
        self.reasons: Mapping[TestId, str] = {}
        """The tests of a change from the likeliest on, with the reason for each one's place."""
        self.change_dismissed = False
        """The user has left the change's view, so the next save does not bring it back."""
        self.build: tuple[OutputRef, list[Failure] | None] | None = None
        """A build's log to show in place of the row's output, with its errors once it has failed."""
        self.backtrace: Backtrace | None = None
        self._source_of: TestCase | None = None
        self._summarised: object = None
        self._typing: Timer | None = None

    def compose(self) -> ComposeResult:
        yield self.banner
        yield self.search
        yield Container(self.tests, Vertical(self.details, self.pager, id="right"), id="panes")

    @property
    def results(self) -> ResultTree:
        return self.tests.results

    @property
    def judged(self) -> Judged | None:
        """The result under the cursor."""
        return self.results.result(row) if isinstance(row := self.tests.current, TestId) else None

    def row_tests(self) -> list[TestId]:
        return list(self.tests.tests_in(self.tests.current)) if self.tests.current else []

    def show_results(self, results: ResultTree, facts: TestFacts) -> None:
        self.tests.results, self.tests.facts = results, facts
        self.tests.set_marks(set(filter(facts.catalog.case, self.tests.marks)))
        self.regroup()

    def show_troubles(self, errors: list[RunError], problems: list[Problem]) -> None:
        troubles = [(f"{error}\n{error.output[-3000:]}".strip(), "bad") for error in errors]
        self.banner.show_troubles(troubles + [(str(problem), "warn") for problem in problems])

    @property
    def _has_own_view(self) -> bool:
        """Whether the user has filtered, grouped or sorted the tests."""
        usual_order = BY_RANK if self.only_change else ORDERS[0]
        return self.failures_only or (self.by_cause and not self.usually_by_cause) or self.tests.order != usual_order

    def regroup(self) -> None:
        """Call it after the view's filters, grouping or order have changed."""
        tests = self.tests
        tests.groups = self.results.cause_groups() if self.by_cause else self.results.groups
        tests.narrow = self._in_view if self.failures_only or self.only_change else None
        subject = "causes" if self.by_cause else "failures" if self.failures_only else "tests"
        tests.subject = f"Affected {subject}" if self.only_change else subject.capitalize()
        tests.nothing_text = "No tests." if subject == "tests" else "No failures."
        if self.only_change and self._has_own_view:
            tests.way_out = "esc shows all affected"
        elif tests.narrow or (self.by_cause and self._has_own_view):
            tests.way_out = "esc shows all"
        else:
            tests.way_out = "esc steps back" if self._has_own_view else ""
        tests.find(self.search.text)

    def _in_view(self, leaf: Group, names: list[str]) -> list[str]:
        if self.failures_only and not leaf.counts[State.RED]:
            return []
        tests: Iterable[TestId] = (TestId(leaf.binary, name) for name in names)
        if self.only_change:
            tests = filter(self.reasons.__contains__, tests)
        return [test.name for test in tests if not self.failures_only or self.results.state(test) is State.RED]

    def take_change(self, reasons: Mapping[TestId, str]) -> None:
        """Shows only these tests, in this order, unless the user has left that view. With none, it shows all."""
        self.reasons, self.tests.ranks = reasons, {test: number for number, test in enumerate(reasons, 1)}
        self.show_only_change(bool(reasons) and not self.change_dismissed)

    def show_only_change(self, wanted: bool) -> None:
        if wanted != self.only_change:
            self.tests.order = BY_RANK if wanted else ORDERS[0]
        elif not wanted:
            return
        self.only_change = wanted
        self.regroup()

    def _leave_view(self) -> None:
        if not self._has_own_view:
            self.change_dismissed, self.only_change = self.only_change, False
        self.by_cause = self.usually_by_cause and not self.tests.hidden
        self.failures_only, self.tests.order = False, BY_RANK if self.only_change else ORDERS[0]
        self._regroup_around_cursor()

    def _regroup_around_cursor(self) -> None:
        row = self.tests.current
        self.regroup()
        if isinstance(row, TestId):
            self.tests.reveal(row)

    def find(self, text: str) -> None:
        self.search.input.value = text
        self.tests.find(text)

    def go_to(self, test: TestId) -> None:
        self.search.input.value, self.by_cause, self.failures_only = "", False, False
        self.show_only_change(self.only_change and test in self.reasons)
        self.regroup()
        self.tests.reveal(test)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value == self.search.input.value and self.search.text != self.tests.search.text:
            self.tests.find(self.search.text)
            # The other panes wait for a pause, as drawing them would double the delay of each key.
            if self._typing:
                self._typing.stop()
            self._typing = self.set_timer(TYPING_PAUSE_SECONDS, self._stop_typing)

    def _stop_typing(self) -> None:
        self._typing = None
        self.draw_details()

    def on_input_submitted(self) -> None:
        self.screen.set_focus(self.tests)

    def on_row_list_moved(self) -> None:
        self.draw_details()

    on_descendant_focus = on_row_list_moved

    def on_row_list_chosen(self) -> None:
        self.pager.focus()

    def redraw(self) -> None:
        self.tests.redraw()
        self.draw_details()

    def draw_details(self) -> None:
        if self._typing and self.search.input.has_focus:
            return
        row = self.tests.current
        test = self._running_in(row) if isinstance(row, Group) else row
        source_of, summarised, self._source_of, self._summarised = self._source_of, self._summarised, None, None
        if self.build:
            output, errors = self.build
            lines = [[(f"{place(error.file, error.line)}: ", "bad"), (error.text, "")] for error in (errors or [])[:8]]
            hint = [
                (
                    "x cancels, K runs the programs as they are"
                    if errors is None
                    else "e opens an error, esc closes this",
                    "dim",
                )
            ]
            self.details.show("Building" if errors is None else "The build failed", joined([*lines, hint]))
            self.pager.show("Build log", output, follow=errors is None)
        elif test:
            self._draw_test(test, source_of)
        elif isinstance(row, Group):
            self.details.show(row.label if row.binary else row.label.partition(":")[0], group_details(self.tests, row))
            facts = self.tests.facts
            self._summarised = (row, row.changes, self.tests.search, facts and facts.operators is None)
            if self._summarised != summarised:
                self.pager.show_pieces("Summary", group_summary(self.tests, row))
        else:
            self.details.show("Details", [])
            self.pager.show("Output", b"")
        if source_of and not self._source_of:
            cancel_jobs(self, "source")

    def _running_in(self, group: Group) -> TestId | None:
        suites = ((test, self.results.suite(test)) for test in self.results.running)
        return next((test for test, suite in suites if suite and group in (suite, suite.parent)), None)

    def _backtrace_of(self, judged: Judged | None) -> Backtrace | None:
        return self.backtrace if self.backtrace and self.backtrace.judged is judged else None

    def _draw_test(self, test: TestId, source_shown: TestCase | None) -> None:
        facts, judged = self.tests.facts, self.results.result(test)
        operators = (facts and facts.operators) or {}
        backtrace = self._backtrace_of(judged)
        frame = backtrace.frame if backtrace else None
        chosen = f"number {self.tests.ranks[test]:,}: {self.reasons[test]}" if test in self.reasons else ""
        pieces = test_details(self.results, test, operators.get(test, ()), chosen, frame)
        self.details.show(test.name, pieces + registration_note(facts.catalog if facts else None, test))
        case, result = facts.catalog.case(test) if facts else None, judged.result if judged else None
        if backtrace:
            self.pager.show("Backtrace", backtrace.text, frame=backtrace.frame)
        elif test in self.results.running:
            self.pager.show("Output", self.results.running[test] or b"", follow=True)
        elif result and (result.output or result.excerpt or result.failures):
            kept = result.excerpt or "\n\n".join(map(str, result.failures))
            self.pager.show("Output", result.output or kept.encode(errors="replace"))
        elif case and case.file:
            self._source_of = case
            if case != source_shown:
                self._show_source(case)
        else:
            self.pager.show("Output", b"")

    def _show_source(self, case: TestCase) -> None:
        def read(cancel: threading.Event) -> list[Piece]:
            return [] if cancel.wait(_CURSOR_REST_SECONDS) else source_text.test_source(self.workspace, case)

        def show(pieces: list[Piece]) -> None:
            if case == self._source_of:
                self.pager.show_pieces(f"Source, {PurePath(case.file).name}:{case.line}", pieces)

        self.pager.show_pieces("Source", [(" ", "")])
        start_job(self, "source", read, show, lambda message: show([(message, "dim")]))

    def footer_keys(self, *own: str) -> list[str]:
        """The keys that apply now, around the screen's own."""
        if self.search.input.has_focus:
            return [*SEARCH_KEYS, "back"]
        if self.pager.has_focus:
            return ["search", "next_match", "copy_page", "zoom", "edit", "back"]
        judged = self.judged
        failed = ["edit"] if (judged and judged.judgement.red) or (self.build and self.build[1]) else []
        troubles = ["problems"] if self.banner.display else []
        reds = ["next_failure", "failures_only"] if self.results.reds else []
        troubles += ["back"] if self.tests.way_out else []
        return list(
            dict.fromkeys([*failed, *own[:3], "filter", *reds[:1], *troubles, *own[3:], *reds, "by_cause", "sort"])
        )

    def action_filter(self) -> None:
        self.screen.set_focus(self.search.input)

    def action_switch_pane(self) -> None:
        if not self.zoomed:
            self.screen.set_focus(self.tests if self.screen.focused is self.pager else self.pager)

    def action_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.screen.set_focus(self.pager if self.zoomed else self.tests)

    def action_back(self) -> None:
        self.zoomed = False
        if self.screen.focused is not self.tests:
            self.screen.set_focus(self.tests)
        elif self.build and self.build[1] is not None:
            self.build = None
            self.draw_details()
        elif self.search.text and not (self.tests.hidden and not self.tests.rows):
            self.find("")
        elif self._has_own_view or self.only_change or self.tests.hidden:
            self._leave_view()
        elif self.banner.display:
            self.banner.dismiss()
        else:
            self.post_message(self.Left())

    def action_sort(self) -> None:
        orders = (BY_RANK, *ORDERS) if self.only_change else ORDERS
        self.tests.order = orders[(orders.index(self.tests.order) + 1) % len(orders)]
        self.regroup()

    def action_failures_only(self) -> None:
        self.failures_only = not self.failures_only
        self._regroup_around_cursor()

    def action_by_cause(self) -> None:
        self.by_cause = not self.by_cause
        self.regroup()

    def action_next_failure(self, *, backwards: bool = False) -> None:
        if self.tests.go_to_failure(backwards=backwards):
            return
        hidden = self.results.reds - sum(self.tests.totals(top).counts[State.RED] for top in self.tests.groups)
        more = f" The search or the view hides {count(hidden, 'failure')}; esc steps back." if hidden > 0 else ""
        tell(self, f"There is no other failure here.{more}")

    def action_previous_failure(self) -> None:
        self.action_next_failure(backwards=True)

    def action_edit(self) -> None:
        row, facts = self.tests.current, self.tests.facts
        if self.build and self.build[1]:
            errors = [Place(error.text, error.file, error.line) for error in self.build[1]]
            outside.offer_places(self, self.workspace, errors)
        elif row and facts and (test := next(self.tests.tests_in(row), None)):
            self._edit_test(facts.catalog, test)

    def _edit_test(self, catalog: Catalog, test: TestId) -> None:
        """From the tree, a crash opens where it happened. From the output, every frame is offered."""
        judged = self.results.result(test)
        result, backtrace = judged.result if judged else None, self._backtrace_of(judged)
        text = backtrace.text if backtrace else b""
        places = failure_places(catalog, test, result, text)
        if result and places_of_death(result, text) and not self.pager.has_focus:
            outside.open_editor(self, self.workspace, [place[1:] for place in places])
        else:
            outside.offer_places(self, self.workspace, places)

    def on_output_pager_frame_chosen(self, event: OutputPager.FrameChosen) -> None:
        outside.open_editor(self, self.workspace, [(event.frame.file, event.frame.line)])

    def action_problems(self) -> None:
        lines = [(f"{text}\n", tone) for text, tone in self.banner.troubles]
        self.app.push_screen(TextDialog("Problems", lines or [("There are none.", "")]))
