"""Notices a failure that passes once fewer tests run before it, so that the pass does not hide it."""

from collections.abc import Mapping

from orttui.expect.judge import Judge
from orttui.model.options import RunOptions, restored_options
from orttui.model.tests import FAILING, Outcome, Result, TestId, Verdict
from orttui.report.history import History


class FailuresAfterOthers:
    """The unexpected failures on record that came after other tests, under the same options as this run's."""

    def __init__(self, history: History, troubled: Mapping[TestId, Result], judge: Judge, options: RunOptions) -> None:
        self._judge = judge
        self.failures = {test: result for test, result in troubled.items() if result.turn and result.turn.earlier}
        earlier = {run.id: restored_options(run.options) for run in (history.runs() if self.failures else ())}
        self._unlike = {
            run
            for run, then in earlier.items()
            if (then.conditions, then.launcher) != (options.conditions, options.launcher)
        }

    def hidden_by(self, passed: Result) -> Result | None:
        """The failure of this test in the same program, if it ran after more tests then than now."""
        earlier = self.failures.get(passed.id)
        if not (earlier and earlier.turn and passed.turn) or passed.outcome is not Outcome.PASS or passed.flaked:
            return None
        alike = earlier.program_id == passed.program_id and (earlier.flaked or earlier.seed == passed.seed)
        if not alike or passed.turn.earlier >= earlier.turn.earlier or earlier.turn.run in self._unlike:
            return None
        failure = earlier._replace(outcome=earlier.flaked or earlier.outcome, flaked=None, attempts=())
        return (
            failure if failure.outcome in FAILING and self._judge.judge(failure).verdict is Verdict.UNEXPECTED else None
        )
