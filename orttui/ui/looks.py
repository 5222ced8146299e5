"""A symbol and a tone for each status, so that colour is never the only sign."""

from textual.content import Content

from orttui.model.report import status_of
from orttui.model.tests import Expected, Judged
from orttui.model.text import printable
from orttui.workspace.board import Group, State, state_of

Piece = tuple[str, str]
"""Text and its tone: good, bad, warn, note, dim, strong, or "" for none."""

TONES = {
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "note": "$text-primary",
    "dim": "$foreground 60%",
    "key": "bold $text-accent",
    "strong": "bold",
    "": "",
}
STATE_LOOKS: dict[State, Piece] = {
    State.RED: ("✗", "bad"),
    State.RUNNING: ("▶", "note"),
    State.QUEUED: ("…", "dim"),
    State.UNREACHED: ("?", "warn"),
    State.ODD: ("~", "warn"),
    State.XFAIL: ("⊘", "warn"),
    State.PASSED: ("✓", "good"),
    State.SKIPPED: ("○", "dim"),
    State.NONE: ("·", "dim"),
}
_RED_SYMBOLS = {"crash": "‼", "timeout": "◷", "environment": "!"}
EXPECTED_LOOKS: dict[Expected, Piece] = {
    Expected.FAIL: ("⊘", "warn"),
    Expected.CRASH: ("‼", "warn"),
    Expected.FLAKY: ("~", "warn"),
    Expected.UNKNOWN: ("?", "note"),
    Expected.PASS: ("✓", "good"),
    Expected.ABSENT: ("–", "dim"),
    Expected.SKIP: ("○", "dim"),
    Expected.DISABLED: ("○", "dim"),
}
LEGEND = (
    "✓ pass   ✗ unexpected   ‼ crash   ◷ timeout   ! environment   ? not run\n"
    "⊘ expected failure   ~ flaky or xpass   ○ skip   ▶ running   … queued\n"
    "· no result   ◐ partly run   ↺ older than its binary   ● marked\n"
    "* a pass with a notice, such as one that never exercised the GPU"
)


def result_look(judged: Judged) -> Piece:
    symbol, tone = STATE_LOOKS[state_of(judged)]
    return _RED_SYMBOLS.get(status_of(judged), symbol), tone


def group_look(group: Group) -> Piece:
    """A tick only when every test has a result and none is red."""
    counts = group.counts
    for state in (State.RED, State.RUNNING, State.QUEUED, State.UNREACHED):
        if counts[state]:
            return STATE_LOOKS[state]
    if 0 < counts.total() < group.size:
        return "◐", "dim"
    return STATE_LOOKS[
        next(
            (state for state in (State.PASSED, State.XFAIL, State.ODD, State.SKIPPED) if counts[state]),
            State.NONE,
        )
    ]


def tally(group: Group) -> list[Piece]:
    states = (State.RED, State.UNREACHED, State.ODD, State.XFAIL, State.PASSED, State.SKIPPED)
    return [(f" {STATE_LOOKS[one][0]}{group.counts[one]}", STATE_LOOKS[one][1]) for one in states if group.counts[one]]


def content(*pieces: Piece | str) -> Content:
    """Text stays text: nothing here is read as markup or passed on as an escape."""
    toned = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Content.assemble(*((printable(text).expandtabs(4), TONES[tone]) for text, tone in toned))
