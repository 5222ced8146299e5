"""The parts of a result that most results lack, as JSON values. Reports and the history share them."""

from collections.abc import Mapping
from typing import Any

from orttui.model.tests import Ending, Failure, Outcome, Result, Trace, Turn

# The first release stored no ending. These are its notes, which can no longer change.
_FIRST_RELEASE_NOTES = {
    "the program is not built": Ending.NOT_BUILT,
    "the run was cancelled": Ending.CANCELLED,
    "the process exited": Ending.EXITED,
}
# It claimed more than the output shows.
_FIRST_RELEASE_NOTICES = {
    "never exercised CUDA: it was unable to run the model": "CUDA declined at least one of its runs",
}


def _failure_json(failure: Failure) -> dict[str, Any]:
    first = {"text": failure.text, "file": failure.file, "line": failure.line}
    if failure.partial:
        return first
    traces = [trace._asdict() for trace in failure.traces]
    return first | {"rest": failure.rest, "traces": traces, "times": failure.times}


def _failure(stored: Mapping[str, Any]) -> Failure:
    return Failure(
        str(stored["text"]),
        str(stored["file"]),
        int(stored["line"]),
        str(stored.get("rest", "")),
        tuple(Trace(str(one["text"]), str(one["file"]), int(one["line"])) for one in stored.get("traces", ())),
        int(stored.get("times", 1)),
        partial="times" not in stored,
    )


def details_of(result: Result) -> dict[str, Any]:
    if not (result.note or result.failures or result.excerpt or result.notices or result.attempts):
        return {}
    details = {
        "note": result.note,
        "signal": result.signal,
        "failures": list(map(_failure_json, result.failures)),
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
    result.failures = tuple(map(_failure, details.get("failures", ())))
    result.notices = tuple(_FIRST_RELEASE_NOTICES.get(name, name) for name in map(str, details.get("notices", ())))
    result.attempts = tuple((Outcome(one["outcome"]), one["seed"]) for one in details.get("attempts", ()))
    result.flaked = Outcome(details["flaked"]) if "flaked" in details else None
    endings = (ending for note, ending in _FIRST_RELEASE_NOTES.items() if result.note.startswith(note))
    result.ending = Ending(details["ending"]) if "ending" in details else next(endings, None)
    result.turn = Turn(*(int(details["turn"][key]) for key in Turn._fields)) if "turn" in details else None
    return result
