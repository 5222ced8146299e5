"""ONNX Runtime's own estimate: 1.5 x (initializers not yet charged + outputs of static shape)."""

from orttui.model.text import count
from orttui.stats.file.rows import Sizes
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.shapes import static_sizes
from orttui.stats.graph.model import Model
from orttui.stats.graph.tensors import size_in_bytes
from orttui.stats.partition.plan import Plan, Support
from orttui.stats.runtime.worker import Runtime


def estimate(model: Model, plan: Plan, runtime: Runtime) -> Generated:
    sizes, source = static_sizes(model, runtime)
    nodes = ((graph, node) for _, graph in model.graph.bottom_up() for node in graph.order)
    charged: set[str] = set()
    rows: dict[str, Sizes] = {}
    dynamic = 0
    for (graph, node), planned in zip(nodes, plan.nodes, strict=True):
        weights = {name: found for name in node.inputs if name not in charged and (found := graph.initializer(name))}
        if planned.support is Support.CUDA:
            charged.update(weights)
        weight_bytes = sum(size_in_bytes(*tensor) for tensor in weights.values())
        outputs = [sizes.get(graph, {}).get(name) for name in node.outputs if name]
        dynamic += None in outputs
        output_bytes = sum(filter(None, outputs))
        row = (0, weight_bytes, output_bytes, (weight_bytes + output_bytes) // 2)
        # Nodes with one key share a row; the larger cost is the safe one.
        rows[node.key] = max(row, rows.get(node.key, row), key=sum)
    notes = []
    if dynamic:
        notes.append(
            f"{count(dynamic, 'node')} with an output of no static shape, which counts as 0: real use is higher."
        )
    if dynamic and not source:
        notes.append("Shapes come from onnx alone, which does not know onnxruntime's contrib operators.")
    return Generated(plan, "estimate", rows, source, tuple(notes))
