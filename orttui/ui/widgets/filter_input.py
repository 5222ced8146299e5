"""The gtest filter, with earlier filters on the arrow keys."""

from textual.binding import Binding
from textual.geometry import Size
from textual.reactive import Reactive
from textual.widgets import Input


class FilterInput(Input):
    BINDINGS = [
        Binding("up", "recall(1)", "earlier"),
        Binding("down", "recall(-1)", "later", show=False),
        Binding("tab", "surround", "*text*"),
    ]
    # Its width is fixed, so typing need not lay the screen out again.
    virtual_size = Reactive(Size(0, 0))
    DEFAULT_CSS = "FilterInput { width: 1fr; }"

    def __init__(self) -> None:
        super().__init__(placeholder="gtest filter, such as Conv*:*Relu*-*Fp16*", compact=True, id="filter")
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
