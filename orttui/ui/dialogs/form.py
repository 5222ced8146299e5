"""Asks for a few values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.validation import ValidationResult, Validator
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Select, Static

from orttui.model.errors import OrttuiError
from orttui.ui.dialogs.dialog import Dialog
from orttui.ui.looks import content

T = TypeVar("T")
Values = dict[str, Any]


class Text(NamedTuple):
    """A field that is typed into."""

    label: str
    value: str = ""
    hint: str = ""
    parse: Callable[[str], object] = str
    """Makes the value, or raises OrttuiError or ValueError."""


class Toggle(NamedTuple):
    """A field that is on or off."""

    label: str
    value: bool = False


class Choice(NamedTuple):
    """A field with a few fixed values."""

    label: str
    value: str
    choices: Sequence[str]


Field = Text | Toggle | Choice


def whole_number(label: str, value: int | None, least: int, most: int = 2**32 - 1, hint: str = "") -> Text:
    """Empty gives None."""

    def parse(text: str) -> int | None:
        if text and not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise ValueError(f"it must be a whole number from {least} to {most:,}")
        return int(text) if text else None

    return Text(label, "" if value is None else str(value), hint, parse)


class _Parses(Validator):
    def __init__(self, field: Text) -> None:
        super().__init__()
        self._field = field

    def validate(self, value: str) -> ValidationResult:
        try:
            self._field.parse(value.strip())
        except (OrttuiError, ValueError) as error:
            return self.failure(f"{self._field.label}: {error}")
        return self.success()


def _tick(box: Checkbox) -> Checkbox:
    """Textual's own box differs only in colour."""
    box.BUTTON_INNER, box.label = ("✓", content("yes")) if box.value else (" ", content("no"))
    return box


def _widget(field: Field) -> Input | Checkbox | Select[str]:
    if isinstance(field, Text):
        control = Input(field.value, field.hint, validators=_Parses(field), compact=True)
        control.cursor_blink = False
        return control
    if isinstance(field, Toggle):
        return _tick(Checkbox(value=field.value, compact=True))
    choices = [(content(choice), choice) for choice in dict.fromkeys([*field.choices, field.value])]
    return Select(choices, value=field.value, allow_blank=False, compact=True)


class FormDialog(Dialog[Any]):
    """Asks for several values at once, and checks them."""

    AUTO_FOCUS = "Input, Checkbox, Select"
    BINDINGS = [
        Binding("enter", "accept", "accept", priority=True),
        Binding("down", "move(1)", "next", priority=True),
        Binding("up", "move(-1)", "previous", priority=True),
    ]

    def __init__(self, title: str, fields: Mapping[str, Field], read: Callable[[Values], object]) -> None:
        typed_only = all(isinstance(field, Text) for field in fields.values())
        super().__init__(title, f"{'' if typed_only else 'space change, '}enter accept, esc cancel")
        self._fields, self._read = fields, read
        self._controls = {name: _widget(field) for name, field in fields.items()}
        self._complaint = Static(id="complaint")

    def body(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            for name, field in self._fields.items():
                yield Horizontal(Static(content(field.label)), self._controls[name], classes="field")
        yield self._complaint

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not any(isinstance(control, Select) and control.expanded for control in self._controls.values())

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        _tick(event.checkbox)

    def action_move(self, step: int) -> None:
        (self.focus_next if step > 0 else self.focus_previous)()

    def action_accept(self) -> None:
        values: Values = {}
        try:
            for name, field in self._fields.items():
                control = self._controls[name]
                values[name] = control.value
                if isinstance(control, Input) and isinstance(field, Text):
                    if (checked := control.validate(control.value)) and not checked.is_valid:
                        control.focus()
                        raise OrttuiError(checked.failure_descriptions[0])
                    values[name] = field.parse(control.value.strip())
            answer = self._read(values)
        except OrttuiError as error:
            self._complaint.update(content((str(error), "bad")))
            self._complaint.display = True
        else:
            self.dismiss((answer,))


def ask(
    owner: Widget, title: str, fields: Mapping[str, Field], read: Callable[[Values], T], then: Callable[[T], object]
) -> None:
    """Keeps the form open while a field is wrong or `read` raises OrttuiError, then hands on what `read` made."""
    FormDialog(title, fields, read).open(owner, lambda answer: then(*answer))


def ask_one(owner: Widget, title: str, field: Field, then: Callable[[Any], object]) -> None:
    ask(owner, title, {"value": field}, lambda values: values["value"], then)
