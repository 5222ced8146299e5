"""Expected status by suite and variant. Every cell says why."""

import threading
from collections import Counter

from textual.app import ComposeResult
from textual.widgets import Static

from orttui.model.errors import OrttuiError
from orttui.model.flags import parse_defines
from orttui.model.tests import Expectation, Expected, TestId
from orttui.model.text import count
from orttui.ui.action import bindings
from orttui.ui.actions import MATRIX_ACTIONS
from orttui.ui.background import in_background
from orttui.ui.commands.outside import open_editor
from orttui.ui.details import place
from orttui.ui.dialogs.form import Field, FormDialog
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.filtered_screen import FilteredScreen
from orttui.ui.looks import EXPECTED_LOOKS, Piece, content
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.matrix_tree import MatrixTree
from orttui.workspace.board import Board, Group
from orttui.workspace.matrix import Matrix, build_matrix
from orttui.workspace.workspace import Workspace


class MatrixScreen(FilteredScreen):
    ACTIONS = MATRIX_ACTIONS
    BINDINGS = bindings(MATRIX_ACTIONS)
    DEFAULT_CSS = "MatrixScreen #why { height: 6; padding: 0 1; border-top: solid $panel-lighten-2; }"

    def __init__(self, workspace: Workspace, text: str = "") -> None:
        self.grid = MatrixTree()
        super().__init__(self.grid)
        self.workspace = workspace
        self.why = Static(id="why")
        self._text = text
        self._warnings: list[str] = []
        self._custom: tuple[str, dict[str, str]] | None = None
        self._cancel = threading.Event()
        self._whole: Matrix | None = None
        self._hidden: set[str] = set()

    def compose(self) -> ComposeResult:
        yield self.header
        yield from self.filter_row()
        yield self.heading
        yield self.grid
        yield self.why
        yield self.status
        yield KeyBar()

    def on_mount(self) -> None:
        built = "  • built here" if self.workspace.can_run else "  no build: configure one to run tests"
        self.header.show((self.workspace.title, "strong"), "  expected status by variant", (built, "dim"))
        self.filter_input.value = self._text
        self._load()

    def on_unmount(self) -> None:
        self._cancel.set()

    def _load(self) -> None:
        def failed(message: str) -> None:
            self.status.show(("✗ The source could not be read", "bad"))
            self.why.update(content((message, "bad")))

        self.status.show(("Reading the source's conditions…", "note"))
        in_background(self, lambda: build_matrix(self.workspace, self._cancel, self._custom), self._show, failed)

    def _show(self, whole: Matrix) -> None:
        self._whole, matrix = whole, whole.without(self._hidden)
        self.grid.column = min(self.grid.column, len(matrix.variants) - 1)
        grid, self._warnings = self.grid, matrix.warnings
        grid.titles = [name + "•" * built for name, built in zip(matrix.variants, matrix.built, strict=True)]
        grid.cells = {case.id: cells for case, cells in zip(matrix.cases, matrix.cells, strict=True)}
        names: dict[str, list[str]] = {}
        for case in matrix.cases:
            names.setdefault(case.binary, []).append(case.name)
        grid.groups, grid.empty_text = Board(names).groups, "No tests."
        legend = [
            (f"{symbol} {expected}  ", tone)
            for expected, (symbol, tone) in EXPECTED_LOOKS.items()
            if expected is not Expected.DISABLED
        ]
        self.status.show(*[(f"! {count(len(self._warnings), 'warning')}  ", "warn")] * bool(self._warnings), *legend)
        self.refilter()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_moved)

    def _reasons(self) -> list[tuple[Expectation, int]]:
        """The chosen cell's reasons, the most telling first."""
        grid, order = self.grid, list(EXPECTED_LOOKS)
        tests = grid.tests_in(grid.current) if grid.current else ()
        cells = [grid.cells[test][grid.column] for test in tests]
        sizes = Counter(cell[:2] for cell in cells)
        first = {cell[:2]: cell for cell in reversed(cells)}
        ranked = sorted(sizes, key=lambda key: (key[0] is Expected.PASS, order.index(key[0]), -sizes[key]))
        return [(first[key], sizes[key]) for key in ranked]

    def on_row_list_moved(self) -> None:
        grid, row = self.grid, self.grid.current
        if not grid.titles:
            return
        self.heading.show(*grid.heading())
        title = row.label if isinstance(row, Group) else row.name if row else ""
        pieces: list[Piece] = [(title, "strong"), (f" in {grid.titles[grid.column].rstrip('•')}", "note")]
        for cell, size in self._reasons()[:4]:
            amount = f"{size} " if isinstance(row, Group) else ""
            pieces += [
                (f"\n{amount}{cell.expected}", EXPECTED_LOOKS[cell.expected][1]),
                (f" {place(cell.file, cell.line)} ", "dim"),
            ]
            pieces.append((cell.reason or "it is built, and no rule or baseline expects otherwise", ""))
        self.why.update(content(*pieces), layout=False)

    def _only_differing(self, group: Group, names: list[str]) -> list[str]:
        return [
            name for name in names if len({cell.expected for cell in self.grid.cells[TestId(group.binary, name)]}) > 1
        ]

    def action_matrix_differences(self) -> None:
        self.grid.narrow = None if self.grid.narrow else self._only_differing
        self.refilter()

    def action_matrix_filter(self) -> None:
        self.set_focus(self.filter_input)

    def _turn(self, step: int) -> None:
        self.grid.column = (self.grid.column + step) % max(1, len(self.grid.titles))
        self.grid.move(0)

    def action_matrix_next_variant(self) -> None:
        self._turn(1)

    def action_matrix_previous_variant(self) -> None:
        self._turn(-1)

    def action_matrix_hide(self) -> None:
        if self._whole:
            shown = self._whole.without(self._hidden).variants
            self._hidden = self._hidden | {shown[self.grid.column]} if len(shown) > 1 else set()
            self._show(self._whole)

    def action_matrix_flags(self) -> None:
        def read(values: list[str]) -> tuple[str, dict[str, str]]:
            self.workspace.profile.flags_of(values[0])
            if not values[1]:
                raise OrttuiError("Give at least one NAME=VALUE.")
            return values[0], parse_defines(word.removeprefix("-D") for word in values[1].split())

        def answered(values: list[str] | None) -> None:
            if values:
                self._custom, self.grid.column = read(values), 0
                self._load()

        fields = [
            Field("Start from variant", self.workspace.variant),
            Field("Flags", "", "NAME=VALUE NAME=VALUE"),
        ]
        self.app.push_screen(FormDialog("A variant with other flags", fields, read), answered)

    def action_matrix_edit(self) -> None:
        open_editor(self, self.workspace, [(cell.file, cell.line) for cell, _ in self._reasons()])

    def action_matrix_warnings(self) -> None:
        self.app.push_screen(TextDialog("Warnings", [(text, "") for text in self._warnings or ["There are none."]]))

    def action_matrix_back(self) -> None:
        untouched = self.focused is self.grid and self.filter_input.value == self._text
        if untouched or not self.step_back():
            self.dismiss()
