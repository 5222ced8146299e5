"""What reading a source tree yields."""

from dataclasses import dataclass, field
from enum import StrEnum


class Presence(StrEnum):
    """Whether a build with the given flags has a test."""

    PRESENT = "present"
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Kind(StrEnum):
    """How a test is declared."""

    PLAIN = "plain"
    PARAM = "param"
    TYPED = "typed"
    CTEST = "ctest"


@dataclass(frozen=True, slots=True)
class SourceTest:
    """A test as the source declares it."""

    binary: str
    name: str
    """`Suite.Test` as declared, or the CTest name of a registration with no cases to list."""
    kind: Kind
    file: str
    line: int
    presence: Presence
    reason: str = ""
    """The deciding condition; for a present test, a guard that holds."""
    reason_file: str = ""
    reason_line: int = 0
    macro: str = ""
    """The CMake command that registers the test or its binary."""
    sources: tuple[str, ...] = ()
    """The registration's sources as written; for a gtest case, the one that holds it."""
    timeout: float | None = None
    disabled: bool = False
    """Whether CTest's DISABLED property is set."""
    labels: tuple[str, ...] = ()
    """CTest's LABELS, as far as the source tells them."""


@dataclass(frozen=True, slots=True)
class DeadRegistration:
    """A call that registers its test under no flags at all."""

    name: str
    file: str
    line: int
    reason: str


@dataclass(slots=True)
class SourceListing:
    """The tests that a source tree has under some flags."""

    tests: list[SourceTest] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    dead: list[DeadRegistration] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class SourceTarget:
    """What a target may be made of, in any branch that was read."""

    kind: str
    sources: tuple[str, ...]
    """Absolute paths."""
    compiled: tuple[str, ...]
    """Those of them that the flags do not rule out."""
    uses: tuple[str, ...]
    """The targets that it links, takes objects from, or depends on."""
    opaque: bool
    """Whether only configuring tells some of its sources or libraries."""


@dataclass(frozen=True, slots=True)
class SourceTargets:
    """The targets that a source tree has under some flags."""

    targets: dict[str, SourceTarget]
    runs: dict[str, str]
    """The target that each `SourceTest.binary` is, where it is one."""
