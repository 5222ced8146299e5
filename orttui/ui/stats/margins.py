"""A bar for each threshold, the stats file beside the regenerated stats."""

from collections.abc import Sequence
from typing import NamedTuple

from textual.content import Content
from textual.widget import Widget

from orttui.stats.values import GPU_FREE, Margin
from orttui.stats.wording import TONES, signed_percent
from orttui.ui.stats.styled import STYLES, cell, short_bytes

_NAME, _SHOULD, _STANDING, _PERCENT = 17, 9, 10, 7
_WIDE = 120


class Side(NamedTuple):
    title: str
    margins: Sequence[Margin]
    shown: bool
    """Whether the plot and the table show this side."""


def _bar(margin: Margin, width: int) -> Content:
    """Its length is the margin's share of the limit: a short bar is a close call."""
    share = 1.0 if margin.percent is None else min(abs(margin.percent) / 100, 1.0)
    whole, half = divmod(max(1, round(share * width * 2)), 2)
    filled = "━" * whole + "╸" * half
    return Content.assemble((filled, STYLES[TONES[margin.standing]]), ("·" * (width - len(filled)), "$foreground 30%"))


def _cell(margin: Margin, width: int, wide: bool) -> Content:
    size_width = 16 if wide else 10
    size = f"{margin.bytes:+,}"
    if len(size) >= size_width:
        size = f"{'+' * (margin.bytes > 0)}{short_bytes(margin.bytes)}"
    limit = f"of {short_bytes(margin.limit)}".rjust(12) if wide else ""
    standing = margin.standing
    return Content.assemble(
        (f"{standing.symbol} {standing}".ljust(_STANDING), f"bold {STYLES[TONES[standing]]}"),
        _bar(margin, max(1, width - _STANDING - size_width - _PERCENT - len(limit))),
        size.rjust(size_width) + signed_percent(margin).rjust(_PERCENT),
        (limit, STYLES["muted"]),
    )


class Margins(Widget):
    DEFAULT_CSS = "Margins { height: auto; text-wrap: nowrap; text-overflow: clip; }"

    sides: Sequence[Side] = ()

    def show(self, sides: Sequence[Side]) -> None:
        names = self._names()
        self.sides = sides
        self.refresh(layout=names != self._names())

    def _names(self) -> list[str]:
        names = next(([margin.name for margin in side.margins] for side in self.sides if side.margins), [])
        return names if GPU_FREE in names or not names else [*names[:4], GPU_FREE, *names[4:]]

    def get_content_height(self, container: object, viewport: object, width: int) -> int:
        return len(self._names()) + 1

    def render(self) -> Content:
        wide = self.size.width >= _WIDE
        gap = " " * (3 if wide else 1)
        width = (self.size.width - _NAME - _SHOULD * wide) // 2 - len(gap)
        header = Content.styled("threshold".ljust(_NAME) + "  should ".ljust(_SHOULD) * wide, STYLES["muted"])
        for side in self.sides:
            title = cell(f"{'▸' if side.shown else '▹'} {side.title}", width)
            header += Content.assemble(gap, (title, "bold $text-primary" if side.shown else STYLES["muted"]))
        lines = [header]
        for name in self._names():
            margins = [next((one for one in side.margins if one.name == name), None) for side in self.sides]
            line = Content(cell(name, _NAME))
            if not any(margins):
                line += Content.styled(" " * _SHOULD * wide + f"{gap}– no NVIDIA GPU is visible", STYLES["muted"])
            elif wide:
                fits = any(margin and margin.expect == "fits" for margin in margins)
                line += Content.styled(("  fit" if fits else "  offload").ljust(_SHOULD), STYLES["muted"])
            for margin in margins if any(margins) else ():
                line += Content(gap) + (_cell(margin, width, wide) if margin else Content("–".ljust(width)))
            lines.append(line)
        return Content("\n").join(lines)
