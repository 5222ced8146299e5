"""The frame that all dialogs share."""

from collections.abc import Callable
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from orttui.ui.looks import content

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """The frame that all dialogs share."""

    BINDINGS = [Binding("escape", "close", "close")]

    def __init__(self, title: str, keys: str) -> None:
        super().__init__()
        self._heading, self._keys = title, keys

    def open(self, owner: Widget, then: Callable[[T], object]) -> None:
        """`then` is not called if the dialog is closed with no answer."""

        def answered(answer: T | None) -> None:
            if answer is not None:
                then(answer)

        owner.app.push_screen(self, answered)

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical() as frame:
            frame.border_title, frame.border_subtitle = content(self._heading), content(self._keys)
            yield from self.body()

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def action_close(self) -> None:
        self.dismiss(None)
