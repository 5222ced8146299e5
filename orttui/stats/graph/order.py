"""ONNX Runtime's topological order: a depth-first search backwards from the nodes that feed no other."""

from collections.abc import Sequence

from orttui.stats.graph.graph import Node


class CycleError(Exception):
    """Its argument is the label of a node on a cycle, or fed by one."""


def topological_order(nodes: Sequence[Node]) -> list[Node]:
    """`nodes` are by node index. Among leaves, and among a node's producers, the highest goes first."""
    producer = {name: index for index, node in enumerate(nodes) for name in node.outputs}
    producer.pop("", None)
    sources = [sorted([producer[name] for name in node.reads() if name in producer]) for node in nodes]
    feeding = {index for indexes in sources for index in indexes}
    stack = [index for index in range(len(nodes)) if index not in feeding]
    entered, left = bytearray(len(nodes)), bytearray(len(nodes))
    order = []
    while stack:
        index = stack.pop()
        if index < 0:
            left[~index] = True
            order.append(nodes[~index])
        elif not entered[index]:
            entered[index] = True
            stack.append(~index)
            stack += sources[index]
        elif not left[index]:
            raise CycleError(nodes[index].label)
    if len(order) < len(nodes):
        raise CycleError(nodes[entered.index(0)].label)
    return order
