"""Decides, for each node, whether the CUDA provider would take it if memory were no object."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from orttui.model.text import count, some_names
from orttui.stats.graph.graph import Graph, Node
from orttui.stats.graph.model import Model
from orttui.stats.partition.assigned import assigned_to_cpu
from orttui.stats.partition.declined import DECLINES, shape_work
from orttui.stats.partition.lookup import Lookup, is_function
from orttui.stats.partition.memory import count_copies, find_weights, workspace_of
from orttui.stats.partition.operators import find_operator, listed_versions, newest_opset
from orttui.stats.partition.plan import Plan, PlannedNode, Support
from orttui.stats.partition.releases import Release
from orttui.stats.session import LAYER_SETTINGS, SessionSetup

_WITH_WORKSPACE = {"MatMulNBits", "GroupQueryAttention", "PackedAttention", "PackedMultiHeadAttention"}


def _left_on_cpu(graph: Graph, lookup: Lookup, assigned: set[Node]) -> tuple[dict[Node, Support], list[Node]]:
    """Also returns the nodes over which onnxruntime would crash."""
    hidden = assigned.intersection(graph.order)
    kernels = {node: lookup.kernels[node] for node in graph.order if node in lookup.kernels}
    left = {node: Support.NO_KERNEL for node in graph.order if node not in kernels}
    for node in [node for node in kernels if node.op_type in DECLINES]:
        if DECLINES[node.op_type](node, graph):
            left[node] = Support.DECLINED
            del kernels[node]
    preferred, crash_causes = shape_work(graph, kernels, lookup.types[graph], hidden)
    left |= dict.fromkeys(preferred, Support.CPU_PREFERRED)
    return left | dict.fromkeys(hidden, Support.ASSIGNED), crash_causes


def _workspace_depends_on_gpu(node: Node) -> bool:
    if node.op_type == "MatMulNBits":
        return bool(node.number("weight_prepacked")) or os.environ.get("ORT_FPA_INTB_GEMM", "0") != "0"
    return node.op_type != "GroupQueryAttention" or bool(node.number("sliding_window_cache"))


def make_plan(model: Model, setup: SessionSetup, release: Release) -> Plan:
    lookup = Lookup(model, release)
    assigned = assigned_to_cpu(model.graph, setup, release)
    order: list[Node] = []
    nodes: list[PlannedNode] = []
    left: dict[Node, Support] = {}
    graphs: dict[Graph, range] = {}
    workspaces, tuned, constant_keys, crash_causes = {}, [], [], []
    for scope, graph in model.graph.bottom_up():
        of_graph, causes = _left_on_cpu(graph, lookup, assigned)
        left |= of_graph
        crash_causes += [node.name for node in causes]
        for index, node in enumerate(graph.order if setup.budgeted else (), len(order)):
            if node.op_type not in _WITH_WORKSPACE or node in left:
                continue
            if release.asks_tuned_kernels and _workspace_depends_on_gpu(node):
                tuned.append(node)
            if release.needs_known_workspace and node.op_type == "MatMulNBits":
                workspaces[index] = workspace_of(graph, node, lookup.types[graph].get("".join(node.inputs[:1]), ""))
            elif release.needs_known_workspace:
                left[node] = Support.NO_WORKSPACE
        graphs[graph] = range(len(order), len(order) + len(graph.order))
        order += graph.order
        cuda = Support.CUDA
        nodes += [PlannedNode(node.key, node.name, node.op_type, scope, left.get(node, cuda)) for node in graph.order]
        constant_keys += [node.key for node in graph.constants]
    kernels = dict(lookup.kernels)
    for node in left:
        kernels.pop(node, None)
    functions = {node for node in lookup.without_cpu_kernel if is_function(node, model)}
    rewrites = list(_rewrites(model, [node for node in left if node in functions]))
    return Plan(
        model=model.path,
        setup=setup,
        release=release,
        nodes=nodes,
        graphs=list(graphs.values()),
        weights=find_weights(list(graphs), kernels),
        copies=cache(lambda: [count_copies(graph, kernels) for graph in graphs]),
        constant_keys=frozenset(constant_keys),
        guesses=(*model.guesses, *rewrites, *setup.guesses(), *_guesses(model, lookup, release, tuned)),
        runtime=model.runtime,
        optimiser_version=model.optimiser_version,
        warnings=tuple(_warnings(model, setup, release, left, crash_causes)),
        workspaces=workspaces,
        crash_causes=crash_causes,
        session_rewrites=bool(rewrites),
        inlined_if_cut=_indexes(order, functions - left.keys()),
        cuda_only=_indexes(order, lookup.cuda_only - functions),
        kernels=kernels,
    )


def _indexes(order: Sequence[Node], wanted: set[Node]) -> list[int]:
    return [index for index, node in enumerate(order) if node in wanted] if wanted else []


def _kinds(nodes: Iterable[Node]) -> str:
    return some_names(sorted({node.op_type for node in nodes}), 4)


def _warnings(
    model: Model, setup: SessionSetup, release: Release, left: dict[Node, Support], crash_causes: list[str]
) -> Iterator[str]:
    for name in model.missing_files()[:1]:
        yield f"The external data file {name} is missing: onnxruntime could not load this model."
    if declined := [node for node, support in left.items() if support is Support.NO_WORKSPACE]:
        yield (
            f"{count(len(declined), f'{_kinds(declined)} node')} on the CPU under any limit: onnxruntime "
            f"{release.version} cannot tell their workspace. Layers assigned by name, with no limit, avoid that."
        )
    if crash_causes:
        listed = some_names(crash_causes)
        yield f"onnxruntime crashes on this assignment of layers, unless these go to the CPU as well: {listed}."
    for name in LAYER_SETTINGS & setup.config.keys():
        if not release.knows(name):
            yield f"onnxruntime {release.version} ignores {name}, which came with a later release."


def _shares_dequantize(graph: Graph) -> bool:
    """A DequantizeLinear with several readers is copied for each."""
    made = {name for node in graph.nodes if node.op_type == "DequantizeLinear" for name in node.outputs}
    if not made:
        return False
    readers = Counter(name for node in graph.nodes for name in node.inputs if name in made)
    elsewhere = {name for node in graph.nodes for inner in node.subgraphs for name in inner.outer_names}
    elsewhere.update(value.name for value in graph.proto.output)
    return any(number > 1 or name in elsewhere for name, number in readers.items())


def _rewrites(model: Model, functions: list[Node]) -> Iterator[str]:
    """What a session rewrites before it partitions, even with optimisation off."""
    if functions:
        yield f"onnxruntime may replace {_kinds(functions)} by a function body, whose nodes have other keys"
    if any(_shares_dequantize(graph) for _, graph in model.graph.bottom_up()):
        yield "a session copies each DequantizeLinear that has several readers, and the copies have other keys"


def _has_no_kernel_at_all(node: Node, model: Model, version: str) -> bool:
    operator = find_operator(version, node.domain, node.op_type, model.opsets.get(node.domain))
    return operator is not None and not (operator.cuda or operator.cpu or is_function(node, model))


def _guesses(model: Model, lookup: Lookup, release: Release, tuned: list[Node]) -> Iterator[str]:
    listed = release.listed_version
    if not release.is_checked:
        newest, *_, oldest = listed_versions()
        yield f"only onnxruntime {oldest} to {newest} are checked, so {release.version} is taken for {listed}"
    if release.unlisted_build:
        yield f"this build has {release.unlisted_build}, and so fewer kernels than the full CUDA provider"
    if model.opsets.get("", 0) > newest_opset(listed):
        yield f"opset {model.opsets['']} is newer than onnxruntime {listed}"
    if unknown := [node for node in lookup.unknown_operators if not is_function(node, model)]:
        yield f"onnxruntime {listed} has no operator {_kinds(unknown)}: counted as on the CPU"
    if homeless := [node for node in lookup.without_cpu_kernel if _has_no_kernel_at_all(node, model, listed)]:
        yield f"neither CUDA nor the CPU has a kernel for {_kinds(homeless)}, so only another provider could run it"
    for name in [name for name in model.external_files if os.path.normpath(name).startswith(("..", os.sep))][:1]:
        yield f"its external data, {name}, lies outside its folder, so onnxruntime would refuse this model"
    if untyped := lookup.unknown_types:
        yield f"the types of {count(len(untyped), 'node')} ({_kinds(untyped)}) are unknown: counted as on CUDA"
    if tuned:
        yield f"the workspace of {count(len(tuned), 'node')} ({_kinds(tuned)}) depends on the GPU, and counts as a cost"
    if sys.platform != "linux" and any(len(node.subgraphs) > 1 for node in model.graph.all_nodes()):
        yield "the order of one node's subgraphs is that of a Linux build"
