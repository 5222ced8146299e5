"""Decides which tests to start again, and what several attempts at a test add up to. It starts nothing itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from orttui.model.tests import FAILING, Outcome, Result, TestId
from orttui.read.account import Account
from orttui.read.records import How, ProcessRecord


class Why(Enum):
    """The reasons to start a test again."""

    UNREACHED = auto()
    """Its process ended before its turn."""
    RETRY = auto()
    OUT_OF_MEMORY = auto()
    """It ran out of GPU memory beside other tests, so it runs with nothing else running."""
    WITHOUT_OTHERS = auto()
    """It once failed after more tests than ran before it now. Or CTest runs it alone as well."""
    CHECK_EXIT = auto()
    """Known failures may hide another reason for the exit status. The tests that passed show it by themselves."""


class NextAttempt(NamedTuple):
    """Tests to start in another process."""

    why: Why
    names: tuple[str, ...]


class EarlierAttempt(NamedTuple):
    """An attempt after which its test was started again."""

    result: Result
    why: Why


@dataclass(frozen=True)
class Policy:
    """The run's options, and what the expectations and the history say of a result."""

    retries: int
    is_unexpected: Callable[[Result], bool]
    is_out_of_gpu_memory: Callable[[Result], bool]
    hidden_failure: Callable[[Result], Result | None] = lambda result: None
    """For a pass, that test's recorded failure after more tests than now, if there is one."""
    same_failure: Callable[[Result], Result | None] = lambda result: None
    """For a pass, that test's recorded failure with the same program and seed, if there is one."""
    is_also_run_alone: Callable[[TestId], bool] = lambda test: False
    """Whether CTest registers it on its own besides its whole program."""

    def why_again(self, attempt: Result, earlier: Sequence[EarlierAttempt], *, was_alone: bool) -> Why | None:
        """None if this attempt is the test's last."""
        if attempt.outcome not in FAILING:
            had_company = attempt.turn is not None and attempt.turn.earlier > 0
            if had_company and not earlier and (self.is_also_run_alone(attempt.id) or self.hidden_failure(attempt)):
                return Why.WITHOUT_OTHERS
            return None
        may_be_crowded = not was_alone and all(why is not Why.OUT_OF_MEMORY for _, why in earlier)
        if may_be_crowded and self.is_out_of_gpu_memory(attempt):
            return Why.OUT_OF_MEMORY
        if len(self._own_failures(earlier)) < self.retries and self.is_unexpected(attempt):
            return Why.RETRY
        return None

    def next_attempts(
        self,
        process: ProcessRecord,
        account: Account,
        earlier: Mapping[TestId, Sequence[EarlierAttempt]],
        *,
        was_alone: bool,
    ) -> list[NextAttempt]:
        if process.end.how is How.CANCELLED:
            return []
        attempts = [NextAttempt(Why.UNREACHED, account.unreached)] if account.unreached else []
        for result in account.results:
            if why := self.why_again(result, earlier.get(result.id, ()), was_alone=was_alone):
                attempts.append(NextAttempt(why, (result.id.name,)))
        # Of two cases with one name, the later result counts.
        outcomes = {result.id.name: result.outcome for result in account.results}
        passed = tuple(name for name, outcome in outcomes.items() if outcome is Outcome.PASS)
        if passed and self._exit_is_in_doubt(process, account):
            attempts.append(NextAttempt(Why.CHECK_EXIT, passed))
        return attempts

    def _exit_is_in_doubt(self, process: ProcessRecord, account: Account) -> bool:
        """Whether known failures alone explain a status 1 for which something else may have had its own reason."""
        failures = [result for result in account.results if result.outcome in FAILING]
        if process.end.status != 1 or process.open_test or account.errors or not failures:
            return False
        return not any(map(self.is_unexpected, failures))

    def _own_failures(self, earlier: Sequence[EarlierAttempt]) -> list[Result]:
        """The failed attempts that the lack of memory beside other tests does not explain in whole."""
        failures = []
        for result, why in earlier:
            parts = (Result(result.id, result.outcome, failures=(part,), excerpt=part.text) for part in result.failures)
            if why is Why.RETRY or (why is Why.OUT_OF_MEMORY and not all(map(self.is_out_of_gpu_memory, parts))):
                failures.append(result)
        return failures

    def final_result(self, earlier: Sequence[EarlierAttempt], last: Result) -> Result:
        """A pass after a failure keeps that failure's message and output."""
        failed = [result for result, why in earlier if why is not Why.WITHOUT_OTHERS]
        if not failed:
            if last.turn and not last.turn.earlier and (hidden := self.hidden_failure(last)):
                return hidden._replace(outcome=Outcome.PASS, flaked=hidden.outcome, ms=last.ms)
            if same := self.same_failure(last):
                # It has passed after as many tests as it failed after, so those are not to blame.
                turn = same.turn and same.turn._replace(earlier=0)
                return same._replace(outcome=Outcome.PASS, flaked=same.outcome, ms=last.ms, turn=turn)
            return last
        attempts = failed if last.outcome is Outcome.NOT_RUN else [*failed, last]
        if own_failures := self._own_failures(earlier):
            result = own_failures[0]
        else:
            result = attempts[0] if last.outcome is Outcome.PASS else attempts[-1]
        if last.outcome is Outcome.PASS:
            result = result._replace(outcome=Outcome.PASS, flaked=result.outcome)
        if len(attempts) > 1 and not result.note and any(why is Why.OUT_OF_MEMORY for _, why in earlier):
            result = result._replace(note="ran out of GPU memory beside other tests, so it was run again alone")
        return result._replace(attempts=tuple((attempt.outcome, attempt.seed) for attempt in attempts))
