"""What a session rewrites before it partitions, even with optimisation off."""

from collections import Counter
from functools import cache

import onnx.defs

from orttui.stats.graph.graph import Graph, Node
from orttui.stats.graph.model import Model

# Their schemas are ONNX Runtime's own, which onnx does not know.
_CONTRIB_FUNCTIONS = {
    ("", "LayerNormalization"),
    *(("com.microsoft", name) for name in ("FastGelu", "Gelu", "QuickGelu")),
}


@cache
def _has_body(domain: str, op_type: str, opset: int) -> bool:
    if (domain, op_type) in _CONTRIB_FUNCTIONS:
        return True
    try:
        schema = onnx.defs.get_schema(op_type, opset, domain)
    except (onnx.defs.SchemaError, TypeError):
        return False
    return bool(schema.has_function or schema.has_context_dependent_function)  # type: ignore[attr-defined]


def is_function(node: Node, model: Model) -> bool:
    """Such a node is replaced by its function's body when no provider has a kernel for it."""
    if (node.domain, node.op_type) in model.local_functions:
        return True
    return _has_body(node.domain, node.op_type, model.opsets.get(node.domain, 1))


def shares_dequantize(graph: Graph) -> bool:
    """A DequantizeLinear with several readers is copied for each."""
    made = {name for node in graph.nodes if node.op_type == "DequantizeLinear" for name in node.outputs}
    if not made:
        return False
    readers = Counter(name for node in graph.nodes for name in node.inputs if name in made)
    elsewhere = {name for node in graph.nodes for inner in node.subgraphs for name in inner.outer_names}
    elsewhere.update(value.name for value in graph.proto.output)
    return any(number > 1 or name in elsewhere for name, number in readers.items())
