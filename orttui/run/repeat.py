"""Runs a selection several times and gives each test one outcome: its worst."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from orttui.model.events import RawEvent, RunError
from orttui.model.options import MAX_SEED
from orttui.model.tests import FAILING, UNRUN, Ending, Outcome, Result, TestId
from orttui.run.runner import RunContext, Runner


@dataclass
class _Tally:
    """A test's worst result so far, and the outcome of each of its attempts."""

    worst: Result
    rank: int
    attempts: list[tuple[Outcome, int | None]] = field(default_factory=list)


def run_rounds(
    context: RunContext,
    seeds: Mapping[TestId, int],
    emit: Callable[[RawEvent], object],
    on_round: Callable[[int], object],
) -> None:
    """Each round has the next seed, unless the user fixed one. It emits each test's worst result so far."""
    options = context.options
    rounds = options.repeat if options.repeat > 1 or not options.until_failure else float("inf")
    if rounds == 1:
        Runner(context, seeds, emit).run()
        return
    tallies: dict[TestId, _Tally] = {}
    surprised = False

    def take(event: RawEvent) -> None:
        nonlocal surprised
        if not isinstance(event, Result):
            surprised |= isinstance(event, RunError)
            emit(event)
            return
        if not (event.ending is Ending.CANCELLED and event.id in tallies):
            failed = event.outcome in FAILING or event.outcome is Outcome.NOT_RUN
            rank = 1 if event.flaked else 0 if not failed else 3 if context.policy.is_unexpected(event) else 2
            surprised |= rank == 3
            tally = tallies.setdefault(event.id, _Tally(event, rank))
            if rank > tally.rank:
                tally.worst, tally.rank = event, rank
            if event.outcome not in UNRUN:
                tally.attempts += event.attempts or [(event.outcome, event.seed)]
        emit(tallies[event.id].worst._replace(attempts=tuple(tallies[event.id].attempts)))

    done = 0
    while done < rounds and not (done and context.cancel.is_set()):
        on_round(done + 1)
        step = done if options.seed is None else 0
        stepped = {test: (seed + step - 1) % MAX_SEED + 1 if step else seed for test, seed in seeds.items()}
        Runner(context, stepped, take).run()
        done += 1
        if (surprised and options.until_failure) or not any(tally.attempts for tally in tallies.values()):
            break
