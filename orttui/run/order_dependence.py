"""Notices a failure that passes later with nothing changed, so that the pass does not hide it."""

from collections.abc import Mapping
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.expect.judge import Judge
from orttui.model.options import RunOptions, restored_options
from orttui.model.tests import FAILING, Outcome, Result, TestId, Verdict
from orttui.report.history import History


def _circumstances(options: RunOptions) -> object:
    return options.conditions, options.launcher


def _was_written_since(path: Path, moment: float) -> bool:
    try:
        return path.is_file() and path.stat().st_mtime > moment
    except (OSError, ValueError):
        return False


class EarlierFailures:
    """The unexpected failures on record, under the same options as this run's."""

    def __init__(
        self, history: History, troubled: Mapping[TestId, Result], judge: Judge, options: RunOptions, catalog: Catalog
    ) -> None:
        self._judge, self._troubled, self._options, self._catalog = judge, troubled, options, catalog
        runs = history.runs() if troubled else []
        self._options_of = {run.id: restored_options(run.options) for run in runs}
        self._ends = {run.id: run.started + (run.seconds or 0) for run in runs}

    def _failure_before(self, passed: Result) -> Result | None:
        """The failure of this test in the same program."""
        earlier = self._troubled.get(passed.id)
        if not (earlier and earlier.turn) or passed.outcome is not Outcome.PASS or passed.flaked:
            return None
        then = self._options_of.get(earlier.turn.run, self._options)
        if earlier.program_id != passed.program_id or _circumstances(then) != _circumstances(self._options):
            return None
        failure = earlier._replace(outcome=earlier.flaked or earlier.outcome, flaked=None, attempts=())
        if failure.outcome is Outcome.TIMEOUT and then.timeout != self._options.timeout:
            return None
        is_unexpected = failure.outcome in FAILING and self._judge.judge(failure).verdict is Verdict.UNEXPECTED
        return failure if is_unexpected else None

    def after_more_tests(self, passed: Result) -> Result | None:
        """The failure, if more tests ran before it then than now."""
        failure = self._failure_before(passed)
        if not (failure and failure.turn and passed.turn) or passed.turn.earlier >= failure.turn.earlier:
            return None
        return failure if self._troubled[passed.id].flaked or failure.seed == passed.seed else None

    def with_same_seed(self, passed: Result) -> Result | None:
        """The failure, unless a file that the command names, such as a script, has been edited since."""
        failure = self._failure_before(passed)
        if not (failure and failure.turn) or failure.seed != passed.seed:
            return None
        launch = self._catalog.by_name[passed.id.binary].launch_of(passed.id.name)
        ended = self._ends.get(failure.turn.run, 0.0)
        files = (Path(launch.folder, word.rpartition("=")[2]) for word in launch.command[1:])
        return None if any(_was_written_since(file, ended) for file in files) else failure
