"""Whether tests that show no failure ran anything, and on the provider or the GPU that they were meant to."""

import re
from collections.abc import Callable, Iterator, Sequence

from orttui.model.events import RunError
from orttui.model.sessions import is_named, places_line
from orttui.model.tests import UNRUN, Outcome, Result, TestId

_NO_GPU = re.compile(
    r"(?i)\bno (?:\w+ )?(?:cuda|rocm|gpu)|\b(?:needs?|requires?) (?:an? )?(?:gpu|(?:cuda|rocm) (?:device|gpu))\b"
    r"|\b(?:cuda|rocm|gpu)(?: \w+){0,3} (?:not |un)(?:available|found)"
)


def marked_if_it_ran_nothing(result: Result, needs_session: Callable[[TestId], bool]) -> Result:
    """Only the source can tell a test that returned early from one that needs no session."""
    sessions = result.sessions
    if sessions is None or sessions.started or result.outcome is not Outcome.PASS:
        return result
    # A session that is named after an operator is the tester's, which found no provider for it.
    if sessions.operators or needs_session(result.id):
        return result._replace(sessions=sessions._replace(ran_nothing=True))
    return result


def missing_providers(results: Sequence[Result], required: Sequence[str]) -> Iterator[RunError]:
    observed = [result.sessions for result in results if result.sessions]
    providers = {provider for sessions in observed for provider in sessions.providers}
    for name in required:
        if any(is_named(provider, name) for provider in providers):
            continue
        if places := places_line(observed):
            yield RunError("", f"no test ran on {name}, which is required. They ran on: {places}")
        else:
            yield RunError("", f"no test was seen to run on {name}, which is required: no log shows where nodes went")


def _did_nothing(result: Result) -> bool:
    return result.outcome is Outcome.SKIP or bool(result.sessions and result.sessions.ran_nothing)


def missing_gpu(results: Sequence[Result], *, none_is_visible: bool) -> Iterator[RunError]:
    """For a GPU build. Where the machine is not known to lack a GPU, the reasons for the skips must say so."""
    started = [result for result in results if result.outcome not in UNRUN]
    if not started or not all(map(_did_nothing, started)):
        return
    if none_is_visible or any(_NO_GPU.search(result.note) for result in started):
        cause = "this build needs a GPU and found none, so every test was skipped or ran nothing"
        yield RunError("", f"a fault of the machine: {cause}")
