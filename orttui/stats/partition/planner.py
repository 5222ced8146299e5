"""Decides, for each node, whether the CUDA provider would take it if memory were no object."""

import sys
from collections.abc import Iterable, Iterator

from orttui.model.text import count
from orttui.stats.graph.graph import Node
from orttui.stats.graph.model import Model
from orttui.stats.partition.cpu_preferred import cpu_preferred
from orttui.stats.partition.declined import DECLINES
from orttui.stats.partition.lookup import Lookup
from orttui.stats.partition.operators import newest_opset, table_version
from orttui.stats.partition.plan import Plan, PlannedNode, Support
from orttui.stats.partition.rewrites import is_function, shares_dequantize

_OWN_ESTIMATES = {"MatMulNBits", "GroupQueryAttention", "PackedAttention", "PackedMultiHeadAttention"}


def make_plan(model: Model, level: str) -> Plan:
    lookup = Lookup(model)
    nodes: list[PlannedNode] = []
    graphs, constant_keys, without_kernel = [], [], []
    for scope, graph in model.graph.bottom_up():
        kernels = {node: lookup.kernels[node] for node in graph.order if node in lookup.kernels}
        support = {node: Support.NO_KERNEL for node in graph.order if node not in kernels}
        for node in [node for node in kernels if node.op_type in DECLINES]:
            if DECLINES[node.op_type](node, graph):
                support[node] = Support.DECLINED
                del kernels[node]
        without_kernel += list(support)
        support |= dict.fromkeys(cpu_preferred(graph, kernels, lookup.types[graph]), Support.CPU_PREFERRED)
        graphs.append(range(len(nodes), len(nodes) + len(graph.order)))
        cuda = Support.CUDA
        nodes += [
            PlannedNode(node.key, node.name, node.op_type, scope, support.get(node, cuda))
            for node in graph.order
        ]
        constant_keys += graph.constant_keys
    rewrites = list(_rewrites(model, without_kernel))
    guesses = (*model.guesses, *rewrites, *_guesses(model, lookup))
    warnings = tuple(
        f"The external data file {name} is missing: onnxruntime could not load this model."
        for name in model.missing_files()[:1]
    )
    return Plan(
        model.path,
        level,
        nodes,
        graphs,
        frozenset(constant_keys),
        guesses,
        table_version(),
        model.runtime,
        warnings,
        bool(rewrites),
    )


def _kinds(nodes: Iterable[Node]) -> str:
    op_types = sorted({node.op_type for node in nodes})
    return ", ".join(op_types[:4]) + (" and more" if len(op_types) > 4 else "")


def _rewrites(model: Model, without_kernel: list[Node]) -> Iterator[str]:
    if functions := [node for node in without_kernel if is_function(node, model)]:
        yield f"onnxruntime may replace {_kinds(functions)} by a function body, whose nodes have other keys"
    if any(shares_dequantize(graph) for _, graph in model.graph.bottom_up()):
        yield (
            "a session copies each DequantizeLinear that has several readers, and the copies have other keys"
        )


def _guesses(model: Model, lookup: Lookup) -> Iterator[str]:
    if model.opsets.get("", 0) > newest_opset():
        yield f"opset {model.opsets['']} is newer than the kernel table of onnxruntime {table_version()}"
    if unknown := [node for node in lookup.unknown_operators if not is_function(node, model)]:
        yield f"onnxruntime {table_version()} has no operator {_kinds(unknown)}: counted as on the CPU"
    if untyped := lookup.unknown_types:
        yield (
            f"the types of {count(len(untyped), 'node')} ({_kinds(untyped)}) are unknown: counted as on CUDA"
        )
    if estimated := [node for node in lookup.kernels if node.op_type in _OWN_ESTIMATES]:
        yield f"from onnxruntime 1.31 the kernel's own estimate overrides the file for {_kinds(estimated)}"
    if sys.platform != "linux" and any(len(node.subgraphs) > 1 for node in model.graph.all_nodes()):
        yield "the order of one node's subgraphs is that of a Linux build"
