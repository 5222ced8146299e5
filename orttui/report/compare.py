"""What changed between two sets of results."""

from collections.abc import Callable, Mapping

from orttui.model.report import Change, Comparison
from orttui.model.sessions import CPU, Sessions
from orttui.model.tests import FAILING, UNRUN, Outcome, Result, TestId

_SLOWER_FACTOR = 2
_SLOWER_MS = 100


def _left_a_provider(old: Sessions | None, new: Sessions | None) -> bool:
    if old is None or new is None or (new.started and not new.providers):
        return False  # where its nodes went is unknown
    lost = set(old.providers).difference(new.providers)
    return bool(lost - {CPU} if new.providers else lost)


def compare(
    before: Mapping[TestId, Result],
    after: Mapping[TestId, Result],
    is_gone: Callable[[TestId], bool] = lambda test: False,
) -> Comparison:
    comparison = Comparison([], [], [], [], [], [], [], [])
    for test in sorted(before.keys() | after.keys()):
        old, new = (
            result if result and result.outcome not in UNRUN else None for result in (before.get(test), after.get(test))
        )
        change = Change(test, old, new)
        if old and new and new.outcome is Outcome.PASS and _left_a_provider(old.sessions, new.sessions):
            comparison.left_a_provider.append(change)
        if new and new.outcome in FAILING and not (old and old.outcome in FAILING):
            comparison.newly_failing.append(change)
        elif not (old and new):
            if old or new:
                (comparison.only_before if old else comparison.only_after).append(change)
            if old and test not in after and is_gone(test):
                comparison.vanished.append(change)
        elif new.outcome is Outcome.SKIP and old.outcome is not Outcome.SKIP:
            comparison.newly_skipped.append(change)
        elif new.outcome is Outcome.PASS and old.outcome in FAILING:
            comparison.fixed.append(change)
        elif new.outcome is old.outcome and new.ms >= max(old.ms * _SLOWER_FACTOR, old.ms + _SLOWER_MS):
            comparison.slower.append(change)
    return comparison
