"""A bar for each threshold that applies, the stats file beside the regenerated stats."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from orttui.stats.check.thresholds import Margin, Safety
from orttui.stats.checkout import Expect
from orttui.stats.report.wording import TONES, distance, short_bytes
from orttui.ui.looks import Piece, content
from orttui.ui.widgets.lines import fit, fit_name

_STANDING, _SHOULD, _PLACE, _PERCENT = 11, 10, 27, 12
_WIDE = 120


class MarginColumn(NamedTuple):
    title: str
    margins: Sequence[Margin]
    shown: bool
    """Whether the plot and the table show these costs."""


def _cell(margin: Margin | None, width: int, *, wide: bool) -> list[Piece]:
    """The bar's length is the margin's share of the limit: a short bar is a close call."""
    if margin is None:
        return [("–".ljust(width), "dim")]
    standing, tone = margin.standing, TONES[margin.standing]
    word = (f"{standing.symbol} {standing}".ljust(_STANDING), tone)
    if standing is Safety.UNPROVEN:
        why = "peak unknown" if margin.peak and margin.peak.unknown else "see info (i)"
        return [word, (fit("invented costs" if margin.invented else why, width - _STANDING), "dim")]
    figures = distance(margin).rjust(_PERCENT)
    if wide:
        figures += f"{short_bytes(abs(margin.room))} of {short_bytes(margin.limit)}".rjust(22)
    room = max(1, width - _STANDING - len(figures))
    share = 1.0 if margin.room_percent is None else min(abs(margin.room_percent) / 100, 1.0)
    whole, half = divmod(max(1, round(share * room * 2)), 2)
    filled = "━" * whole + "╸" * half
    return [word, (filled, tone), ("·" * (room - len(filled)), "dim"), (figures, "")]


class Margins(Widget):
    columns: Sequence[MarginColumn] = ()

    def show(self, columns: Sequence[MarginColumn]) -> None:
        rows = len(self._rows())
        self.columns = columns
        self.refresh(layout=rows != len(self._rows()))

    def _rows(self) -> dict[str, Margin]:
        return {margin.title: margin for column in self.columns for margin in column.margins}

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return max(1, len(self._rows())) + 1

    def render(self) -> Content:
        rows, wide = self._rows(), self.size.width >= _WIDE
        name_width = min(24, max(map(len, ["threshold", *rows])))
        place_width = _PLACE if wide and any(margin.test for margin in rows.values()) else 0
        lead = name_width + (_SHOULD if wide else 0) + place_width
        width = (self.size.width - lead) // 2 - 2
        lines: list[list[Piece]] = [[(fit(f"{'threshold':<{name_width}}{'  should' if wide else ''}", lead), "dim")]]
        for title, _, shown in self.columns:
            lines[0].append((f"  {'▸' if shown else '▹'} {fit_name(title, width - 2)}", "note" if shown else "dim"))
        for title, margin in rows.items():
            should = "fit" if margin.expect is Expect.FITS else "offload"
            about = f"  {should:<{_SHOULD - 2}}{margin.test.place if margin.test else ''}"
            lines.append([(fit(title, name_width), ""), (fit(about, lead - name_width), "dim")])
            for column in self.columns:
                own = next((margin for margin in column.margins if margin.title == title), None)
                lines[-1] += [("  ", ""), *_cell(own, width, wide=wide)]
        if not rows:
            lines.append([("None applies: no NVIDIA GPU is visible, and you have set no limit (=).", "dim")])
        return Content("\n").join(content(*line) for line in lines)
