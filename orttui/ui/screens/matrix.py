"""Expected status by suite and variant. Every cell says why."""

import threading
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen

from orttui.catalog.catalog import Catalog
from orttui.controller.result_tree import Group
from orttui.model.errors import OrttuiError
from orttui.model.tests import Expected
from orttui.model.text import count, some_names
from orttui.project.matrix import Matrix, with_next_column
from orttui.project.matrix_columns import Column, columns_on_offer, first_columns, is_on_offer, keep_columns
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts
from orttui.ui.actions import MATRIX_ACTIONS, bindings
from orttui.ui.details import Line, joined
from orttui.ui.dialogs.form import Field, Text, Values, ask
from orttui.ui.dialogs.picker import Choices, TickDialog
from orttui.ui.dialogs.text import TextDialog
from orttui.ui.jobs import OPENS_A_DIALOG, cancel_jobs, start_job, tell
from orttui.ui.looks import Piece
from orttui.ui.lookups import typed_flags, variant_field
from orttui.ui.matrix_text import Explanation, explanation_lines, explanation_of, full_reasons, telling_cells
from orttui.ui.outside import open_editor
from orttui.ui.widgets.folding_tree import Row
from orttui.ui.widgets.key_bar import KeyBar
from orttui.ui.widgets.matrix_tree import Heading, MatrixTree
from orttui.ui.widgets.search_bar import SearchBar
from orttui.ui.widgets.text_line import Details, TextLine

_MOST_HIDDEN_NAMED = 3
_LEGEND = [("■ pass   ", "note"), ("■ fail, crash or flaky   ", "warn"), ("□ absent, disabled or skipped", "dim")]


def _title_of(row: Row) -> str:
    return row.label if isinstance(row, Group) else row.name


class MatrixScreen(Screen[None]):
    """The expected status of each test in each variant."""

    ACTIONS = MATRIX_ACTIONS
    BINDINGS = bindings(MATRIX_ACTIONS)
    AUTO_FOCUS = "#tree"

    def __init__(self, workspace: Workspace, text: str = "") -> None:
        super().__init__()
        self._search, self._why = SearchBar(), Details()
        self.workspace, self.grid = workspace, MatrixTree(self._show_found)
        self._header, self._status = TextLine("header"), TextLine("status")
        self._titles, self._notes = TextLine(), TextLine()
        self._pane = Vertical(self._titles, self._notes, self.grid, classes="pane")
        self._text = text
        self._columns: list[Column] = []
        self._errors: dict[Column, str] = {}
        self._warnings: list[str] = []
        self._progress = "Looking for variants"
        self.grid.only_differing = not workspace.can_run

    def compose(self) -> ComposeResult:
        yield from (self._header, self._search, self._pane, self._why, self._status, KeyBar())

    def on_mount(self) -> None:
        no_build = "" if self.workspace.can_run else "   no build to run tests in"
        self._header.show((self.workspace.title, "strong"), "  expected status by variant", (no_build, "dim"))
        self._search.input.value = self._text
        start_job(self, "matrix", lambda _: first_columns(self.workspace), self._show_columns, self._show_no_columns)

    # Reading the columns, one at a time

    def _show_no_columns(self, message: str) -> None:
        self._progress, self._errors = "", {Column(self.workspace.variant): message}
        self._columns = list(self._errors)
        self._find()

    def _show_columns(self, columns: list[Column]) -> None:
        self._columns, self._errors = columns, {}
        self.grid.column = min(self.grid.column, len(columns) - 1)
        self._read_on()

    def _choose_columns(self, columns: list[Column]) -> None:
        """Goes to the first new one, which may be out of view."""
        new = [index for index, column in enumerate(columns) if column not in self._columns]
        self.grid.column = new[0] if new else self.grid.column
        self._show_columns(columns)
        try:
            keep_columns(self.workspace, columns)
        except OrttuiError as error:
            tell(self, f"This choice of variants cannot be kept: {error}", bad=True)

    def _read_on(self) -> None:
        matrix, wanted = self.grid.matrix, [column for column in self._columns if column not in self._errors]
        missing = [column for column in wanted if column not in matrix.views]
        self._progress = ""
        if missing:
            number = len(self._columns) - len(missing) + 1
            self._progress = f"Reading {missing[0].variant}, {number} of {len(self._columns)}"

        def read(cancel: threading.Event) -> tuple[Matrix, TestFacts]:
            new = with_next_column(self.workspace, matrix, wanted, cancel, partial(self.call_later, self._show_step))
            return new, TestFacts(self.workspace, Catalog().with_cases(new.cases, new.labels_of))

        def failed(message: str) -> None:
            self._errors |= dict.fromkeys(missing[:1] or wanted, message)
            self._read_on()

        if wanted and wanted != list(matrix.views):
            start_job(self, "matrix", read, lambda answer: self._show_matrix(*answer), failed)
        else:
            cancel_jobs(self, "matrix")
        self._find()

    def _show_step(self, text: str) -> None:
        if self._progress:
            self._status.show(*self._status_pieces(), (f"  {text.removeprefix('Reading ')}", "dim"))

    def _show_matrix(self, matrix: Matrix, facts: TestFacts) -> None:
        self.grid.show_matrix(matrix, facts)
        self._warnings = matrix.warnings
        self._read_on()

    # Drawing

    def _heading(self, column: Column) -> Heading:
        view = self.grid.matrix.views.get(column)
        if column in self._errors:
            return Heading(column.variant, "error", "bad")
        if view is None:
            return Heading(column.variant, "reading…", "note")
        if column.defines:
            return Heading(column.variant, column.flags_text(self.workspace.profile.flag_prefix), "")
        if view.catalog is None:
            return Heading(column.variant, "from source")
        return Heading(column.variant, "this build" if view.workspace is self.workspace else "built", "")

    def _name_of(self, column: Column) -> str:
        return f"{column.variant} {column.flags_text(self.workspace.profile.flag_prefix)}".rstrip()

    def _find(self) -> None:
        self.grid.headings = {column: self._heading(column) for column in self._columns}
        self.grid.nothing_text = "" if self._progress or self._errors else "No tests were found."
        self.grid.find(self._search.text)

    def _show_found(self, found: Piece) -> None:
        matrix = self.grid.matrix
        if not matrix.views:
            found = ("", "")
        elif self.grid.narrow and not self.grid.search.text:
            found = (f"{len(matrix.differing):,} of {count(len(matrix.cases), 'test')} differ", "note")
        self._search.found.show(found)

    def on_input_changed(self) -> None:
        if self._search.text != self.grid.search.text:
            self._find()

    def on_input_submitted(self) -> None:
        self.grid.focus()

    def on_resize(self) -> None:
        self.call_after_refresh(self.on_row_list_moved)

    def on_row_list_moved(self) -> None:
        titles, notes = self.grid.heading_lines()
        self._titles.show(*titles)
        self._notes.show(*notes)
        self._pane.border_title = (
            f"{'Tests that differ' if self.grid.narrow else 'All tests'}: predictions, not results"
        )
        self._status.show(*self._status_pieces())
        self._draw_reasons()

    def _remarks(self) -> list[str]:
        """What the rows do not show at a glance: that the search found hidden tests, or tests that this build lacks."""
        grid, matrix, remarks = self.grid, self.grid.matrix, []
        absent = {
            column: sum(cells[test].expected is Expected.ABSENT for test in grid.found)
            for column, cells in matrix.by_column.items()
        }
        if grid.found and set(absent.values()) == {len(grid.found)} and not self._progress:
            return [f"Found {count(len(grid.found), 'test')} that none of these variants builds. v shows others."]
        if self.workspace.can_run and (lacking := absent.get(Column(self.workspace.variant))):
            remarks.append(f"Not built here: {count(lacking, 'test')}.")
        if not grid.only_differing or self._progress or not matrix.cases:
            return remarks
        alike = sum(test not in matrix.differing for test in grid.found)
        if len(matrix.views) < 2:
            remarks.append("There is one variant, so nothing differs. v and D add more.")
        elif alike and grid.narrow:
            remarks.append(f"{count(alike, 'more test')} hidden for not differing; d shows all.")
        elif alike:
            remarks.append("These do not differ, so they would be hidden without the search.")
        elif not (grid.narrow or grid.search.text):
            remarks.append("No test differs between these variants, so all are shown.")
        elif not grid.search.text and 0 < len(matrix.cases) - len(matrix.differing) <= _MOST_HIDDEN_NAMED:
            hidden = [case.id.name for case in matrix.cases if case.id not in matrix.differing]
            remarks.append(f"Hidden for not differing: {some_names(hidden)}; d shows all.")
        return remarks

    def _status_pieces(self) -> list[Piece]:
        pieces = [(f"{self._progress}…  ", "note")] if self._progress else []
        if self._errors:
            pieces.append((f"✗ {count(len(self._errors), 'variant')} could not be read  ", "bad"))
        pieces += [(f"{remark}  ", "warn") for remark in self._remarks()]
        pieces = pieces or _LEGEND
        return [*pieces, (f"   ! {count(len(self._warnings), 'warning')}" if self._warnings else "", "warn")]

    def _explanation(self, row: Row | None, column: Column) -> Explanation:
        name = self._name_of(column)
        if column in self._errors:
            return Explanation(name, "error", "bad", self._errors[column])
        if column not in self.grid.matrix.views:
            return Explanation(name, "reading…", "dim", "")
        if row is None:
            return Explanation(name, "", "", "")
        return explanation_of(name, self.grid.cells_of(row, column), is_group=isinstance(row, Group))

    def _draw_reasons(self) -> None:
        # Its height follows the number of columns, not the row, so that the table stays still as the cursor moves.
        row, why = self.grid.current, self._why
        height = max(3, min(len(self._columns) + 2, self.size.height // 4))
        why.styles.height = height + why.gutter.height
        lines: list[Line] = []
        if self._columns and (row or self._errors):
            explanations = [self._explanation(row, column) for column in self._columns]
            lines = explanation_lines(explanations, why.size.width, height)
        why.show(_title_of(row) if row else "Reasons", joined(lines))

    def on_row_list_chosen(self) -> None:
        self.action_matrix_explain()

    # Keys

    def action_matrix_explain(self) -> None:
        row, lines = self.grid.current, []
        for column in self._columns:
            name = self._name_of(column)
            if column in self._errors:
                lines += [[(name, "strong")], [(f"  {self._errors[column]}", "bad")], []]
            elif row and column in self.grid.matrix.views:
                lines += [*full_reasons(name, self.grid.cells_of(row, column), is_group=isinstance(row, Group)), []]
        if lines:
            self.app.push_screen(TextDialog(_title_of(row) if row else "Reasons", lines))

    def action_matrix_differences(self) -> None:
        self.grid.only_differing = not self.grid.only_differing
        self._find()

    def action_matrix_filter(self) -> None:
        self.set_focus(self._search.input)

    def _turn(self, step: int) -> None:
        self.grid.column = (self.grid.column + step) % max(1, len(self._columns))
        self.grid.move(0)

    def action_matrix_next_variant(self) -> None:
        self._turn(1)

    def action_matrix_previous_variant(self) -> None:
        self._turn(-1)

    def _joined_variant(self, offer: dict[Column, str], text: str) -> Choices[Column]:
        """A typed name such as cuda+webgpu, which no list could hold all of."""
        try:
            self.workspace.profile.flags_of(text)
        except OrttuiError:
            return []
        return [((text, ""), Column(text))] if is_on_offer(text, offer) and Column(text) not in offer else []

    def action_matrix_variants(self) -> None:
        def show(offer: dict[Column, str]) -> None:
            notes = dict.fromkeys(self._columns, "") | offer
            width = max(len(self._name_of(column)) for column in notes)
            choices = [((f"{self._name_of(column):<{width}}   {note}", ""), column) for column, note in notes.items()]
            hint, typed = "search, or join names as in cuda+webgpu", partial(self._joined_variant, offer)
            TickDialog("Variants to show", choices, self._columns, hint, typed).open(self, self._choose_columns)

        start_job(self, OPENS_A_DIALOG, lambda _: columns_on_offer(self.workspace), show)

    def action_matrix_hide(self) -> None:
        if len(self._columns) > 1:
            self._choose_columns([column for index, column in enumerate(self._columns) if index != self.grid.column])
        else:
            self.action_matrix_variants()

    def action_matrix_flags(self) -> None:
        def read(values: Values) -> Column:
            if not values["flags"]:
                raise OrttuiError("Give at least one NAME=VALUE.")
            return Column(values["variant"], tuple(values["flags"].items()))

        def add(column: Column) -> None:
            self._choose_columns(list(dict.fromkeys([*self._columns, column])))

        fields: dict[str, Field] = {
            "variant": variant_field(self.workspace, "Start from variant"),
            "flags": Text("Flags", "", "NAME=VALUE NAME=VALUE", typed_flags),
        }
        ask(self, "A variant with other flags", fields, read, add)

    def action_matrix_edit(self) -> None:
        row = self.grid.current
        if row and (column := self._columns[self.grid.column]) in self.grid.matrix.views:
            cells = telling_cells(self.grid.cells_of(row, column))
            open_editor(self, self.workspace, [(cell.file, cell.line) for cell, _ in cells])

    def action_matrix_warnings(self) -> None:
        errors = [(f"{self._name_of(column)}: {message}", "bad") for column, message in self._errors.items()]
        lines = errors + [(text, "") for text in self._warnings]
        self.app.push_screen(TextDialog("Warnings", lines or [("There are none.", "")]))

    def action_matrix_back(self) -> None:
        if self.focused is not self.grid:
            self.set_focus(self.grid)
        elif self._search.text not in ("", self._text):
            self._search.input.value = ""
        else:
            self.dismiss()
