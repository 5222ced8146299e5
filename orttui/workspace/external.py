"""Commands that hand one test to the user's shell, debugger or editor."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from orttui.catalog.environment import applied
from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.options import RunOptions, fresh_seed
from orttui.run.command import Invocation, invocation
from orttui.system.programs import DEBUGGERS, DEFAULT_EDITOR, shell_line, split_command
from orttui.workspace.workspace import Workspace

_GOTO_EDITORS = ("code", "code-insiders", "codium", "cursor", "windsurf")
_COLON_EDITORS = ("subl", "zed", "hx", "helix")


def _invocation(
    workspace: Workspace, binary: Binary, names: Sequence[str], seed: int | None, options: RunOptions
) -> Invocation:
    if not binary.built or binary.error:
        binary = Binary(binary.name, binary.launch)
    chosen = fresh_seed() if seed is None else seed
    return invocation(binary, names, chosen, workspace.profile.seed_variables, options)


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
    if not debugger:
        raise OrttuiError("Neither gdb nor lldb is on the PATH. Install one, or set debugger in config.toml.")
    command, folder, changes = _invocation(workspace, binary, names, seed, replace(options, launcher=()))
    program = Path(debugger[0]).name
    separator = ["--args"] if "gdb" in program else ["--"] if "lldb" in program else []
    stop_at_failure = ["--gtest_break_on_failure"] if binary.is_gtest else []
    return [*debugger, *separator, *command, *stop_at_failure], folder, applied(changes)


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
    program = Path(editor[0]).stem
    if program in _GOTO_EDITORS + _COLON_EDITORS:
        return [*editor, *["--goto"] * (program in _GOTO_EDITORS), f"{file}:{line}"]
    return [*editor, file] if program == "notepad" else [*editor, f"+{line}", file]
