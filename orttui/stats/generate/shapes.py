"""The sizes of a model's values, as onnxruntime infers them from a copy in which weights are only inputs."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import onnx.shape_inference
from onnx import GraphProto, ModelProto, TensorProto, TypeProto, helper

from orttui.model.errors import OrttuiError
from orttui.stats.generate.feeds import InputSizes
from orttui.stats.graph.graph import Graph, text
from orttui.stats.graph.model import Model, read_proto
from orttui.stats.graph.tensors import initializer_of, static_bytes
from orttui.stats.runtime.worker import BUNDLED, Runtime, scratch_folder, tolerating_errors
from orttui.stats.session import SessionSetup

_MOST_NODES_FOR_ONNXRUNTIME = 20_000
_SHAPE_SIZED_BYTES = 2048


class Size(NamedTuple):
    """Of one tensor."""

    bytes: int
    shape: tuple[int, ...]


ValueSizes = dict[Graph, dict[str, Size]]


def _graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs_in(attribute.g)


def _is_weight(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL or tensor.ByteSize() > _SHAPE_SIZED_BYTES


def _standalone(model: Model, graph: Graph) -> ModelProto:
    source = model.proto
    copy = ModelProto(
        ir_version=max(source.ir_version, 4), opset_import=source.opset_import, functions=source.functions
    )
    copy.graph.CopyFrom(graph.proto)
    outer = graph.parent
    while outer:
        copy.graph.initializer.extend(
            initializer for initializer in outer.proto.initializer if initializer.name in graph.outer_names
        )
        copy.graph.input.extend(
            graph_input for graph_input in outer.proto.input if graph_input.name in graph.outer_names
        )
        outer = outer.parent
    inputs = {value.name for value in copy.graph.input}
    for inner in _graphs_in(copy.graph):
        for index in reversed(range(len(inner.initializer))):
            if _is_weight(tensor := inner.initializer[index]):
                if tensor.name not in inputs and isinstance(tensor.name, str):
                    inputs.add(tensor.name)
                    copy.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
                del inner.initializer[index]
    return copy


def _weightless_models(model: Model) -> dict[Graph, ModelProto]:
    """The whole model, then each subgraph of a contrib operator, which onnx's inference skips."""
    held = (graph for node in model.graph.all_nodes() if node.domain for graph in node.subgraphs)
    return {graph: _standalone(model, graph) for graph in (model.graph, *held)}


def _fix_sizes(proto: ModelProto, given: InputSizes, *, is_top: bool) -> None:
    for value in proto.graph.input if is_top else ():
        if (shape := given.shapes.get(value.name)) is not None and value.type.HasField("tensor_type"):
            value.type.CopyFrom(helper.make_tensor_type_proto(value.type.tensor_type.elem_type, shape))
    for graph in _graphs_in(proto.graph):
        for value in (*graph.input, *graph.value_info, *graph.output):
            for dim in value.type.tensor_type.shape.dim:
                if dim.dim_param in given.dims:
                    dim.dim_value = given.dims[dim.dim_param]


def _pairs(graph: Graph, proto: GraphProto) -> Iterator[tuple[Graph, GraphProto]]:
    yield graph, proto
    holders = {tuple(node.outputs): node for node in graph.nodes if node.subgraphs}
    for node in proto.node if holders else ():
        if holder := holders.get(tuple(map(text, node.output))):
            held = {attribute.name: attribute.g for attribute in node.attribute}
            for subgraph in holder.subgraphs:
                yield from _pairs(subgraph, held[subgraph.attribute])


@lru_cache(maxsize=4096)
def _size(serialised_type: bytes) -> Size | None:
    """Few types recur, however large the model."""
    declared = TypeProto.FromString(serialised_type)
    size = static_bytes(declared)
    return None if size is None else Size(size, tuple(dim.dim_value for dim in declared.tensor_type.shape.dim))


def _sizes(proto: GraphProto) -> dict[str, Size]:
    sizes = {text(tensor.name): Size(initializer_of(tensor).bytes, tuple(tensor.dims)) for tensor in proto.initializer}
    values = (*proto.input, *proto.value_info, *proto.output)
    return sizes | {text(value.name): size for value in values if (size := _size(value.type.SerializeToString()))}


def _by_onnx(proto: ModelProto, *, fold: bool) -> ModelProto:
    imported = {opset.domain for opset in proto.opset_import}
    for domain in {node.domain for graph in _graphs_in(proto.graph) for node in graph.node} - imported:
        proto.opset_import.add(domain=domain, version=1)
    try:
        return onnx.shape_inference.infer_shapes(proto, data_prop=fold)
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError, RuntimeError):
        return proto  # the shapes that the file declares still count


def _list_every_value(graph: GraphProto, *, as_outputs: bool) -> None:
    """onnxruntime saves a value's shape only if the model lists that value. No optimiser removes an output."""
    declared = {value.name: value for value in graph.value_info}
    listed = {value.name for value in graph.output} | {""}
    for name in [name for node in graph.node for name in node.output if name not in listed]:
        with contextlib.suppress(ValueError):  # a name that is not UTF-8
            value = declared.get(name) or graph.value_info.add(name=name)
            if as_outputs:
                graph.output.append(value)
    if as_outputs:
        del graph.value_info[:]


def _by_onnxruntime(pieces: dict[Graph, ModelProto], runtime: Runtime, *, fold: bool) -> tuple[ValueSizes, str]:
    """It also knows the contrib operators, but saves what it inferred only for a top-level graph.

    Folding constants works out the shapes that the model computes, as for a Reshape.
    """
    sizes: ValueSizes = {}
    with scratch_folder() as folder:
        for number, proto in enumerate(pieces.values()):
            _list_every_value(proto.graph, as_outputs=fold)
            (folder / f"{number}.onnx").write_bytes(proto.SerializeToString())
        with tolerating_errors():
            reply = runtime.run(folder, "infer_shapes", folder, count=len(pieces), level="basic" if fold else "raw")
        for number, graph in enumerate(pieces):
            with contextlib.suppress(OrttuiError):
                sizes[graph] = _sizes(read_proto(folder / f"{number}.inferred.onnx").graph)
    return sizes, reply.description if sizes else ""


def value_sizes(model: Model, runtime: Runtime, given: InputSizes | None) -> tuple[ValueSizes, str]:
    """Also returns the onnxruntime that inferred them; empty where onnx's own inference had to do."""
    pieces, fold = _weightless_models(model), given is not None
    sizes: ValueSizes = {}
    for top, proto in pieces.items():
        if given is not None:
            _fix_sizes(proto, given, is_top=top is model.graph)
        sizes |= {graph: _sizes(inferred) for graph, inferred in _pairs(top, _by_onnx(proto, fold=fold).graph)}
    if sum(len(graph.nodes) for graph in sizes) > _MOST_NODES_FOR_ONNXRUNTIME:
        return sizes, ""
    # Older releases cannot save a graph without making its kernels.
    better, source = _by_onnxruntime(pieces, replace(runtime, interpreters=[BUNDLED], setup=SessionSetup()), fold=fold)
    if fold:
        better = {graph: sizes.get(graph, {}) | found for graph, found in better.items()}
    return sizes | better, source


def planned_shapes(model: Model) -> dict[str, bytes]:
    """The shapes that a session knows when it opens, with the names of free dimensions. They serve to compare."""
    graph = _by_onnx(_standalone(model, model.graph), fold=False).graph
    shapes = ((value.name, value.type.tensor_type.shape) for inner in _graphs_in(graph) for value in inner.value_info)
    return {text(name): shape.SerializeToString() for name, shape in shapes if shape.dim}
