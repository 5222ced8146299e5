"""Binaries, suites and tests, with what was expected beside what happened."""

from rich.cells import cell_len
from textual.message import Message

from orttui.model.report import status_of
from orttui.model.tests import Expected, Outcome, TestId, Verdict
from orttui.model.text import duration
from orttui.ui.looks import STATE_LOOKS, Piece, group_look, result_look, tally
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit
from orttui.workspace.board import Board, Group, State

_EXPECTED_WIDTH = 10
_ACTUAL_WIDTH = 20


class TestTree(FoldingTree):
    class TestChosen(Message):
        pass

    def __init__(self) -> None:
        super().__init__(id="tree")
        self.board = Board({})
        self.marks: set[TestId] = set()
        self.marked_groups: set[Group | None] = set()
        self.stale: set[Group | None] = set()
        self.notes: dict[str, str] = {}
        """Why a binary has no cases, by its name."""

    def set_marks(self, marks: set[TestId]) -> None:
        self.marks = marks
        suites = {self.board.suite(test) for test in marks}
        self.marked_groups = suites | {suite.parent for suite in suites if suite}
        self.redraw()

    def action_choose(self) -> None:
        if isinstance(self.current, TestId):
            self.post_message(self.TestChosen())
        else:
            super().action_choose()

    @staticmethod
    def heading(width: int) -> str:
        return fit("   test", width - _EXPECTED_WIDTH - _ACTUAL_WIDTH) + fit(" expected", _EXPECTED_WIDTH) + " actual"

    def _group_columns(self, group: Group) -> tuple[Piece, str, Piece, list[Piece]]:
        shown = self.shown_size(group)
        size = f"{shown}" if shown == group.size else f"{shown}/{group.size}"
        expected = f"{group.expected_failures} fail" if group.expected_failures else ""
        look = group_look(group)
        if group in self.stale and look[1] not in ("bad", "note"):
            look = ("↺", "dim")
        return look, size, (expected, "warn"), tally(group)

    def _test_columns(self, test: TestId) -> tuple[Piece, str, Piece, list[Piece]]:
        judged, state = self.board.results.get(test), self.board.state(test)
        expected = self.board.expectation(test).expected
        if judged and judged.judgement.verdict is Verdict.XFAIL and expected is Expected.PASS:
            expected = Expected.FAIL  # a rule by signature speaks only after the run
        wanted = (expected.value, "dim" if expected in (Expected.PASS, Expected.DISABLED) else "warn")
        if judged is None or state in (State.RUNNING, State.QUEUED):
            if state is State.NONE and (note := self.notes.get(test.binary)):
                return ("!", "warn"), "", ("unknown", "dim"), [(f" {note}", "warn")]
            return (
                STATE_LOOKS[state],
                "",
                wanted,
                [("" if state is State.NONE else f" {state}", STATE_LOOKS[state][1])],
            )
        look, result = result_look(judged), judged.result
        actual = [(f" {status_of(judged)}", look[1])]
        if self.board.is_stale(test):
            return (
                look if state is State.RED else ("↺", "dim"),
                "",
                wanted,
                [(f" {status_of(judged)} (old)", "dim")],
            )
        if result.notices and result.outcome is Outcome.PASS:
            actual.append(("*", "warn"))
        if result.outcome not in (Outcome.DISABLED, Outcome.NOT_RUN):
            actual.append((f" {duration(result.ms / 1000)}", "dim"))
        return look, "", wanted, actual

    def pieces(self, row: Row, width: int) -> list[Piece]:
        if isinstance(row, Group):
            look, size, expected, actual = self._group_columns(row)
            marked, tone = row in self.marked_groups, "" if row.parent else "strong"
        else:
            look, size, expected, actual = self._test_columns(row)
            marked, tone = row in self.marks, ""
        lead, size = self.lead(row), f" {size}" * bool(size)
        room = width - len(lead) - 3 - _EXPECTED_WIDTH - _ACTUAL_WIDTH
        is_cause = isinstance(row, Group) and not row.binary
        if is_cause:  # a reason needs the room more than the columns do
            room, actual = room + _EXPECTED_WIDTH + _ACTUAL_WIDTH, []
        label = fit(self.label(row), room - len(size)).rstrip()
        return [
            ("●" if marked else " ", "note"),
            (lead, "dim"),
            (f"{look[0]} ", look[1]),
            (label, tone),
            (fit(size, room - cell_len(label)), "dim"),
            (fit(f" {expected[0]}", _EXPECTED_WIDTH), expected[1]),
            *actual,
        ]
