"""Text of a fixed size that is cheap to change."""

from textual.widgets import Static

from orttui.ui.looks import Piece, content


class TextLine(Static):
    DEFAULT_CSS = "TextLine { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, id: str) -> None:
        super().__init__(id=id, markup=False)
        self._pieces: tuple[Piece | str, ...] = ()

    def show(self, *pieces: Piece | str) -> None:
        if pieces != self._pieces:
            self._pieces = pieces
            self.update(content(*pieces), layout=False)
