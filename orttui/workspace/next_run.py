"""Works out how the same `orttui run` would begin next time, for its head start."""

from collections.abc import Iterable
from dataclasses import replace

from orttui.model.options import fresh_seed
from orttui.model.tests import UNRUN, Outcome, Result
from orttui.run.runner import RunContext, Runner
from orttui.workspace.request import Selection

# Planning more tests twice costs a good part of what a head start gains.
_MOST_TESTS = 1000


def plan_next_run(context: RunContext, selection: Selection, results: Iterable[Result]) -> None:
    if not context.head_start.is_wanted or len(selection.seeds) > _MOST_TESTS:
        return
    seed = fresh_seed()
    seeds = dict.fromkeys(selection.seeds, seed) if selection.has_fresh_seed else selection.seeds
    times = {result.id: result.ms for result in results if result.outcome not in (*UNRUN, Outcome.ERROR)}
    next_time = replace(context, remembered_ms={**context.remembered_ms, **times})
    if calls := Runner(next_time, seeds, lambda event: None).rehearse():
        context.head_start.plan_next(seed, calls)
