"""Types as short text (`float`, `seq(tensor(int64))`; empty when unknown), and sizes of tensors."""

import math
from typing import NamedTuple

from onnx import AttributeProto, NodeProto, TensorProto, TypeProto

_NAMES: dict[int, str] = {number: name.lower() for name, number in TensorProto.DataType.items() if number}
_BITS = {"bool": 8, "float": 32, "double": 64, "bfloat16": 16, "float16": 16, "string": 256}
_BITS |= {f"{sign}int{bits}": bits for sign in ("", "u") for bits in (2, 4, 8, 16, 32, 64)}
_BITS |= {"complex64": 64, "complex128": 128, "float4e2m1": 4}


class Initializer(NamedTuple):
    type: str
    elements: int

    @property
    def bytes(self) -> int:
        return size_in_bytes(self.type, self.elements)


def element_name(number: int) -> str:
    return _NAMES.get(number, "")


def wrap(container: str, inner: str) -> str:
    if not inner:
        return ""
    return f"{container}({inner if '(' in inner else f'tensor({inner})'})"


def unwrap(container: str) -> str:
    inner = container.partition("(")[2][:-1]
    return inner[7:-1] if inner.startswith("tensor(") else inner


def type_name(declared: TypeProto) -> str:
    match declared.WhichOneof("value"):
        case "tensor_type":
            return element_name(declared.tensor_type.elem_type)
        case "sequence_type":
            return wrap("seq", type_name(declared.sequence_type.elem_type))
        case "optional_type":
            return wrap("optional", type_name(declared.optional_type.elem_type))
        case None:
            return ""
        case other:
            return f"{other}()"


def size_in_bytes(element: str, elements: int) -> int:
    return (elements * _BITS.get(element, 8) + 7) // 8


def static_bytes(declared: TypeProto) -> int | None:
    """None unless it is a tensor with every dimension known."""
    tensor = declared.tensor_type
    if not tensor.HasField("shape") or not tensor.elem_type:
        return None
    if not all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in tensor.shape.dim):
        return None
    return size_in_bytes(element_name(tensor.elem_type), math.prod(dim.dim_value for dim in tensor.shape.dim))


def initializer_of(tensor: TensorProto) -> Initializer:
    return Initializer(element_name(tensor.data_type), math.prod(tensor.dims))


def constant_of(node: NodeProto) -> Initializer:
    """The initializer that ONNX Runtime turns a Constant node into."""
    value = node.attribute[0] if node.attribute else AttributeProto()
    if value.HasField("t"):
        return initializer_of(value.t)
    if value.HasField("sparse_tensor"):
        sparse = value.sparse_tensor
        return Initializer(element_name(sparse.values.data_type), math.prod(sparse.dims))
    kind = value.name.removeprefix("value_")
    elements = len(value.floats) + len(value.ints) + len(value.strings) if kind.endswith("s") else 1
    return Initializer({"float": "float", "int": "int64", "string": "string"}.get(kind.rstrip("s"), ""), elements)
