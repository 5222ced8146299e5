"""Decides, for each node, whether the CUDA provider would take it if memory were no object."""

import sys
from collections.abc import Iterable, Iterator

from orttui.model.text import count
from orttui.stats.graph.graph import Graph, Node
from orttui.stats.graph.model import Model
from orttui.stats.partition.cpu_preferred import cpu_preferred
from orttui.stats.partition.declined import DECLINES
from orttui.stats.partition.lookup import Lookup
from orttui.stats.partition.operators import newest_opset, table_version
from orttui.stats.partition.plan import Plan, PlannedNode, Support
from orttui.stats.partition.rewrites import is_function, shares_dequantize

_OWN_ESTIMATES = {"MatMulNBits", "GroupQueryAttention", "PackedAttention", "PackedMultiHeadAttention"}


def _left_on_cpu(graph: Graph, lookup: Lookup) -> dict[Node, Support]:
    kernels = {node: lookup.kernels[node] for node in graph.order if node in lookup.kernels}
    left = {node: Support.NO_KERNEL for node in graph.order if node not in kernels}
    for node in [node for node in kernels if node.op_type in DECLINES]:
        if DECLINES[node.op_type](node, graph):
            left[node] = Support.DECLINED
            del kernels[node]
    return left | dict.fromkeys(cpu_preferred(graph, kernels, lookup.types[graph]), Support.CPU_PREFERRED)


def make_plan(model: Model, level: str) -> Plan:
    lookup = Lookup(model)
    order: list[Node] = []
    nodes: list[PlannedNode] = []
    left: dict[Node, Support] = {}
    graphs, constant_keys = [], []
    for scope, graph in model.graph.bottom_up():
        left |= _left_on_cpu(graph, lookup)
        graphs.append(range(len(order), len(order) + len(graph.order)))
        order += graph.order
        cuda = Support.CUDA
        nodes += [PlannedNode(node.key, node.name, node.op_type, scope, left.get(node, cuda)) for node in graph.order]
        constant_keys += graph.constant_keys
    functions = {node for node in lookup.without_cpu_kernel if is_function(node, model)}
    rewrites = list(_rewrites(model, [node for node in left if node in functions]))
    return Plan(
        model=model.path,
        level=level,
        nodes=nodes,
        graphs=graphs,
        constant_keys=frozenset(constant_keys),
        guesses=(*model.guesses, *rewrites, *_guesses(model, lookup)),
        kernels_version=table_version(),
        runtime=model.runtime,
        warnings=tuple(
            f"The external data file {name} is missing: onnxruntime could not load this model."
            for name in model.missing_files()[:1]
        ),
        session_rewrites=bool(rewrites),
        inlined_if_cut=[index for index, node in enumerate(order) if node in functions and node not in left],
        fatal_if_cut=[index for index, node in enumerate(order) if node in lookup.cuda_only and node not in functions],
    )


def _kinds(nodes: Iterable[Node]) -> str:
    op_types = sorted({node.op_type for node in nodes})
    return ", ".join(op_types[:4]) + (" and more" if len(op_types) > 4 else "")


def _rewrites(model: Model, functions: list[Node]) -> Iterator[str]:
    if functions:
        yield f"onnxruntime may replace {_kinds(functions)} by a function body, whose nodes have other keys"
    if any(shares_dequantize(graph) for _, graph in model.graph.bottom_up()):
        yield ("a session copies each DequantizeLinear that has several readers, and the copies have other keys")


def _guesses(model: Model, lookup: Lookup) -> Iterator[str]:
    if model.opsets.get("", 0) > newest_opset():
        yield f"opset {model.opsets['']} is newer than the kernel table of onnxruntime {table_version()}"
    if unknown := [node for node in lookup.unknown_operators if not is_function(node, model)]:
        yield f"onnxruntime {table_version()} has no operator {_kinds(unknown)}: counted as on the CPU"
    if untyped := lookup.unknown_types:
        yield (f"the types of {count(len(untyped), 'node')} ({_kinds(untyped)}) are unknown: counted as on CUDA")
    if estimated := [node for node in lookup.kernels if node.op_type in _OWN_ESTIMATES]:
        yield f"from onnxruntime 1.31 the kernel's own estimate overrides the file for {_kinds(estimated)}"
    if sys.platform != "linux" and any(len(node.subgraphs) > 1 for node in model.graph.all_nodes()):
        yield "the order of one node's subgraphs is that of a Linux build"
