"""Commands that hand one test to the user's shell, debugger or editor."""

import os
import re
import shutil
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from orttui.catalog.environment import Invocation, applied
from orttui.model.binary import Binary
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.options import RunOptions, fresh_seed
from orttui.model.tests import TestId
from orttui.project.workspace import Workspace
from orttui.run.command import invocation, thread_limit
from orttui.run.own_frame import GDB_STOPS_AT_EXIT, LLDB_STOPS_AT_EXIT
from orttui.system.process import run_to_end
from orttui.system.programs import DEBUGGERS, DEFAULT_EDITOR, shell_line, split_command

_GOTO_EDITORS = ("code", "code-insiders", "codium", "cursor", "windsurf")
_COLON_EDITORS = ("subl", "zed", "hx", "helix")
_NO_DEBUGGER = "Neither gdb nor lldb is on the PATH. Install one, or set debugger in config.toml."
# Such as cuda-gdb, rocgdb and lldb-18, but not the front ends cgdb and gdbgui.
_BATCH_DEBUGGER = re.compile(r"(?:.*-|roc)?(gdb|lldb)(?:[-.].*)?")
# Addresses stay random, as in a run.
_GDB_STEPS = ("set disable-randomization off", "set print thread-events off", *GDB_STOPS_AT_EXIT)
_LLDB_STEPS = ("settings set target.disable-aslr false", *LLDB_STOPS_AT_EXIT)
_STOP_AT_FAILURE = "--gtest_break_on_failure"
# A stack overflow has no end of frames.
_SHOW_STACK = "bt 200"
# The stop at exit() comes after gtest's summary too.
_NORMAL_END = re.compile(rb"test (?:suite|case)s? ran\..*(?:Breakpoint \d|stop reason = breakpoint)", re.DOTALL)


def _invocation(
    workspace: Workspace, binary: Binary, names: Sequence[str], seed: int | None, options: RunOptions
) -> Invocation:
    if not binary.built or binary.error:
        binary = Binary(binary.name, binary.launch)
    chosen = fresh_seed() if seed is None else seed
    failure = workspace.history.last_failure(TestId(binary.name, names[-1])) if names else None
    limit = thread_limit(workspace.profile.thread_variables, failure.threads if failure else 0, options)
    return invocation(binary, names, chosen, workspace.profile.seed_variables, options, limit)


def reproduce_line(
    workspace: Workspace, binary: Binary, names: Sequence[str], seed: int | None, options: RunOptions
) -> str:
    command, folder, changes = _invocation(workspace, binary, names, seed, options)
    return shell_line(command, folder, changes)


def debugger_call(
    workspace: Workspace, binary: Binary, names: Sequence[str], seed: int | None, options: RunOptions
) -> tuple[list[str], str, dict[str, str]]:
    """The command, its folder and its environment."""
    debugger = list(workspace.settings.debugger) or [name for name in DEBUGGERS if shutil.which(name)][:1]
    if not (debugger or binary.package):  # a Python test stops in pdb, with or without one
        raise OrttuiError(_NO_DEBUGGER)
    command, folder, changes = _invocation(workspace, binary, names, seed, options._replace(launcher=()))
    program = Path(debugger[0]).name if debugger else ""
    separator = ["--args"] if "gdb" in program else ["--"] if "lldb" in program else []
    stop_at_failure = [_STOP_AT_FAILURE] if binary.is_gtest else []
    return [*debugger, *separator, *command, *stop_at_failure], folder, applied(changes)


def _batch_arguments(kind: str) -> list[str]:
    if kind == "gdb":
        return ["--batch", *(word for step in (*_GDB_STEPS, "run", _SHOW_STACK) for word in ("-ex", step)), "--args"]
    steps = [word for step in (*_LLDB_STEPS, "run", _SHOW_STACK) for word in ("-o", step)]
    # After a crash lldb drops the other steps and takes those of -k.
    return ["--batch", "--no-use-colors", "--source-quietly", *steps, "-k", _SHOW_STACK, "-k", "quit", "--"]


def _batch_debugger(configured: Sequence[str]) -> list[str]:
    for debugger in (configured, *([name] for name in DEBUGGERS if shutil.which(name))):
        if debugger and (kind := _BATCH_DEBUGGER.fullmatch(Path(debugger[0]).name)):
            return [*(word for word in debugger if word not in ("-tui", "--tui")), *_batch_arguments(kind[1])]
    raise OrttuiError(_NO_DEBUGGER)


def backtrace(
    workspace: Workspace,
    binary: Binary,
    names: Sequence[str],
    seed: int | None,
    options: RunOptions,
    on_output: Callable[[bytes], object],
    cancel: threading.Event,
) -> None:
    """Runs the tests under the debugger, and streams their output and then the stack of the thread that crashed."""
    if not binary.built:
        raise OrttuiError(f"{binary.name} is not built.")
    if binary.package and _STOP_AT_FAILURE in options.arguments:
        # A failed Python test prints its own stack, where a debugger would show only the interpreter's.
        kept = [word for word in options.arguments if word != _STOP_AT_FAILURE]
        debugger, options = [], options._replace(arguments=tuple(kept))
    else:
        debugger = _batch_debugger(workspace.settings.debugger)
    command, folder, changes = _invocation(workspace, binary, names, seed, options._replace(launcher=()))
    recent = b""

    def pass_on(data: bytes) -> None:
        nonlocal recent
        recent = (recent + data)[-16384:]
        on_output(data)

    try:
        finished = run_to_end([*debugger, *command], folder, applied(changes), pass_on, cancel.is_set)
    except OSError as error:
        raise OrttuiError(f"{error.filename or [*debugger, *command][0]}: {error.strerror}") from error
    if finished.stopped:
        raise CancelledError
    if _NORMAL_END.search(recent):
        on_output(b"\nIt did not crash under the debugger: the stack above is that of a normal exit.\n")


def find_source_file(workspace: Workspace, file: str) -> Path | None:
    """A compiler's path may be relative to the build, or from another machine's checkout."""
    parts = Path(file.replace("\\", "/")).parts
    home = workspace.project.home
    candidates = [(workspace.build.folder if workspace.build else workspace.place.parent) / file]
    candidates += [home.joinpath(*parts[start:]) for start in range(len(parts))]
    return next((Path(os.path.normpath(path)) for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113


def editor_call(workspace: Workspace, places: Sequence[tuple[str, int]]) -> list[str]:
    """Opens the first of the places that exists."""
    found = next(((path, line) for file, line in places if file and (path := find_source_file(workspace, file))), None)
    if found is None:
        named = next((file for file, _ in places if file), "")
        raise OrttuiError(f"{named}: this file is not on this machine." if named else "This has no source file.")
    try:
        editor = list(workspace.settings.editor) or split_command(
            os.environ.get("EDITOR") or os.environ.get("VISUAL") or ""
        )
    except ValueError as error:
        raise OrttuiError(f"$EDITOR is not a command: {error}") from error
    editor = editor or [DEFAULT_EDITOR]
    file, line = str(found[0]), max(found[1], 1)
    if any("{file}" in word for word in editor):
        return [word.replace("{line}", str(line)).replace("{file}", file) for word in editor]
    program = Path(editor[0]).stem.lower()
    if program in _GOTO_EDITORS:
        return [*editor, "--goto", f"{file}:{line}"]
    if program in _COLON_EDITORS:
        return [*editor, f"{file}:{line}"]
    return [*editor, file] if program == "notepad" else [*editor, f"+{line}", file]
