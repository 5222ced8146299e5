"""The line under the tests that says how things stand. It takes another row before it cuts off a reason."""

import textwrap
from collections.abc import Sequence

from rich.cells import cell_len

from orttui.model.standing import GREEN, Evidence, Standing, standing_of
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import fit
from orttui.ui.widgets.text_line import TextLine

_GAP = "  "
_MOST_ROWS = 4
_SHORTEST_CUT = 16


def headline_pieces(standing: Standing, latest: Evidence) -> list[Piece]:
    """The latest run or build leads. The first symbol and the colour are those of the whole, so a tick means green."""
    is_red = any(caveat.red for caveat in standing.caveats)
    own = standing_of(latest).caveats
    first: list[Piece] = []
    later: list[Piece] = []
    for caveat in standing.caveats:
        (first if caveat in own else later).append((f"{caveat.text}.", "bad" if caveat.red else "warn"))
    if not standing.verdict:
        pieces = first + later
    elif standing.exit_status != GREEN:
        is_red, pieces = True, [(standing.verdict, "bad"), *first, *later]
    elif standing.caveats:
        pieces = [*first, (f"Last run: {standing.verdict}.", ""), *later]
    elif latest.untested:
        return [(f"◐ {standing.verdict}", "warn")]
    else:
        return [(f"✓ {standing.verdict}", "good")]
    symbol = ("✗", "bad") if is_red else ("↺", "warn")
    return [symbol, *pieces] if pieces else []


def _width(row: Sequence[Piece]) -> int:
    return sum(cell_len(text) for text, _ in row)


def _gap(row: Sequence[Piece]) -> str:
    """A symbol stays close to its words."""
    return _GAP[: _width(row)]


def rows_of(needed: Sequence[Piece], extras: Sequence[Piece], modes: str, width: int) -> list[list[Piece]]:
    """`extras` get the room that is left. `modes` go to the right end of the last row."""
    rows: list[list[Piece]] = [[]]
    for text, tone in needed:
        for line in textwrap.wrap(text, max(width - len(_GAP), 1), break_on_hyphens=False):
            if _width(rows[-1]) + len(_gap(rows[-1])) + cell_len(line) > width and len(rows) < _MOST_ROWS:
                rows.append([])
            rows[-1].append((_gap(rows[-1]) + line, tone))
    index, reserved = len(rows) - 1, cell_len(_GAP + modes) if modes else 0
    if _width(rows[-1]) + reserved > width and len(rows) < _MOST_ROWS:
        rows.append([])

    def room(row: list[Piece]) -> int:
        return width - _width(row) - len(_gap(row)) - (reserved if row is rows[-1] else 0)

    for number, (text, tone) in enumerate(piece for piece in extras if piece[0]):
        if cell_len(text) > room(rows[index]):
            index = len(rows) - 1
        row = rows[index]
        # The start of the first is worth more than all of a later one.
        if cell_len(text) <= room(row) or (number == 0 and room(row) >= _SHORTEST_CUT):
            row.append((_gap(row) + fit(text, room(row)).rstrip(), tone))
    if modes:
        rows[-1].append((" " * max(1, width - _width(rows[-1]) - cell_len(modes)) + modes, "note"))
    return rows


class Headline(TextLine):
    """The status line of a build or a report."""

    def __init__(self) -> None:
        super().__init__("status")
        self._parts: tuple[Sequence[Piece], Sequence[Piece], str] = ((), (), "")

    def show_parts(self, needed: Sequence[Piece], extras: Sequence[Piece] = (), modes: str = "") -> None:
        self._parts = needed, extras, modes
        self.on_resize()

    def show_standing(self, standing: Standing, latest: Evidence, counts: str, places: str, modes: str = "") -> None:
        pieces = headline_pieces(standing, latest) or [("Ready. r runs this row, a runs all, ? shows the keys.", "dim")]
        self.show_parts(pieces, [(counts, ""), (places and f"ran on {places}", "dim")], modes)

    def on_resize(self) -> None:
        rows = rows_of(*self._parts, self.size.width or self.app.size.width)
        self.styles.height = len(rows)
        self.show(*[piece for row in rows for piece in (("\n", ""), *row)][1:])
