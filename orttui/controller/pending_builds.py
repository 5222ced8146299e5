"""Knows which programs have not been built since a save. It can only take a green away, never give one."""

from collections.abc import Collection, Mapping
from pathlib import Path

from orttui.catalog.catalog import Catalog
from orttui.catalog.stamps import Stamps
from orttui.controller.events import BuildsPending
from orttui.model.binary import program_id
from orttui.report.history import LastBuild
from orttui.select.criteria import binaries_declaring


class PendingBuilds:
    """The saves and the failed builds that an open screen has seen."""

    def __init__(self) -> None:
        self._saves: dict[str, int] = {}
        """By binary, the time of the last save that may belong to it."""
        self._failed: dict[str, int] = {}
        """By binary, its `program_id` when its build failed."""

    def add_saves(self, catalog: Catalog, saves: Mapping[Path, int]) -> None:
        """A file that declares tests belongs to their programs. Any other may be part of every program."""
        for file, saved_ns in sorted(saves.items(), key=lambda save: save[1], reverse=True):
            owners = binaries_declaring(catalog, file)
            for name in owners or catalog.by_name:
                self._saves[name] = max(self._saves.get(name, 0), saved_ns)
            if not owners:
                break  # the older saves add nothing

    def build_failed(self, names: Collection[str], stamps: Stamps) -> None:
        self._failed |= {name: program_id(stamps[name]) for name in names if name in stamps}

    def build_succeeded(self, names: Collection[str]) -> None:
        self._failed = {name: then for name, then in self._failed.items() if name not in names}

    def now(self, stamps: Stamps, builds: Mapping[str, LastBuild]) -> BuildsPending:
        """Where someone else has linked a program since, its own time is all there is to go by."""
        unbuilt = set()
        for name in self._saves.keys() & stamps.keys():
            last = builds.get(name, LastBuild(0, 0))
            built_ns = last.started_ns
            if last.program_id != program_id(stamps[name]):
                built_ns = max(built_ns, *stamps[name][0][:1], 0)
            if self._saves[name] > built_ns:
                unbuilt.add(name)
        failed = {name for name, then in self._failed.items() if name in stamps and program_id(stamps[name]) == then}
        return BuildsPending(frozenset(unbuilt), frozenset(failed))
