"""Follows types through a model, to find each node's CUDA kernel."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import onnx.defs

from orttui.stats.graph.graph import Graph, Node, text
from orttui.stats.graph.model import Model
from orttui.stats.graph.tensors import type_name
from orttui.stats.partition.operators import Kernel, find_kernel, find_operator
from orttui.stats.partition.output_types import RULES, by_signature
from orttui.stats.partition.releases import Release

_Types = tuple[str | None, ...]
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


class _Found(NamedTuple):
    cuda: Kernel | None
    assumed: bool
    on_cpu: bool
    cuda_only: bool


class Lookup:
    def __init__(self, model: Model, release: Release) -> None:
        self._version = release.listed_version
        self.kernels: dict[Node, Kernel] = {}
        self.types: dict[Graph, dict[str, str]] = {}
        self.unknown_operators: list[Node] = []
        self.unknown_types: list[Node] = []
        self.without_cpu_kernel: set[Node] = set()
        """For these types; the CPU may still run them through casts."""
        self.cuda_only: set[Node] = set()
        self._opsets = model.opsets
        # Few combinations recur, however large the model.
        self._signature = cache(self._by_signature)
        self._kernel = cache(self._find_kernels)
        self._walk(model.graph, {}, [])

    def _by_signature(self, domain: str, op_type: str, inputs: _Types, count: int) -> list[str] | None:
        operator = find_operator(self._version, domain, op_type, self._opsets.get(domain))
        return operator and by_signature(operator, inputs, count)

    def _find_kernels(self, domain: str, op_type: str, inputs: _Types, outputs: _Types) -> _Found:
        if (operator := find_operator(self._version, domain, op_type, self._opsets.get(domain))) is None:
            return _Found(None, False, False, False)
        cuda, assumed = find_kernel(operator, operator.cuda, inputs, outputs)
        cpu, cpu_assumed = find_kernel(operator, operator.cpu, inputs, outputs)
        through_casts = operator.cpu and "float16" in (*inputs, *outputs)
        return _Found(cuda, assumed, bool(cpu and not cpu_assumed), bool(cuda and not cpu and not through_casts))

    def _walk(self, graph: Graph, outer: dict[str, str], passed: Sequence[str | None]) -> list[str]:
        """Returns the types of the graph's outputs."""
        proto = graph.proto
        types = self.types[graph] = {name: outer.get(name, "") for name in graph.outer_names}
        for index, value in enumerate(proto.input):
            types[text(value.name)] = type_name(value.type) or "".join(filter(None, passed[index : index + 1]))
        types.update((name, tensor.type) for name, tensor in graph.initializers.items())
        declared = graph.declared
        for node in graph.order:
            inputs = tuple([types.get(name, "") if name else None for name in node.inputs])
            outputs = self._signature(node.domain, node.op_type, inputs, len(node.outputs))
            if outputs is None:
                self.unknown_operators.append(node)
                outputs = [""] * len(node.outputs)
            if node.subgraphs:
                outputs = self._through_subgraphs(node, types, inputs, outputs)
            for name, found in zip(node.outputs, outputs, strict=True):
                if not found and node.op_type in RULES:
                    found = RULES[node.op_type](node, inputs)
                types[name] = found or (type_name(declared[name].type) if name in declared else "")
            results = tuple([types[name] if name else None for name in node.outputs])
            kernel, assumed, on_cpu, cuda_only = self._kernel(node.domain, node.op_type, inputs, results)
            if kernel:
                self.kernels[node] = kernel
            if not on_cpu:
                self.without_cpu_kernel.add(node)
            if cuda_only:
                self.cuda_only.add(node)
            if assumed:
                self.unknown_types.append(node)
        return [types.get(text(value.name)) or type_name(value.type) for value in proto.output]

    def _through_subgraphs(self, node: Node, types: dict[str, str], inputs: _Types, outputs: list[str]) -> list[str]:
        for graph in node.subgraphs:
            passed: Sequence[str | None] = ()
            if node.op_type == "Loop":
                passed = ("int64", "bool", *inputs[2:])
            elif node.op_type == "Scan":
                passed = inputs[-len(graph.proto.input) :]
            results = self._walk(graph, types, passed)[node.op_type == "Loop" :]
            if node.op_type in ("If", "Loop", "Scan") and len(results) == len(outputs):
                outputs = [known or found for known, found in zip(outputs, results, strict=True)]
        return outputs
