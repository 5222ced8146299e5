"""The footer. It wraps, where Textual's own would hide keys on a narrow terminal."""

from textual.widgets import Static

from orttui.ui.looks import Piece, content


class KeyBar(Static):
    DEFAULT_CSS = "KeyBar { height: auto; min-height: 1; max-height: 2; padding: 0 1; background: $panel; }"

    def on_mount(self) -> None:
        self._pieces: list[Piece] = []
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._draw())

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        keys: dict[str, str] = {}
        for _, binding, _, _ in self.screen.active_bindings.values():
            if binding.show:
                keys.setdefault(binding.description, self.app.get_key_display(binding))
        pieces: list[Piece] = []
        used = 0
        for label, key in keys.items():
            width = len(key) + 1 + len(label)
            gap = "" if not used else "\n" if used + 2 + width > self.screen.size.width - 2 else "  "
            used = width + (used + 2 if gap == "  " else 0)
            pieces += [(gap + key, "key"), (f" {label}", "")]
        if pieces != self._pieces and self.screen.is_active:
            self._pieces = pieces
            self.update(content(*pieces))
