"""The nodes that the CUDA provider leaves to the CPU although it has kernels for them."""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from onnx import TensorProto

from orttui.stats.graph.graph import Graph, Node
from orttui.stats.partition.operators import Kernel

_SMALL_ELEMENTS = 100
_SLOW_ON_CPU = ("float16", "bfloat16", "float8e4", "float8e5", "float4")
_ACTIVATIONS = {
    "LSTM": [b"sigmoid", b"tanh", b"tanh"] * 2,
    "GRU": [b"sigmoid", b"tanh"] * 2,
    "RNN": [b"tanh"] * 2,
}


def _recurrent(node: Node, _: Graph) -> bool:
    if any(map(node.attribute, ("activation_alpha", "activation_beta", "clip"))):
        return True
    if activations := node.attribute("activations"):
        named = [name.lower() for name in activations.strings]
        if named != _ACTIVATIONS[node.op_type][: len(named)]:
            return True
    if node.op_type == "GRU":
        return node.number("linear_before_reset") != 1
    has_peepholes = len(node.inputs) == 8 and bool(node.inputs[7])
    return bool(node.number("input_forget")) or has_peepholes


def _conv_transpose(node: Node, _: Graph) -> bool:
    if pads := node.attribute("pads"):
        half = len(pads.ints) // 2
        if pads.ints[:half] != pads.ints[half:]:
            return True
    automatic = node.attribute("auto_pad")
    return automatic is not None and automatic.s.startswith(b"SAME_")


DECLINES: dict[str, Callable[[Node, Graph], bool]] = {
    **dict.fromkeys(_ACTIVATIONS, _recurrent),
    **dict.fromkeys(("ArgMax", "ArgMin"), lambda node, _: bool(node.number("select_last_index"))),
    "ConvTranspose": _conv_transpose,
    "Cast": lambda node, _: node.number("to") == TensorProto.STRING,
    "NhwcConv": lambda node, graph: not any(map(graph.initializer, node.inputs[1:2])),
}
"""By their attributes."""


class ShapeWork(NamedTuple):
    preferred: set[Node]
    """These stay on the CPU."""
    crash_causes: list[Node]
    """onnxruntime follows CPU values to their readers, and crashes at one that is hidden from the provider.

    These nodes make such values, the nearest first. Hiding them too avoids the crash.
    """


def shape_work(graph: Graph, kernels: Mapping[Node, Kernel], types: Mapping[str, str], hidden: Set[Node]) -> ShapeWork:
    """A node stays when a CPU value reaches it and nothing that it reads is better off on the GPU.

    The provider is not shown the `hidden` nodes, and takes their outputs for inputs of the graph.
    """
    inputs = graph.inputs | {name for node in hidden for name in node.outputs if name}
    on_cpu: set[str] = set()
    preferred = set()

    def suits_cpu(name: str, wanted_on_cpu: bool) -> bool:
        if types.get(name, "").startswith(_SLOW_ON_CPU):
            return False
        initializer = graph.initializer(name)
        if name in inputs or (initializer and initializer.elements <= _SMALL_ELEMENTS):
            return True
        return name in on_cpu and not wanted_on_cpu

    for node in graph.order:
        if node in hidden:
            continue
        kernel = kernels.get(node)
        if on_cpu and not on_cpu.isdisjoint(node.reads()):
            if kernel is None:
                on_cpu.update(filter(None, node.outputs))
            elif all(suits_cpu(name, index in kernel.cpu_inputs) for index, name in enumerate(node.inputs)):
                preferred.add(node)
                on_cpu.update(filter(None, node.outputs))
        if kernel and kernel.cpu_outputs:
            on_cpu.update(name for index, name in enumerate(node.outputs) if name and index in kernel.cpu_outputs)
    wanted, causes = on_cpu & {name for node in hidden for name in node.reads()}, []
    for node in reversed(graph.order) if wanted else ():
        if not wanted.isdisjoint(node.outputs):
            causes.append(node)
            wanted |= on_cpu.intersection(node.reads())
    return ShapeWork(preferred, causes)
