"""Turns what the screen shows (the search, the marks, the cursor) into requests."""

from orttui.controller.status import TestStatus
from orttui.model.text import count
from orttui.select.request import Request
from orttui.ui.widgets.results_view import ResultsView


class WhatToRun:
    """Knows which tests each key means now."""

    def __init__(self, view: ResultsView, status: TestStatus) -> None:
        self._view, self._status = view, status
        self.defaults = Request(view.workspace.settings.run)
        """What every run here starts from."""
        self.last: Request | None = None
        self.change: Request | None = None
        """The change that the marks stand for."""
        self.follows_git = False
        """Saves are watched in a git checkout."""

    def set_defaults(self, new: Request) -> None:
        self.defaults = new
        if self.last:
            self.last = self.last._replace(
                options=new.options, shard=new.shard, expected_failures=new.expected_failures, fail_fast=new.fail_fast
            )

    def remember(self, request: Request) -> None:
        # "What failed" changes with each run, so a rerun takes the same tests instead.
        self.last = request._replace(failed=False, last=True) if request.failed else request

    def searched(self) -> Request:
        view = self._view
        if view.tests.search.text != view.search.text:  # typed ahead of the tree
            view.find(view.search.text)
        search = view.tests.search
        if search.filter:
            return self.defaults._replace(filter=search.filter.text)
        return self.defaults._replace(find=search.text)

    def selected(self) -> Request:
        """The marked tests, or else those of the row."""
        if change := self.change:
            return self.defaults._replace(
                affected_since=change.affected_since,
                affected_by=change.affected_by,
                commit=change.commit,
                top=change.top,
            )
        tests = sorted(self._view.tests.marks) or self._view.row_tests()
        seed = self._status.tree.failing_seed(tests)
        return self.searched()._replace(seed=seed).for_tests(self._status.catalog, tests)

    def again(self) -> Request:
        repeating = (self.last or self.defaults).options
        options = self.defaults.options._replace(repeat=repeating.repeat, until_failure=repeating.until_failure)
        return self.defaults._replace(options=options, last=True)

    def _watched(self) -> tuple[Request, str]:
        marks, text = self._view.tests.marks, self._view.search.text
        if self.change:
            return self.selected(), "the tests that the change can reach, and those that are red"
        # Only what is on the screen narrows a watch of saves. An earlier run may be long forgotten.
        if self.follows_git and marks:
            return self.selected(), count(len(marks), "marked test")
        if self.follows_git and not text:
            request = self.defaults._replace(affected_since="HEAD")
            return request, "the tests that the changes in git can reach, and those that are red"
        if self.last and not self.follows_git:
            return self.last, "the last run again"
        if text:
            return self.searched(), "what the search finds"
        if self._status.report:
            return self.defaults._replace(last=True), "the last run again"
        return self.defaults, "all tests"

    def watched(self) -> Request:
        """What a save or a relink runs."""
        report = self._status.report
        return self._watched()[0]._replace(failures_first=True, seed=report.seed if report and self.last else None)

    @property
    def watched_in_words(self) -> str:
        return self._watched()[1]
