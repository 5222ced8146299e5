"""The build that comes before a run."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Collection
from pathlib import Path

from orttui.build.log import BuildLog
from orttui.build.targets import DEFAULT_TARGET, BuildTargets
from orttui.build.tool import only_build_in, run_build_tool, why_not_buildable
from orttui.catalog.copies import renew, stale_data
from orttui.catalog.python_package import stale_copies
from orttui.controller import events
from orttui.detect.build import Build
from orttui.model.errors import BuildFailedError, CancelledError
from orttui.model.machine import Problem
from orttui.model.tests import OutputRef
from orttui.project.workspace import Workspace
from orttui.select.selection import Selection


class RunBuild:
    """Brings the programs of one request up to date, each target at most once."""

    def __init__(
        self,
        workspace: Workspace,
        log_file: Path,
        emit: Callable[[events.Event], object],
        stop: threading.Event,
        *,
        wanted: bool,
    ) -> None:
        """Setting `stop` ends the build, and leaves the programs as they are."""
        self._workspace, self._log_file, self.emit, self.stop = workspace, log_file, emit, stop
        self.may_postpone = True
        """Whether it may stop once the program of the likeliest test is built."""
        self.has_postponed = False
        self._targets_built: set[str] = set()
        self._objects_removed: set[Path] = set()
        self._did_work = False
        self.started_ns = time.time_ns()
        self.programs: set[str] = set()
        """The binaries that it has been asked to build."""
        self.problems: list[Problem] = []
        self.renewed_copies = False
        self.skipped = not wanted
        if wanted and (reason := why_not_buildable(workspace.build)):
            self.skipped = True
            if workspace.build:
                message = f"{workspace.build.folder} cannot be built: {reason}. Its programs run as they are."
                self.problems.append(Problem("not-buildable", message))

    def bring_up_to_date(self, selection: Selection) -> bool:
        """Returns whether the build tool had anything to do."""
        build, self._did_work = self._workspace.build, False
        if self.skipped or build is None:
            return False
        try:
            if first := self._first_alone(selection):
                self._build_programs(build, selection, {first})
                self.has_postponed |= self._did_work
                if self.has_postponed:
                    self._renew_copies(build, selection)
                    return self._did_work
            self.may_postpone = self.has_postponed = False
            self._build_programs(build, selection, selection.programs)
            # The build tool knows of no reason to compile these again, so it is given one.
            objects = {old.object_file for old in selection.uncompiled()} - self._objects_removed
            if objects := {file for file in objects if file.is_relative_to(build.folder.resolve())}:
                self._build(build, selection, selection.programs, remove=objects)
            self._renew_copies(build, selection)
        except CancelledError:
            self.skipped = self._did_work = True
            self.has_postponed = False
        return self._did_work

    def _first_alone(self, selection: Selection) -> str:
        """The binary whose tests should start before the others are built. Empty if there is none."""
        first = selection.likeliest_binary
        if not (self.may_postpone and first and len(selection.programs) > 1 and selection.may_run_in_parts):
            return ""
        if self._workspace.profile.link_together and not self.has_postponed:
            program = os.path.realpath(selection.catalog.by_name[first].path)
            if all(program in old.products for old in selection.uncompiled()):
                return ""
        return first

    def _build_programs(self, build: Build, selection: Selection, programs: Collection[str]) -> None:
        self.programs.update(programs)
        if self._targets(build, selection, programs) - self._targets_built:
            self._build(build, selection, programs)

    def _renew_copies(self, build: Build, selection: Selection) -> None:
        stale = stale_copies(selection.catalog.by_name[name] for name in selection.programs)
        if root := self._workspace.project.root:
            stale += stale_data(self._workspace.profile.copied, root, build.binary_folder)
        for copy in stale:
            renew(copy, build.folder)
            self._did_work = self.renewed_copies = True

    def _targets(self, build: Build, selection: Selection, programs: Collection[str]) -> set[str]:
        if not selection.catalog.binaries:
            return {DEFAULT_TARGET}  # it may make the first test programs
        binaries = [selection.catalog.by_name[name] for name in programs]
        targets = BuildTargets(build, self._workspace.project.root, self._workspace.profile.not_loaded)
        return targets.needed_by(binaries) if binaries else set()

    def _build(
        self, build: Build, selection: Selection, programs: Collection[str], remove: Collection[Path] = ()
    ) -> None:
        targets = self._targets(build, selection, programs) - (set() if remove else self._targets_built)
        log, failed = BuildLog(), False
        with self._log_file.open("wb", buffering=0) as file:

            def on_output(data: bytes) -> None:
                with contextlib.suppress(OSError):  # a full disk costs the log, not the build
                    file.write(data)
                if output := log.add(data):
                    self._did_work = True
                    self.emit(output)

            def on_wait(other_build: str) -> None:
                self._did_work = True
                self.emit(events.BuildWaiting(other_build))

            self.emit(events.BuildStarted(OutputRef(str(self._log_file), 0, -1)))
            try:
                with only_build_in(build.folder, on_wait, self.stop):
                    for path in remove:
                        path.unlink(missing_ok=True)
                    succeeded = run_build_tool(build, targets, on_output, self.stop)
                # If CMake has just dropped or renamed a target, the next selection asks for the right ones.
                failed = not succeeded and targets <= self._targets(build, selection, programs)
            finally:
                self.emit(events.BuildEnded(failed, log.errors))
        if failed:
            raise BuildFailedError
        self._objects_removed.update(remove)
        if succeeded:
            self._targets_built |= targets
