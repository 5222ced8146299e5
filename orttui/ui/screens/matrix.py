"""Expected status by suite and variant. Every cell says why."""

import threading
from collections import Counter

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import Group, ResultTree
from orttui.model.errors import OrttuiError
from orttui.model.flags import Flags
from orttui.model.tests import Expectation, Expected, TestId
from orttui.model.text import count
from orttui.project.matrix import Matrix, build_matrix
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts
from orttui.ui.actions import MATRIX_ACTIONS, bindings
from orttui.ui.details import joined, place
from orttui.ui.dialogs.form import Field, Text, Values, ask
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.jobs import start_job
from orttui.ui.looks import EXPECTED_LOOKS, expected_word
from orttui.ui.lookups import typed_flags, variant_field
from orttui.ui.outside import open_editor
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.matrix_tree import MatrixTree
from orttui.ui.widgets.search_bar import SearchBar
from orttui.ui.widgets.text_line import Details, TextLine


class MatrixScreen(Screen[None]):
    """The expected status of each test in each variant."""

    ACTIONS = MATRIX_ACTIONS
    BINDINGS = bindings(MATRIX_ACTIONS)
    AUTO_FOCUS = "#tree"

    def __init__(self, workspace: Workspace, text: str = "") -> None:
        super().__init__()
        self._search, self._why = SearchBar(), Details()
        self.workspace, self.grid = workspace, MatrixTree(self._search.found.show)
        self._header, self._heading, self._status = TextLine("header"), TextLine("heading"), TextLine("status")
        self._text = text
        self._custom: tuple[str, Flags] | None = None
        self._whole: Matrix | None = None
        self._hidden: set[str] = set()
        self._compared = range(0)

    def compose(self) -> ComposeResult:
        pane = Vertical(self._heading, self.grid, classes="pane")
        pane.border_title = "Predictions, not results"
        yield from (self._header, self._search, pane, self._why, self._status, KeyBar())

    def on_mount(self) -> None:
        built = "  • built here" if self.workspace.can_run else "  no build: configure one to run tests"
        self._header.show((self.workspace.title, "strong"), "  expected status by variant", (built, "dim"))
        self._search.input.value = self._text
        self._load()

    def _load(self) -> None:
        def progress(text: str) -> None:
            self.call_later(self._status.show, (f"{text}…", "note"))

        def read(cancel: threading.Event) -> Matrix:
            return build_matrix(self.workspace, cancel, self._custom, progress)

        def failed(message: str) -> None:
            self._status.show(("✗ The source could not be read", "bad"))
            self._why.show("Error", [(message, "bad")])

        progress("Reading the source's conditions")
        start_job(self, "matrix", read, lambda matrix: self.call_later(self._show, matrix), failed)

    def _show(self, whole: Matrix) -> None:
        grid, matrix = self.grid, whole.shown(self._hidden)
        if whole is not self._whole:
            self._whole, grid.facts = whole, TestFacts(self.workspace, Catalog().with_cases(whole.cases))
        grid.column = min(grid.column, len(matrix.variants) - 1)
        grid.titles = [f"{name}•" if built else name for name, built in zip(matrix.variants, matrix.built, strict=True)]
        grid.cells = {case.id: cells for case, cells in zip(matrix.cases, matrix.cells, strict=True)}
        names: dict[str, list[str]] = {}
        for case in matrix.cases:
            names.setdefault(case.binary, []).append(case.name)
        grid.groups = ResultTree(names).groups
        warnings = f"! {count(len(whole.warnings), 'warning')}  " if whole.warnings else ""
        legend = [(f"{letter} {expected}  ", tone) for expected, (letter, tone) in EXPECTED_LOOKS.items()]
        self._status.show((warnings, "warn"), *legend)
        self._find()

    def _find(self) -> None:
        self._compared = self.grid.columns_in_view
        self.grid.find(self._search.text)

    def on_input_changed(self) -> None:
        if self._search.text != self.grid.search.text:
            self._find()

    def on_input_submitted(self) -> None:
        self.grid.focus()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_moved)

    def _reasons(self) -> list[tuple[Expectation, int]]:
        """The chosen cell's reasons, the most telling first."""
        grid, order = self.grid, list(EXPECTED_LOOKS)
        cells = [grid.cells[test][grid.column] for test in (grid.tests_in(grid.current) if grid.current else ())]
        sizes = Counter(cell[:2] for cell in cells)
        first = {cell[:2]: cell for cell in reversed(cells)}
        ranked = sorted(sizes, key=lambda key: (key[0] is Expected.PASS, order.index(key[0]), -sizes[key]))
        return [(first[key], sizes[key]) for key in ranked]

    def on_row_list_moved(self) -> None:
        grid = self.grid
        if not grid.titles:
            return
        if grid.narrow and grid.columns_in_view != self._compared:
            self._find()
        self._heading.show(*grid.heading())
        row = grid.current
        lines = [
            [
                (
                    f"{f'{size} ' if isinstance(row, Group) else ''}{expected_word(cell)}",
                    EXPECTED_LOOKS[cell.expected][1],
                ),
                (f" {place(cell.file, cell.line)} ", "dim"),
                (cell.reason or "it is built, and no rule or baseline expects otherwise", ""),
            ]
            for cell, size in self._reasons()[:5]
        ]
        title = row.label if isinstance(row, Group) else row.name if row else "Nothing"
        self._why.show(f"{title} in {grid.titles[grid.column].rstrip('•')}", joined(lines))

    def _only_differing(self, group: Group, names: list[str]) -> list[str]:
        """Not knowing what a variant does is no difference."""

        def differs(name: str) -> bool:
            cells = self.grid.cells[TestId(group.binary, name)]
            return len({cells[column].expected for column in self._compared} - {Expected.UNKNOWN}) > 1

        return list(filter(differs, names))

    def action_matrix_differences(self) -> None:
        self.grid.narrow = None if self.grid.narrow else self._only_differing
        self.grid.narrowed_text = "No row that differs matches. Rows that are alike in all variants are hidden."
        self._find()

    def action_matrix_filter(self) -> None:
        self.set_focus(self._search.input)

    def _turn(self, step: int) -> None:
        self.grid.column = (self.grid.column + step) % max(1, len(self.grid.titles))
        self.grid.move(0)

    def action_matrix_next_variant(self) -> None:
        self._turn(1)

    def action_matrix_previous_variant(self) -> None:
        self._turn(-1)

    def action_matrix_hide(self) -> None:
        if self._whole:
            shown = self._whole.shown(self._hidden).variants
            self._hidden = self._hidden | {shown[self.grid.column]} if len(shown) > 1 else set()
            self._show(self._whole)

    def action_matrix_flags(self) -> None:
        def read(values: Values) -> tuple[str, Flags]:
            if not values["flags"]:
                raise OrttuiError("Give at least one NAME=VALUE.")
            return values["variant"], values["flags"]

        def add(custom: tuple[str, Flags]) -> None:
            self._custom, self.grid.column = custom, 0
            self._load()

        fields: dict[str, Field] = {
            "variant": variant_field(self.workspace, "Start from variant"),
            "flags": Text("Flags", "", "NAME=VALUE NAME=VALUE", typed_flags),
        }
        ask(self, "A variant with other flags", fields, read, add)

    def action_matrix_edit(self) -> None:
        open_editor(self, self.workspace, [(cell.file, cell.line) for cell, _ in self._reasons()])

    def action_matrix_warnings(self) -> None:
        warnings = self._whole.warnings if self._whole else []
        self.app.push_screen(TextDialog("Warnings", [(text, "") for text in warnings or ["There are none."]]))

    def action_matrix_back(self) -> None:
        if self.focused is not self.grid:
            self.set_focus(self.grid)
        elif self._search.text not in ("", self._text):
            self._search.input.value = ""
        else:
            self.dismiss()
