"""What reading a project's CMake files finds: its targets and its registrations."""

from dataclasses import dataclass, field
from typing import NamedTuple

from orttui.condition.guard import Formula, Guard
from orttui.condition.value import Item
from orttui.source.cmake.syntax import Command


class Premise(NamedTuple):
    """One condition on the way to a command, for any flags."""

    formula: Formula
    text: str


class SourceRegistration(NamedTuple):
    """A test that the CMake files register, with the conditions on the way to it."""

    name: str
    target: str
    """The name of the program that it runs, which may be one of the project's targets."""
    by_case: bool
    """True when CTest gets a test for each gtest case."""
    filter: str
    guard: Guard | None
    premises: tuple[Premise, ...]
    site: Command
    """The call in a list file that led to it."""
    folder: str
    sources: tuple[Item, ...]
    is_open_ended: bool = False
    """Whether other flags could bring the call here with other values."""
    site_guard: Guard | None = None


@dataclass
class Target:
    """A program or a library that the CMake files declare."""

    folder: str
    kind: str
    site: Command
    written: dict[str, str] = field(default_factory=dict)
    """Each source's spelling, by its absolute path."""


@dataclass
class Found:
    """All that has been found so far."""

    targets: dict[str, Target] = field(default_factory=dict)
    registrations: list[SourceRegistration] = field(default_factory=list)
    generated: dict[str, str] = field(default_factory=dict)
    macro_names: set[str] = field(default_factory=set)
    undecided_macros: set[str] = field(default_factory=set)
    files_read: set[str] = field(default_factory=set)
    named_in_focus: set[str] = field(default_factory=set)
    """First arguments of the calls in the folder of interest, which may be registered elsewhere."""
    is_partial: bool = False
    """Whether parts of the project go unread."""
    warnings: dict[str, None] = field(default_factory=dict)
