"""Asks onnxruntime for the graph that a session partitions, and undoes what saving it on the CPU has changed."""

import re
from dataclasses import replace

from orttui.model.errors import OrttuiError
from orttui.stats.file.rows import node_key
from orttui.stats.graph.graph import Graph, Node, read_graph
from orttui.stats.graph.model import Model, read_proto
from orttui.stats.graph.order import topological_order
from orttui.stats.partition.lookup import Lookup, is_function
from orttui.stats.partition.releases import Release
from orttui.stats.runtime.worker import BUNDLED, Runtime, scratch_folder
from orttui.stats.session import ANNOTATION_SETTING_NAME

_FUSED = "the optimiser made new nodes, whose annotations are taken from the nodes that they replace"
_INLINED = "_inlfunc_"
_CASTS_CHANGED = re.compile(r"(?:CastFloat16|RemoveDuplicateCast)Transformer modified: 1")


def optimise(raw: Model, level: str, runtime: Runtime, release: Release) -> Model:
    raw.require_weights()
    with scratch_folder() as folder:
        reply = runtime.run(folder, "optimise", raw.path, level=level)
        # The graph is saved before kernels are made, so a model that the CPU can't run still has one.
        if not (folder / "graph.onnx").exists() or (reply.failure and "error" not in reply.values):
            raise OrttuiError(f"{raw.path}: {reply.description} cannot optimise it: {reply.failure}")
        proto = read_proto(folder / "graph.onnx")
    model = Model(raw.path, proto, read_graph(proto.graph), runtime=reply.description, optimiser_version=reply.version)
    model.external_files = raw.external_files
    if _CASTS_CHANGED.search(reply.log):
        if reply.origin != BUNDLED.origin:
            model = optimise(raw, level, replace(runtime, interpreters=[BUNDLED]), release)
            model.guesses.append(
                f"onnxruntime {reply.version} saves this graph only with the CPU's casts, so the bundled one made it"
            )
            return model
        model.guesses.append("onnxruntime saved this graph with the CPU's casts, which change keys")
    if Release(reply.version).number != release.number:
        model.guesses.append(f"onnxruntime {reply.version} optimised the graph, and {release.version} may do otherwise")
    _Restorer(model, raw, release).restore(model.graph, raw.graph)
    if ANNOTATION_SETTING_NAME in runtime.setup.config:
        _restore_annotations(model, raw)
    return model


def _restore_annotations(saved: Model, raw: Model) -> None:
    """Saving drops them. A fused node has that of one of its parts, which is taken to be the last."""
    makers = {name: node for node in raw.graph.all_nodes() for name in (*node.outputs, node.name) if name}
    for node in saved.graph.all_nodes():
        if source := makers.get(node.name) or makers.get("".join(node.outputs[:1])):
            node.proto.metadata_props.extend(source.proto.metadata_props)
        if (source is None or source.op_type != node.op_type) and _FUSED not in saved.guesses:
            saved.guesses.append(_FUSED)


def _is_inlined(node: Node) -> bool:
    return any(_INLINED in name for name in (node.name, *node.inputs, *node.outputs))


class _Restorer:
    """Sets each graph's node indexes and order."""

    def __init__(self, saved: Model, raw: Model, release: Release) -> None:
        self._saved, self._raw = saved, raw
        self._cuda_functions: set[Node] = set()
        if raw.local_functions or any(map(_is_inlined, saved.graph.all_nodes())):
            self._cuda_functions = {node for node in Lookup(raw, release).kernels if is_function(node, raw)}
            self._guess("onnxruntime inlined functions, and may order and name their nodes otherwise for CUDA")

    def _guess(self, reason: str) -> None:
        if reason not in self._saved.guesses:
            self._saved.guesses.append(reason)

    def restore(self, graph: Graph, raw: Graph | None) -> None:
        before = raw.nodes if raw else []
        # A changed graph is saved in partition order, an untouched subgraph as it was read.
        untouched = [node.key for node in graph.nodes] == [node.key for node in before]
        collapsed = self._collapse(graph, before)
        by_name = {(node.name, node.op_type): index for index, node in enumerate(before) if node.name}
        by_output = {(name, node.op_type): index for index, node in enumerate(before) for name in node.outputs}
        indexes = {}
        for position, node in enumerate(graph.nodes):
            index = by_output.get(("".join(node.outputs[:1]), node.op_type), by_name.get((node.name, node.op_type)))
            indexes[node] = len(before) + position if index is None else index
            self._restore_subgraphs(node, None if index is None else before[index])
        graph.order = graph.nodes
        graph.nodes = sorted(graph.nodes, key=indexes.__getitem__)
        if untouched or collapsed:
            graph.order = topological_order(graph.nodes)

    def _restore_subgraphs(self, node: Node, original: Node | None) -> None:
        if not node.subgraphs:
            return
        originals = {graph.attribute: graph for graph in original.subgraphs} if original else {}
        if originals.keys() == {graph.attribute for graph in node.subgraphs}:
            node.subgraphs = sorted(node.subgraphs, key=lambda graph: list(originals).index(graph.attribute))
        else:
            self._guess(f"the optimiser moved a {node.op_type} node, so the order of its subgraphs is unknown")
        for graph in node.subgraphs:
            self.restore(graph, originals.get(graph.attribute))

    def _collapse(self, graph: Graph, before: list[Node]) -> bool:
        """Puts back the nodes that CUDA has kernels for, and that were inlined as the CPU has none."""
        functions = [node for node in before if node in self._cuda_functions]
        if not functions:
            return False
        producer = {name: node for node in graph.nodes for name in node.outputs if name}
        removed: set[Node] = set()
        restored = []
        for original in functions:
            body = [producer[name] for name in original.outputs if name in producer]
            if not body or not all(_is_inlined(node) and node.op_type != original.op_type for node in body):
                continue
            for node in body:
                body += {producer[n] for n in node.inputs if _INLINED in n and n in producer}.difference(body)
            read = dict.fromkeys(n for node in reversed(body) for n in node.inputs if n and _INLINED not in n)
            renamed = (name for name in read if name not in (*original.inputs, *original.outputs))
            inputs = [name if not name or name in read else next(renamed, name) for name in original.inputs]
            key = node_key(original.label, [*inputs, *original.outputs])
            restored.append(replace(original, inputs=inputs, key=key))
            removed.update(body)
        graph.nodes = [node for node in graph.nodes if node not in removed] + restored
        return bool(restored)
