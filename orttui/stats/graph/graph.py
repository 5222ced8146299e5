"""Nodes and graphs as ONNX Runtime holds them: constants are initializers, outer values are inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from onnx import AttributeProto, GraphProto, NodeProto, ValueInfoProto

from orttui.stats.file.rows import node_key
from orttui.stats.graph.order import visiting_order
from orttui.stats.graph.tensors import Initializer, constant_of, element_name, initializer_of


@dataclass(slots=True, eq=False)
class Node:
    name: str
    op_type: str
    domain: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    key: str
    proto: NodeProto
    subgraphs: "Sequence[Graph]" = ()
    """In the order in which the partitioner visits them."""

    @property
    def label(self) -> str:
        return self.name or self.op_type

    def attribute(self, name: str) -> AttributeProto | None:
        return next((attribute for attribute in self.proto.attribute if attribute.name == name), None)

    def number(self, name: str) -> int:
        """An integer attribute; 0 when it is absent."""
        attribute = self.attribute(name)
        return attribute.i if attribute else 0

    def reads(self) -> Sequence[str]:
        """Its inputs, and the outer values that its subgraphs use."""
        if not self.subgraphs:
            return self.inputs
        return [*self.inputs, *(name for graph in self.subgraphs for name in graph.outer_names)]


@dataclass(eq=False)
class Graph:
    proto: GraphProto
    attribute: str = ""
    """The attribute of the parent node that holds it."""
    parent: "Graph | None" = None
    nodes: list[Node] = field(default_factory=list)
    """By ONNX Runtime's node index."""
    order: list[Node] = field(default_factory=list)
    """The same nodes, as the partitioner walks them."""
    inputs: set[str] = field(default_factory=set)
    initializers: dict[str, Initializer] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)
    constants: list[Node] = field(default_factory=list)

    @cached_property
    def declared(self) -> dict[str, ValueInfoProto]:
        """The types and shapes that the file gives for its values."""
        return {text(value.name): value for value in (*self.proto.value_info, *self.proto.output)}

    def owner(self, name: str) -> "Graph | None":
        """The graph, this or an outer one, whose initializer has this name."""
        if name in self.initializers:
            return self
        return self.parent.owner(name) if self.parent and name in self.outer_names else None

    def initializer(self, name: str) -> Initializer | None:
        owner = self.owner(name)
        return owner.initializers[name] if owner else None

    def bottom_up(self, path: str = "") -> "Iterator[tuple[str, Graph]]":
        """Every graph with its path, subgraphs before their parent."""
        for node in self.nodes:
            for graph in node.subgraphs:
                yield from graph.bottom_up(f"{path}{'/' if path else ''}{node.label}.{graph.attribute}")
        yield path, self

    def all_nodes(self) -> Iterator[Node]:
        return (node for _, graph in self.bottom_up() for node in graph.nodes)


def text(value: str | bytes) -> str:
    """Protobuf hands over a name that is not UTF-8 as bytes."""
    return value if isinstance(value, str) else value.decode("utf-8", "surrogateescape")


def _node(proto: NodeProto) -> Node:
    name, op_type, domain = text(proto.name), text(proto.op_type), proto.domain
    inputs, outputs = proto.input[:], proto.output[:]
    try:
        key = node_key(name or op_type, inputs + outputs)
    except AttributeError:
        inputs, outputs = list(map(text, inputs)), list(map(text, outputs))
        key = node_key(name or op_type, inputs + outputs)
    return Node(name, op_type, "" if domain == "ai.onnx" else domain, inputs, outputs, key, proto)


def read_graph(proto: GraphProto, attribute: str = "", parent: Graph | None = None) -> Graph:
    """Leaves `order` empty."""
    graph = Graph(proto, attribute, parent)
    for tensor in proto.initializer:
        graph.initializers[text(tensor.name)] = initializer_of(tensor)
    for sparse in proto.sparse_initializer:
        dense = Initializer(element_name(sparse.values.data_type), prod(sparse.dims))
        graph.initializers[text(sparse.values.name)] = dense
    for node in map(_node, proto.node):
        if node.op_type == "Constant" and not node.domain and node.outputs:
            graph.initializers[node.outputs[0]] = constant_of(node.proto)
            graph.constants.append(node)
            continue
        if not node.inputs and not node.outputs:
            continue  # ONNX Runtime drops it
        if attributes := node.proto.attribute:
            held = {attribute.name: attribute.g for attribute in attributes if attribute.HasField("g")}
            if held:
                names = visiting_order([attribute.name for attribute in attributes], held)
                node.subgraphs = [read_graph(held[name], name, graph) for name in names]
        graph.nodes.append(node)
    graph.inputs = {text(value.name) for value in proto.input} - graph.initializers.keys()
    used = {name for node in graph.nodes for name in node.reads()}
    used -= {name for node in graph.nodes for name in node.outputs}
    graph.outer_names = used - graph.inputs - graph.initializers.keys() - {""}
    return graph
