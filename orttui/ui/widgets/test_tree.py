"""Binaries, suites and tests, with what was expected beside what happened."""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len

from orttui.controller.result_tree import Group, ResultTree, State
from orttui.model.report import status_of
from orttui.model.sessions import besides_cpu, places_of
from orttui.model.tests import EXPECTED_TO_FAIL, UNRUN, Expected, Outcome, TestId, Verdict
from orttui.model.text import count, duration
from orttui.ui.jobs import start_job
from orttui.ui.looks import STALE_LOOK, STATE_LOOKS, Piece, group_look, result_look, tally
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit, fit_name
from orttui.ui.widgets.tree_search import TreeSearch

ORDERS = ("name", "status", "time")
BY_RANK = "rank"
# A program with more suites than this would push the others off the screen.
_MANY_SUITES = 40
_EXPECTED_WIDTH = 11
_ACTUAL_WIDTH = 20
_NOT_FORESEEN = (Expected.PASS, Expected.UNKNOWN)
_RANKS = {state: rank for rank, state in enumerate(State)}


class Totals(NamedTuple):
    """Of the tests in a group that are shown."""

    size: int
    counts: dict[State, int]
    stale: int
    expected_failures: int


class TestTree(FoldingTree):
    """A tree with each test's expected status and its result."""

    def __init__(self, show_found: Callable[[Piece], object]) -> None:
        super().__init__(show_found, "pane")
        self.results = ResultTree({})
        self.order = ORDERS[0]
        self.marks: set[TestId] = set()
        self.notes: dict[str, str] = {}
        """Why a binary has no cases, by its name."""
        self.ranks: Mapping[TestId, int] = {}
        """The tests of a change from the likeliest on, each with its number."""
        self.subject, self.way_out = "Tests", ""
        """What the rows are, and how to get the usual view back if this is another."""
        self.hidden = 0
        """How many tests the search finds that the view leaves out."""
        self.why_not_built: Callable[[TreeSearch, threading.Event], str] | None = None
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
        self._totals, self.hidden = {}, 0
        super().find(text)
        self.on_resize()

    def _found(self, matching: int, total: int) -> Piece:
        search, everything = self.search, self.results.groups
        total = sum(top.size for top in everything)
        if search.text and (self.narrow or self.groups is not everything):
            leaves = (leaf for top in everything for leaf in top.leaves())
            self.hidden = max(0, sum(len(search.names_in(leaf)) for leaf in leaves) - matching)
        if self.hidden:
            self.empty_text = f"The search finds {count(self.hidden, 'test')} that this view hides. esc steps back."
            return f"{matching:,} shown, {self.hidden:,} hidden by the view", "warn"
        if self.way_out and not search.text:
            if matching >= total:
                return f"all {total:,}; esc steps back", "warn"
            return f"{matching:,} of {total:,}; {self.way_out}", "warn"
        return super()._found(matching, total)

    def _suggest(self, near: list[str]) -> None:
        """The source may take seconds to read, so near names come first."""

        def explain(reason: str) -> None:
            self.empty_text = reason or self.empty_text
            self.redraw()

        super()._suggest(near)
        if self.why_not_built:
            start_job(self, "why nothing", partial(self.why_not_built, self.search), explain)

    @property
    def is_ranked(self) -> bool:
        """Ranks cross suites, so the rows are then one list of tests."""
        return self.order == BY_RANK and self.by_suite

    def is_open(self, group: Group) -> bool:
        if group.binary and len(group.children) > _MANY_SUITES and self._key(group) not in self._opened:
            is_alone = not any(self.shown_size(top) for top in self.groups if top is not group)
            return (
                is_alone or self._open_by_default or sum(map(self._sizes.__contains__, group.children)) <= _MANY_SUITES
            )
        return super().is_open(group)

    def flatten(self, keep: Row | None = None) -> None:
        if self.is_ranked:
            self.show_rows(list(filter(set(self.tests_in()).__contains__, self.ranks)), keep)
        else:
            super().flatten(keep)

    def lead(self, row: Row) -> str:
        if self.is_ranked and isinstance(row, TestId):
            return f"{self.ranks[row]:>{len(str(len(self.ranks)))}} "
        return super().lead(row)

    def label(self, row: Row) -> str:
        return row.name if self.is_ranked and isinstance(row, TestId) else super().label(row)

    def on_resize(self) -> None:
        # The top edge names the columns, which saves a row.
        edge, inset = "━" if self.has_focus else "─", 3 if self.styles.border_left[0] else 2
        title = f"{self.subject}, likeliest first " if self.is_ranked else f"{self.subject} by {self.order} "
        if not self.by_suite and self.order in (ORDERS[0], BY_RANK):
            title = f"{self.subject} "
        title = title.ljust(self.size.width - _EXPECTED_WIDTH - _ACTUAL_WIDTH - inset, edge)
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

    def _red_tests(self) -> Iterator[tuple[bool, TestId]]:
        """Each red test in the tree's order, and whether it comes before the cursor."""
        row, before = self.current, True
        if self.is_ranked:
            for index, other in enumerate(self.rows):
                if isinstance(other, TestId) and other != row and self.results.state(other) is State.RED:
                    yield index < self.cursor, other
            return
        for top in self.in_order(self.groups):
            for leaf in self.in_order(list(top.leaves())):
                before = before and row not in (top, leaf)
                has_cursor = isinstance(row, TestId) and leaf.binary == row.binary and row.name in leaf.names
                for test in self.tests_in_order(leaf) if leaf.counts[State.RED] or has_cursor else ():
                    if test == row:
                        before = False
                    elif self.results.state(test) is State.RED:
                        yield before, test

    def go_to_failure(self, *, backwards: bool = False) -> bool:
        ordered = [test for _, test in sorted(self._red_tests(), key=lambda pair: pair[0])]
        if ordered:
            self.reveal(ordered[-1 if backwards else 0])
        return bool(ordered)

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
        if judged and judged.judgement.verdict is Verdict.XFAIL and expectation.expected in _NOT_FORESEEN:
            expectation = expectation._replace(expected=Expected.FAIL)  # a rule by signature speaks only after the run
        usual = expectation.expected in (Expected.PASS, Expected.DISABLED)
        wanted = (expectation.word, "dim" if usual else "warn")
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
            tone = "dim" if places == ["CPU"] else "note"
            fell_back = result.sessions and result.sessions.fell_back
            actual.append((f" {'+'.join(besides_cpu(places))}", "warn" if fell_back else tone))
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
