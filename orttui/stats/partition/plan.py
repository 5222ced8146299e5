"""All that partitioning knows of a model before it sees any cost or limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Support(StrEnum):
    CUDA = "cuda"
    NO_KERNEL = "no CUDA kernel"
    DECLINED = "attributes CUDA declines"
    CPU_PREFERRED = "shape work"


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


@dataclass(frozen=True, eq=False)
class Plan:
    model: Path
    level: str
    nodes: list[PlannedNode]
    """In partition order."""
    graphs: list[range]
    """Each graph's stretch of `nodes`; the top-level graph is the last."""
    constant_keys: frozenset[str]
    guesses: tuple[str, ...]
    """Why the real provider might decide otherwise."""
    kernels_version: str
    runtime: str = ""
    """The onnxruntime that produced the graph; empty when it was read from the file."""
    warnings: tuple[str, ...] = ()
    session_rewrites: bool = False
    """A session may inline or copy some of these nodes first."""
    inlined_if_cut: Sequence[int] = ()
    """Functions with no CPU kernel: off CUDA, they are replaced by their bodies and partitioned again."""
    fatal_if_cut: Sequence[int] = ()
    """Nodes that only CUDA can run."""
