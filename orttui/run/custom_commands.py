"""Runs the commands that CTestCustom.cmake puts before and after the tests."""

import threading
from collections.abc import Iterable, Mapping

from orttui.catalog.environment import applied, environment_changes
from orttui.model.binary import Launch
from orttui.model.events import RunError
from orttui.read.capture import Capture
from orttui.system.process import Process, describe_exit
from orttui.system.programs import join_command


def _run(launch: Launch, environment: Mapping[str, str], mark: str, cancel: threading.Event) -> tuple[str, str]:
    """How it failed, if it did, and its output."""
    capture = Capture()
    changes = environment_changes(launch, environment, is_gtest=False)
    try:
        process = Process(launch.command, launch.folder, applied(changes), mark)
    except OSError as error:
        return f"cannot be started: {error.strerror}", ""
    try:
        while not cancel.is_set() and (data := process.read()) is not None:
            capture.add(data)
    finally:
        status = process.close(keep_children=True)  # it may have started a server for the tests
    return describe_exit(status) if status and not cancel.is_set() else "", capture.excerpt


def run_custom_commands(
    launches: Iterable[Launch], variable: str, environment: Mapping[str, str], mark: str, cancel: threading.Event
) -> RunError | None:
    """Stops at the first that fails, as CTest does."""
    for launch in launches:
        failure, output = ("", "") if cancel.is_set() else _run(launch, environment, mark, cancel)
        if failure:
            return RunError("", f"{variable} in CTestCustom.cmake: {join_command(launch.command)} {failure}", output)
    return None
