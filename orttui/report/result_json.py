"""The parts of a result that most results lack, as JSON values. Reports and the history share them."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from orttui.model.assertion import traced_providers
from orttui.model.sessions import Sessions
from orttui.model.tests import Ending, Failure, Outcome, Result, Trace, Turn

# The notes from which the first release's results get their ending.
_ENDINGS = {
    "the program is not built": Ending.NOT_BUILT,
    "the run was cancelled": Ending.CANCELLED,
    "the process exited": Ending.EXITED,
}
_EXIT_STATUS = re.compile(r"exited with status (\d+)")
_RENAMED_NOTICES = {"never exercised CUDA: it was unable to run the model": "CUDA declined at least one of its runs"}


class _Trace(msgspec.Struct):
    text: str
    file: str
    line: int


class _Failure(msgspec.Struct):
    text: str
    file: str
    line: int
    rest: str = ""
    traces: list[_Trace] = []
    times: int = 1


class _Attempt(msgspec.Struct):
    outcome: Outcome
    seed: int | None


class _Turn(msgspec.Struct):
    process: int
    earlier: int
    run: int


class _Details(msgspec.Struct):
    """What a stored result may have. Reading it through this checks its types."""

    note: str = ""
    signal: str = ""
    failures: list[_Failure] = []
    excerpt: str = ""
    notices: tuple[str, ...] = ()
    attempts: list[_Attempt] = []
    flaked: Outcome | None = None
    ending: Ending | None = None
    exit_status: int | None = None
    turn: _Turn | None = None
    threads: int = 0
    last_prints: str = ""
    sessions: int | None = None
    ran_on: tuple[str, ...] = ()
    fell_back: tuple[str, ...] = ()
    operators_run: tuple[str, ...] = ()
    optimisers: tuple[str, ...] = ()
    session_started: bool = False
    ran_nothing: bool = False


def _session_details(sessions: Sessions | None) -> dict[str, Any]:
    if sessions is None:
        return {}
    details = {
        "fell_back": sessions.fell_back,
        "operators_run": sessions.operators,
        "optimisers": sessions.optimisers,
        "session_started": sessions.started and not sessions.providers,
        "ran_nothing": sessions.ran_nothing,
    }
    return {"sessions": sessions.opened, "ran_on": sessions.providers} | {
        key: value for key, value in details.items() if value
    }


def _sessions_in(details: _Details) -> Sessions | None:
    if details.sessions is None:
        return None
    names = details.ran_on, details.fell_back, details.operators_run, details.optimisers
    return Sessions(details.sessions, *names, details.session_started or bool(details.ran_on), details.ran_nothing)


def details_of(result: Result) -> dict[str, Any]:
    if not (result.note or result.failures or result.excerpt or result.notices or result.attempts):
        return _session_details(result.sessions)
    details = {
        "note": result.note,
        "signal": result.signal,
        "failures": [
            failure._asdict() | {"traces": [trace._asdict() for trace in failure.traces]} for failure in result.failures
        ],
        "excerpt": result.excerpt,
        "notices": result.notices,
        "attempts": [{"outcome": outcome, "seed": seed} for outcome, seed in result.attempts],
        "flaked": result.flaked,
        "ending": result.ending,
        "turn": result.turn and result.turn._asdict(),
        "threads": result.threads,
        "last_prints": result.last_prints,
    }
    present = {key: value for key, value in details.items() if value} | _session_details(result.sessions)
    return present if result.exit_status is None else present | {"exit_status": result.exit_status}


def with_details(result: Result, stored: Mapping[str, Any]) -> Result:
    details = msgspec.convert(stored, _Details)
    failures = tuple(
        Failure(
            failure.text,
            failure.file,
            failure.line,
            failure.rest,
            tuple(Trace(trace.text, trace.file, trace.line) for trace in failure.traces),
            failure.times,
        )
        for failure in details.failures
    )
    return result._replace(
        note=details.note,
        signal=details.signal,
        failures=failures,
        excerpt=details.excerpt,
        notices=details.notices,
        attempts=tuple((attempt.outcome, attempt.seed) for attempt in details.attempts),
        flaked=details.flaked,
        ending=details.ending,
        exit_status=details.exit_status,
        turn=Turn(details.turn.process, details.turn.earlier, details.turn.run) if details.turn else None,
        threads=details.threads,
        last_prints=details.last_prints,
        sessions=_sessions_in(details),
    )


def migrated_details(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A result as an earlier release stored it, with the fields that it then told only in words."""
    details, note = dict(stored), str(stored.get("note", ""))
    if ending := next((ending for start, ending in _ENDINGS.items() if note.startswith(start)), None):
        details.setdefault("ending", ending)
    if details.get("ending") == Ending.EXITED and (status := _EXIT_STATUS.search(note)):
        details.setdefault("exit_status", int(status[1]))
    if "notices" in details:
        details["notices"] = [_RENAMED_NOTICES.get(name, name) for name in details["notices"]]
    # The first release kept no traces. A provider that the output names must not be taken for an unnamed one.
    providers = sorted(traced_providers(str(details.get("excerpt", ""))), key=lambda name: not name.startswith("CPU"))
    traces = [{"text": f"provider type: {name}", "file": "", "line": 0} for name in providers[:1]]
    details["failures"] = [{"traces": traces, **failure} for failure in details.get("failures", ())]
    return details
