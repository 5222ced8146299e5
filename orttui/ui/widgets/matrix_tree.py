"""Suites by variants, with counts in each cell, opening down to tests."""

from collections import Counter
from collections.abc import Callable

from orttui.controller.result_tree import Group
from orttui.model.tests import Expectation, Expected, TestId
from orttui.ui.looks import EXPECTED_LOOKS, Piece, expected_word
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit, fit_name

_CELL_WIDTH = 16
_LEAST_NAME_WIDTH = 30


class MatrixTree(FoldingTree):
    """A tree with a column for each variant."""

    def __init__(self, show_found: Callable[[Piece], object]) -> None:
        super().__init__(show_found)
        self.titles: list[str] = []
        self.cells: dict[TestId, tuple[Expectation, ...]] = {}
        self.column = 0
        self._counts: dict[Group, list[Counter[Expected]]] = {}

    def find(self, text: str) -> None:
        self._counts = {}
        super().find(text)

    def counts(self, group: Group) -> list[Counter[Expected]]:
        if group not in self._counts:
            columns = zip(*(self.cells[test] for test in self.tests_in(group)), strict=True)
            self._counts[group] = [Counter(cell.expected for cell in column) for column in columns]
        return self._counts[group]

    def _layout(self, width: int) -> tuple[int, range]:
        """The width for names, and the columns that fit; they scroll to keep the chosen one in view."""
        fitting = max(1, min(len(self.titles), (width - _LEAST_NAME_WIDTH) // _CELL_WIDTH))
        first = max(0, self.column - fitting + 1)
        return min(70, width - fitting * _CELL_WIDTH), range(first, min(first + fitting, len(self.titles)))

    @property
    def columns_in_view(self) -> range:
        return self._layout(self.size.width - 2)[1]

    def heading(self) -> list[Piece]:
        name_width, columns = self._layout(self.size.width - 2)
        hidden = len(self.titles) - len(columns)
        pieces = [(fit(f"  {hidden} more variants: tab" if hidden else "", name_width + 1), "dim")]
        for column in columns:
            mark, tone = ("»", "strong") if column == self.column else ("", "dim")
            pieces.append((fit(mark + self.titles[column], _CELL_WIDTH - 1) + " ", tone))
        return pieces

    def _cell(self, row: Row, column: int) -> list[Piece]:
        if isinstance(row, TestId):
            cell = self.cells[row][column]
            return [(fit(expected_word(cell), _CELL_WIDTH), EXPECTED_LOOKS[cell.expected][1])]
        counts, room = self.counts(row)[column], _CELL_WIDTH
        pieces: list[Piece] = []
        for expected, (symbol, tone) in EXPECTED_LOOKS.items():
            text = f"{counts[expected]}{symbol} "
            if counts[expected] and len(text) >= room:
                return [*pieces, (fit("… ", room), "dim")]
            if counts[expected]:
                pieces.append((text, tone))
                room -= len(text)
        return [*pieces, (" " * room, "")]

    def pieces(self, row: Row, width: int) -> list[Piece]:
        name_width, columns = self._layout(width)
        lead = self.lead(row)
        tone = "strong" if isinstance(row, Group) and not row.parent else ""
        pieces = [(lead, "dim"), (fit_name(self.label(row), name_width - len(lead) - 1) + " ", tone)]
        return pieces + [piece for column in columns for piece in self._cell(row, column)]
