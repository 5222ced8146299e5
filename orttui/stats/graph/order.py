"""The orders in which the partitioner walks a graph's nodes, and visits one node's subgraphs."""

from collections.abc import Container, Sequence
from itertools import count
from typing import Protocol, TypeVar

_MASK = 2**64 - 1
_MULTIPLIER = 0xC6A4A7935BD1E995
_SEED = 0xC70F6907
_UNRESERVED_BUCKETS = 13


class Connected(Protocol):
    """What ordering needs to know of a node."""

    @property
    def label(self) -> str: ...

    @property
    def outputs(self) -> Sequence[str]: ...

    def reads(self) -> Sequence[str]: ...


N = TypeVar("N", bound=Connected)


class CycleError(Exception):
    """Its argument is the label of a node on a cycle, or fed by one."""


def topological_order(nodes: Sequence[N]) -> list[N]:
    """A depth-first search backwards from the nodes that feed no other.

    `nodes` are by node index. Among leaves, and among a node's producers, the highest goes first.
    """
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


def _mix(value: int) -> int:
    return value ^ (value >> 47)


def _string_hash(name: str) -> int:
    """64-bit MurmurHash2, which `std::hash<std::string>` is."""
    data = str(name).encode()
    state = _SEED ^ (len(data) * _MULTIPLIER & _MASK)
    for start in range(0, len(data), 8):
        block = data[start : start + 8]
        word = int.from_bytes(block, "little")
        if len(block) == 8:
            word = _mix(word * _MULTIPLIER & _MASK) * _MULTIPLIER & _MASK
        state = (state ^ word) * _MULTIPLIER & _MASK
    return _mix(_mix(state) * _MULTIPLIER & _MASK)


def _iteration_order(names: Sequence[str], buckets: int) -> list[str]:
    """A new entry goes before the others of its bucket, or first of all when its bucket is empty."""
    entries: list[tuple[int, str]] = []
    for name in names:
        bucket = _string_hash(name) % buckets
        place = next((index for index, entry in enumerate(entries) if entry[0] == bucket), 0)
        entries.insert(place, (bucket, name))
    return [name for _, name in entries]


def visiting_order(attributes: Sequence[str], with_graphs: Container[str]) -> list[str]:
    """ONNX Runtime walks a `std::unordered_map`, so the order is that of libstdc++'s hash table."""
    held = [name for name in attributes if name in with_graphs]
    if len(held) < 2:
        return held
    reserved = next(n for n in count(len(attributes)) if all(n % factor for factor in range(2, n)))
    created = [name for name in _iteration_order(attributes, reserved) if name in with_graphs]
    return _iteration_order(created, _UNRESERVED_BUCKETS)
