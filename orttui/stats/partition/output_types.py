"""The types of a node's outputs. onnx's own inference stops at ONNX Runtime's contrib operators."""

from collections.abc import Callable, Sequence

from orttui.stats.graph.graph import Node
from orttui.stats.graph.tensors import element_name, unwrap, wrap
from orttui.stats.partition.operators import Operator

Types = Sequence[str | None]
"""None for an argument that is left out, empty for an unknown type."""


def by_signature(operator: Operator, inputs: Types, count: int) -> list[str]:
    if not operator.outputs:
        return [""] * count
    bound: dict[str, str] = {}
    for formal, actual in zip(operator.inputs, inputs, strict=False):
        if actual and not formal.mixed:
            bound.setdefault(formal.variable, actual)
    formals = (operator.outputs[min(index, len(operator.outputs) - 1)] for index in range(count))
    return [formal.only_type or bound.get(formal.variable, "") for formal in formals]


def _named(node: Node, attribute: str) -> str:
    found = node.attribute(attribute)
    return element_name(found.i or found.t.data_type) if found else ""


def _input(inputs: Types, index: int) -> str:
    return (inputs[index] if index < len(inputs) else "") or ""


def _label_type(node: Node, _: Types) -> str:
    for attribute in node.proto.attribute:
        if attribute.name.startswith(("values_", "classlabels_")):
            kind = attribute.name.rpartition("_")[2]
            return {"strings": "string", "floats": "float", "tensor": _named(node, attribute.name)}.get(kind, "int64")
    return ""


_Rule = Callable[[Node, Types], str]
_GROUPS: dict[str, _Rule] = {
    "Cast BitCast DequantizeWithOrder": lambda node, _: _named(node, "to"),
    "ConstantOfShape": lambda node, _: _named(node, "value") or "float",
    "RandomNormal RandomUniform GemmFloat8": lambda node, _: _named(node, "dtype") or "float",
    "RandomNormalLike RandomUniformLike EyeLike Bernoulli": lambda node, inputs: (
        _named(node, "dtype") or _input(inputs, 0)
    ),
    "Multinomial": lambda node, _: _named(node, "dtype") or "int32",
    "BlackmanWindow HammingWindow HannWindow MelWeightMatrix": lambda node, _: (
        _named(node, "output_datatype") or "float"
    ),
    "QuantizeLinear": lambda node, inputs: _input(inputs, 2) or _named(node, "output_dtype") or "uint8",
    "DequantizeLinear": lambda node, inputs: _named(node, "output_dtype") or _input(inputs, 1),
    "LayerNormalization SimplifiedLayerNormalization": lambda node, _: _named(node, "stash_type") or "float",
    "SequenceAt ConcatFromSequence": lambda _, inputs: unwrap(_input(inputs, 0)),
    "SequenceConstruct SplitToSequence": lambda _, inputs: wrap("seq", _input(inputs, 0)),
    "SequenceEmpty": lambda node, _: wrap("seq", _named(node, "dtype") or "float"),
    "Optional": lambda _, inputs: wrap("optional", _input(inputs, 0)),
    "OptionalGetElement": lambda _, inputs: (
        unwrap(held) if (held := _input(inputs, 0)).startswith("optional") else held
    ),
    "GridSample MultiHeadAttention DecoderMaskedMultiHeadAttention": lambda _, inputs: _input(inputs, 0),
    "QGemm": lambda _, inputs: _input(inputs, 8) or "float",
    "LabelEncoder LinearClassifier SVMClassifier TreeEnsembleClassifier": _label_type,
}
RULES = {op_type: rule for group, rule in _GROUPS.items() for op_type in group.split()}
"""For outputs whose type the signature leaves open."""
