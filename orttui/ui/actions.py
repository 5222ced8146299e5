"""Every action with its default keys. These tables feed the keys, the footer, the help and the palette."""

from collections.abc import Iterable
from typing import NamedTuple

from textual.binding import Binding, BindingType


class Action(NamedTuple):
    """Something that a key does."""

    id: str
    """Calls `action_<id>` of the screen or widget that lists it, and is the name under `[keys]` in the config."""
    keys: str
    help: str
    footer: str = ""
    """A short label, for the actions that the footer may show."""
    task: str = "More"
    """Its heading in the help."""


def for_task(task: str, *actions: Action) -> tuple[Action, ...]:
    return tuple(action._replace(task=task) for action in actions)


def bindings(actions: Iterable[Action]) -> list[BindingType]:
    return [
        Binding(action.keys, action.id, action.footer or action.help, show=bool(action.footer), id=action.id)
        for action in actions
    ]


APP_ACTIONS = for_task(
    "Anywhere",
    Action("help", "question_mark", "Show the keys", "help"),
    Action("quit", "q", "Quit", "quit"),
    Action("interrupt", "ctrl+c", "Cancel the run, or quit if there is none"),
    Action("command_palette", "ctrl+p", "Search all commands"),
)
MOVE_ACTIONS = for_task(
    "Move",
    Action("down", "down,j", "Down"),
    Action("up", "up,k", "Up"),
    Action("next_page", "pagedown,ctrl+d", "Down a page"),
    Action("previous_page", "pageup,ctrl+u", "Up a page"),
    Action("first", "home,g", "To the top"),
    Action("last", "end,G", "To the end"),
)
TREE_ACTIONS = for_task(
    "Move",
    Action("expand", "right,l", "Open the row"),
    Action("collapse", "left,h", "Close the row, or go to its parent"),
    Action("choose", "enter", "Open or close the row; on a test, go to its output"),
)
OUTPUT_ACTIONS = for_task(
    "In the output",
    Action("search", "slash", "Search the output", "search"),
    Action("next_match", "n", "Next match", "next"),
    Action("previous_match", "N", "Previous match"),
    Action("copy_page", "y", "Copy what is on screen", "copy"),
    Action("copy_output", "Y", "Copy all of it, or 1 MB from the top row on"),
)
RESULT_ACTIONS = for_task(
    "Find tests",
    Action("filter", "slash", "Find: words, op: ran: file: label: binary:, or a filter", "find"),
    Action("failures_only", "o", "Show only failures, or all again", "failures"),
    Action("by_cause", "c", "Group by cause, or by suite again", "causes"),
    Action("sort", "S", "Sort by name, status, time or rank", "sort"),
) + for_task(
    "Read a failure",
    Action("next_failure", "n", "Next failure", "next"),
    Action("previous_failure", "N", "Previous failure"),
    Action("switch_pane", "tab", "Switch between the tests and the output", "output"),
    Action("zoom", "z", "Give the output the whole screen, or share it again", "zoom"),
    Action("edit", "e", "Edit where it failed; in the output, any frame", "edit"),
    Action("problems", "exclamation_mark", "Show problems and errors in full", "problems"),
    Action("back", "escape", "Step back: output, search, view, banner, screen", "back"),
)
REPORT_ACTIONS = for_task(
    "Expectations and reports",
    Action("record", "E", "Record the failures as expected", "record"),
    Action("prune", "P", "Prune the baseline"),
    Action("save_report", "ctrl+s", "Save a JUnit, Markdown or JSON report", "save"),
)
RUN_ACTIONS = (
    *for_task(
        "Run",
        Action("run_selection", "r", "Run the marked tests, or else this row", "run"),
        Action("run_all", "a", "Run all that the search finds", "all"),
        Action("rerun_last", "full_stop", "Rerun the last run, with its seed", "again"),
        Action("rerun_failed", "f", "Rerun what failed or was never reached", "failed"),
        Action("cancel", "x", "Cancel the run or the build", "cancel"),
        Action("skip_build", "K", "Stop the build, and run the programs as they are", "run as is"),
        Action("build", "b", "Build, then run the marks or the last run again", "build"),
        Action("watch", "w", "Watch: rerun when a test program is relinked"),
        Action("watch_sources", "W", "Watch: on each save, build and run the affected and red tests", "on save"),
        Action("repeat", "R", "Repeat the selection N times or until it fails"),
        Action("options", "O", "Run options: jobs, timeout, retries, launcher and more", "options"),
    ),
    *for_task(
        "Choose what to run",
        Action("mark", "space", "Mark or unmark the row", "mark"),
        Action("unmark_all", "u", "Unmark all", "unmark"),
        Action("select_affected", "A", "Show and mark the tests that the changes in git can reach", "affected"),
        Action("select_affected_by", "V", "The same for given files or a commit, or only the likeliest"),
        Action("select_file", "p", "Mark the tests of a source file"),
        Action("select_changed", "D", "Mark the tests in files changed in git"),
    ),
    *for_task(
        "Read a failure",
        Action("backtrace", "T", "Get a crash's or a failure's backtrace from the debugger", "backtrace"),
        Action("bisect", "i", "Find the earlier tests that break this one", "bisect"),
        Action("debug", "d", "Open the test in gdb or lldb", "debug"),
        Action("copy_command", "y", "Copy a command that reproduces the test", "copy"),
    ),
    *REPORT_ACTIONS,
    *for_task(
        "Expectations and reports",
        Action("matrix", "m", "Show the matrix of suites by variants", "matrix"),
        Action("export_filter", "X", "Copy a gtest filter that leaves out expected failures"),
        Action("triage", "t", "Open a log or report made elsewhere"),
        Action("history", "H", "Open an earlier run"),
        Action("compare", "C", "Compare with an earlier run, another build or a log"),
        Action("slowest", "L", "Show the slowest tests"),
    ),
    *for_task(
        "This build",
        Action("flags", "F", "Show the build's flags and GPUs"),
        Action("switch_build", "B", "Switch to another build"),
        Action("stats", "s", "Open the node-stats panel", "stats"),
    ),
)
MATRIX_ACTIONS = for_task(
    "Matrix",
    Action("matrix_variants", "v", "Choose the variants to show", "variants"),
    Action("matrix_differences", "d", "Show only tests that differ, or all again", "differing"),
    Action("matrix_filter", "slash", "Find: words, op: file: label: binary:, or a filter", "find"),
    Action("matrix_explain", "i", "Show all of the row's reasons in full", "why"),
    Action("matrix_next_variant", "tab,right_square_bracket", "Go to the next variant", "column"),
    Action("matrix_previous_variant", "shift+tab,left_square_bracket", "Go to the previous variant"),
    Action("matrix_back", "escape", "Clear the search, or leave the matrix", "back"),
    Action("matrix_edit", "e", "Open the cell's condition or rule in the editor", "edit"),
    Action("matrix_hide", "x", "Hide this variant", "hide"),
    Action("matrix_flags", "D", "Add a column for a variant with other flags", "flags"),
    Action("matrix_warnings", "exclamation_mark", "Show warnings and dead registrations"),
)
WELCOME_ACTIONS = for_task(
    "With no build",
    Action("open", "o", "Open a build folder or an executable", "open"),
    Action("matrix", "m", "Show the matrix of suites by variants", "matrix"),
    Action("stats", "s", "Open the node-stats panel", "stats"),
)


ALL_BUT_STATS = (
    *(APP_ACTIONS + MOVE_ACTIONS + TREE_ACTIONS + OUTPUT_ACTIONS),
    *(RESULT_ACTIONS + RUN_ACTIONS + MATRIX_ACTIONS + WELCOME_ACTIONS),
)
