"""Looks into the test under the cursor: its command, the debugger, its backtrace, and the tests that break it."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from orttui.catalog.catalog import Catalog
from orttui.controller.controller import Controller
from orttui.model.errors import OrttuiError
from orttui.model.options import RunOptions
from orttui.model.tests import Outcome, Result, TestId
from orttui.run.bisection import Bisection, as_it_failed, bisect
from orttui.run.external import backtrace, debugger_call, reproduce_line
from orttui.run.own_frame import landing_in_own_frame
from orttui.ui.dialogs.text import TextDialog, confirm
from orttui.ui.jobs import copy, tell
from orttui.ui.outside import run_outside
from orttui.ui.places import frame_of_result, let_an_exception_out, preferred_file
from orttui.ui.widgets.results_view import Backtrace, ResultsView

T = TypeVar("T")
_BACKTRACE_BYTES = 1 << 20


def _hand_over(
    view: ResultsView, catalog: Catalog, options: RunOptions, make: Callable[..., T], then: Callable[[T], object]
) -> None:
    if tests := view.row_tests():
        judged, binary = view.results.results.get(tests[0]), catalog.by_name[tests[0].binary]
        seed = view.results.failing_seed(tests) or (judged.result.seed if judged else options.seed)
        try:
            then(
                make(view.workspace, binary, [test.name for test in tests if test.binary == binary.name], seed, options)
            )
        except OrttuiError as error:
            tell(view, str(error), bad=True)


def _stopping_at(result: Result | None, options: RunOptions) -> RunOptions:
    """With the gtest flag that leaves the stack as it is when this failure happens."""
    if result is None or result.failed_as is not Outcome.FAIL:
        return options
    flag = "--gtest_catch_exceptions=0" if let_an_exception_out(result) else "--gtest_break_on_failure"
    return options._replace(arguments=(*options.arguments, flag))


def copy_command(view: ResultsView, catalog: Catalog, options: RunOptions) -> None:
    _hand_over(view, catalog, options, reproduce_line, partial(copy, view))


def debug(view: ResultsView, catalog: Catalog, options: RunOptions) -> None:
    """A test that has failed is started at once. For any other there is time to set breakpoints."""
    result = view.judged.result if view.judged else None
    file = preferred_file(result and catalog.case(result.id), result)

    def open_it(call: tuple[list[str], str, dict[str, str]]) -> None:
        command = landing_in_own_frame(call[0], file, start=bool(result and result.failed_as))
        run_outside(view, command, *call[1:])

    _hand_over(view, catalog, _stopping_at(result, options), debugger_call, open_it)


def get_backtrace(view: ResultsView, controller: Controller, defaults: RunOptions) -> None:
    judged, workspace = view.judged, view.workspace
    if judged is None or not judged.result.failed_as:
        tell(view, "Go to a test that crashed or failed first.")
        return

    def trace(catalog: Catalog, cancel: threading.Event, _: object) -> Callable[[], object]:
        result, text = judged.result, bytearray()
        if not catalog.case(result.id):
            raise OrttuiError(f"{result.id.name} is no longer in this build.")

        def keep(data: bytes) -> None:
            text.extend(data)
            del text[:-_BACKTRACE_BYTES]

        earlier, options = as_it_failed(workspace, catalog, result.id, result, defaults)
        names = [*(earlier if result.flaked else ()), result.id.name]
        binary = catalog.by_name[result.id.binary]
        backtrace(workspace, binary, names, result.seed, _stopping_at(result, options), keep, cancel)
        frame = frame_of_result(catalog.case(result.id), result, bytes(text))
        return partial(setattr, view, "backtrace", Backtrace(judged, bytes(text), frame))

    controller.start_task("Running it in the debugger", trace)


def find_culprits(view: ResultsView, controller: Controller, options: RunOptions) -> None:
    test = view.tests.current
    if not isinstance(test, TestId):
        tell(view, "Go to a test that failed first.")
        return

    def show(found: Bisection) -> None:
        lines = [(found.sentence, "strong"), *((f"  {name}", "bad") for name in found.culprits)]
        if found.command:
            lines.append((f"\n{found.command}", ""))
            confirm(view, "Bisect", lines, "copy the command", partial(copy, view, found.command))
        else:
            view.app.push_screen(TextDialog("Bisect", lines))

    def search(catalog: Catalog, cancel: threading.Event, progress: Callable[[str], object]) -> Callable[[], object]:
        if not catalog.case(test):
            raise OrttuiError(f"{test.name} is no longer in this build.")
        return partial(show, bisect(view.workspace, catalog, [test], None, options, cancel, progress))

    controller.start_task("Bisecting", search)
