"""The most GPU memory that a session's allocator holds, from the weights and the lifetimes of tensors."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from math import prod
from typing import NamedTuple

from orttui.model.text import some_names
from orttui.stats.check.arena import MOST_DEAD_BYTES, Arena, Chunk
from orttui.stats.generate.feeds import FeedMaker
from orttui.stats.generate.recipe import GivenInputs
from orttui.stats.generate.shapes import Size, ValueSizes, planned_shapes, value_sizes
from orttui.stats.graph.graph import Graph, Node, text
from orttui.stats.graph.model import Model
from orttui.stats.partition.memory import workspace_of
from orttui.stats.partition.placement import Ledger, Placement, padding
from orttui.stats.partition.plan import Plan, Support
from orttui.stats.partition.planner import make_plan
from orttui.stats.runtime.worker import Runtime

_Shapes = Mapping[str, bytes] | None
"""As the session knows them when it opens. None for a model with fixed sizes, where it knows all."""
_VIEWS = {"Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity"}
_IN_PLACE = {"Relu", "LeakyRelu", "Elu", "Selu", "Sigmoid", "HardSigmoid", "HardSwish", "Softplus", "Tanh", "Gelu"}
# Fusions after partitioning reorder the requests, and cuDNN picks its own workspace.
_TENSOR_ALLOWANCE = 0.2
_WEIGHT_ALLOWANCE = 0.25
"""The default arena gives some weights a larger chunk than they need."""


class Peak(NamedTuple):
    """For one placement."""

    bytes: int | None
    activation_bytes: int | None = None
    unknown: str = ""
    """Why there are no figures."""


class _GraphUse(NamedTuple):
    """What the tensors of one graph take."""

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
    missing: Sequence[str] = ()
    """The dimensions and inputs that have no size."""
    without_the_setting: Peak | None = None
    """Where the resource setting, whatever its limit, leaves nodes on the CPU."""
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
        activations, weights = sum(by_depth.values()), placement.allocated_bytes
        allowance = activations * _TENSOR_ALLOWANCE + min(weights * _WEIGHT_ALLOWANCE, MOST_DEAD_BYTES)
        return Peak(weights + activations + int(allowance), activations)


@dataclass(slots=True, eq=False)
class _Buffer:
    """Memory that one tensor after another uses, from one node of a graph's order to another."""

    size: int
    first: int
    last: int
    shape: object = None
    is_fed: bool = False
    """An input of the graph: it is copied before the first node, and kept to the end."""


def _size(graph: Graph | None, sizes: ValueSizes, name: str) -> Size | None:
    while graph:
        if size := sizes.get(graph, {}).get(name):
            return size
        graph = graph.parent if name in graph.outer_names else None
    return None


def _workspace(graph: Graph, node: Node, size_of: Callable[[str], Size | None]) -> int:
    """Of the kernels that need much."""
    if not (node.op_type.endswith(("Conv", "ConvTranspose", "Attention", "NBits")) and node.outputs):
        return 0
    if not (output := size_of(node.outputs[0])) or not output.bytes:
        return 0
    inputs = [size for size in map(size_of, node.inputs[:3]) if size]
    copies = output.bytes + sum(size.bytes for size in inputs)
    if node.op_type == "MatMulNBits":  # for one token it reads the packed weight directly
        scales = graph.initializer("".join(node.inputs[2:3]))
        return workspace_of(graph, node, scales.type if scales else "float").size * (prod(output.shape[:-1]) > 1)
    if node.op_type.endswith("Attention"):
        # Only half precision with no mask is sure of a fused kernel. Others keep all scores, and their softmax.
        width = output.bytes // prod(output.shape)
        has_mask = node.op_type != "GroupQueryAttention" and any(node.inputs[3:6])
        if (width < 4 and not has_mask) or len(output.shape) < 3:
            return copies
        queries, heads = output.shape[-2], node.number("num_heads") or node.number("q_num_heads")
        cached = [size for size in map(size_of, (*node.inputs[1:3], *node.outputs[1:2])) if size]
        keys = max([queries, *(size.shape[-2] for size in cached if size.shape[2:])])
        return 6 * output.bytes + 2 * width * prod(output.shape[:-1]) * max(1, heads) * keys
    # cuDNN copies all tensors into its own layout, but not for a matrix product or for one channel at a time.
    kernel, strides = inputs[1].shape if inputs[1:] else (), node.attribute("strides")
    is_product = prod(kernel[2:]) == 1 and prod(strides.ints if strides else ()) == 1
    return 0 if is_product or (node.number("group") > 1 and kernel[1:2] == (1,)) else copies


def _buffers(graph: Graph, plan: Plan, sizes: ValueSizes, shapes: _Shapes) -> tuple[list[_Buffer], int, str]:
    """As onnxruntime plans them, up to the first tensor of unknown size. Also returns its node's place and its name."""
    steps, size_of = len(graph.order), partial(_size, graph, sizes)
    last = {name: index for index, node in enumerate(graph.order) for name in (*node.reads(), *node.outputs)}
    last |= dict.fromkeys([*(text(value.name) for value in graph.proto.output), *graph.inputs], steps)
    buffers: list[_Buffer] = []
    homes: dict[str, _Buffer] = {}
    in_gelu: set[str] = set()
    dead: dict[object, list[_Buffer]] = defaultdict(list)
    for index, node in enumerate(graph.order):
        if not (kernel := plan.kernels.get(node)):
            continue
        read = [name for place, name in enumerate(node.inputs) if place not in kernel.cpu_inputs]
        made = [name for place, name in enumerate(node.outputs) if place not in kernel.cpu_outputs]
        # A session fuses Erf and the arithmetic after it into one Gelu, which needs no tensors in between.
        source = next((name for name in read if name in in_gelu), "".join(read[:1]))
        is_in_place = node.op_type in _IN_PLACE
        if plan.level != "raw" and (node.op_type == "Erf" or (node.op_type in ("Add", "Mul") and source in in_gelu)):
            in_gelu.update(made)
            is_in_place = True
        for name in (*read, *made):
            if not name or name in homes or graph.owner(name):
                continue
            if (size := size_of(name)) is None:
                return buffers, index, name
            shape = size if shapes is None else (size.bytes, shapes.get(name, name))
            may_share = name in made and last[name] < steps
            home = homes.get(source) if may_share else None
            if not (
                home and home.size >= size.bytes and (node.op_type in _VIEWS or (is_in_place and home.last == index))
            ):
                # A dead tensor's buffer is kept for the next of the same shape, so it is held in between too.
                home = dead[shape].pop() if may_share and dead.get(shape) else None
            if home is None:
                buffers.append(
                    home := _Buffer(size.bytes + padding(size.bytes), index, index, shape, name in graph.inputs)
                )
            homes[name], home.last = home, max(home.last, last[name])
        buffers.append(_Buffer(_workspace(graph, node, size_of), index, index))
        for home in dict.fromkeys(homes[name] for name in read if name in homes):
            if home.last == index:
                dead[home.shape].append(home)
    return buffers, steps, ""


def _use_of(graph: Graph, nodes: range, plan: Plan, sizes: ValueSizes, shapes: _Shapes) -> _GraphUse:
    buffers, known, unsized = _buffers(graph, plan, sizes, shapes)
    arena, growth, passed = Arena(), [0] * (len(nodes) + 1), 0
    ending: dict[int, list[Chunk]] = defaultdict(list)
    for buffer in (buffer for buffer in buffers if buffer.size):
        for step in range(passed, buffer.first):
            for chunk in ending.pop(step, ()):
                arena.give_back(chunk)
        passed, before = buffer.first, arena.held
        if not buffer.is_fed:
            ending[buffer.last].append(arena.take(buffer.size))
        growth[buffer.first + 1] += buffer.size if buffer.is_fed else arena.held - before
    depth, outer = 0, graph.parent
    while outer:
        depth, outer = depth + 1, outer.parent
    return _GraphUse(nodes, depth, list(accumulate(growth[: known + 1])), unsized)


def find_lifetimes(raw: Model, model: Model, plan: Plan, inputs: GivenInputs, runtime: Runtime) -> Lifetimes:
    """Over several runs, a tensor's largest size counts."""
    maker = FeedMaker(raw, inputs, plan.setup.free_dims)
    runs = maker.sizes()
    missing = [word.rpartition("=")[0] for word in maker.made_up]
    tensors = (value.name for value in maker.required if value.type.HasField("tensor_type"))
    if missing := missing + [name for name in tensors if any(name not in run.shapes for run in runs)]:
        return Lifetimes(unknown=f"no size is given for {some_names(missing)} (--dim, --shape)", missing=missing)
    sizes, *others = (value_sizes(model, runtime, run)[0] for run in runs)
    for other in others:
        sizes = {
            graph: {name: max(size, other[graph][name]) for name, size in found.items() if name in other[graph]}
            for graph, found in sizes.items()
        }
    shapes = planned_shapes(model) if model.input_symbols else None

    def of(plan: Plan) -> Lifetimes:
        graphs = zip(model.graph.bottom_up(), plan.graphs, strict=True)
        return Lifetimes([_use_of(graph, nodes, plan, sizes, shapes) for (_, graph), nodes in graphs if nodes])

    unlimited = None
    if any(node.support is Support.NO_WORKSPACE for node in plan.nodes):
        whole = make_plan(model, replace(plan.setup, budgeted=False), plan.release)
        unlimited = of(whole).peak(Ledger(whole, {}).place(None))
    return replace(of(plan), without_the_setting=unlimited, inputs=maker)
