"""Attributes for which the CUDA provider declines a node although it has a kernel."""

from collections.abc import Callable

from onnx import TensorProto

from orttui.stats.graph.graph import Graph, Node

_ACTIVATIONS = {
    "LSTM": [b"sigmoid", b"tanh", b"tanh"] * 2,
    "GRU": [b"sigmoid", b"tanh"] * 2,
    "RNN": [b"tanh"] * 2,
}


def _number(node: Node, name: str) -> int | None:
    attribute = node.attribute(name)
    return attribute.i if attribute else None


def _recurrent(node: Node, _: Graph) -> bool:
    if any(map(node.attribute, ("activation_alpha", "activation_beta", "clip"))):
        return True
    if activations := node.attribute("activations"):
        named = [name.lower() for name in activations.strings]
        if named != _ACTIVATIONS[node.op_type][: len(named)]:
            return True
    if node.op_type == "GRU":
        return _number(node, "linear_before_reset") != 1
    has_peepholes = len(node.inputs) == 8 and bool(node.inputs[7])
    return bool(_number(node, "input_forget")) or has_peepholes


def _conv_transpose(node: Node, _: Graph) -> bool:
    if pads := node.attribute("pads"):
        half = len(pads.ints) // 2
        if pads.ints[:half] != pads.ints[half:]:
            return True
    automatic = node.attribute("auto_pad")
    return automatic is not None and automatic.s.startswith(b"SAME_")


DECLINES: dict[str, Callable[[Node, Graph], bool]] = {
    **dict.fromkeys(_ACTIVATIONS, _recurrent),
    **dict.fromkeys(("ArgMax", "ArgMin"), lambda node, _: bool(_number(node, "select_last_index"))),
    "ConvTranspose": _conv_transpose,
    "Cast": lambda node, _: _number(node, "to") == TensorProto.STRING,
    "NhwcConv": lambda node, graph: not any(map(graph.initializer, node.inputs[1:2])),
}
