"""Which targets must be built for a test: its program, and the libraries that it may load."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from orttui.build.graph import PLUGIN, BuildGraph, read_graph
from orttui.build.paths import TreePaths, name_of
from orttui.detect.build import Build
from orttui.model.binary import Binary
from orttui.model.filter import Filter
from orttui.model.graphs import reachable
from orttui.system import cache
from orttui.system.files import Stamp, are_unchanged, stamp
from orttui.system.programs import holds_any, is_native

DEFAULT_TARGET = ""
"""Stands for what `cmake --build` builds when it is given no target."""
# A program may bear one of these names, but building the target would do something else.
_CMAKES_OWN_TARGETS = frozenset({"all", "clean", "help", "install", "package", "test"})
_SEPARATORS = re.compile(r"""[\s/\\=;:,'"]""")


class _Made(NamedTuple):
    """A program or a shared library that the build makes."""

    target: str
    is_library: bool
    is_plugin: bool
    """It is a library that nothing links, so it is there to be loaded."""
    by_default: bool
    links: list[str]


@dataclass
class _Summary:
    """The small part of a build's graph that every run needs."""

    made: dict[str, _Made] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    read_from: dict[str, Stamp] = field(default_factory=dict)


def _summary_of(graph: BuildGraph, default_node: str) -> _Summary:
    libraries = {node for node, kind in graph.loadable.items() if kind == PLUGIN}
    linkable = libraries.difference(graph.modules)
    direct = {node: linkable.intersection(graph.inputs.get(node, ())) for node in graph.loadable}
    linked = set().union(*direct.values())
    by_default = set(reachable(graph.inputs.get(default_node, ()), lambda node: graph.inputs.get(node, ())))
    made = {
        node: _Made(
            target,
            is_library=node in libraries,
            is_plugin=node in libraries and node not in linked,
            by_default=node in by_default,
            links=sorted(reachable(direct[node], direct.__getitem__)),
        )
        for node, target in graph.targets.items()
    }
    return _Summary(made, graph.named.keys() - _CMAKES_OWN_TARGETS, graph.read_from)


def _names_in_registration(binary: Binary) -> set[str]:
    """The words and file names in a test's arguments and variables."""
    texts = {word for launch in binary.launches for word in launch.command[1:]}
    texts |= {launch.command[0] for launch in binary.launches if launch.program}
    texts |= {value for launch in binary.launches for _, value in launch.environment if value}
    return set(_SEPARATORS.split(" ".join(texts)))


def _unversioned_name(path: str) -> str:
    return re.sub(r"(?<=\.so)[.\d]+$", "", name_of(path))


class BuildTargets:
    """The programs and libraries of one build, as it is configured now."""

    def __init__(self, build: Build, root: Path | None, not_loaded: Sequence[str]) -> None:
        """`not_loaded` holds patterns for the libraries that no test loads."""
        self._paths = TreePaths(root or build.folder)
        self._folder = build.folder
        key = ("build-targets", (build.key, str(self._paths.root)), None)
        summary = cache.load(*key, _Summary)
        if not (summary and are_unchanged(summary.read_from)):
            summary = _Summary()
            if graph := read_graph(build, self._paths):
                summary = _summary_of(graph, self._paths.path_of(build.folder / "all"))
                cache.store(*key, summary)
        self._summary = summary
        is_never_loaded = Filter(":".join(not_loaded) or "-*").matches
        self._loadable = [
            node
            for node, made in summary.made.items()
            if made.is_library and not is_never_loaded(name_of(node)) and (made.by_default or stamp(self._file(node)))
        ]
        self._plugins = {node for node in self._loadable if summary.made[node].is_plugin}
        self._by_name: dict[str, list[str]] = {}
        for node in summary.made:
            for name in {name_of(node), _unversioned_name(node)}:
                self._by_name.setdefault(name, []).append(node)

    def _file(self, node: str) -> str:
        return str(self._paths.root / node)

    def makes(self, path: str) -> bool:
        return self._paths.path_of(Path(path).resolve()) in self._summary.made

    def _used_by(self, binary: Binary) -> set[str]:
        """What it links, what its registration names, and all plugins."""
        made, program = self._summary.made, self._paths.path_of(binary.path)
        used = {node for name in _names_in_registration(binary) for node in self._by_name.get(name, ())}
        used |= self._plugins
        return used.union(*(made[node].links for node in (program, *used) if node in made))

    def files_used_by(self, binary: Binary) -> tuple[str, ...]:
        return tuple(sorted(map(self._file, self._used_by(binary))))

    def _own_target(self, binary: Binary) -> str:
        if binary.package:
            return binary.package.target if binary.package.target in self._summary.names else DEFAULT_TARGET
        path = Path(binary.path)
        if made := self._summary.made.get(self._paths.path_of(path)):
            return made.target
        if binary.built and not path.is_relative_to(self._folder):
            return DEFAULT_TARGET  # an interpreter or a wrapper may start anything
        names = (path.name.removesuffix(".exe"), *([] if binary.built else [binary.name]))
        return next((name for name in names if name in self._summary.names), DEFAULT_TARGET)

    def needed_by(self, binaries: Sequence[Binary]) -> set[str]:
        """The targets to build. Where the build's files do not show a program's own, that is the default target."""
        used = set().union(*map(self._used_by, binaries))
        # A library that only other programs link is loaded by these only if they hold its name.
        others = [node for node in self._loadable if node not in used]
        for path in {binary.path for binary in binaries if binary.built} if others else ():
            if holds_any(Path(path), [_unversioned_name(node).encode(errors="replace") for node in others]):
                used.update(others)
                break
        targets = {self._summary.made[node].target for node in used} | set(map(self._own_target, binaries))
        launchers = {path for binary in binaries for path in binary.launch.launcher_files}
        if not all(is_native(Path(path)) for path in launchers):
            targets.add(DEFAULT_TARGET)  # a wrapper script may start anything else too
        return targets
