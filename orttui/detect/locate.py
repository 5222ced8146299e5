"""Finds what a path, or the current folder, stands for: builds, a source tree or one executable."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from orttui.detect.build import Build, builds_in
from orttui.detect.cmake_cache import CACHE_NAME
from orttui.detect.presets import TestPreset, preset_folders
from orttui.detect.tracked import is_tracked
from orttui.model.errors import OrttuiError
from orttui.system.files import stamp
from orttui.system.folders import digest, state_folder
from orttui.system.programs import is_executable

LISTS_NAME = "CMakeLists.txt"
_BUILD_PREFIXES = ("build", "_build", ".build", "cmake-build", "out")
_NEVER_BUILDS = ("_deps", "CMakeFiles", "node_modules", "third_party", "external")
_SEARCH_DEPTH = 4
_SEARCH_FOLDERS = 3000
NO_BUILD_HELP = (
    "Configure one (for ONNX Runtime: ./build.sh --config Debug --update --build), "
    "give the path of a build folder or a gtest executable, or try `orttui demo`."
)


class NothingFoundError(OrttuiError):
    """There is no build, source tree or test program at or around a path."""


@dataclass
class Location:
    """The build, the source tree or the program that a path leads to."""

    build: Build | None = None
    builds: list[Build] = field(default_factory=list)
    """Every build nearby, the chosen one among them."""
    root: Path | None = None
    """The top of the source tree."""
    executable: Path | None = None
    lists_file: Path | None = None


def _has_cache(folder: Path) -> bool:
    return os.path.isfile(folder / CACHE_NAME)  # noqa: PTH113 - Path.is_file raises without permission


def _is_users_build(folder: Path) -> bool:
    """Listing a build's tests runs its code, so one that came with a clone is used only when it is named."""
    return _has_cache(folder) and not is_tracked(folder / CACHE_NAME)


def _lists_in(folder: Path) -> Path | None:
    candidates = (folder / LISTS_NAME, folder / "cmake" / LISTS_NAME)
    return next((path for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            return sorted(Path(entry.path) for entry in entries if entry.is_dir())
    except OSError:
        return []


def _is_build_name(folder: Path) -> bool:
    return folder.name.lower().startswith(_BUILD_PREFIXES)


def _caches_below(top: Path, *, anywhere: bool) -> Iterator[Path]:
    """Breadth first. Without `anywhere`, it goes deep only into folders named like builds."""
    queue = [(folder, 1) for folder in _subfolders(top)]
    for folder, depth in queue:
        if folder.name in _NEVER_BUILDS or (folder.name[0] == "." and not _is_build_name(folder)):
            continue
        if _has_cache(folder):
            yield from filter(_is_users_build, [folder])
        elif depth >= _SEARCH_DEPTH or len(queue) >= _SEARCH_FOLDERS:
            continue
        elif anywhere or depth > 1 or _is_build_name(folder):
            queue += [(child, depth + 1) for child in _subfolders(folder)]
    for source in (top, top / "cmake"):
        yield from filter(_is_users_build, preset_folders(source))


def _read_builds(folders: list[Path], config: str | None) -> list[Build]:
    builds, errors = [], []
    for folder in dict.fromkeys(folder.resolve() for folder in folders):
        try:
            builds += builds_in(folder, config)
        except OrttuiError as error:
            errors.append(error)
    if errors and not builds:
        raise errors[0]
    return builds


def _home_of(build: Build) -> Path:
    return Path(build.flags.get("CMAKE_HOME_DIRECTORY") or build.folder)


def source_root_of(build: Build) -> Path | None:
    """The build's source tree, also when both were moved together."""
    home = _home_of(build)
    moved_along = (build.folder / os.path.relpath(home, build.configured_in)).resolve()
    for folder in (moved_along, home):
        if os.path.isfile(folder / LISTS_NAME):  # noqa: PTH113
            return folder.parent if folder.name == "cmake" else folder
    return None


def _project_folders(start: Path) -> list[Path]:
    """The folders from `start` up that hold a CMake project, within one repository."""
    found = []
    for folder in (start, *start.parents):
        if _lists_in(folder):
            found.append(folder)
        if os.path.exists(folder / ".git") or folder == Path.home():  # noqa: PTH110
            break
    return found


def _builds_of_project(folder: Path, config: str | None) -> list[Build]:
    builds = _read_builds(list(_caches_below(folder, anywhere=False)), config)
    with contextlib.suppress(OrttuiError):
        beside = [path for path in _subfolders(folder.parent) if "build" in path.name.lower()]
        others = _read_builds(list(filter(_is_users_build, beside)), config)
        builds += [build for build in others if _home_of(build) in (folder, folder / "cmake")]
    return builds


def _used_marker(build: Build) -> Path:
    return state_folder() / "used" / digest(build.key)


def remember_use(build: Build) -> None:
    with contextlib.suppress(OSError):
        marker = _used_marker(build)
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()


def _choose(builds: list[Build], config: str | None) -> Build:
    """The last used, else the newest."""
    fitting = [build for build in builds if not config or build.config.lower() == config.lower()]
    if not fitting:
        known = ", ".join(sorted({build.config or "(none)" for build in builds}))
        raise OrttuiError(f"{builds[0].folder}: no build has the configuration {config!r}. Found: {known}.")
    return max(fitting, key=lambda build: (stamp(_used_marker(build))[:1], build.modified))


def _at_builds(builds: list[Build], config: str | None, root: Path | None = None) -> Location:
    build = _choose(builds, config)
    return Location(build, builds, source_root_of(build) or root)


def _enclosing_build(start: Path, config: str | None, *, is_named: bool = True) -> Location | None:
    folder = next(filter(_has_cache, (start, *start.parents)), None)
    if folder is None:
        return None
    # The path of a source folder names no build, even if one lies in it or around it.
    is_source = any(project.is_relative_to(folder) for project in _project_folders(start))
    if (is_source or not is_named) and not _is_users_build(folder):
        return None
    named = config or next(iter(start.relative_to(folder).parts), None)
    return _at_builds(_read_builds([folder], named), config)


def _is_cmake_code(path: Path) -> bool:
    return path.name.lower().startswith("cmakelists") or path.suffix == ".cmake"


def stands_for_a_project(file: Path) -> bool:
    """Whether `locate` takes it. On some drives every file is executable, so a log's suffix decides first."""
    is_program = is_executable(file) and file.suffix.lower() not in (".log", ".txt", ".xml", ".json")
    return file.name == CACHE_NAME or _is_cmake_code(file) or is_program


def _at_file(path: Path, config: str | None) -> Location:
    if path.name == CACHE_NAME:
        return _at_builds(_read_builds([path.parent], config), config)
    if _is_cmake_code(path):
        return Location(root=(_project_folders(path.parent) or [path.parent])[-1], lists_file=path)
    if not is_executable(path):
        raise OrttuiError(f"{path}: this is not a build folder, a source tree, a {LISTS_NAME} or an executable.")
    location = _enclosing_build(path.parent, config) or Location()
    location.executable = path
    return location


def locate(path: Path | None, config: str | None = None) -> Location:
    try:
        start = Path(os.path.abspath(path or "."))  # noqa: PTH100 - a symlinked executable keeps its name
        if start.is_file():
            return _at_file(start, config)
        start = start.resolve(strict=True)
    except OSError as error:
        raise OrttuiError(f"{path or 'the current folder'}: {error.strerror}") from error
    if location := _enclosing_build(start, config, is_named=path is not None):
        return location
    projects = _project_folders(start)
    root = projects[-1] if projects else None
    below = list(_caches_below(start, anywhere=not projects or _is_build_name(start.parent)))
    if builds := _read_builds(below, config):
        return _at_builds(builds, config, root)
    for folder in projects:
        if builds := _builds_of_project(folder, config):
            return _at_builds(builds, config, root)
    if root is None:
        raise NothingFoundError(f"{start}: no CMake build or source tree was found here. {NO_BUILD_HELP}")
    if path and start != root and _lists_in(start):
        return Location(root=root, lists_file=_lists_in(start))
    return Location(root=root)


def locate_for_preset(location: Location, path: Path | None, config: str | None, preset: TestPreset) -> Location:
    """The preset's build and configuration. A path that lies in a build keeps that build."""
    build = location.build
    if location.executable:
        return location
    named = path and build and path.resolve().is_relative_to(build.folder) and build.folder != location.root
    folder = build.folder if build and (named or not preset.folder) else preset.folder
    if folder is None:
        return location
    if not _has_cache(folder):
        raise OrttuiError(
            f"{folder}: the build of the test preset {preset.name} is not there. "
            f"Configure it with: cmake --preset {preset.configure_preset}"
        )
    if not (build and build.folder == folder) and not _is_users_build(folder):
        raise OrttuiError(f"{folder}: git tracks this build folder, so it is used only if you give its path.")
    # CTest's -C means little to a build with one configuration.
    wanted = config or (preset.config if builds_in(folder)[0].multi_config else None)
    if build and build.folder == folder and (not wanted or wanted.lower() == build.config.lower()):
        return location
    return _at_builds(builds_in(folder, wanted), wanted, location.root)


def builds_near(location: Location) -> list[Build]:
    """Every build to switch to or to compare with."""
    builds = list(location.builds)
    with contextlib.suppress(OrttuiError):
        if location.build:
            builds += builds_in(location.build.folder)
        if location.root:
            builds += _builds_of_project(location.root, None)
    return sorted({build.key: build for build in builds}.values(), key=lambda build: build.key)
