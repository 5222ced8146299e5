"""Finds the shape computations that ONNX Runtime leaves on the CPU although CUDA has kernels for them."""

from collections.abc import Mapping

from orttui.stats.graph.graph import Graph, Node
from orttui.stats.partition.operators import Kernel

_SMALL_ELEMENTS = 100
_SLOW_ON_CPU = ("float16", "bfloat16", "float8e4", "float8e5", "float4")


def cpu_preferred(graph: Graph, kernels: Mapping[Node, Kernel], types: Mapping[str, str]) -> set[Node]:
    """A node stays when a CPU value reaches it and nothing that it reads is better off on the GPU."""
    on_cpu: set[str] = set()
    preferred = set()

    def suits_cpu(name: str, wanted_on_cpu: bool) -> bool:
        if types.get(name, "").startswith(_SLOW_ON_CPU):
            return False
        initializer = graph.initializer(name)
        if name in graph.inputs or (initializer and initializer.elements <= _SMALL_ELEMENTS):
            return True
        return name in on_cpu and not wanted_on_cpu

    for node in graph.order:
        kernel = kernels.get(node)
        if on_cpu and not on_cpu.isdisjoint(node.reads()):
            if kernel is None:
                on_cpu.update(filter(None, node.outputs))
            elif all(suits_cpu(name, index in kernel.cpu_inputs) for index, name in enumerate(node.inputs)):
                preferred.add(node)
                on_cpu.update(filter(None, node.outputs))
        if kernel and kernel.cpu_outputs:
            on_cpu.update(name for index, name in enumerate(node.outputs) if name and index in kernel.cpu_outputs)
    return preferred
