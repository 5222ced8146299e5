"""Scrolls, searches and copies output of any size. Only the visible rows are ever read."""

import re
from functools import partial

from textual.strip import Strip

from orttui.model.tests import OutputRef
from orttui.model.text import decode
from orttui.ui.action import bindings
from orttui.ui.actions import OUTPUT_ACTIONS
from orttui.ui.background import in_background, tell
from orttui.ui.dialogs.form import Field, FormDialog
from orttui.ui.looks import Piece, content
from orttui.ui.widgets.lines import Lines
from orttui.ui.widgets.output_text import OutputRow, OutputText

_MOST_COPIED = 1 << 20
_FAILURE_LINE = re.compile(r": (Failure$|(fatal )?error: )")


class OutputPager(Lines):
    BINDINGS = bindings(OUTPUT_ACTIONS)
    DEFAULT_CSS = """
    OutputPager { height: 1fr; border-top: solid $panel-lighten-2; border-title-color: $text-muted; padding: 0 1; }
    OutputPager:focus { border-top: heavy $primary; border-title-color: $text; }
    """

    def __init__(self) -> None:
        super().__init__(id="output")
        self.text = OutputText(b"")
        self.rows: list[OutputRow] = []
        self._top = 0
        self._following = False
        self._needle = ""
        self._match = -1

    def show(self, source: OutputRef | bytes, *, follow: bool = False) -> None:
        """Live output is followed. Finished output opens at its first failure."""
        old = self.text.source
        same_stretch = isinstance(old, OutputRef) and isinstance(source, OutputRef) and old[:2] == source[:2]
        if source == old and not follow:
            return
        self.text = OutputText(source)
        if not same_stretch or (self._following and not follow):
            self._following, self._match = follow, -1
            self._top = 0 if follow else self.text.first_failure()
        self._read()

    def _read(self) -> None:
        width, height, size = self.size.width, max(1, self.size.height), self.text.size
        rows = [] if self._following else self.text.rows(self._top, height, width)
        if len(rows) < height:
            self._top = self.text.back(size, height, width)
            rows = self.text.rows(self._top, height, width)
        if rows != self.rows:
            self.rows = rows
            self.refresh()
        if not size:
            title = (
                "output: pruned"
                if isinstance(self.text.source, OutputRef) and self.text.source.length > 0
                else "no output"
            )
        else:
            whole = not self._top and rows and rows[-1].end >= size
            title = "output" if whole or not rows else f"output: {rows[-1].end * 100 // size}% of {size:,} bytes"
        if title != self.border_title:
            self.border_title = content(title)

    def on_resize(self) -> None:
        self._read()

    def move(self, rows: int) -> None:
        self._following = False
        if rows < 0:
            self._top = self.text.back(self._top, -rows, self.size.width)
        elif passed := self.text.rows(self._top, rows, self.size.width):
            self._top = passed[-1].end
        self._read()

    def action_first(self) -> None:
        self._following, self._top = False, 0
        self._read()

    def action_last(self) -> None:
        self._following = True
        self._read()

    def action_search(self) -> None:
        def search(values: list[str] | None) -> None:
            if values and values[0]:
                self._needle, self._match = values[0], self._top - 1
                self.action_next_match()

        self.app.push_screen(FormDialog("Search the output", [Field("Text", self._needle)]), search)

    def action_next_match(self) -> None:
        self._find(backwards=False)

    def action_previous_match(self) -> None:
        self._find(backwards=True)

    def _find(self, *, backwards: bool) -> None:
        if not self._needle:
            self.action_search()
            return
        text = self.text

        def find() -> int | None:
            look = partial(
                text.find,
                self._needle,
                backwards=backwards,
                stop=lambda: self.text is not text or not self.is_running,
            )
            found = look(max(0, self._match + (not backwards)))
            return look(text.size if backwards else 0) if found is None else found

        def arrive(found: int | None) -> None:
            if found is None:
                tell(self, f"The output has no {self._needle!r}.")
            elif self.text.source == text.source:
                self._following, self._match, self._top = False, found, text.row_start(found, self.size.width)
                self._read()
                self.refresh()

        in_background(self, find, arrive)

    def _copy(self, start: int, length: int) -> None:
        data = self.text.read(start, length)
        self.app.copy_to_clipboard(decode(data))
        tell(self, f"Copied {len(data):,} of {self.text.size:,} bytes.")

    def action_copy_page(self) -> None:
        self._copy(self._top, self.rows[-1].end - self._top if self.rows else 0)

    def action_copy_output(self) -> None:
        self._copy(0 if self.text.size <= _MOST_COPIED else self._top, _MOST_COPIED)

    def render_line(self, y: int) -> Strip:
        line = self.rows[y].text if y < len(self.rows) else ""
        tone = "bad" if _FAILURE_LINE.search(line) else ""
        parts = re.split(f"({re.escape(self._needle)})", line, flags=re.IGNORECASE) if self._needle else [line]
        pieces: list[Piece] = [(part, "match" if index % 2 else tone) for index, part in enumerate(parts)]
        return self.strip(pieces)
