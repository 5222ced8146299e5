"""The form for all that `stats generate` takes as options."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Static

from orttui.model.errors import OrttuiError
from orttui.ui.stats.dialog import Dialog
from orttui.ui.stats.styled import styled
from orttui.workspace.node_stats.options import FIELDS, Options, parse_options
from orttui.workspace.node_stats.wording import Line


class OptionsForm(Dialog[Options]):
    BINDINGS = [
        Binding("down", "app.focus_next", "Next", priority=True),
        Binding("up", "app.focus_previous", "Previous", priority=True),
    ]
    AUTO_FOCUS = "Input"
    DEFAULT_CSS = """
    OptionsForm Horizontal { height: 1; }
    OptionsForm Label { width: 24; }
    OptionsForm Input { width: 1fr; }
    """

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._typed = options.typed

    def compose(self) -> ComposeResult:
        with VerticalScroll(id="frame", can_focus=False) as frame:
            frame.border_title = "Options for regenerated stats"
            frame.border_subtitle = "↑↓ move · enter apply · esc close"
            for name, (label, hint) in FIELDS.items():
                with Horizontal():
                    yield Label(label)
                    yield Input(self._typed.get(name, ""), hint, id=name, compact=True)
            yield Static(id="error")

    def on_input_submitted(self) -> None:
        try:
            self.dismiss(parse_options({name: self.query_one(f"#{name}", Input).value for name in FIELDS}))
        except OrttuiError as error:
            self.query_one("#error", Static).update(styled(Line(f"✗ {error}", "bad")))
