"""Binaries, suites and tests, with what was expected beside what happened."""

from collections.abc import Callable
from typing import NamedTuple

from rich.cells import cell_len
from textual.reactive import var

from orttui.controller.result_tree import Group, ResultTree, State
from orttui.model.report import status_of
from orttui.model.sessions import besides_cpu, places_of
from orttui.model.tests import EXPECTED_TO_FAIL, UNRUN, Expected, Outcome, TestId, Verdict
from orttui.model.text import duration
from orttui.ui.looks import STALE_LOOK, STATE_LOOKS, Piece, expected_word, group_look, result_look, tally
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit, fit_name

ORDERS = ("name", "status", "time")
_EXPECTED_WIDTH = 11
_ACTUAL_WIDTH = 20
_RANKS = {state: rank for rank, state in enumerate(State)}


class Totals(NamedTuple):
    """Of the tests in a group that are shown."""

    size: int
    counts: dict[State, int]
    stale: int
    expected_failures: int


class TestTree(FoldingTree):
    """A tree with each test's expected status and its result."""

    order = var(ORDERS[0], init=False)

    def __init__(self, show_found: Callable[[Piece], object]) -> None:
        super().__init__(show_found, "pane")
        self.results = ResultTree({})
        self.marks: set[TestId] = set()
        self.notes: dict[str, str] = {}
        """Why a binary has no cases, by its name."""
        self._marked_groups: set[Group | None] = set()
        self._totals: dict[Group, tuple[object, Totals]] = {}

    def set_marks(self, marks: set[TestId]) -> None:
        self.marks = marks
        suites = set(map(self.results.suite, marks))
        self._marked_groups = suites | {suite.parent for suite in suites if suite}
        self.redraw()

    def tests_to_record(self) -> list[TestId]:
        """The marked tests; else those of the cause under the cursor; else all that are shown."""
        row = self.current
        cause = row if isinstance(row, Group) and not row.binary else None
        return list(self.marks or dict.fromkeys(self.tests_in(cause)))

    def find(self, text: str) -> None:
        self._totals = {}
        super().find(text)

    def watch_order(self) -> None:
        self.flatten()
        self.on_resize()

    def on_resize(self) -> None:
        # The top edge names the columns, which saves a row.
        edge, inset = "━" if self.has_focus else "─", 3 if self.styles.border_left[0] else 2
        title = f"Tests by {self.order} ".ljust(self.size.width - _EXPECTED_WIDTH - _ACTUAL_WIDTH - inset, edge)
        self.set_title(f"{title} expected {edge} actual")

    def watch_has_focus(self, _has_focus: bool) -> None:
        super().watch_has_focus(_has_focus)
        self.on_resize()

    def in_order(self, groups: list[Group]) -> list[Group]:
        if self.order == "time":
            return sorted(groups, key=lambda group: -group.ms)
        if self.order == "status":
            return sorted(groups, key=lambda group: [-group.counts[state] for state in State])
        return groups

    def tests_in_order(self, leaf: Group) -> list[TestId]:
        tests, results = super().tests_in_order(leaf), self.results
        if self.order == "time":
            tests.sort(key=lambda test: -judged.result.ms if (judged := results.results.get(test)) else 0)
        elif self.order == "status":
            tests.sort(key=lambda test: _RANKS[results.state(test)])
        return tests

    def totals(self, group: Group) -> Totals:
        size = self.shown_size(group)
        if size == group.size:
            return Totals(size, group.counts, group.stale, group.expected_failures)
        version = (group.changes, group.stale)
        if group not in self._totals or self._totals[group][0] != version:
            self._totals[group] = version, self._count(group, size)
        return self._totals[group][1]

    def _count(self, group: Group, size: int) -> Totals:
        """This runs on each key, so tests are read one by one only in suites where they differ."""
        counts = dict.fromkeys(State, 0)
        stale = failures = 0
        results = self.results
        for part in [group] if group.common_state() else group.leaves():
            if not (shown := self.shown_size(part)):
                continue
            if state := part.common_state():
                counts[state] += shown
                stale += shown if part.stale else 0
                continue
            for test in self.tests_in(part):
                counts[results.state(test)] += 1
                stale += bool(part.stale) and results.is_stale(results.results.get(test))
                failures += bool(part.expected_failures) and results.expectation(test).expected in EXPECTED_TO_FAIL
        del counts[State.NONE]
        return Totals(size, counts, stale, failures)

    def _group_columns(self, group: Group) -> tuple[Piece, str, Piece, list[Piece]]:
        size, counts, stale, failures = self.totals(group)
        amount = f" {size}" if size == group.size else f" {size}/{group.size}"
        actual = [(f" {duration(group.ms / 1000)}", "dim")] if self.order == "time" and group.ms else tally(counts)
        if stale and stale == sum(counts.values()):
            actual = [(text, tone if tone == "bad" else "dim") for text, tone in actual]
        if note := self.notes.get(group.binary) if not (group.parent or actual) else "":
            actual = [(f" {note}", "dim")]
        return group_look(counts, size, stale), amount, (f"{failures} fail" if failures else "", "warn"), actual

    def _test_columns(self, test: TestId) -> tuple[Piece, str, Piece, list[Piece]]:
        judged, state, expectation = self.results.result(test), self.results.state(test), self.results.expectation(test)
        if judged and judged.judgement.verdict is Verdict.XFAIL and expectation.expected is Expected.PASS:
            expectation = expectation._replace(expected=Expected.FAIL)  # a rule by signature speaks only after the run
        usual = expectation.expected in (Expected.PASS, Expected.DISABLED)
        wanted = (expected_word(expectation), "dim" if usual else "warn")
        if judged is None:
            if state is State.NONE and test.name == test.binary and (note := self.notes.get(test.binary)):
                return ("!", "warn"), "", ("unknown", "dim"), [(f" {note}", "warn")]
            return STATE_LOOKS[state], "", wanted, [("" if state is State.NONE else f" {state}", STATE_LOOKS[state][1])]
        look, result = result_look(judged), judged.result
        if self.results.is_stale(judged):
            return (
                look if state is State.RED else STALE_LOOK,
                "",
                wanted,
                [(f" {status_of(judged)} out of date", "dim")],
            )
        if state is State.RAN_NOTHING:
            return look, "", wanted, [(f" {state}", look[1])]
        actual = [(f" {status_of(judged)}", look[1])]
        if result.notices and result.outcome is Outcome.PASS:
            actual.append(("*", "warn"))
        if places := places_of(result.sessions):
            actual.append((f" {'+'.join(besides_cpu(places))}", "dim" if places == ["CPU"] else "note"))
        if result.outcome not in UNRUN:
            actual.append((f" {duration(result.ms / 1000)}", "dim"))
        return look, "", wanted, actual

    def pieces(self, row: Row, width: int) -> list[Piece]:
        if isinstance(row, Group):
            look, size, expected, actual = self._group_columns(row)
            marked, tone = row in self._marked_groups, "" if row.parent else "strong"
        else:
            look, size, expected, actual = self._test_columns(row)
            binary = self.facts and self.facts.catalog.by_name.get(row.binary)
            marked, tone = row in self.marks, "dim" if binary and not binary.is_registered(row.name) else ""
        lead = self.lead(row)
        room = width - len(lead) - 3 - _EXPECTED_WIDTH - _ACTUAL_WIDTH
        if is_cause := isinstance(row, Group) and not row.binary:  # it needs the room more than the columns do
            room, actual = room + _EXPECTED_WIDTH + _ACTUAL_WIDTH, []
        label = (fit if is_cause else fit_name)(self.label(row), room - len(size)).rstrip()
        return [
            ("●" if marked else " ", "note"),
            (lead, "dim"),
            (f"{look[0]} ", look[1]),
            (label, tone),
            (fit(size, room - cell_len(label)), "dim"),
            (fit(f" {expected[0]}", _EXPECTED_WIDTH), expected[1]),
            *actual,
        ]
