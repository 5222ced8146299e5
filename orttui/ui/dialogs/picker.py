"""A list that typing narrows, and from which Enter picks."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.jobs import OPENS_A_DIALOG, start_job, tell
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.row_list import RowList

T = TypeVar("T")
Choices = Sequence[tuple[Piece, T]]


class _ChoiceList(RowList[int], can_focus=False):
    lines: Sequence[Piece] = ()

    def pieces(self, row: int, width: int) -> list[Piece]:
        text, tone = self.lines[row]
        return [(fit(text, width), tone)]


class PickerDialog(Dialog[tuple[T]]):
    """A list to choose from, narrowed by typing."""

    BINDINGS = [
        Binding("down,ctrl+n", "move(1)", "down"),
        Binding("up", "move(-1)", "up"),
        Binding("pagedown", "move(15)", "page down"),
        Binding("pageup", "move(-15)", "page up"),
    ]

    def __init__(self, title: str, choices: Choices[T], verb: str, typed: Callable[[str], Choices[T]] | None) -> None:
        super().__init__(title, f"type to search, enter {verb}, esc close")
        self._choices, self._shown, self._typed = choices, choices, typed
        self._list = _ChoiceList()
        self._list.styles.height = max(3, len(choices))
        self._list.empty_text = "Nothing matches."

    def body(self) -> ComposeResult:
        search = Input(placeholder="search, or a path" if self._typed else "search", compact=True)
        search.cursor_blink = False
        yield search
        yield self._list

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def _narrow(self, text: str) -> None:
        words = text.lower().split()
        matching = [choice for choice in self._choices if all(word in choice[0][0].lower() for word in words)]
        self._shown = [*(self._typed(text.strip()) if self._typed and words else ()), *matching]
        self._list.lines, self._list.rows = [line for line, _ in self._shown], list(range(len(self._shown)))
        self._list.go_to(0)

    def on_input_submitted(self) -> None:
        self.on_row_list_chosen()

    def on_row_list_chosen(self) -> None:
        self.dismiss(None if self._list.current is None else (self._shown[self._list.current][1],))

    def action_move(self, rows: int) -> None:
        self._list.move(rows)


def pick(
    owner: Widget,
    title: str,
    gather: Callable[[], Choices[T]],
    then: Callable[[T], object],
    verb: str = "choose",
    typed: Callable[[str], Choices[T]] | None = None,
) -> None:
    """`gather` runs in the background. `typed` gives more choices for the typed text, such as the file of that path."""

    def show(choices: Choices[T]) -> None:
        if choices or typed:
            PickerDialog(title, choices, verb, typed).open(owner, lambda choice: then(*choice))
        else:
            tell(owner, f"{title}: there is nothing to show yet.")

    start_job(owner, OPENS_A_DIALOG, lambda cancel: gather(), show)
