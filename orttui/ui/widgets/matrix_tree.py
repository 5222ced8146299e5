"""Suites by variants, with counts in each cell, opening down to tests."""

from collections import Counter

from orttui.model.tests import Expectation, Expected, TestId
from orttui.ui.looks import EXPECTED_LOOKS, Piece
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit
from orttui.workspace.board import Group

_CELL_WIDTH = 15
_LEAST_NAME_WIDTH = 32


class MatrixTree(FoldingTree):
    def __init__(self) -> None:
        super().__init__(id="tree")
        self.titles: list[str] = []
        self.cells: dict[TestId, tuple[Expectation, ...]] = {}
        self.column = 0
        self._counts: dict[Group, list[Counter[Expected]]] = {}

    def refilter(self) -> None:
        self._counts = {}
        super().refilter()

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

    def heading(self) -> list[Piece]:
        name_width, columns = self._layout(self.size.width - 2)
        hidden = len(self.titles) - len(columns)
        pieces = [(fit("  test" + f" ({hidden} more: tab)" * bool(hidden), name_width + 1), "dim")]
        for column in columns:
            chosen = column == self.column
            pieces.append(
                (
                    fit("»" * chosen + self.titles[column], _CELL_WIDTH - 1) + " ",
                    "strong" if chosen else "dim",
                )
            )
        return pieces

    def _cell(self, row: Row, column: int) -> list[Piece]:
        if isinstance(row, TestId):
            expected = self.cells[row][column].expected
            symbol, tone = EXPECTED_LOOKS[expected]
            return [(fit(f"{symbol} {expected}", _CELL_WIDTH), tone)]
        counts, room = self.counts(row)[column], _CELL_WIDTH
        pieces: list[Piece] = []
        for expected, (symbol, tone) in EXPECTED_LOOKS.items():
            text = f"{symbol}{counts[expected]} "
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
        pieces = [(lead, "dim"), (fit(self.label(row), name_width - len(lead) - 1) + " ", tone)]
        return pieces + [piece for column in columns for piece in self._cell(row, column)]
