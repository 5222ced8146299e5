"""Text in the theme's colours. Nothing here is read as markup."""

from collections.abc import Iterable

from textual.content import Content

from orttui.model.text import one_line, printable
from orttui.stats.wording import Line
from orttui.ui.widgets.lines import fit

STYLES = {
    "plain": "",
    "good": "$text-success",
    "warning": "$text-warning",
    "bad": "$text-error",
    "muted": "$foreground 60%",
}


def styled(line: Line) -> Content:
    return Content.styled(printable(line.text), STYLES[line.tone])


def paragraphs(lines: Iterable[Line]) -> Content:
    return Content("\n").join(map(styled, lines))


def cell(text: str, width: int) -> str:
    """Exactly this wide on the screen."""
    return fit(one_line(text), width)


def short_bytes(size: int) -> str:
    value = float(size)
    for unit in ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"):
        if abs(value) < 999.5 or unit == "EiB":
            break
        value /= 1024
    return f"{value:.{1 if unit != 'B' and abs(value) < 99.95 else 0}f} {unit}"
