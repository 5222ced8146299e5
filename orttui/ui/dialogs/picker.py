"""Lists that typing narrows: one from which Enter picks, and one in which several are ticked."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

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
A = TypeVar("A")
Choices = Sequence[tuple[Piece, T]]


class _ChoiceList(RowList[int], can_focus=False):
    lines: Sequence[Piece] = ()
    switch_width = 0

    def is_on_switch(self, x: int) -> bool:
        return x < self.switch_width

    def pieces(self, row: int, width: int) -> list[Piece]:
        text, tone = self.lines[row]
        return [(fit(text, width), tone)]


class _NameInput(Input):
    """A search field that leaves the space bar to its dialog."""

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != "space" and super().check_consume_key(key, character)


class _SearchDialog(Dialog[A], Generic[T, A]):
    """A list of choices that typing narrows."""

    BINDINGS = [
        Binding("down,ctrl+n", "move(1)", "down"),
        Binding("up", "move(-1)", "up"),
        Binding("pagedown", "move(15)", "page down"),
        Binding("pageup", "move(-15)", "page up"),
    ]

    def __init__(
        self, title: str, keys: str, search: Input, choices: Choices[T], typed: Callable[[str], Choices[T]] | None
    ) -> None:
        super().__init__(title, f"type to search, {keys}, esc close")
        self._search = search
        self._search.cursor_blink = False
        self._choices, self._shown, self._typed = choices, choices, typed
        self._list = _ChoiceList()
        self._list.styles.height = max(3, len(choices))
        self._list.empty_text = "Nothing matches."

    def body(self) -> ComposeResult:
        yield self._search
        yield self._list

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def _narrow(self, text: str) -> None:
        words = text.lower().split()
        matching = [choice for choice in self._choices if all(word in choice[0][0].lower() for word in words)]
        matching.sort(key=lambda choice: [choice[0][0].lower().partition(" ")[0]] != words)  # the very name comes first
        self._shown = [*(self._typed(text.strip()) if self._typed and words else ()), *matching]
        self._list.rows = list(range(len(self._shown)))
        self._list.lines = list(map(self._line_of, self._shown))
        self._list.go_to(0)

    def _line_of(self, choice: tuple[Piece, T]) -> Piece:
        return choice[0]

    def action_move(self, rows: int) -> None:
        self._list.move(rows)


class PickerDialog(_SearchDialog[T, tuple[T]]):
    """A list to choose from, narrowed by typing."""

    def __init__(self, title: str, choices: Choices[T], verb: str, typed: Callable[[str], Choices[T]] | None) -> None:
        search = Input(placeholder="search, or a path" if typed else "search", compact=True)
        super().__init__(title, f"enter {verb}", search, choices, typed)

    def on_input_submitted(self) -> None:
        self.on_row_list_chosen()

    def on_row_list_chosen(self) -> None:
        self.dismiss(None if self._list.current is None else (self._shown[self._list.current][1],))


class TickDialog(_SearchDialog[T, list[T]]):
    """A list in which to tick at least one choice. The answer is in the order of ticking."""

    BINDINGS = [Binding("space", "tick", "tick", priority=True)]

    def __init__(
        self, title: str, choices: Choices[T], ticked: Sequence[T], placeholder: str, typed: Callable[[str], Choices[T]]
    ) -> None:
        search = _NameInput(placeholder=placeholder, compact=True)
        super().__init__(title, "space tick, enter show", search, choices, typed)
        self._ticked = list(ticked)
        self._list.switch_width = len("[x] ")

    def _line_of(self, choice: tuple[Piece, T]) -> Piece:
        (text, tone), value = choice
        return (f"[x] {text}", "key") if value in self._ticked else (f"[ ] {text}", tone)

    def action_tick(self) -> None:
        """It ends the search, so that the next name can be typed at once."""
        if self._list.current is None:
            return
        choice = self._shown[self._list.current]
        values = [value for _, value in self._choices]
        if choice[1] not in values:
            self._choices, values = [choice, *self._choices], [choice[1], *values]
        if choice[1] in self._ticked:
            self._ticked.remove(choice[1])
        else:
            self._ticked.append(choice[1])
        with self._search.prevent(Input.Changed):
            self._search.value = ""
        self._narrow("")
        self._list.go_to(values.index(choice[1]))

    def on_row_list_chosen(self) -> None:
        self.action_tick()

    def on_input_submitted(self) -> None:
        """What was searched for is wanted too."""
        row = self._list.current
        if self._search.value and row is not None and self._shown[row][1] not in self._ticked:
            self.action_tick()
        if self._ticked:
            self.dismiss(self._ticked)
        else:
            tell(self, "Tick at least one, with the space bar.")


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
