"""The sizes of the values whose shape is static, as onnxruntime infers them."""

import contextlib
from collections.abc import Iterator

import onnx.shape_inference
from onnx import GraphProto, ModelProto

from orttui.model.errors import CancelledError, OrttuiError
from orttui.stats.generate.weightless import graphs_in, weightless_models
from orttui.stats.graph.graph import Graph, text
from orttui.stats.graph.model import Model
from orttui.stats.graph.model_file import open_model
from orttui.stats.graph.tensors import static_bytes
from orttui.stats.runtime.worker import Runtime, scratch_folder

Sizes = dict[Graph, dict[str, int]]
_MOST_NODES_FOR_ONNXRUNTIME = 20_000


def _pairs(graph: Graph, proto: GraphProto) -> Iterator[tuple[Graph, GraphProto]]:
    yield graph, proto
    holders = {tuple(node.outputs): node for node in graph.nodes if node.subgraphs}
    for node in proto.node if holders else ():
        if holder := holders.get(tuple(map(text, node.output))):
            held = {attribute.name: attribute.g for attribute in node.attribute}
            for subgraph in holder.subgraphs:
                yield from _pairs(subgraph, held[subgraph.attribute])


def _sizes(proto: GraphProto) -> dict[str, int]:
    values = ((text(value.name), static_bytes(value.type)) for value in (*proto.value_info, *proto.output))
    return {name: size for name, size in values if size is not None}


def _by_onnx(proto: ModelProto) -> ModelProto:
    imported = {one.domain for one in proto.opset_import}
    for domain in {node.domain for graph in graphs_in(proto.graph) for node in graph.node} - imported:
        proto.opset_import.add(domain=domain, version=1)
    try:
        return onnx.shape_inference.infer_shapes(proto)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError):
        return proto  # the shapes that the file declares still count


def _by_onnxruntime(pieces: dict[Graph, ModelProto], runtime: Runtime) -> tuple[Sizes, str]:
    """It also knows the contrib operators, but saves what it inferred only for a top-level graph."""
    sizes: Sizes = {}
    with scratch_folder() as folder:
        for number, proto in enumerate(pieces.values()):
            # It saves a value's shape only if the model lists that value.
            listed = {value.name for value in (*proto.graph.value_info, *proto.graph.output)} | {""}
            for name in (name for node in proto.graph.node for name in node.output if name not in listed):
                with contextlib.suppress(ValueError):  # a name that is not UTF-8
                    proto.graph.value_info.add(name=name)
            (folder / f"{number}.onnx").write_bytes(proto.SerializeToString())
        try:
            reply = runtime.run(folder, "infer_shapes", folder, count=len(pieces))
        except CancelledError:
            raise
        except OrttuiError:
            return {}, ""
        for number, graph in enumerate(pieces):
            with contextlib.suppress(OrttuiError):
                sizes[graph] = _sizes(open_model(folder / f"{number}.inferred.onnx").graph)
    return sizes, reply.description if sizes else ""


def static_sizes(model: Model, runtime: Runtime) -> tuple[Sizes, str]:
    """Also returns the onnxruntime that inferred them; empty where onnx's own inference had to do."""
    pieces = weightless_models(model)
    sizes: Sizes = {}
    for top, proto in pieces.items():
        sizes |= {graph: _sizes(inferred) for graph, inferred in _pairs(top, _by_onnx(proto).graph)}
    if sum(len(graph.nodes) for graph in sizes) > _MOST_NODES_FOR_ONNXRUNTIME:
        return sizes, ""
    better, source = _by_onnxruntime(pieces, runtime)
    return sizes | better, source
