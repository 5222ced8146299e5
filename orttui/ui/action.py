"""A named action. One table of them feeds the keys, the footer, the help and the palette."""

from collections.abc import Iterable
from typing import NamedTuple

from textual.binding import Binding, BindingType


class Action(NamedTuple):
    id: str
    """Calls the screen's `action_<id>`, and is the name under `[keys]` in the config."""
    keys: str
    help: str
    footer: str = ""
    """A short label, for the few actions that the footer shows."""
    at_once: bool = False
    """Handled before the next key, so that text typed ahead goes to the field that it focuses."""


def bindings(actions: Iterable[Action]) -> list[BindingType]:
    return [
        Binding(
            action.keys,
            action.id,
            action.footer or action.help,
            show=bool(action.footer),
            id=action.id,
            priority=action.at_once,
        )
        for action in actions
    ]
