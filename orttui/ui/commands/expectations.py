"""Shows a change to the baseline, and writes it on a yes."""

from collections.abc import Callable

from textual.widget import Widget

from orttui.model.text import count
from orttui.ui.background import in_background, tell
from orttui.ui.dialogs.text import TextDialog
from orttui.workspace.baselines import BaselineChange

_TONES = {"+": "good", "-": "bad", "@": "dim"}


def offer_change(owner: Widget, work_out: Callable[[], BaselineChange], written: Callable[[], object]) -> None:
    def show(prepared: tuple[BaselineChange, str]) -> None:
        change, diff = prepared
        refused = f"Left out: {count(len(change.refused), 'failure')} caused by this machine." * bool(change.refused)
        if not change:
            tell(owner, f"The baseline needs no change. {refused}")
            return

        def finish(_: None) -> None:
            tell(owner, f"{change.baseline.path}: {change.summary}")
            written()

        def answered(yes: bool | None) -> None:
            if yes:
                in_background(owner, change.apply, finish)

        lines = [(refused, "warn")] * bool(refused) + [
            (line, _TONES.get(line[:1], "")) for line in diff.splitlines()[2:]
        ]
        title = f"Baseline of {change.baseline.variant}: {change.summary}"
        owner.app.push_screen(TextDialog(title, lines, "write it"), answered)

    in_background(owner, lambda: (change := work_out(), change.diff), show)
