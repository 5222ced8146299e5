"""Shows the panel's worded lines in a dialog."""

from collections.abc import Iterable

from orttui.stats.wording import Line
from orttui.ui.dialogs.text import TextDialog

_TONES = {"plain": "", "good": "good", "warning": "warn", "bad": "bad", "muted": "dim"}


def reader(title: str, lines: Iterable[Line], accept: str = "") -> TextDialog:
    """`accept` names what `y` does."""
    return TextDialog(title, [(line.text, _TONES[line.tone]) for line in lines], accept)
