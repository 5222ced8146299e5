"""Runs `cmake --build`, but never while another build runs in the same folder."""

import contextlib
import os
import shutil
import stat
import threading
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from orttui.build.targets import DEFAULT_TARGET
from orttui.detect.build import Build
from orttui.detect.cmake_cache import CACHE_NAME
from orttui.model.errors import CancelledError
from orttui.system.process import run_tool, usable_cores

_BUILD_TOOLS = (
    "ninja",
    "ninja-build",
    "samu",
    "make",
    "gmake",
    "mingw32-make",
    "nmake",
    "jom",
    "msbuild",
    "xcodebuild",
)
_POLL_SECONDS = 0.2


def _is_same_folder(first: Path, other: Path) -> bool:
    return os.path.realpath(first) == os.path.realpath(other)


def _folders_of(process: psutil.Process, tool: str) -> list[Path]:
    """Where a build tool or CMake itself is at work."""
    here = Path(process.cwd())
    if tool != "cmake":
        # Make enters the subfolders, and MSBuild is given its project as a path.
        projects = [here / word for word in process.cmdline()[1:] if word.endswith(("proj", ".sln"))]
        return [folder for start in (here, *projects) for folder in (start, *start.parents)]
    words = process.cmdline()[1:]
    if not words or words[0] == "-E" or "-P" in words:
        return []  # a helper command or a script, as tests start them
    named = [here / word.removeprefix("-B") for word in words if word.startswith("-B") or not word.startswith("-")]
    return [*named, here]


def _builds_in(process: psutil.Process, folder: Path) -> bool:
    with contextlib.suppress(psutil.Error, OSError):
        tool = process.name().lower().removesuffix(".exe")
        if tool in (*_BUILD_TOOLS, "cmake"):
            build = next((place for place in _folders_of(process, tool) if (place / CACHE_NAME).is_file()), None)
            return build is not None and _is_same_folder(build, folder)
    return False


def _other_build(folder: Path) -> str:
    """Names a process that is building or configuring in the folder. Empty if there is none."""
    for process in psutil.process_iter():
        if _builds_in(process, folder):
            with contextlib.suppress(psutil.Error):
                return f"{process.name()}, process {process.pid}"
    return ""


def why_not_buildable(build: Build | None) -> str:
    """Empty if it can be built."""
    if build is None:
        return "the program is not in a CMake build folder"
    source, tool = build.flags.get("CMAKE_HOME_DIRECTORY", ""), build.flags.get("CMAKE_MAKE_PROGRAM", "")
    if not _is_same_folder(build.configured_in, build.folder):
        return f"the folder was moved or copied from {build.configured_in}"
    # Root may write anywhere, so the mode is looked at too.
    if not (os.access(build.folder, os.W_OK) and build.folder.stat().st_mode & stat.S_IWUSR):
        return "the folder is read-only"
    if not Path(source, "CMakeLists.txt").is_file():
        return f"its source tree, {source}, is not here"
    if "CMAKE_GENERATOR" not in build.flags:
        return f"its {CACHE_NAME} names no generator"
    if not build.tool("cmake"):
        return "cmake is not on the PATH"
    if tool and not shutil.which(tool):
        return f"its build tool, {tool}, is missing"
    if any(_builds_in(parent, build.folder) for parent in psutil.Process().parents()):
        return "orttui was started by a build of this folder"
    return ""


@contextlib.contextmanager
def only_build_in(folder: Path, on_wait: Callable[[str], object], cancel: threading.Event) -> Iterator[None]:
    """Waits until no other build runs in the folder, and keeps other orttuis out meanwhile."""
    lock = FileLock(folder / "CMakeFiles" / "orttui.lock")
    waiting_for = ""
    while True:
        other = _other_build(folder)
        if not other:
            try:
                lock.acquire(blocking=False)
                break
            except Timeout:
                other = "another orttui"
        if not waiting_for:
            waiting_for = other
            on_wait(other)
        if cancel.wait(_POLL_SECONDS):
            raise CancelledError
    try:
        yield
    finally:
        lock.release()


def build_command(build: Build) -> list[str]:
    return ["cmake", "--build", str(build.folder), *(["--config", build.config] if build.multi_config else [])]


def run_build_tool(
    build: Build, targets: Collection[str], on_output: Callable[[bytes], object], cancel: threading.Event
) -> bool:
    """Returns whether it succeeded."""
    command = [build.tool("cmake") or "cmake", *build_command(build)[1:]]
    if "Makefiles" in build.flags["CMAKE_GENERATOR"] and "CMAKE_BUILD_PARALLEL_LEVEL" not in os.environ:
        command += ["--parallel", str(usable_cores())]
    commands = [command] if DEFAULT_TARGET in targets else []
    if named := sorted(set(targets) - {DEFAULT_TARGET}):
        commands.append([*command, "--target", *named])
    succeeded = all(run_tool(words, build.folder, on_output, cancel) for words in commands)
    if cancel.is_set() and not succeeded:
        raise CancelledError
    return succeeded
