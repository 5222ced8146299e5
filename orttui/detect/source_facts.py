"""What a project's own CMake files say about it, and where a profile says to look."""

from collections.abc import Mapping
from typing import NamedTuple

from orttui.condition.plain import holds
from orttui.model.flags import Flags, is_on
from orttui.system.toml_file import Table


class FactSources(Table):
    """A profile's `[checkout]` table."""

    files: tuple[str, ...] = ()
    """Patterns of CMake files, below the folder of the top CMakeLists.txt."""
    provider_list: str = ""
    """The variable to which each provider is appended."""
    provider_prefix: str = ""
    """How the providers' libraries and CMake files begin."""
    exact_architectures: str = ""
    """The variable that lists the CUDA architectures that are built with the suffix `a`."""


class Library(NamedTuple):
    """A shared library that tests load at run time."""

    target: str
    stem: str
    """Its file's name, without `lib` and the suffix."""
    flag: str
    """The switch that brings it in."""
    conditions: tuple[str, ...] = ()
    """All of these hold in a build that has it."""

    def is_built_with(self, flags: Flags) -> bool:
        try:
            return is_on(flags.get(self.flag)) and all(holds(condition, flags) for condition in self.conditions)
        except ValueError:
            return False  # CMake refuses that condition too, and says where


class SourceFacts(NamedTuple):
    """Read from one checkout. What could not be read is empty, and the profile's own values stand in."""

    options: Mapping[str, bool] = {}
    """Whether each option is on by default, where it can be chosen at all."""
    providers: Mapping[str, str] = {}
    """Each provider's name, by its option."""
    libraries: tuple[Library, ...] = ()
    exact_architectures: tuple[str, ...] | None = None
