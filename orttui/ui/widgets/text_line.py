"""Text that is cheap to change."""

from textual.widgets import Static

from orttui.ui.looks import Piece, content


class TextLine(Static):
    """One line of coloured text."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id, markup=False)
        self._pieces: tuple[Piece | str, ...] = ()

    def show(self, *pieces: Piece | str) -> None:
        if pieces != self._pieces:
            self._pieces = pieces
            self.update(content(*pieces), layout=False)


class Details(Static):
    """A titled pane of wrapped text."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id, classes="pane", markup=False)
        self._shown: tuple[str, list[Piece]] = ("", [])

    def show(self, title: str, pieces: list[Piece]) -> None:
        if (title, pieces) != self._shown:
            self._shown, text = (title, pieces), content(*pieces)
            self.border_title = content(title)
            # Laying the screen out again costs more than drawing it, so do it only for another height.
            height = text.get_height(self.styles.get_rules(), max(1, self.size.width))
            self.update(text, layout=height != self.size.height and self.styles.is_auto_height)


class Banner(TextLine):
    """The first of the troubles that the user has not dismissed."""

    def __init__(self) -> None:
        super().__init__("banner")
        self.troubles: list[Piece] = []
        self._dismissed: set[Piece] = set()

    def show_troubles(self, troubles: list[Piece]) -> None:
        self.troubles = troubles
        self._dismissed &= set(troubles)
        left = [trouble for trouble in troubles if trouble not in self._dismissed]
        self.display = bool(left)
        for text, tone in left[:1]:
            lead = f"! (1 of {len(left)}) " if left[1:] else "! "
            self.show((lead + text.partition("\n")[0], tone))

    def dismiss(self) -> None:
        self._dismissed = set(self.troubles)
        self.display = False

    def on_click(self) -> None:
        self.dismiss()
