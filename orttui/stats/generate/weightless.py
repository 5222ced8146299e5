"""Copies of a model for shape inference, in which weights are only inputs of the same shape."""

from collections.abc import Iterator

from onnx import GraphProto, ModelProto, TensorProto, helper

from orttui.stats.graph.graph import Graph
from orttui.stats.graph.model import Model

_SHAPE_SIZED_BYTES = 2048


def graphs_in(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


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
        copy.graph.initializer.extend(one for one in outer.proto.initializer if one.name in graph.outer_names)
        copy.graph.input.extend(one for one in outer.proto.input if one.name in graph.outer_names)
        outer = outer.parent
    inputs = {value.name for value in copy.graph.input}
    for inner in graphs_in(copy.graph):
        for index in reversed(range(len(inner.initializer))):
            if _is_weight(tensor := inner.initializer[index]):
                if tensor.name not in inputs and isinstance(tensor.name, str):
                    inputs.add(tensor.name)
                    copy.graph.input.append(helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
                del inner.initializer[index]
    return copy


def weightless_models(model: Model) -> dict[Graph, ModelProto]:
    """The whole model, then each subgraph of a contrib operator, which onnx's inference skips."""
    held = (graph for node in model.graph.all_nodes() if node.domain for graph in node.subgraphs)
    return {graph: _standalone(model, graph) for graph in (model.graph, *held)}
