"""Runs `cmake --build` for just the programs that are needed, and keeps count of those that are owed a build."""

import os
import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from orttui.catalog.catalog import Catalog
from orttui.model.binary import newest
from orttui.model.errors import OrttuiError
from orttui.model.late_regex import late_regex
from orttui.model.machine import BUILD_FAILED, Problem
from orttui.model.tests import Failure
from orttui.model.text import decode
from orttui.system.process import run_tool, usable_cores
from orttui.workspace.changes import declaring
from orttui.workspace.events import BuildPrinted, BuildsOwed, Event
from orttui.workspace.request import Request, select
from orttui.workspace.workspace import Workspace

_COMPILER_ERROR = late_regex(
    r"(?:CMake Error at )?(.+?)(?::(\d+)(?::\d+)?|\((\d+)(?:,\d+)?\) ?)(?:: (?:fatal )?error\b:? ?(.*)| \(\w+\):)"
)
_PROGRESS = late_regex(r"\[ *(?:\d+/\d+|\d+%)\].*")
_UNKNOWN_TARGET = late_regex(r"unknown target|No rule to make target|MSB1009")
_MOST_ERRORS = 100


@dataclass
class BuildLog:
    """What a build has printed so far."""

    file: BinaryIO
    emit: Callable[[Event], object]
    step: str = ""
    errors: list[Failure] = field(default_factory=list)
    unknown_target: bool = False
    _unfinished: bytes = b""

    def add(self, data: bytes) -> None:
        self.file.write(data)
        *lines, unfinished = (self._unfinished + data).split(b"\n")
        self._unfinished = unfinished[-4096:]
        for line in map(decode, lines):
            if _PROGRESS.match(line):
                self.step = line
            elif (error := _COMPILER_ERROR.match(line[:2000])) and len(self.errors) < _MOST_ERRORS:
                self.errors.append(Failure(error[4] or "CMake error", error[1], int(error[2] or error[3])))
            elif _UNKNOWN_TARGET.search(line):
                self.unknown_target = True
        self.emit(BuildPrinted(data, self.step))


def _build_command(workspace: Workspace) -> tuple[list[str], Path]:
    build = workspace.build
    cmake = build and build.tool("cmake")
    if not (build and cmake):
        raise OrttuiError(f"{workspace.place}: building needs a CMake build folder, and cmake on the PATH.")
    command = [cmake, "--build", str(build.folder), *(["--config", build.config] if build.multi_config else [])]
    if "Makefiles" in build.flags.get("CMAKE_GENERATOR", "") and "CMAKE_BUILD_PARALLEL_LEVEL" not in os.environ:
        command += ["--parallel", str(usable_cores())]
    return command, build.folder


def programs_for(workspace: Workspace, catalog: Catalog, request: Request, cancel: threading.Event) -> set[str]:
    """Those of the selection. A pattern or a search may match a test that any built program is about to gain."""
    _build_command(workspace)
    selection = select(workspace, catalog, request._replace(shard=None), cancel)
    programs, request = {test.binary for test in selection.seeds}, selection.request
    is_listed = request.filter and set(request.filter.split(":")) <= {test.name for test in selection.seeds}
    if request.tests is not None or is_listed or (request.files and programs):
        return programs
    built = (one.name for one in catalog.binaries if one.built and one.registered)
    return programs | set(request.binaries or built)


def build(workspace: Workspace, catalog: Catalog, names: Iterable[str], log: BuildLog, cancel: threading.Event) -> bool:
    """Builds everything if none of the programs is a target, or a target has another name than its program."""
    command, folder = _build_command(workspace)
    binaries = (catalog.by_name[name] for name in names if name in catalog.by_name)
    programs = [binary for binary in binaries if not binary.built or Path(binary.path).is_relative_to(folder)]
    files = (Path(binary.path).name if Path(binary.path).is_absolute() else binary.name for binary in programs)
    if targets := sorted({name.removesuffix(".exe") for name in files}):
        if run_tool([*command, "--target", *targets], folder, log.add, cancel):
            return True
        if not log.unknown_target or cancel.is_set():
            return False
    return run_tool(command, folder, log.add, cancel)


class BuildDebts:
    """The programs that are not known to hold the sources. Only a build that succeeds clears one."""

    def __init__(self, workspace: Workspace, emit: Callable[[Event], object]) -> None:
        self._workspace, self._emit = workspace, emit
        self.programs: set[str] = set()
        self.failed: set[str] = set()
        """An empty name stands for a build of everything."""
        self._recalled: dict[str, int] = {}

    def add(self, programs: Collection[str]) -> None:
        self.programs.update(programs)
        self._tell()

    def add_saves(self, catalog: Catalog, saved: Iterable[Path]) -> set[str]:
        """Returns the programs that declare these files' tests. Any other file may be part of every program."""
        owners = [declaring(catalog, file) for file in saved]
        if not all(owners):
            self.programs.update(binary.name for binary in catalog.binaries if binary.built)
        return set().union(*owners)

    def settle(self, catalog: Catalog, programs: Collection[str], *, built: bool) -> None:
        self.failed |= self._recalled.keys()
        self._recalled = {}
        if not built:
            self.failed.update(programs or [""])
        elif programs:
            self.programs -= {*programs}
            self.failed = (self.failed - {*programs}) & catalog.by_name.keys()
        else:
            self.programs, self.failed = set(), set()
        times = _times(catalog)
        self._workspace.history.set_failed_builds({name: times.get(name, 0) for name in self.failed})
        self._tell()

    def recall(self, catalog: Catalog) -> None:
        """A build that failed under another orttui stands until one of its programs is linked again."""
        stored = self._workspace.history.failed_builds()
        times = _times(catalog) if stored else {}
        recalled = stored if all(times.get(name) == time for name, time in stored.items()) else {}
        if recalled != self._recalled:
            self._recalled = recalled
            self._tell()

    @property
    def left_by_failed_build(self) -> Collection[str]:
        """Programs still as another orttui's failed build left them. After a failure here, a run builds first."""
        return self._recalled.keys()

    def problems(self) -> list[Problem]:
        names = sorted(filter(None, self.failed | self._recalled.keys()))
        message = f"The last build of {', '.join(names[:3])}{' and others' if names[3:] else ''} failed."
        return [Problem(BUILD_FAILED, message, "Build again, with b or --build.")] if names else []

    def _tell(self) -> None:
        self._emit(BuildsOwed(frozenset(self.programs), bool(self.failed or self._recalled), self.problems()))


def _times(catalog: Catalog) -> dict[str, int]:
    return {name: newest(stamps) for name, stamps in catalog.stamps_now().items()}
