"""The frame that the panel's dialogs share."""

from typing import TypeVar

from textual.binding import Binding
from textual.screen import ModalScreen

Result = TypeVar("Result")


class Dialog(ModalScreen[Result | None]):
    BINDINGS = [Binding("escape", "dismiss(None)", "Close")]
    SCOPED_CSS = False
    DEFAULT_CSS = """
    .stats-dialog { align: center middle; background: $background 60%; }
    .stats-dialog > #frame {
        width: 96%; max-width: 120; height: auto; max-height: 94%;
        border: round $primary; border-title-style: bold; background: $surface; padding: 0 1;
    }
    """
    DEFAULT_CLASSES = "stats-dialog"
