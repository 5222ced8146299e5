"""Tells whether a program, or a library that it may load, has been replaced."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from orttui.catalog.python_package import package_stamp
from orttui.model.binary import Binary
from orttui.system import cache
from orttui.system.files import Stamp, stamp
from orttui.system.programs import libraries_in

Stamps = Mapping[str, tuple[Stamp, ...]]
"""For each binary, by its name, the stamps of its program and then of its libraries."""
_CACHE = "libraries-written-by-tests"
_RUNS_TO_BE_SURE = 2


def _runs_that_changed(folder: str) -> Counter[str]:
    return Counter(cache.load(_CACHE, folder, None, dict[str, int]) or {})


def libraries_beside(binaries: Iterable[Binary]) -> dict[str, dict[str, Stamp]]:
    """For each folder of these programs, its shared libraries but for those that tests write."""
    found = {}
    for folder in {os.path.dirname(binary.path) for binary in binaries}:  # noqa: PTH120
        libraries = libraries_in(folder)
        changes = _runs_that_changed(folder) if libraries else Counter()
        found[folder] = {path: stamp(path) for path in libraries if changes[path] < _RUNS_TO_BE_SURE}
    return found


def stamps_of(binaries: list[Binary]) -> Stamps:
    beside = libraries_beside(binaries)
    stamps = {path: stamp(path) for path in {path for binary in binaries for path in (binary.path, *binary.libraries)}}
    packages = {package: package_stamp(package) for package in {binary.package for binary in binaries} if package}
    return {
        binary.name: (
            stamps[binary.path],
            *map(stamps.__getitem__, binary.libraries),
            *([packages[binary.package]] if binary.package else []),
            *beside[os.path.dirname(binary.path)].values(),  # noqa: PTH120
        )
        for binary in binaries
    }


def note_libraries_written(
    binaries: list[Binary], before: Mapping[str, Mapping[str, Stamp]], is_built: Callable[[str], bool]
) -> None:
    """Call it after a run, with `libraries_beside` from before it.

    A library that the build does not make is taken as a test's own if it appears during a run, or changes during two
    in a row. It then no longer counts, or each run would put its own results out of date.
    """
    for folder, now in libraries_beside(binaries).items():
        known = _runs_that_changed(folder) if now else Counter()
        changes = Counter({path: runs for path, runs in known.items() if runs >= _RUNS_TO_BE_SURE})
        for path in now:
            if now[path] != before[folder].get(path) and not is_built(path):
                changes[path] = known[path] + 1 if path in before[folder] else _RUNS_TO_BE_SURE
        if changes != known:
            cache.store(_CACHE, folder, None, dict(changes))
