"""Takes the cursor to a run's first failure as it arrives."""

from collections.abc import Sequence

from orttui.controller.result_tree import State, state_of
from orttui.model.tests import Judged, TestId
from orttui.ui.widgets.folding_tree import Row
from orttui.ui.widgets.test_tree import TestTree


class FirstFailure:
    """It gives up as soon as the user moves, and never leaves a failure that may still be there."""

    def __init__(self, tree: TestTree) -> None:
        self._tree = tree
        self._moves = tree.moves
        self._is_following = False
        self._failed: list[TestId] = []
        self._being_fixed: TestId | None = None

    def work_asked_for(self) -> None:
        """Moves count from the key or the save, as a build may take minutes."""
        self._moves = self._tree.moves

    def run_started(self) -> None:
        row, results = self._tree.current, self._tree.results
        self._is_following, self._failed, self._being_fixed = True, [], None
        if isinstance(row, TestId) and results.state(row) is State.QUEUED and row in results.results:
            self._being_fixed = row if state_of(results.results[row]) is State.RED else None
        if self._tree.is_ranked and not self._being_fixed and self._may_move:
            self._move_to(self._tree.rows[:1])

    @property
    def _may_move(self) -> bool:
        return self._tree.moves == self._moves and self._tree.screen.focused is self._tree

    def _move_to(self, rows: Sequence[Row]) -> bool:
        """To the first of them that is shown."""
        found = any(self._tree.reveal(row) for row in rows if isinstance(row, TestId))
        self._moves = self._tree.moves
        return found

    def take(self, judged: Judged) -> None:
        if self._is_following and state_of(judged) is State.RED:
            self._failed.append(judged.result.id)

    def follow(self) -> None:
        state = self._tree.results.state(self._being_fixed) if self._being_fixed else None
        if not self._may_move or state is State.RED:
            self._is_following = False
        if self._is_following and state not in (State.QUEUED, State.RUNNING):
            self._is_following, self._failed = not self._move_to(self._failed), []
