"""Groups that open down to tests, narrowed by a filter."""

from collections.abc import Callable, Iterator

from orttui.model.filter import Filter
from orttui.model.tests import TestId
from orttui.ui.action import bindings
from orttui.ui.actions import TREE_ACTIONS
from orttui.ui.widgets.row_list import RowList
from orttui.workspace.board import Group

Row = Group | TestId
# A filter that leaves this few tests shows them all.
_OPEN_UP_TO = 200


class FoldingTree(RowList[Row]):
    BINDINGS = bindings(TREE_ACTIONS)

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.groups: list[Group] = []
        self.filter = Filter("")
        self.narrow: Callable[[Group, list[str]], list[str]] | None = None
        self.matching = 0
        self._shown: dict[Group, list[str]] = {}
        self._sizes: dict[Group, int] = {}
        self._opened: dict[tuple[str, str], bool] = {}
        self._open_by_default = False

    @staticmethod
    def _key(group: Group) -> tuple[str, str]:
        return group.parent.label if group.parent else "", group.label

    @staticmethod
    def is_single(group: Group) -> bool:
        """A CTest test with no cases is one row."""
        return group.parent is None and not group.children

    def is_open(self, group: Group) -> bool:
        # Binaries start open and their suites closed; causes start closed and their binaries open.
        usual = group.label == group.binary
        return self._opened.get(self._key(group), usual or self._open_by_default)

    def shown_size(self, group: Group) -> int:
        return self._sizes.get(group, 0)

    def _names(self, leaf: Group) -> list[str]:
        if leaf not in self._shown:
            names = self.filter.select(leaf.names)
            self._shown[leaf] = self.narrow(leaf, names) if names and self.narrow else names
        return self._shown[leaf]

    def refilter(self) -> None:
        self._shown, self._sizes = {}, {}
        for top in self.groups:
            total = 0
            for leaf in top.children or (top,):
                # Counting is far quicker than listing, and most suites stay closed.
                size = None if self.narrow else self.filter.count_in(leaf.lines)
                if size := len(self._names(leaf)) if size is None else size:
                    self._sizes[leaf] = size
                    total += size
            self._sizes[top] = total
        self.matching = sum(self._sizes[top] for top in self.groups)
        narrowed = bool(self.narrow) or not self.filter.selects_all
        self._open_by_default = self.matching <= (_OPEN_UP_TO if narrowed else 30)
        self._flatten()

    def _flatten(self, keep: Row | None = None) -> None:
        rows: list[Row] = []
        touched = {label for _, label in self._opened}
        for top in self.groups:
            if not self._sizes[top]:
                continue
            rows.append(TestId(top.binary, top.names[0]) if self.is_single(top) else top)
            for leaf in filter(self._sizes.__contains__, top.children if self.is_open(top) else ()):
                rows.append(leaf)
                may_be_open = self._open_by_default or leaf.label in touched or not top.binary
                if may_be_open and self.is_open(leaf):
                    rows += [TestId(leaf.binary, name) for name in self._names(leaf)]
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
            for leaf in top.children or (top,):
                for name in self._names(leaf):
                    yield TestId(leaf.binary, name)

    def reveal(self, test: TestId) -> None:
        for leaf in self._sizes:
            if leaf.binary == test.binary and test.name in self._names(leaf):
                self._opened |= {self._key(group): True for group in (leaf, leaf.parent) if group}
                self._flatten(test)
                return

    def _set_open(self, group: Group, is_open: bool) -> None:
        self._opened[self._key(group)] = is_open
        self._flatten(group)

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
            self.go_to(next(index for index in range(self.cursor, -1, -1) if isinstance(self.rows[index], Group)))

    def action_choose(self) -> None:
        if isinstance(row := self.current, Group):
            self._set_open(row, not self.is_open(row))

    def lead(self, row: Row) -> str:
        """The row's indentation and fold mark."""
        if isinstance(row, Group):
            return " " * bool(row.parent) + ("▾ " if self.is_open(row) else "▸ ")
        return "  " if row.name == row.binary else "    "

    def label(self, row: Row) -> str:
        if isinstance(row, Group):
            return row.label
        by_suite = not self.groups or bool(self.groups[0].binary)
        return (row.name.partition(".")[2] or row.name) if by_suite and row.name != row.binary else row.name
