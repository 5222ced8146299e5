"""Which operators each test runs."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path

from orttui.detect.profile import Profile
from orttui.model.errors import CancelledError
from orttui.model.tests import TestCase, TestId
from orttui.system.files import read_text
from orttui.system.toml_file import TomlFile


def operators_of(
    root: Path, profile: Profile, cases: Sequence[TestCase], cancel: threading.Event | None = None
) -> dict[TestId, tuple[str, ...]]:
    """Sorted operator names, for the tests that have some."""
    files = [TomlFile(path) for path in profile.files("impact.toml")]
    patterns = [re.compile(text) for file in files for text in file.strings(file.data, "operator_uses")]
    by_file: dict[str, list[TestCase]] = {}
    for case in cases if patterns else ():
        by_file.setdefault(case.file, []).append(case)
    found = {}
    for listed, declared in by_file.items():
        if cancel and cancel.is_set():
            raise CancelledError
        parts = Path(listed).parts
        path = next((one for at in range(len(parts)) if (one := root.joinpath(*parts[at:])).is_file()), None)
        lines = read_text(path).split("\n") if path else []
        for case in declared:
            body = "\n".join(lines[case.line - 1 : case.line + 200]).partition("\n}")[0]
            if names := {name for pattern in patterns for name in pattern.findall(body)}:
                found[case.id] = tuple(sorted(names))
    return found
