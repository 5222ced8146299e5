"""Asks for a few lines of text."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Static

from orttui.model.errors import OrttuiError
from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.looks import content

T = TypeVar("T")


class Field(NamedTuple):
    label: str
    value: str = ""
    hint: str = ""


class FormDialog(Dialog[list[str]]):
    BINDINGS = [Binding("down", "app.focus_next", "next"), Binding("up", "app.focus_previous", "previous")]
    DEFAULT_CSS = """
    FormDialog > Vertical { max-width: 90; }
    FormDialog Horizontal { height: 1; }
    FormDialog .label { width: 24; }
    FormDialog Input { width: 1fr; }
    FormDialog #complaint { display: none; }
    """

    def __init__(self, title: str, fields: Sequence[Field], check: Callable[[list[str]], object] | None = None) -> None:
        """`check` raises OrttuiError to keep the form open."""
        super().__init__(title, "enter accept, esc cancel")
        self._fields, self._check = fields, check

    def body(self) -> ComposeResult:
        for field in self._fields:
            with Horizontal():
                yield Static(content(field.label), classes="label")
                yield Input(field.value, field.hint, compact=True)
        yield Static(id="complaint")

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        values = [field.value.strip() for field in self.query(Input)]
        try:
            if self._check:
                self._check(values)
        except OrttuiError as error:
            complaint = self.query_one("#complaint", Static)
            complaint.update(content((str(error), "bad")))
            complaint.display = True
        else:
            self.dismiss(values)


def ask(
    owner: Widget, title: str, fields: Sequence[Field], read: Callable[[list[str]], T], then: Callable[[T], object]
) -> None:
    """Keeps the form open while `read` raises OrttuiError, then hands on what it made of the values."""

    def answered(values: list[str] | None) -> None:
        if values is not None:
            then(read(values))

    owner.app.push_screen(FormDialog(title, fields, read), answered)
