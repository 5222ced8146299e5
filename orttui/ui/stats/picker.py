"""Picks a file: one that is offered, or any path that is typed."""

import os
from collections.abc import Sequence
from pathlib import Path

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.widgets import Input, OptionList

from orttui.model.text import one_line
from orttui.stats.candidates import Candidate
from orttui.ui.dialogs.dialog import Dialog

_MOST_SHOWN = 300


def typed_path(text: str) -> Path:
    """As pasted from a shell or a file manager."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111 - Path's raises on ~nobody


class Picker(Dialog[Path]):
    BINDINGS = [
        Binding("down,ctrl+n,ctrl+j", "move('cursor_down')", "Next"),
        Binding("up,ctrl+k", "move('cursor_up')", "Previous", priority=True),
        Binding("pagedown", "move('page_down')", "Page down"),
        Binding("pageup", "move('page_up')", "Page up"),
    ]
    DEFAULT_CSS = "Picker OptionList { height: 14; margin-top: 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, title: str, candidates: Sequence[Candidate]) -> None:
        super().__init__(title, "type to search, enter open, esc close")
        self._candidates = candidates
        self._shown: list[Candidate] = []

    def body(self) -> ComposeResult:
        yield Input(placeholder="Type to filter, or give a path", compact=True)
        choices = OptionList(compact=True)
        choices.can_focus = False
        yield choices

    def on_mount(self) -> None:
        self._offer("")

    def _offer(self, text: str) -> None:
        words = text.lower().split()
        self._shown = [one for one in self._candidates if all(word in one.label.lower() for word in words)]
        del self._shown[_MOST_SHOWN:]
        if words and (os.path.isfile(typed_path(text)) or not self._shown):  # noqa: PTH113 - never raises
            self._shown.insert(0, Candidate(typed_path(text), f"open {text}"))
        choices = self.query_one(OptionList).set_options([Content(one_line(one.label)) for one in self._shown])
        choices.highlighted = 0 if self._shown else None

    def on_input_changed(self, event: Input.Changed) -> None:
        self._offer(event.value)

    def on_input_submitted(self) -> None:
        self.query_one(OptionList).action_select()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._shown[event.option_index].path)

    async def action_move(self, action: str) -> None:
        await self.query_one(OptionList).run_action(action)
