"""Groups that open down to tests, narrowed by a search."""

import threading
from collections.abc import Callable, Iterator

from orttui.controller.result_tree import Group, State
from orttui.model.tests import TestId
from orttui.model.text import count
from orttui.select.facts import TestFacts
from orttui.ui.actions import MOVE_ACTIONS, TREE_ACTIONS, bindings
from orttui.ui.jobs import cancel_jobs, start_job
from orttui.ui.looks import Piece
from orttui.ui.widgets.row_list import RowList
from orttui.ui.widgets.tree_search import TreeSearch

Row = Group | TestId
# A search that leaves this few tests shows them all.
_OPEN_UP_TO = 200
TYPING_PAUSE_SECONDS = 0.3


class FoldingTree(RowList[Row]):
    """The tree that the tests and the matrix share."""

    ACTIONS = MOVE_ACTIONS + TREE_ACTIONS
    BINDINGS = bindings(TREE_ACTIONS)

    def __init__(self, show_found: Callable[[Piece], object], classes: str = "") -> None:
        """`show_found` is called at once, so that the count is drawn in the same frame as the rows."""
        super().__init__("tree", classes)
        self._show_found = show_found
        self.groups: list[Group] = []
        self.facts: TestFacts | None = None
        self.search = TreeSearch()
        self.narrow: Callable[[Group, list[str]], list[str]] | None = None
        self.nothing_text = "No tests."
        self._shown: dict[Group, list[str]] = {}
        self._sizes: dict[Group, int] = {}
        self._opened: dict[tuple[str, str], bool] = {}
        self._open_by_default = False
        self._reading: TestFacts | None = None

    @staticmethod
    def _key(group: Group) -> tuple[str, str]:
        return group.parent.label if group.parent else "", group.label

    @staticmethod
    def is_single(group: Group) -> bool:
        """A CTest test with no cases is one row."""
        return group.parent is None and not group.children

    def is_open(self, group: Group) -> bool:
        # Binaries start open and their suites closed. A cause starts open if it needs action.
        pressing = not group.binary and group.counts[State.RED] > 0 and group.size <= _OPEN_UP_TO
        return self._opened.get(self._key(group), group.label == group.binary or pressing or self._open_by_default)

    @property
    def by_suite(self) -> bool:
        """As opposed to by cause."""
        return not self.groups or bool(self.groups[0].binary)

    @property
    def is_narrowed(self) -> bool:
        return bool(self.narrow) or not self.search.selects_all

    def shown_size(self, group: Group) -> int:
        return self._sizes.get(group, 0)

    def names_in(self, leaf: Group) -> list[str]:
        if leaf not in self._shown:
            names = self.search.names_in(leaf)
            self._shown[leaf] = self.narrow(leaf, names) if names and self.narrow else names
        return self._shown[leaf]

    def _is_name(self, text: str) -> bool:
        labels = (text, text.partition(".")[0], "(no suite)")
        leaves = (leaf for top in self.groups for leaf in top.leaves())
        return "*" not in text and any(
            text in leaf.names for leaf in leaves if leaf.label in labels or leaf.label == leaf.binary
        )

    def find(self, text: str) -> None:
        """Also after the groups, the facts or `narrow` have changed."""
        search = self.search = TreeSearch(text, self.facts, self._is_name)
        self._shown, self._sizes = {}, {}
        for top in self.groups:
            total = 0
            for leaf in top.leaves():
                size = None if self.narrow else search.count_in(leaf)
                if size := len(self.names_in(leaf)) if size is None else size:
                    self._sizes[leaf] = size
                    total += size
            self._sizes[top] = total
        matching, total = sum(map(self._sizes.__getitem__, self.groups)), sum(top.size for top in self.groups)
        self._open_by_default = matching <= (_OPEN_UP_TO if self.is_narrowed else 30 if self.by_suite else 0)
        self.empty_text = "Nothing matches." if text else self.nothing_text
        cancel_jobs(self, "why nothing")
        if search.awaits_operators:
            self.read_operators()
        self._show_found(("reading operators…", "note") if search.awaits_operators else self._found(matching, total))
        self.flatten()

    def _found(self, matching: int, total: int) -> Piece:
        """What to say beside the search. Where it finds nothing, this also starts to look for the reason."""
        text = self.search.text
        if text and not matching:
            start_job(self, "why nothing", self._near_names, self._suggest)
        if text or matching != total:
            kind = "gtest filter: " if self.search.filter else "words: " if text else ""
            return f"{kind}{matching:,} of {total:,} match", "note" if matching else "warn"
        return self._totals_text(total), "dim"

    def _totals_text(self, total: int) -> str:
        registered = self.facts.catalog.registered_total if self.facts else total
        return (
            count(total, "test")
            if registered >= total
            else f"{count(registered, 'test')} + {total - registered:,} not in CTest"
        )

    def read_operators(self) -> None:
        def arrived(_: object) -> None:
            if self.search.awaits_operators:
                self.find(self.search.text)
            self.post_message(self.Moved())

        if self.facts and self.facts.operators is None and self.facts is not self._reading:
            self._reading = self.facts
            start_job(self, "operators", self.facts.read_operators, arrived)

    def _near_names(self, cancel: threading.Event) -> list[str]:
        search, groups, facts = self.search.search, self.groups, self.facts
        if cancel.wait(TYPING_PAUSE_SECONDS) or facts is None or self.search.filter:
            return []
        return search.near_names(
            (name for top in groups for leaf in top.leaves() for name in leaf.names), facts.tests_by
        )

    def _suggest(self, near: list[str]) -> None:
        if near:
            self.empty_text = f"Nothing matches. Did you mean {', '.join(near)}?"
            self.redraw()

    def in_order(self, groups: list[Group]) -> list[Group]:
        return groups

    def tests_in_order(self, leaf: Group) -> list[TestId]:
        return [TestId(leaf.binary, name) for name in self.names_in(leaf)]

    def flatten(self, keep: Row | None = None) -> None:
        rows: list[Row] = []
        touched = {label for _, label in self._opened}
        for top in self.in_order(self.groups):
            if not self._sizes[top]:
                continue
            rows.append(TestId(top.binary, top.names[0]) if self.is_single(top) else top)
            for leaf in filter(self._sizes.__contains__, self.in_order(top.children) if self.is_open(top) else ()):
                rows.append(leaf)
                may_be_open = self._open_by_default or leaf.label in touched or not top.binary
                if may_be_open and self.is_open(leaf):
                    rows += self.tests_in_order(leaf)
        current = self.current
        if isinstance(current, TestId) and current.name == current.binary and current not in rows:
            current = Group(current.binary)  # it has been built, and now has suites
        if keep is None and isinstance(current, Group):  # the groups may be new ones of the same names
            key = self._key(current)
            keep = next(
                (row for row in rows if isinstance(row, Group) and row.label == key[1] and self._key(row) == key),
                None,
            )
        self.show_rows(rows, keep)

    def tests_in(self, row: Row | None = None) -> Iterator[TestId]:
        """The shown tests of a row, or of the whole tree."""
        if isinstance(row, TestId):
            yield row
            return
        for top in [row] if row else self.groups:
            for leaf in top.leaves():
                for name in self.names_in(leaf):
                    yield TestId(leaf.binary, name)

    def reveal(self, test: TestId) -> bool:
        """False if it is not among the tests that are shown."""
        for leaf in self._sizes:
            if leaf.binary == test.binary and test.name in self.names_in(leaf):
                self._opened |= {self._key(group): True for group in (leaf, leaf.parent) if group}
                self.moves += 1
                self.flatten(test)
                return True
        return False

    def _set_open(self, group: Group, is_open: bool) -> None:
        self._opened[self._key(group)] = is_open
        self.moves += 1
        self.flatten(group)

    def action_expand(self) -> None:
        if isinstance(row := self.current, Group):
            if self.is_open(row):
                self.move(1)
            else:
                self._set_open(row, True)

    def action_collapse(self) -> None:
        row = self.current
        if isinstance(row, Group) and self.is_open(row):
            self._set_open(row, False)
        elif isinstance(row, Group):
            self.go_to(self.rows.index(row.parent or row))
        elif row and row.name != row.binary:
            above = (index for index in range(self.cursor, -1, -1) if isinstance(self.rows[index], Group))
            self.go_to(next(above, self.cursor))

    def action_choose(self) -> None:
        if isinstance(row := self.current, Group):
            self._set_open(row, not self.is_open(row))
        else:
            super().action_choose()

    def is_on_switch(self, x: int) -> bool:
        return isinstance(self.current, Group) and x <= len(self.lead(self.current)) + 1

    def lead(self, row: Row) -> str:
        """The row's indentation and fold mark."""
        if isinstance(row, Group):
            return (" " if row.parent else "") + ("▾ " if self.is_open(row) else "▸ ")
        return "  " if row.name == row.binary else "    "

    def label(self, row: Row) -> str:
        if isinstance(row, Group):
            return row.label
        return (row.name.partition(".")[2] or row.name) if self.by_suite and row.name != row.binary else row.name
