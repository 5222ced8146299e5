"""A bar for each threshold that applies, the stats file beside the regenerated stats."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from orttui.stats.check.thresholds import Margin, Safety
from orttui.stats.report.wording import TONES, Unit, distance, meaning
from orttui.ui.looks import Piece, content
from orttui.ui.widgets.lines import fit, fit_name

_STANDING, _PLACE, _PERCENT = 11, 28, 13
_WORDY, _WIDE = 52, 120


class MarginColumn(NamedTuple):
    title: str
    margins: Sequence[Margin]
    shown: bool
    """Whether the plot and the table show these costs."""


def _cell(margin: Margin | None, width: int, unit: Unit) -> list[Piece]:
    """A meter of what is used, with the limit at its middle."""
    if margin is None:
        return [("–".ljust(width), "dim")]
    standing, tone = margin.standing, TONES[margin.standing]
    word = (f"{standing.symbol} {standing}".ljust(_STANDING), tone)
    if standing is Safety.UNPROVEN:
        why = "peak unknown" if margin.peak and margin.peak.unknown else "see the findings"
        return [word, (fit("invented costs" if margin.invented else why, width - _STANDING), "dim")]
    used, words, figures = margin.limit - margin.room, fit(f" {distance(margin)}", _PERCENT), ""
    if width >= _WORDY:
        words = fit(f" {distance(margin)}{meaning(margin)}", _PERCENT + 21)
    if width >= _WORDY + 30:
        measure = "count" if used == margin.placement.ledger.needed else "peak"
        figures = f"{measure:>6} {unit.figure(used):>6} of {unit.figure(margin.limit):>6} {unit.name:<3}"
    half = max(1, (room := width - _STANDING - len(words) - len(figures)) // 2)
    filled = min(room - 1, ceil(used * half / max(1, margin.limit)))
    before, after = min(filled, half), max(0, filled - half)
    meter = [("■" * before, tone), ("·" * (half - before), "dim"), ("┃", ""), ("■" * after, tone)]
    return [word, *meter, ("·" * (room - 1 - half - after), "dim"), (words, ""), (figures, "dim")]


class Margins(Widget):
    """With one column of stats it needs no heading."""

    columns: Sequence[MarginColumn] = ()

    def show(self, columns: Sequence[MarginColumn]) -> None:
        rows = (len(self._rows()), len(self.columns))
        self.columns = columns
        self.refresh(layout=rows != (len(self._rows()), len(columns)))

    def _rows(self) -> dict[str, Margin]:
        return {margin.title: margin for column in self.columns for margin in column.margins}

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._rows()) + (len(self.columns) > 1)

    def render(self) -> Content:
        if not (rows := self._rows()):
            return Content()
        name_width = min(24, max(map(len, rows)))
        place_width = _PLACE if self.size.width >= _WIDE and any(margin.test for margin in rows.values()) else 0
        width = (self.size.width - name_width - place_width) // len(self.columns) - 2
        unit = Unit.of(max(margin.limit for margin in rows.values()))
        lines: list[list[Piece]] = [[(" " * (name_width + place_width), "")]]
        for title, _, shown in self.columns:
            lines[0].append((f"  {fit_name(title, width)}", "note" if shown else "dim"))
        for title, margin in rows.items():
            place = f"  {margin.test.place}" if margin.test else ""
            lines.append([(fit(title, name_width), ""), (fit(place, place_width) if place_width else "", "dim")])
            for column in self.columns:
                own = next((margin for margin in column.margins if margin.title == title), None)
                lines[-1] += [("  ", ""), *_cell(own, width, unit)]
        return Content("\n").join(content(*line) for line in lines[len(self.columns) == 1 :])
