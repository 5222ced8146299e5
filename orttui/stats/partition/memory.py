"""What a placement puts on the GPU, and what it moves between the CPU and the GPU."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate

from orttui.stats.graph.graph import Graph, Node
from orttui.stats.graph.tensors import size_in_bytes, static_bytes
from orttui.stats.partition.operators import Kernel
from orttui.stats.partition.placement import padding
from orttui.stats.partition.plan import KernelWorkspace, SharedWeight, Weights

_RECURRENT = ("RNN", "GRU", "LSTM")
# What a kernel allocates for itself. cuDNN's dropout state is 48 KiB a multiprocessor, of which 192 are allowed for.
_STATE_BYTES = {"GroupQueryAttention": 1024} | dict.fromkeys(_RECURRENT, 192 * 48 * 1024)
_CHUNK_ROWS, _UNCHUNKED_BYTES = 32768, 256 * 2**20


def _second_copy(graph: Graph, node: Node) -> int:
    """cuDNN keeps a recurrent node's weights in a layout of its own, with room for biases, beside the originals."""
    first, second = (graph.initializer(name) for name in [*node.inputs, "", "", ""][1:3])
    if first is None or second is None:
        return 0
    biases = 2 * second.elements // max(1, node.number("hidden_size"))
    return size_in_bytes(first.type, first.elements + second.elements + biases)


def find_weights(graphs: Sequence[Graph], kernels: Mapping[Node, Kernel]) -> Weights:
    """`kernels` are those of the nodes that CUDA would take."""
    readers: dict[tuple[Graph, str], list[tuple[int, Graph]]] = defaultdict(list)
    own: list[tuple[int, int]] = []
    state: dict[int, int] = {}
    start = 0
    for graph in graphs:
        owners = {name: owner for name in (*graph.initializers, *graph.outer_names) if (owner := graph.owner(name))}
        names = set(owners)
        for index, node in enumerate(graph.order, start):
            if node.op_type in _STATE_BYTES and node in kernels:
                state[index] = _STATE_BYTES[node.op_type]
            if names.isdisjoint(node.inputs) or not (kernel := kernels.get(node)):
                continue
            on_gpu = [name for position, name in enumerate(node.inputs) if position not in kernel.cpu_inputs]
            for name in names.intersection(on_gpu):
                readers[owners[name], name].append((index, graph))
            if node.op_type in _RECURRENT:
                own.append((index, _second_copy(graph, node)))
        start += len(graph.order)
    total = sum(size for _, size in own) + sum(
        initializer.bytes for graph in graphs for initializer in graph.initializers.values()
    )
    brought, unshared, padded = [0] * start, [0] * start, [0] * start
    alone: dict[int, int] = defaultdict(int)
    shared = []
    for (owner, name), read in readers.items():
        size, first = owner.initializers[name].bytes, read[0][0]
        if len(read) == 1:
            alone[first] += size
        if read[0][1] is read[-1][1]:
            own.append((first, size))
        else:
            shared.append(SharedWeight(size, list({graph: index for index, graph in reversed(read)}.values())))
            brought[first] += size
    for index, size in own:
        brought[index] += size
        unshared[index] += size
        padded[index] += padding(size)
    for index, size in state.items():
        padded[index] += size
    bytes_before, overhead_before = (list(accumulate(sizes, initial=0)) for sizes in (unshared, padded))
    return Weights(brought, dict(alone), state, bytes_before, overhead_before, shared, total)


def count_copies(graph: Graph, kernels: Mapping[Node, Kernel]) -> list[int]:
    """The Memcpy nodes that a session adds, for each number of nodes before the cut.

    A value is copied once, when one node has it on the GPU and another on the CPU.
    """
    first_on_gpu: dict[str, int] = {}
    last_reader: dict[str, int] = {}
    on_cpu: set[str] = set()
    for index, node in enumerate(graph.order):
        inputs, outputs = node.inputs, node.outputs
        if (kernel := kernels.get(node)) is None:
            on_cpu.update(inputs, outputs)
            continue
        if kernel.cpu_inputs:
            on_cpu.update(name for position, name in enumerate(inputs) if position in kernel.cpu_inputs)
            inputs = [name for position, name in enumerate(inputs) if position not in kernel.cpu_inputs]
        if kernel.cpu_outputs:
            on_cpu.update(name for position, name in enumerate(outputs) if position in kernel.cpu_outputs)
            outputs = [name for position, name in enumerate(outputs) if position not in kernel.cpu_outputs]
        for name in inputs:
            last_reader[name] = index
            if name not in first_on_gpu:
                first_on_gpu[name] = index
        for name in outputs:
            first_on_gpu[name] = index
    last_reader.update(dict.fromkeys(on_cpu, len(graph.order)))
    for name in ("", *graph.initializers):  # an initializer is duplicated when the session opens
        first_on_gpu.pop(name, None)
    changes = [0] * (len(graph.order) + 2)
    for name, first in first_on_gpu.items():
        changes[first + 1] += 1
        changes[last_reader.get(name, first) + 1] -= 1
    return list(accumulate(changes[:-1]))


def workspace_of(graph: Graph, node: Node, element: str) -> KernelWorkspace:
    """Of MatMulNBits: its whole weight as floats, or a chunk of the rows of a very large one."""
    rows, block = node.number("N"), max(1, node.number("block_size"))
    row_bytes = size_in_bytes(element, -(-node.number("K") // block) * block)
    has_group_index = any(node.inputs[4:5])
    if rows * row_bytes > _UNCHUNKED_BYTES and rows > 2 * _CHUNK_ROWS and not has_group_index:
        rows = _CHUNK_ROWS
    weights = sum(found.bytes for found in map(graph.initializer, node.inputs) if found)
    declared = graph.declared.get("".join(node.outputs[:1]))
    if declared is None or not declared.type.tensor_type.HasField("shape"):
        return KernelWorkspace(rows * row_bytes, weights, is_output_known=False)
    return KernelWorkspace(rows * row_bytes, weights + (static_bytes(declared.type) or 0), is_output_known=True)
