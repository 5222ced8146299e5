"""A line to type a search in, with earlier searches on the arrow keys and room to say what it found."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.geometry import Size
from textual.reactive import Reactive
from textual.widgets import Input, Static

from orttui.ui.widgets.text_line import TextLine

SEARCH_KEYS = ("submit", "recall(1)")
"""For the footer."""


class SearchInput(Input):
    """The search field, which recalls earlier searches."""

    BINDINGS = [
        Binding("enter", "submit", "go"),
        Binding("up", "recall(1)", "earlier"),
        Binding("down", "recall(-1)", "later", show=False),
        Binding("tab", "surround", "*text*", show=False),
    ]
    # Its width is fixed, so typing need not lay the screen out again.
    virtual_size = Reactive(Size(0, 0))

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, compact=True)
        self.cursor_blink = False
        self.earlier: list[str] = []
        """The newest first."""

    def _replace(self, text: str) -> None:
        self.value = text
        self.cursor_position = len(text)

    def action_recall(self, step: int) -> None:
        index = (self.earlier.index(self.value) if self.value in self.earlier else -1) + step
        if index < len(self.earlier):
            self._replace(self.earlier[index] if index >= 0 else "")

    def action_surround(self) -> None:
        if self.value.strip("*"):
            self._replace(f"*{self.value.strip('*')}*")


class SearchBar(Horizontal):
    """Its owner gets `Input.Changed` and `Input.Submitted`."""

    def __init__(self, placeholder: str = "words, op:Conv or a gtest filter") -> None:
        super().__init__()
        self.input, self.found = SearchInput(placeholder), TextLine()

    def compose(self) -> ComposeResult:
        yield from (Static("/"), self.input, self.found)

    @property
    def text(self) -> str:
        return self.input.value.strip()
