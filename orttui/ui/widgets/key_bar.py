"""The footer. It wraps, where Textual's own would hide keys on a narrow terminal."""

from textual.screen import Screen
from textual.widgets import Static

from orttui.ui.looks import content


class KeyBar(Static):
    DEFAULT_CSS = "KeyBar { height: auto; min-height: 1; max-height: 2; padding: 0 1; background: $panel; }"

    def on_mount(self) -> None:
        self._keys: dict[str, str] = {}
        self.screen.bindings_updated_signal.subscribe(self, self._draw)

    def _draw(self, screen: Screen[object]) -> None:
        keys: dict[str, str] = {}
        for _, binding, _, _ in screen.active_bindings.values():
            if binding.show:
                keys.setdefault(binding.description, self.app.get_key_display(binding))
        if keys != self._keys and screen.is_current:
            self._keys = keys
            # A no-break space keeps each key on the line of its label.
            self.update(content(*(piece for label, key in keys.items() for piece in ((key, "key"), f"\xa0{label}  "))))
