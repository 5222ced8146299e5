"""The parts of a result that most results lack, as JSON values. Reports and the history share them."""

from collections.abc import Mapping
from typing import Any

from orttui.model.tests import Ending, Failure, Outcome, Result, Turn

# The first release stored no ending. These are its notes, which can no longer change.
_FIRST_RELEASE_NOTES = {
    "the program is not built": Ending.NOT_BUILT,
    "the run was cancelled": Ending.CANCELLED,
    "the process exited": Ending.EXITED,
}


def details_of(result: Result) -> dict[str, Any]:
    if not (result.note or result.failures or result.excerpt or result.notices or result.attempts):
        return {}
    details = {
        "note": result.note,
        "signal": result.signal,
        "failures": [failure._asdict() for failure in result.failures],
        "excerpt": result.excerpt,
        "notices": result.notices,
        "attempts": [{"outcome": outcome, "seed": seed} for outcome, seed in result.attempts],
        "flaked": result.flaked,
        "ending": result.ending,
        "turn": result.turn and result.turn._asdict(),
    }
    return {key: value for key, value in details.items() if value}


def add_details(result: Result, details: Mapping[str, Any]) -> Result:
    result.note = str(details.get("note", ""))
    result.signal = str(details.get("signal", ""))
    result.excerpt = str(details.get("excerpt", ""))
    result.failures = tuple(
        Failure(str(one["text"]), str(one["file"]), int(one["line"])) for one in details.get("failures", ())
    )
    result.notices = tuple(map(str, details.get("notices", ())))
    result.attempts = tuple((Outcome(one["outcome"]), one["seed"]) for one in details.get("attempts", ()))
    result.flaked = Outcome(details["flaked"]) if "flaked" in details else None
    endings = (ending for note, ending in _FIRST_RELEASE_NOTES.items() if result.note.startswith(note))
    result.ending = Ending(details["ending"]) if "ending" in details else next(endings, None)
    result.turn = Turn(*(int(details["turn"][key]) for key in Turn._fields)) if "turn" in details else None
    return result
