"""A profile's reference baselines for one variant: one for each version of the project that was run."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from orttui.expect.baseline import Baseline, Entry
from orttui.system.files import Stamp, stamp

_SUFFIX = "baseline.toml"


def release_of(version: str) -> tuple[int, ...]:
    """(1, 28) for `1.28.0`."""
    return tuple(map(int, re.findall(r"\d{1,9}", version)[:2]))


def _minor_releases_apart(first: tuple[int, ...], second: tuple[int, ...]) -> int:
    return abs(sum((one - other) * weight for one, other, weight in zip(first, second, (1000, 1), strict=False)))


@lru_cache(maxsize=8)
def _read_once(path: Path, _: Stamp, variant: str, version_here: str) -> Baseline:
    """These files are long, and a judge is made for every run and every column of the matrix."""
    return Baseline(path, variant, version_here)


class Reference:
    """The run of the nearest version predicts. Any of them can excuse a failure, and is read only then."""

    def __init__(self, variant: str, folders: Iterable[Path] = (), version_here: str = "") -> None:
        """The last of the folders that has a `VARIANT.baseline.toml` or `VARIANT.RELEASE.baseline.toml` counts."""
        self.variant = variant
        self._version_here = version_here
        found = [sorted(folder.glob(f"{variant}.*{_SUFFIX}")) for folder in folders]
        releases = {path: release_of(path.name[len(variant) :]) for path in next(filter(None, reversed(found)), [])}
        newest_first = sorted(releases, key=releases.__getitem__, reverse=True)
        here = release_of(version_here)
        self.paths = sorted(newest_first, key=lambda path: _minor_releases_apart(releases[path], here))
        """The nearest first."""

    def _read(self, path: Path) -> Baseline:
        return _read_once(path, stamp(path), self.variant, self._version_here)

    @cached_property
    def predicting(self) -> list[Baseline]:
        """With no source tree to tell the version, it may be any."""
        return list(map(self._read, self.paths[:1] if release_of(self._version_here) else self.paths))

    @cached_property
    def baselines(self) -> list[Baseline]:
        return [*self.predicting, *map(self._read, self.paths[len(self.predicting) :])]

    @property
    def entries(self) -> list[Entry]:
        """Those that predict."""
        return [entry for baseline in self.predicting for entry in baseline.entries]
