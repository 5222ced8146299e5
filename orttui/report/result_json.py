"""The parts of a result that most results lack, as JSON values. Reports and the history share them."""

from collections.abc import Mapping
from typing import Any

from orttui.model.tests import Failure, Outcome, Result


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
    return result
