"""What a profile's python.toml files say about the project's Python tests."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from orttui.condition.plain import holds
from orttui.detect.profile import Profile
from orttui.model.flags import Flags
from orttui.system.toml_file import Table, Texts, TomlFile, texts


class PythonSettings(Table):
    """A text or a switch replaces that of an earlier file, and a list or a table adds to it."""

    when: str = ""
    """The CMake condition under which a build has Python bindings."""
    interpreter: tuple[str, ...] = ()
    """The first whose flags are all set is used. Those of a later file come first."""
    target: str = ""
    package: str = ""
    folder: str = ""
    files: tuple[str, ...] = ()
    bindings: tuple[str, ...] = ()
    beside_copy: tuple[str, ...] = ()
    in_whole_run: bool = False
    parallel: bool = False
    environment: dict[str, str] = {}
    copies: dict[str, Texts] = {}
    """For a path in the build, the paths in the source tree that it may be a copy of."""
    import_folders: dict[str, str] = {}
    only_when: dict[str, str] = {}

    def are_built_with(self, flags: Flags) -> bool:
        return not self.when or holds(self.when, flags)

    def suits(self, file: str, flags: Flags) -> bool:
        """Whether the test file is meant for a build with these flags."""
        return all(holds(when, flags) for pattern, when in self.only_when.items() if has_name(file, [pattern]))


def has_name(file: str, patterns: Iterable[str]) -> bool:
    name = file.rpartition("/")[2]
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _check(file: TomlFile, given: PythonSettings) -> None:
    for key, condition in (("when", given.when), *given.only_when.items()):
        try:
            holds(condition or "ON", {})
        except ValueError as error:
            raise file.error(file.line_of(key), f"{key} is not a CMake condition: {error}") from error
    if given.package and not given.package.isidentifier():
        raise file.error(file.line_of("package"), "package must be the name of a top-level Python package")
    paths = [("folder", given.folder)] if "folder" in file.data else []
    paths += [(copy, path) for copy, sources in given.copies.items() for path in (copy, *texts(sources))]
    for key, path in (*paths, *given.import_folders.items()):
        if PureWindowsPath(path).anchor or {"", ".", ".."} & set(path.split("/")) or "\\" in path or "\0" in path:
            raise file.error(file.line_of(key), f"{path!r} must be a plain relative path, such as tests/python")
    for name, value in given.environment.items():
        if not name or "=" in name or "\0" in name + value:
            raise file.error(file.line_of("environment"), "a variable needs a name without =, and may hold no NUL")


def load_python_settings(profile: Profile) -> PythonSettings | None:
    """None for a project that has no Python tests."""
    values: dict[str, Any] = msgspec.structs.asdict(PythonSettings())
    files = list(map(TomlFile, profile.files("python.toml")))
    for file in files:
        given = file.read(PythonSettings)
        _check(file, given)
        for key in file.data:
            value = getattr(given, key)
            if isinstance(value, tuple):
                value += values[key]
            elif isinstance(value, dict):
                value = values[key] | value
            values[key] = value
    if not files:
        return None
    for key in ("interpreter", "package", "folder", "files"):
        if not values[key]:
            raise files[-1].error(1, f"{key} is missing")
    return PythonSettings(**values)
