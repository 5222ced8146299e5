"""The footer: as many of the keys that apply now as fit, each clickable."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual import events
from textual.binding import Binding

from orttui.ui.widgets.text_line import TextLine

_ALWAYS = ("help", "quit")


class KeyBar(TextLine):
    """The footer, with the keys that apply now."""

    def __init__(self) -> None:
        super().__init__("keys")
        self._offered: Sequence[str] | None = None
        self._active: dict[str, Binding] = {}
        self._spans: list[tuple[range, str]] = []

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self._read_bindings())

    def on_resize(self) -> None:
        self._read_bindings()

    def offer(self, actions: Sequence[str]) -> None:
        """The most useful first. Until this is called, all actions with a footer label are offered."""
        if actions != self._offered:
            self._offered = actions
            self._draw()

    def _read_bindings(self) -> None:
        if self.screen.is_active:
            self._active = {}
            for _, binding, _, _ in self.screen.active_bindings.values():
                if binding.show:
                    self._active.setdefault(binding.id or binding.action, binding)
            self._draw()

    def _draw(self) -> None:
        wanted = [name for name in self._offered or self._active if name in self._active and name not in _ALWAYS]
        always = [name for name in _ALWAYS if name in self._active]
        labels = {
            name: (self.app.get_key_display(binding), binding.description) for name, binding in self._active.items()
        }
        widths = {name: cell_len(key) + cell_len(label) + 3 for name, (key, label) in labels.items()}
        while wanted and sum(map(widths.__getitem__, wanted + always)) - 2 > self.size.width:
            wanted.pop()
        self._spans, x = [], 0
        for name in wanted + always:
            self._spans.append((range(x, x + widths[name] - 2), self._active[name].key))
            x += widths[name]
        pairs = [labels[name] for name in wanted + always]
        self.show(
            *(
                text
                for index, (key, label) in enumerate(pairs)
                for text in ((f"  {key}" if index else key, "key"), f" {label}")
            )
        )

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for span, key in self._spans:
            if offset is not None and offset.x in span:
                self.app.simulate_key(key)
