"""Whether tests that show no failure ran anything, and on the provider or the GPU that they were meant to."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from orttui.model.events import RunError
from orttui.model.sessions import NOTHING, besides_cpu, is_named, places_of
from orttui.model.tests import UNRUN, Outcome, Result, TestId

_NO_GPU = re.compile(
    r"(?i)\bno (?:\w+ )?(?:cuda|rocm|gpu)|\b(?:needs?|requires?) (?:an? )?(?:gpu|(?:cuda|rocm) (?:device|gpu))\b"
    r"|\b(?:cuda|rocm|gpu)(?: \w+){0,3} (?:not |un)(?:available|found)"
)


def may_have_run_nothing(result: Result) -> bool:
    return result.outcome is Outcome.PASS and result.sessions is not None and not result.sessions.started


def marked_if_it_ran_nothing(result: Result, needs_session: Callable[[TestId], bool]) -> Result:
    """Only the source can tell a test that returned early from one that needs no session."""
    sessions = result.sessions
    if sessions is None or not may_have_run_nothing(result):
        return result
    # A session that is named after an operator is the tester's, which found no provider for it.
    if sessions.operators or needs_session(result.id):
        return result._replace(sessions=sessions._replace(ran_nothing=True))
    return result


def places_line(results: Iterable[Result]) -> str:
    """Such as `CUDA 2,810, CPU only 940, nothing 200`."""
    counts, unknown = Counter[str](), 0
    for result in results:
        if result.outcome not in UNRUN and result.outcome is not Outcome.SKIP:
            unknown += result.sessions is None
            counts.update(besides_cpu(places_of(result.sessions)))
    if counts.total() < unknown:
        return ""  # a few tests log of their own accord
    cpu_only, nothing = counts.pop("CPU", 0), counts.pop(NOTHING, 0)
    rows = [
        *counts.most_common(),
        ("CPU only" if counts else "CPU", cpu_only),
        (NOTHING, nothing),
        ("unknown", unknown),
    ]
    return ", ".join(f"{place} {number:,}" for place, number in rows if number)


def missing_providers(results: Sequence[Result], required: Sequence[str]) -> Iterator[RunError]:
    providers = {provider for result in results if result.sessions for provider in result.sessions.providers}
    for name in required:
        if any(is_named(provider, name) for provider in providers):
            continue
        if places := places_line(results):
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
