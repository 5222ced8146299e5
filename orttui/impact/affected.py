"""The tests that a change to some files can reach."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orttui.detect.build import Build
from orttui.detect.profile import Profile
from orttui.model.tests import TestCase, TestId


@dataclass
class Affected:
    reasons: dict[TestId, str] = field(default_factory=dict)
    """Why each test was chosen, in one short line."""
    everything: str = ""
    """Why all tests were chosen, when the change could not be narrowed."""


def affected_by(
    files: Sequence[Path],
    root: Path,
    profile: Profile,
    build: Build | None,
    programs: Mapping[str, str],
    cases: Sequence[TestCase],
    cancel: threading.Event | None = None,
) -> Affected:
    """`files` are absolute or relative to `root`. `programs` maps each binary's name to its program's path."""
    chosen = Affected()
    for file in files:
        if declared := [case for case in cases if Path(case.file).name == file.name]:
            chosen.reasons |= {case.id: f"declared in {file.name}" for case in declared}
        elif file.suffix != ".md":
            why = f"{file.name} can reach any test"
            return Affected({case.id: why for case in cases}, why)
    return chosen
