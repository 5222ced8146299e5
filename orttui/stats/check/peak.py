"""The most that a run holds on the GPU at once, from the weights and the lifetimes of tensors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from orttui.stats.generate.feeds import FeedMaker
from orttui.stats.generate.recipe import GivenInputs
from orttui.stats.generate.shapes import ValueSizes, value_sizes
from orttui.stats.graph.graph import Graph, text
from orttui.stats.graph.model import Model
from orttui.stats.partition.placement import Placement, padding
from orttui.stats.partition.plan import Plan
from orttui.stats.runtime.worker import Runtime

_LISTED = 6


class Peak(NamedTuple):
    bytes: int | None
    activation_bytes: int | None = None
    unknown: str = ""
    """Why there are no figures."""


class _GraphUse(NamedTuple):
    nodes: range
    depth: int
    most: Sequence[int]
    """The most held at once, for each number of nodes before the cut. It ends at the first tensor of unknown size."""
    unsized: str


@dataclass(frozen=True)
class Lifetimes:
    """Worked out once for a model's sizes, so that the peak at any limit is a look-up."""

    graphs: Sequence[_GraphUse] = ()
    unknown: str = ""
    missing: str = ""
    """The dimensions and inputs that have no size, as a list in words."""
    inputs: FeedMaker | None = None
    """Makes inputs of these sizes, for a real run."""

    def peak(self, placement: Placement) -> Peak:
        if self.unknown:
            return Peak(None, unknown=self.unknown)
        starts = {cut.stop: cut.start for cut in placement.cuts}
        # Subgraphs of one depth run one at a time, while the graphs around them keep their tensors.
        by_depth: dict[int, int] = defaultdict(int)
        for nodes, depth, most, unsized in self.graphs:
            taken = starts.get(nodes.stop, nodes.stop) - nodes.start
            if taken >= len(most):
                return Peak(None, unknown=f"the size of {unsized} depends on the data, or cannot be inferred")
            by_depth[depth] = max(by_depth[depth], most[taken])
        activations = sum(by_depth.values())
        return Peak(placement.allocated_bytes + activations, activations)


def _size(graph: Graph | None, name: str, sizes: ValueSizes) -> int | None:
    while graph:
        if (size := sizes.get(graph, {}).get(name)) is not None:
            return size + padding(size)
        graph = graph.parent if name in graph.outer_names else None
    return None


def _first_on_gpu(graph: Graph, plan: Plan) -> dict[str, int]:
    """The first node that has each tensor on the GPU, in the order of those nodes. Weights are counted elsewhere."""
    first: dict[str, int] = {}
    for index, node in enumerate(graph.order):
        if kernel := plan.kernels.get(node):
            for names, on_cpu in ((node.inputs, kernel.cpu_inputs), (node.outputs, kernel.cpu_outputs)):
                for position, name in enumerate(names):
                    if name and name not in first and position not in on_cpu and not graph.owner(name):
                        first[name] = index
    return first


def _use_of(graph: Graph, nodes: range, plan: Plan, sizes: ValueSizes) -> _GraphUse:
    steps = len(graph.order)
    last = {name: index for index, node in enumerate(graph.order) for name in (*node.reads(), *node.outputs)}
    last |= {text(value.name): steps for value in graph.proto.output}
    changes, fed = [0] * (steps + 2), [0] * steps
    freed: dict[int, list[int]] = defaultdict(list)
    ending: dict[int, list[int]] = defaultdict(list)
    known, unsized, passed = steps, "", 0
    for name, first in _first_on_gpu(graph, plan).items():
        if (size := _size(graph, name, sizes)) is None:
            known, unsized = first, name
            break
        if name in graph.inputs or name in graph.outer_names:
            fed[first] += size  # copied to the GPU before the first node, and kept to the end
            continue
        for step in range(passed, first):
            for ended in ending.pop(step, ()):
                freed[ended].append(step + 1)
        passed = first
        # onnxruntime keeps a dead tensor's buffer for the next tensor of that size, so it is held in between too.
        changes[freed[size].pop() if freed[size] and last[name] < steps else first] += size
        changes[last[name] + 1] -= size
        ending[last[name]].append(size)
    held = list(accumulate(changes[:known]))
    for index, workspace in plan.workspaces.items():
        if index in nodes[:known]:
            held[index - nodes.start] += workspace.size
    most = map(int.__add__, accumulate(held, max, initial=0), accumulate(fed, initial=0))
    depth, outer = 0, graph.parent
    while outer:
        depth, outer = depth + 1, outer.parent
    return _GraphUse(nodes, depth, list(most), unsized)


def find_lifetimes(raw: Model, model: Model, plan: Plan, inputs: GivenInputs, runtime: Runtime) -> Lifetimes:
    """Over several runs, a tensor's largest size counts."""
    maker = FeedMaker(raw, inputs, plan.setup.free_dims)
    runs = maker.sizes()
    missing = [word.rpartition("=")[0] for word in maker.made_up]
    missing += [
        value.name
        for value in maker.required
        if value.type.HasField("tensor_type") and any(value.name not in run.shapes for run in runs)
    ]
    if missing:
        listed = ", ".join(missing[:_LISTED]) + (" and more" if missing[_LISTED:] else "")
        return Lifetimes(unknown=f"no size is given for {listed} (--dim, --shape)", missing=listed)
    sizes, *others = (value_sizes(model, runtime, run)[0] for run in runs)
    for other in others:
        sizes = {
            graph: {name: max(size, other[graph][name]) for name, size in found.items() if name in other[graph]}
            for graph, found in sizes.items()
        }
    graphs = zip(model.graph.bottom_up(), plan.graphs, strict=True)
    return Lifetimes([_use_of(graph, nodes, plan, sizes) for (_, graph), nodes in graphs if nodes], inputs=maker)
