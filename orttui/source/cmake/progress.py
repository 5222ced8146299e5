"""Where the reading of CMake files stands: how deep it is, what it has cost, and what it could not follow."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from orttui.source.cmake.found import Premise

_MOST_STEPS = 2_000_000
_STEPS_BETWEEN_CHECKS = 200
MOST_UNTAKEN_STEPS = 500_000


@dataclass
class Nesting:
    """The calls and loops that are open."""

    site_depth: int = 0
    """How many scopes are open at the call in a list file that led here."""
    calls: int = 0
    repeats: int = 0
    """Loops and calls together, in the current file."""
    open_loops: int = 0
    varying_loops: int = 0

    @contextmanager
    def in_loop(self, *, varies: bool) -> Iterator[None]:
        saved = self.repeats, self.open_loops, self.varying_loops
        self.repeats, self.open_loops, self.varying_loops = saved[0] + 1, saved[1] + 1, saved[2] + varies
        try:
            yield
        finally:
            self.repeats, self.open_loops, self.varying_loops = saved


class StepBudget:
    """Keeps a loop without end, or a huge one, from holding up the reading."""

    def __init__(self) -> None:
        self.steps = self.untaken_steps = self._next_check = 0
        self._allowance = self._grant = _MOST_STEPS
        self.is_exhausted = False
        """Set when the open loops and calls have taken too long. Each then gets one last, undecided pass."""

    def spend(self, steps: int) -> bool:
        """Returns whether it is time to look at the budget, and to report progress."""
        self.steps += steps
        if self.steps <= self._next_check:
            return False
        self._next_check = self.steps + _STEPS_BETWEEN_CHECKS
        return True

    def has_just_run_out(self) -> bool:
        if self.is_exhausted or self.steps <= self._allowance:
            return False
        self.is_exhausted = True
        return True

    def renew(self) -> None:
        """For a command outside all loops and calls. It gets fewer steps for each one that has used them up."""
        if self.is_exhausted:
            self._grant = max(self._grant // 4, 10 * _STEPS_BETWEEN_CHECKS)
        self.is_exhausted, self._allowance = False, self.steps + self._grant


@dataclass
class Uncertainty:
    """What other flags could change unseen. No registration is called dead on the strength of that."""

    version: int = 0
    """Changes wherever other flags could have changed a variable unseen."""
    escapes: dict[tuple[str, int], list[tuple[Premise, ...]]] = field(default_factory=dict)
    """For each site, the ways on which it keeps something for later, or is not followed."""
    _versions: int = 0

    def new_version(self) -> None:
        self.version = self._versions = self._versions + 1
