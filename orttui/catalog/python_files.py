"""Makes a binary of each Python test file. To the rest of orttui it is a gtest program behind a launcher."""

import os
from collections.abc import Container, Mapping
from pathlib import Path
from typing import NamedTuple

from orttui.catalog.binaries import unique_name
from orttui.catalog.python_source import ImportGraph, python_files_under, read_sources
from orttui.detect.build import Build
from orttui.detect.profile import Profile, expand_flags
from orttui.detect.python_settings import PythonSettings, has_name, load_python_settings
from orttui.model.binary import Binary, Launch, PythonPackage
from orttui.system.toml_file import texts

LABEL = "python"
_PROGRAM = Path(__file__).with_name("pytest_program.py")


class PythonFiles(NamedTuple):
    """A project's Python tests and their helpers."""

    settings: PythonSettings
    root: str
    files: list[str]

    @property
    def folder(self) -> str:
        return f"{self.root}/{self.settings.folder}"

    @property
    def test_files(self) -> list[str]:
        return [file for file in self.files if has_name(file, self.settings.files)]


def files_of_project(root: Path, settings: PythonSettings) -> PythonFiles:
    return PythonFiles(settings, root.as_posix(), python_files_under((root / settings.folder).as_posix()))


def files_of_build(root: Path | None, profile: Profile, build: Build) -> PythonFiles | None:
    """None for a build without Python bindings."""
    settings = load_python_settings(profile)
    if root and settings and settings.are_built_with(build.flags):
        return files_of_project(root, settings)
    return None


def _package(found: PythonFiles, build: Build) -> PythonPackage:
    settings, top = found.settings, build.binary_folder.as_posix()
    copies = tuple(
        (f"{top}/{copy}", tuple(f"{found.root}/{source}" for source in texts(sources)))
        for copy, sources in settings.copies.items()
    )
    return PythonPackage(f"{top}/{settings.package}", settings.target, copies)


def python_binaries(found: PythonFiles, build: Build, base: Mapping[str, str], taken: Container[str]) -> list[Binary]:
    """Their rows are the tests that the source declares. No Python is started."""
    settings, package = found.settings, _package(found, build)
    sources = read_sources(found.folder, found.files)
    graph = ImportGraph(sources)
    interpreter = next(filter(None, (expand_flags(text, build.flags) for text in settings.interpreter)), "")
    # A set must have the same order when it is listed as when it is run, since tests can be numbered by it.
    offered = {"PYTHONHASHSEED": "0", **settings.environment}
    environment = {name: value for name, value in offered.items() if name not in os.environ} | dict(base)
    binaries = []
    for file in found.test_files:
        name, is_suited = file.removeprefix(f"{found.folder}/"), settings.suits(file, build.flags)
        command = [interpreter, "-u", str(_PROGRAM), file, f"--package={package.folder}", f"--tests={found.folder}"]
        if has_name(file, settings.beside_copy):
            command.append(f"--copy={build.binary_folder / name}")
        for pattern, folder in settings.import_folders.items():
            if has_name(file, [pattern]):
                command.append(f"--import-folder={found.root}/{folder}")
        launch = Launch(
            tuple(command),
            str(build.binary_folder),
            tuple(environment.items()),
            # They write files of the same names into their working folder.
            locks=frozenset() if settings.parallel else frozenset({"the Python tests"}),
            labels=frozenset({LABEL} if is_suited else ()),
            program=file,
        )
        binary = Binary(
            unique_name(name, taken),
            launch,
            is_gtest=True,
            registered=settings.in_whole_run and is_suited,
            package=package,
            is_provisional=True,
            libraries=tuple(graph.used_by(file)[1:]),
        )
        binary.names = [test for test, _ in sources[file].tests] or [binary.name]
        binary.places = [(file, line) for _, line in sources[file].tests] or [(file, 1)]
        if not interpreter:
            binary.error = f"the build's CMake cache names no Python interpreter in {', '.join(settings.interpreter)}"
        binaries.append(binary)
    return binaries
