"""Runs `cmake --build` for just the programs that are needed."""

import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from orttui.model.binary import Binary
from orttui.model.errors import OrttuiError
from orttui.model.tests import Failure
from orttui.model.text import decode
from orttui.run.selection import by_files
from orttui.system.process import run_tool, usable_cores
from orttui.workspace.request import Request, select
from orttui.workspace.workspace import Workspace

_COMPILER_ERROR = re.compile(
    r"(?:CMake Error at )?(.+?)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)?\) ?)(?:: (?:fatal )?error\b:? ?(.*)| \(\w+\):)"
)
_PROGRESS = re.compile(r"\[ *(?:\d+/\d+|\d+%)\].*")
_UNKNOWN_TARGET = re.compile(r"unknown target|No rule to make target|MSB1009")
_MOST_ERRORS = 100


@dataclass
class BuildLog:
    """What a build has printed so far."""

    on_output: Callable[[bytes], object]
    step: str = ""
    errors: list[Failure] = field(default_factory=list)
    unknown_target: bool = False
    _unfinished: bytes = b""

    def add(self, data: bytes) -> None:
        self.on_output(data)
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-4096:]
        for line in map(decode, lines):
            if _PROGRESS.match(line):
                self.step = line
            elif (error := _COMPILER_ERROR.match(line[:2000])) and len(self.errors) < _MOST_ERRORS:
                self.errors.append(Failure(error[4] or "CMake error", error[1], int(error[2] or error[3])))
            elif _UNKNOWN_TARGET.search(line):
                self.unknown_target = True


def _needed(workspace: Workspace, request: Request, saved: frozenset[Path], cancel: threading.Event) -> list[Binary]:
    catalog = workspace.catalog(cancel)
    names = {test.binary for test in select(workspace, catalog, request).seeds}
    declaring = [{test.binary for test in by_files(catalog, [file])} for file in saved]
    if declaring and all(declaring):  # only test files were saved
        names = {name for binaries in declaring for name in binaries}
    return [catalog.by_name[name] for name in names]


def build(
    workspace: Workspace,
    request: Request,
    log: BuildLog,
    cancel: threading.Event,
    saved: frozenset[Path] = frozenset(),
) -> bool:
    """Builds everything if the request selects nothing yet, or a program's target has another name."""
    target_build = workspace.build
    cmake = target_build and target_build.tool("cmake")
    if not (target_build and cmake):
        raise OrttuiError(f"{workspace.place}: building needs a CMake build folder, and cmake on the PATH.")
    command = [cmake, "--build", str(target_build.folder)]
    command += ["--config", target_build.config] * target_build.multi_config
    if "Makefiles" in target_build.flags.get("CMAKE_GENERATOR", "") and "CMAKE_BUILD_PARALLEL_LEVEL" not in os.environ:
        command += ["--parallel", str(usable_cores())]
    binaries = _needed(workspace, request, saved, cancel)
    programs = [
        binary for binary in binaries if not binary.built or Path(binary.path).is_relative_to(target_build.folder)
    ]
    names = (Path(binary.path).name if Path(binary.path).is_absolute() else binary.name for binary in programs)
    if targets := sorted({name.removesuffix(".exe") for name in names}):
        if run_tool([*command, "--target", *targets], target_build.folder, log.add, cancel):
            return True
        if not log.unknown_target or cancel.is_set():
            return False
    return run_tool(command, target_build.folder, log.add, cancel)
