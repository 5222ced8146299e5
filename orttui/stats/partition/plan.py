"""All that partitioning knows of a model before it sees any cost or limit."""

from collections.abc import Callable, KeysView, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from orttui.stats.graph.graph import Node
from orttui.stats.partition.operators import Kernel
from orttui.stats.partition.releases import Release
from orttui.stats.session import SessionSetup


class Support(StrEnum):
    CUDA = "cuda"
    NO_KERNEL = "no CUDA kernel"
    DECLINED = "attributes CUDA declines"
    CPU_PREFERRED = "shape work"
    NO_WORKSPACE = "declined under any limit"
    ASSIGNED = "assigned to the CPU"


class PlannedNode(NamedTuple):
    key: str
    name: str
    op_type: str
    scope: str
    """The path of its subgraph; empty in the top-level graph."""
    support: Support

    @property
    def label(self) -> str:
        return self.name or self.op_type


class SharedWeight(NamedTuple):
    """An initializer that several graphs read, so that no one cut decides where it goes."""

    size: int
    readers: Sequence[int]
    """The first in each graph."""


class Weights(NamedTuple):
    """What the CUDA provider allocates when the session opens. Lists and indexes follow the plan's nodes."""

    brought: Sequence[int]
    """Each initializer counts for the first node that reads it on the GPU."""
    alone: Mapping[int, int]
    """Of those, the ones that no other node reads there."""
    state: Mapping[int, int]
    """The most that a node's kernel allocates beside them."""
    bytes_before: Sequence[int]
    overhead_before: Sequence[int]
    """Running totals, without the shared weights. The overhead is that state, and the allocator's padding."""
    shared: Sequence[SharedWeight]
    total: int
    """Of the whole model, wherever they go."""


class KernelWorkspace(NamedTuple):
    """Of a kernel that tells the partitioner what it needs."""

    size: int
    """The least that is charged for temporary allocations, whatever the row says."""
    without_a_row: int
    """Such a node is never free: with no row it is charged its weights and its output, if that is static."""
    is_output_known: bool


@dataclass(frozen=True, eq=False)
class Plan:
    model: Path
    setup: SessionSetup
    release: Release
    nodes: list[PlannedNode]
    """In partition order."""
    graphs: list[range]
    """Each graph's stretch of `nodes`; the top-level graph is the last."""
    weights: Weights
    copies: Callable[[], Sequence[Sequence[int]]]
    """For each graph, and each number of its nodes that come before the cut: the copies between CPU and GPU."""
    constant_keys: frozenset[str] = frozenset()
    guesses: tuple[str, ...] = ()
    """Why the real provider might decide otherwise."""
    runtime: str = ""
    """The onnxruntime that produced the graph; empty when it was read from the file."""
    optimiser_version: str = ""
    warnings: tuple[str, ...] = ()
    workspaces: Mapping[int, KernelWorkspace] = field(default_factory=dict)
    crash_causes: Sequence[str] = ()
    """Names of shape nodes that feed a node which is assigned to the CPU by name: onnxruntime crashes on that."""
    session_rewrites: bool = False
    """A session may inline or copy some of these nodes first."""
    inlined_if_cut: Sequence[int] = ()
    """Functions with no CPU kernel: off CUDA, they are replaced by their bodies and partitioned again."""
    cuda_only: Sequence[int] = ()
    """Nodes that the CPU cannot run."""
    kernels: Mapping[Node, Kernel] = field(default_factory=dict)
    """Of the nodes that CUDA would take."""

    @cached_property
    def keys(self) -> KeysView[str]:
        return dict.fromkeys([node.key for node in self.nodes]).keys()

    @property
    def level(self) -> str:
        return self.setup.level
