"""Which test binaries a file is built into."""

import os
import posixpath
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orttui.build.graph import LOADABLE, PLUGIN, BuildGraph, read_graph
from orttui.build.paths import name_of
from orttui.detect.build import Build
from orttui.detect.profile import Profile
from orttui.impact.checkout import Checkout
from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter
from orttui.model.graphs import reachable
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.source.tree import SourceTree
from orttui.system.files import modified_ns

_OBJECT_FILES = (".o", ".obj")


class Uncompiled(NamedTuple):
    """An object file that is older than a changed file which goes into it."""

    changed: Path
    source: str
    object_file: Path
    products: frozenset[str]
    """The programs and libraries that are made from it."""

    def is_still_older(self) -> bool:
        return 0 < modified_ns(self.object_file) < modified_ns(self.changed)


class Built(NamedTuple):
    """What a file is built into."""

    binaries: list[str]
    loadable: list[tuple[str, str, bool]]
    """Programs and libraries that are no test binary: each one's name, its kind, and whether a test depends on it."""


def _graph_of_source(checkout: Checkout, profile: Profile, build: Build | None) -> BuildGraph:
    """Empty if the CMake files cannot be read: then no file's targets are known, and all tests are chosen."""
    try:
        found = SourceTree(checkout.root, profile).targets(build.flags if build else {}, checkout.cancel)
    except OrttuiError:
        checkout.check_cancel()
        return BuildGraph()
    graph = BuildGraph(named={binary: f"<>/{target}" for binary, target in found.runs.items()})
    for name, target in found.targets.items():
        node = f"<>/{name}"
        # Headers count only through includes.
        sources = [checkout.path_of(path) for path in target.sources if not path.endswith(HEADERS)]
        graph.inputs[node] = sources + [f"<>/{used}" for used in target.uses]
        if kind := LOADABLE.get(target.kind) or LOADABLE.get(f"{target.kind}_LIBRARY"):
            graph.loadable[node] = kind
        if target.opaque:
            graph.opaque.append(node)
    return graph


class Targets:
    """Follows files through the build's graph, or through the CMake files where there is none."""

    def __init__(
        self,
        checkout: Checkout,
        profile: Profile,
        build: Build | None,
        programs: Mapping[str, str],
        binaries: Collection[str],
    ) -> None:
        self._checkout, self._profile, self._build = checkout, profile, build
        self._programs, self._binaries = programs, binaries

    @cached_property
    def _generated(self) -> BuildGraph | None:
        """None if the build's files are older than the CMake files, or name another source tree."""
        checkout = self._checkout
        graph = read_graph(self._build, checkout) if self._build else None
        if graph is None:
            return None
        own_lists = set(graph.lists).intersection(checkout.files)
        return graph if own_lists and all(checkout.modified(path) <= graph.made_at for path in own_lists) else None

    @cached_property
    def _graph(self) -> BuildGraph:
        """Reading the CMake files themselves takes longer, so it waits until a file's targets are asked for."""
        return self._generated or _graph_of_source(self._checkout, self._profile, self._build)

    @cached_property
    def _users(self) -> dict[str, list[str]]:
        users: dict[str, list[str]] = {}
        for node, inputs in self._graph.inputs.items():
            for source in inputs:
                users.setdefault(source, []).append(node)
        return users

    def _node_of(self, binary: str) -> str | None:
        graph, program = self._graph, self._programs.get(binary, "")
        if os.path.isabs(program) and self._generated:  # noqa: PTH117
            path = self._checkout.path_of(program)
            return path if path in graph.inputs else None
        if self._generated:
            # An interpreter's test can bear a target's name, so the binary's own name is no guide.
            return graph.named.get(name_of(program or binary).removesuffix(".exe"))
        return graph.named.get(binary)

    @cached_property
    def _tests_at(self) -> dict[str | None, list[str]]:
        found: dict[str | None, list[str]] = {}
        for binary in self._binaries:
            found.setdefault(self._node_of(binary), []).append(binary)
        return found

    def _made_from(self, nodes: list[str]) -> list[str]:
        return reachable(nodes, lambda node: self._users.get(node, ()))

    def _tests_among(self, nodes: list[str]) -> list[str]:
        return [binary for node in nodes for binary in self._tests_at.get(node, ())]

    @cached_property
    def unknown(self) -> list[str]:
        """Binaries that may hold or run anything, such as scripts."""
        return self._tests_at.get(None, []) + self._tests_among(self._made_from(self._graph.opaque))

    def configures(self, path: str) -> bool:
        return self._generated is not None and path in self._generated.lists

    def generated_code(self) -> list[str]:
        """Sources that the build made or found elsewhere, such as unity files and precompiled headers."""
        nodes = self._users.keys() - self._checkout.files if self._generated and self._build else ()
        inside = f"{self._checkout.path_of(self._build.folder / '_')[:-1]}" if self._build else ""
        return sorted(path for path in nodes if path.endswith(SOURCES + HEADERS) and path.startswith(inside))

    def is_build_input(self, path: str) -> bool:
        return self._generated is not None and path in self._users

    def leaves_out(self, path: str) -> bool:
        """Whether this is a configured build that does not compile the file."""
        return self._generated is not None and path not in self._users

    def leaves_out_folder(self, path: str) -> bool:
        """Whether it compiles nothing of the file's folder, which was there. A single file may just be new."""
        folder = posixpath.dirname(path)
        beside = [
            neighbour
            for neighbour in self._checkout.code
            if neighbour.endswith(SOURCES) and posixpath.dirname(neighbour) == folder
        ]
        generated = self._generated.made_at if self._generated else 0
        is_old = any(0 < self._checkout.modified(neighbour) < generated for neighbour in beside if neighbour != path)
        return is_old and all(map(self.leaves_out, [path, *beside]))

    def objects_older_than(self, source: str, changed: str) -> list[Uncompiled]:
        """The object files of a source that were compiled before this file was saved."""
        found = []
        for product in self._users.get(source, []) if self._generated else []:
            if product.endswith(_OBJECT_FILES) and 0 < self._checkout.modified(product) < self._checkout.modified(
                changed
            ):
                made = [node for node in self._made_from([product]) if node in self._graph.loadable]
                files = frozenset(str(self._checkout.root / node) for node in made)
                found.append(Uncompiled(self._checkout.root / changed, source, self._checkout.root / product, files))
        return found

    def leaves_untouched(self, path: str) -> set[str]:
        """The binaries that surely neither hold nor load this source."""
        built = self.built_from(path) if path.endswith(SOURCES) else None
        if built is None or any(kind == PLUGIN for _, kind, _ in built.loadable):
            return set()
        return set(self._binaries).difference(built.binaries, self.unknown)

    def built_from(self, path: str) -> Built | None:
        """None if no target is known to use the file."""
        if path not in self._users:
            return None
        is_never_loaded = Filter(":".join(self._profile.not_loaded) or "-*").matches
        nodes = [node for node in self._made_from([path]) if not is_never_loaded(name_of(node))]
        loadable = [
            (name_of(node), kind, bool(self._tests_among(self._made_from([node]))))
            for node in nodes
            if (kind := self._graph.loadable.get(node)) and node not in self._tests_at
        ]
        return Built(self._tests_among(nodes), loadable)
