"""The matrix in words: what a cell says of several tests, and each variant's reason for the row under the cursor."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import PurePath
from typing import NamedTuple

from orttui.model.tests import Expectation, Expected
from orttui.model.text import one_line
from orttui.ui.details import Line, place
from orttui.ui.looks import Piece
from orttui.ui.widgets.lines import fit

FAILS, PASSES, UNKNOWN, LEFT_OUT = SHADES = ("fails", "passes", "unknown", "left-out")
"""A cell's colours from left to right. None is green or red, as a prediction must not pass for a result."""
_SHADE_OF = {
    **dict.fromkeys((Expected.FAIL, Expected.CRASH, Expected.FLAKY), FAILS),
    **dict.fromkeys((Expected.ABSENT, Expected.DISABLED, Expected.SKIP), LEFT_OUT),
    Expected.UNKNOWN: UNKNOWN,
    Expected.PASS: PASSES,
}
_TONES = {FAILS: "warn", UNKNOWN: "", LEFT_OUT: "dim", PASSES: "note"}
_NO_REASON = "it is built, and no rule or baseline expects otherwise"
_WIDEST_NAME = 24


class Share(NamedTuple):
    """The tests of a cell that have one status."""

    word: str
    shade: str
    size: int


def shares_of(cells: Iterable[Expectation]) -> list[Share]:
    """The most telling first: failures, then whatever else is no pass."""
    sizes = Counter((cell.expected, cell.likely) for cell in cells)
    shares = [
        Share(Expectation(expected, likely=likely).word, _SHADE_OF[expected], size)
        for (expected, likely), size in sizes.items()
    ]
    return sorted(shares, key=lambda share: (share.shade != FAILS, share.shade == PASSES, -share.size))


def counted(shares: Iterable[Share]) -> str:
    return ", ".join(f"{share.size:,} {share.word}" for share in shares)


def _words_across(shares: list[Share], width: int) -> list[Piece]:
    """Each character of a cell with its shade. It names the shares that fit: failures, then the largest."""
    named = sorted(shares, key=lambda share: (share.shade != FAILS, -share.size, SHADES.index(share.shade)))
    while len(named) > 1 and len(counted(named)) >= width:
        named.pop()
    named.sort(key=lambda share: SHADES.index(share.shade))
    text = fit(counted(named).center(width), width)
    shades = [named[0].shade] * (len(text) - len(text.lstrip()))
    for share in named:
        shades += [share.shade] * len(f"{counted([share])}, ")
    return list(zip(text, shades + [named[-1].shade] * width, strict=False))


def _bar_across(shares: list[Share], width: int) -> list[str]:
    """A shade for each character of a cell, by the shares of its tests. A single test among thousands still shows."""
    sizes = dict.fromkeys(SHADES, 0)
    for share in shares:
        sizes[share.shade] += share.size
    total = sum(sizes.values())
    widths = {shade: max(1, size * width // total) for shade, size in sizes.items() if size}
    widths[max(widths, key=sizes.__getitem__)] += width - sum(widths.values())
    return [shade for shade, length in widths.items() for _ in range(length)]


def cell_pieces(shares: list[Share], width: int, *, is_group: bool) -> list[Piece]:
    """Words over a bar. Each tone gives the shades of both, as in `fails on passes`."""
    if not is_group:
        return [(fit(shares[0].word.center(width), width), f"{shares[0].shade} on {shares[0].shade}")]
    layers = zip(_words_across(shares, width), _bar_across(shares, width), strict=True)
    characters = [(character, f"{shade} on {behind}") for (character, shade), behind in layers]
    return [("".join(text for text, _ in run), tone) for tone, run in groupby(characters, key=itemgetter(1))]


def _short_place(cell: Expectation) -> str:
    """A project has many lists of the same name."""
    path = PurePath(cell.file)
    folder = f"{path.parent.name}/" if path.name == "CMakeLists.txt" else ""
    return folder + place(cell.file, cell.line)


def telling_cells(cells: Sequence[Expectation]) -> list[tuple[Expectation, int]]:
    """A cell for each reason, with the number of its tests. The most telling comes first."""
    words = [share.word for share in shares_of(cells)]
    sizes = Counter((cell.expected, cell.reason) for cell in cells)
    first = {(cell.expected, cell.reason): cell for cell in reversed(cells)}
    found = [(first[key], size) for key, size in sizes.most_common()]
    return sorted(found, key=lambda pair: words.index(pair[0].word))


class Explanation(NamedTuple):
    """What one variant makes of a row, and why."""

    name: str
    status: str
    tone: str
    reason: str
    place: str = ""


def explanation_of(name: str, cells: Sequence[Expectation], *, is_group: bool) -> Explanation:
    shares, reasons = shares_of(cells), telling_cells(cells)
    cell, size = reasons[0]
    status, reason = shares[0].word, cell.reason or _NO_REASON
    if is_group:
        status = counted(shares)
    if size < len(cells):
        reason = f"{size:,} {shares[0].word}: {reason}"
    if len(shares) == 1 and len(reasons) > 1 and shares[0].shade == PASSES:
        return Explanation(name, status, _TONES[PASSES], "")  # one of many reasons for a pass would tell nothing
    return Explanation(name, status, _TONES[shares[0].shade], reason, _short_place(cell))


def _merged(explanations: list[Explanation], *, by_reason: bool) -> list[Explanation]:
    """One for all variants with the same status. Their names go before the reason, where there is room for them."""
    groups: dict[tuple[str, str], list[Explanation]] = {}
    for explanation in explanations:
        groups.setdefault((explanation.status, explanation.reason if by_reason else ""), []).append(explanation)
    merged = []
    for first, *others in groups.values():
        names = ", ".join(explanation.name for explanation in (first, *others))
        if first.reason and all(other.reason == first.reason for other in others):
            merged.append(first._replace(name="", reason=f"{names}: {first.reason}"))
        else:
            merged.append(first._replace(name="", reason=names, place=""))
    return merged


def explanation_lines(explanations: list[Explanation], width: int, height: int) -> list[Line]:
    """A line for each variant, or for all that are alike if there are too many. Spare lines go to long reasons."""
    shown = explanations
    for by_reason in (True, False):
        if len(shown) > height:
            shown = _merged(explanations, by_reason=by_reason)
    name_width = min(max(len(explanation.name) for explanation in shown), _WIDEST_NAME)
    status_width = min(max(len(explanation.status) for explanation in shown), width // 2)
    lead_width = status_width + 2 + (name_width + 2 if name_width else 0)
    room, spare = max(10, width - lead_width), max(0, height - len(shown))
    wrap = textwrap.TextWrapper(room, break_on_hyphens=False).wrap
    wrapped = {explanation: wrap(one_line(explanation.reason)) or [""] for explanation in shown}
    for explanation in sorted(shown, key=lambda explanation: explanation.tone != _TONES[FAILS]):
        texts = wrapped[explanation]
        texts[spare:] = [" ".join(texts[spare:])] if texts[spare:] else []
        spare -= len(texts) - 1
    lines: list[Line] = []
    for explanation in shown:
        lead = [(f"{fit(explanation.status, status_width)}  ", explanation.tone)]
        if name_width:
            lead.insert(0, (f"{fit(explanation.name, name_width)}  ", "strong"))
        for text in wrapped[explanation]:
            lines.append([*lead, (fit(text, room).rstrip(), "")])
            lead = [(" " * lead_width, "")]
        if len(wrapped[explanation][-1]) + 2 + len(explanation.place) <= room:
            lines[-1].append((f"  {explanation.place}", "dim"))
    if len(lines) > height:
        lines[height - 1 :] = [[("i shows the other variants", "dim")]]
    return lines


def full_reasons(name: str, cells: Sequence[Expectation], *, is_group: bool) -> list[Line]:
    """All of one variant's reasons for a row, with whole paths."""
    lines = [[(name, "strong")]]
    for cell, size in telling_cells(cells):
        status = f"{size:,} {cell.word}" if is_group else cell.word
        lines.append([(f"  {status}  ", _TONES[_SHADE_OF[cell.expected]]), (cell.reason or _NO_REASON, "")])
        if cell.file:
            lines.append([(f"  {' ' * len(status)}  {cell.file}:{cell.line}", "dim")])
    return lines
