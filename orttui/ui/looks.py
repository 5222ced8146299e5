"""A symbol and a tone for each status, so that colour is never the only sign."""

from collections.abc import Mapping

from textual.content import Content

from orttui.controller.result_tree import State, state_of
from orttui.model.report import status_of
from orttui.model.tests import Judged
from orttui.model.text import printable

Piece = tuple[str, str]
"""Text and its tone: one of TONES."""

TONES = {
    "good": "$text-success",
    "bad": "$text-error",
    "warn": "$text-warning",
    "note": "$text-primary",
    "dim": "$text-dim",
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
    State.RAN_NOTHING: ("∅", "warn"),
    State.SKIPPED: ("○", "dim"),
    State.NONE: ("·", "dim"),
}
STALE_LOOK: Piece = ("↺", "dim")
_RED_SYMBOLS = {"crash": "‼", "timeout": "◷", "environment": "!"}
LEGEND: list[list[Piece]] = [
    [("✓ pass", "good"), ("✗ unexpected", "bad"), ("‼ crash", "bad"), ("◷ timeout", "bad"), ("! environment", "bad")],
    [("⊘ expected failure", "warn"), ("~ flaky or xpass", "warn"), ("? not run", "warn"), ("* has a notice", "warn")],
    [("▶ running", "note"), ("● marked", "note"), ("… queued", "dim"), ("○ skip", "dim"), ("· no result", "dim")],
    [("◐ partly run", "dim"), ("↺ out of date", "dim"), ("∅ passed, but ran nothing", "warn")],
]


def result_look(judged: Judged) -> Piece:
    symbol, tone = STATE_LOOKS[state_of(judged)]
    return _RED_SYMBOLS.get(status_of(judged), symbol), tone


def group_look(counts: Mapping[State, int], size: int, stale: int) -> Piece:
    """A tick only when every test has a current result and none is red."""
    for state in (State.RED, State.RUNNING, State.QUEUED, State.UNREACHED):
        if counts.get(state):
            return STATE_LOOKS[state]
    if stale:
        return STALE_LOOK
    if 0 < sum(counts.values()) < size:
        return "◐", "dim"
    states = (State.ODD, State.PASSED, State.XFAIL, State.RAN_NOTHING, State.SKIPPED)
    return STATE_LOOKS[next(filter(counts.get, states), State.NONE)]


def tally(counts: Mapping[State, int]) -> list[Piece]:
    states = (State.RED, State.UNREACHED, State.ODD, State.XFAIL, State.PASSED, State.RAN_NOTHING, State.SKIPPED)
    return [(f" {STATE_LOOKS[state][0]}{counts[state]}", STATE_LOOKS[state][1]) for state in filter(counts.get, states)]


def content(*pieces: Piece | str) -> Content:
    """Text stays text: nothing here is read as markup or passed on as an escape."""
    toned = ((piece, "") if isinstance(piece, str) else piece for piece in pieces)
    return Content.assemble(*((printable(text).expandtabs(4), TONES[tone]) for text, tone in toned))
