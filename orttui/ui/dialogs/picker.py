"""A list that typing narrows, and from which Enter picks."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Input

from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.row_list import RowList


class _Choices(RowList[int], can_focus=False):
    def __init__(self, lines: Sequence[Piece]) -> None:
        super().__init__()
        self.lines = lines

    def pieces(self, row: int, width: int) -> list[Piece]:
        text, tone = self.lines[row]
        return [(fit(text, width), tone)]


class PickerDialog(Dialog[int]):
    BINDINGS = [
        Binding("down", "move(1)", "down"),
        Binding("up", "move(-1)", "up"),
        Binding("pagedown", "move(15)", "page down"),
        Binding("pageup", "move(-15)", "page up"),
    ]
    DEFAULT_CSS = "PickerDialog RowList { max-height: 75vh; }"

    def __init__(self, title: str, lines: Sequence[Piece], verb: str = "choose") -> None:
        super().__init__(title, f"type to search, enter {verb}, esc close")
        self.choices = _Choices(lines)
        self.choices.styles.height = max(3, len(lines))
        self.choices.empty_text = "Nothing matches."

    def body(self) -> ComposeResult:
        yield Input(placeholder="search", compact=True)
        yield self.choices

    def on_mount(self) -> None:
        self.choices.show_rows(list(range(len(self.choices.lines))))

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        words = event.value.lower().split()
        lines = enumerate(self.choices.lines)
        self.choices.show_rows([index for index, (text, _) in lines if all(word in text.lower() for word in words)])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.dismiss(self.choices.current)

    def action_move(self, rows: int) -> None:
        self.choices.move(rows)
