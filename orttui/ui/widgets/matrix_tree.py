"""Suites by variants, opening down to tests. A cell says its status in words, over a bar of its tests' shares."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from rich.style import Style
from textual import events

from orttui.controller.result_tree import Group, ResultTree
from orttui.model.tests import Expectation, TestId
from orttui.project.matrix import Matrix
from orttui.project.matrix_columns import Column
from orttui.select.facts import TestFacts
from orttui.ui.looks import Piece
from orttui.ui.matrix_text import SHADES, Share, cell_pieces, shares_of
from orttui.ui.widgets.folding_tree import FoldingTree, Row
from orttui.ui.widgets.lines import fit, fit_name
from orttui.ui.widgets.tree_search import TreeSearch

_NARROWEST_CELL, _WIDEST_CELL = 12, 20
_LEAST_NAME_WIDTH, _GOOD_NAME_WIDTH, _MOST_NAME_WIDTH = 26, 42, 64
_COUNT_WIDTH = 17
_MANY_PROGRAMS = 40


class Heading(NamedTuple):
    """What stands above a column: its variant, and where its cells come from."""

    title: str
    note: str
    tone: str = "dim"


class _Layout(NamedTuple):
    """The widths of a row's parts."""

    name: int
    size: int
    cells: dict[Column, int]
    """Of the columns in view, each less the gap before it."""


class MatrixTree(FoldingTree):
    """A tree with a column for each variant."""

    COMPONENT_CLASSES = {f"matrix--{shade}{suffix}" for shade in SHADES for suffix in ("", "-at-cursor")}

    def __init__(self, show_found: Callable[[Piece], object]) -> None:
        super().__init__(show_found)
        self.matrix = Matrix()
        self.headings: Mapping[Column, Heading] = {}
        """Of all columns, also those that the matrix does not have yet."""
        self.column = self._first_in_view = 0
        self.only_differing = False
        self.found: list[TestId] = []
        """All that the search finds, shown or not. Empty without a search."""
        self._shares: dict[tuple[Row, Column], list[Share]] = {}

    def show_matrix(self, matrix: Matrix, facts: TestFacts) -> None:
        """Call `find` after it. With the same tests as before, what is known of their operators stays."""
        if matrix.cases != self.matrix.cases:
            names: dict[str, list[str]] = {}
            for case in matrix.cases:
                names.setdefault(case.binary, []).append(case.name)
            self.groups, self.facts = ResultTree(names).groups, facts
        self.matrix = matrix

    def find(self, text: str) -> None:
        """Rows that are alike are hidden only if that leaves something to see."""
        self._shares, self.found = {}, []
        if text:
            search = TreeSearch(text, self.facts, self._is_name)
            leaves = (leaf for top in self.groups for leaf in top.leaves())
            self.found = [TestId(leaf.binary, name) for leaf in leaves for name in search.names_in(leaf)]
        differing = self.matrix.differing
        any_differs = any(test in differing for test in self.found) if text else bool(differing)
        self.narrow = self._differing_names if self.only_differing and any_differs else None
        was_at_top = not self.cursor
        super().find(text)
        if was_at_top:  # each new column may bring rows above the first
            self.go_to(0)

    def is_open(self, group: Group) -> bool:
        """Where a project has many small programs, their suites would only say everything twice."""
        if group.parent is None and len(self.groups) > _MANY_PROGRAMS:
            return self._opened.get(self._key(group), self._open_by_default)
        return super().is_open(group)

    def _differing_names(self, leaf: Group, names: list[str]) -> list[str]:
        return [name for name in names if TestId(leaf.binary, name) in self.matrix.differing]

    def cells_of(self, row: Row, column: Column) -> list[Expectation]:
        return list(map(self.matrix.by_column[column].__getitem__, self.tests_in(row)))

    def _layout(self, width: int) -> _Layout:
        """Cells shrink before columns go out of view, and those scroll to keep the chosen one in it."""
        columns = list(self.headings)
        even_share = (width - _GOOD_NAME_WIDTH - _COUNT_WIDTH) // max(1, len(columns)) - 1
        least = max(_NARROWEST_CELL, min(_WIDEST_CELL, even_share))
        widths = [max(least, len(heading.title)) for heading in self.headings.values()]
        room = width - max(_LEAST_NAME_WIDTH, min(_GOOD_NAME_WIDTH, width // 4))

        def needed(first: int, end: int) -> int:
            return sum(widths[first:end]) + end - first

        first = min(self._first_in_view, self.column)
        while first < self.column and needed(first, self.column + 1) > room:
            first += 1
        while first and needed(first - 1, len(columns)) <= room:
            first -= 1
        end = min(self.column + 1, len(columns))
        while end < len(columns) and needed(first, end + 1) <= room:
            end += 1
        self._first_in_view = first
        rest = width - needed(first, end)
        size = _COUNT_WIDTH if rest >= _GOOD_NAME_WIDTH + _COUNT_WIDTH else 0
        cells = dict(zip(columns[first:end], widths[first:end], strict=True))
        return _Layout(min(_MOST_NAME_WIDTH, rest - size), size, cells)

    def heading_lines(self) -> tuple[list[Piece], list[Piece]]:
        layout, columns = self._layout(self.size.width - 2), list(self.headings)
        before = self._first_in_view
        after = len(columns) - before - len(layout.cells)
        more = [text for number, text in ((before, f"← {before} more"), (after, f"{after} more →")) if number]
        lead = 1 + layout.name + layout.size
        titles = [(fit(f"{'  '.join(more)} ".rjust(lead), lead), "note")]
        notes = [(("tests " if layout.size else "").rjust(lead), "dim")]
        for column, width in layout.cells.items():
            title, note, tone = self.headings[column]
            is_chosen = column == columns[self.column]
            titles.append((f" {fit(title.center(width), width)}", "key" if is_chosen else "strong"))
            notes.append((f" {fit(note.center(width), width)}", tone))
        return titles, notes

    def _style(self, tone: str, at_cursor: bool) -> Style:
        """Also knows the tones of `cell_pieces`."""
        words, is_cell, background = tone.partition(" on ")
        if is_cell and (tone, at_cursor) not in self._tones:
            suffix = "-at-cursor" if at_cursor else ""
            behind = self.get_component_rich_style(f"matrix--{background}{suffix}").bgcolor
            style = self.get_component_rich_style(f"matrix--{words}{suffix}")
            self._tones[tone, at_cursor] = style + Style(bgcolor=behind)
        return super()._style(tone, at_cursor)

    def _cell(self, row: Row, column: Column, width: int) -> list[Piece]:
        if column not in self.matrix.by_column:
            return [("·".center(width), "dim")]
        if (row, column) not in self._shares:
            self._shares[row, column] = shares_of(self.cells_of(row, column))
        return cell_pieces(self._shares[row, column], width, is_group=isinstance(row, Group))

    def pieces(self, row: Row, width: int) -> list[Piece]:
        layout, lead, size = self._layout(width), self.lead(row), ""
        if isinstance(row, Group) and layout.size:
            shown = self.shown_size(row)
            size = f"{shown:,} " if shown == row.size else f"{shown:,} of {row.size:,} "
        tone = "strong" if isinstance(row, Group) and not row.parent else ""
        name = fit_name(self.label(row), layout.name + layout.size - len(lead) - len(size))
        pieces = [(lead, "dim"), (name, tone), (size, "dim")]
        chosen = list(self.headings)[self.column] if row == self.current else None
        for column, cell_width in layout.cells.items():
            pieces += [("▸", "key") if column == chosen else (" ", ""), *self._cell(row, column, cell_width)]
        return pieces

    def on_click(self, event: events.Click) -> None:
        """It chooses the column. The list's own handler then chooses the row."""
        if offset := event.get_content_offset(self):
            layout = self._layout(self.size.width - 2)
            start = 1 + layout.name + layout.size
            for column, width in layout.cells.items():
                if start <= offset.x <= start + width:
                    self.column = list(self.headings).index(column)
                start += width + 1
