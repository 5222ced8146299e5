"""ONNX Runtime's own estimate: 1.5 x (initializers not yet charged + outputs of known shape)."""

from dataclasses import replace

from orttui.model.text import count
from orttui.stats.file.rows import Rows, Sizes
from orttui.stats.generate.feeds import FeedMaker
from orttui.stats.generate.generated import Generated
from orttui.stats.generate.recipe import Recipe
from orttui.stats.generate.shapes import ValueSizes, value_sizes
from orttui.stats.graph.model import Model
from orttui.stats.partition.plan import Plan, Support
from orttui.stats.runtime.worker import Runtime


def _rows(model: Model, plan: Plan, sizes: ValueSizes) -> tuple[dict[str, Sizes], int]:
    """Also counts the nodes with an output of unknown size."""
    nodes = ((graph, node) for _, graph in model.graph.bottom_up() for node in graph.order)
    charged: set[str] = set()
    rows: dict[str, Sizes] = {}
    unsized = 0
    for (graph, node), planned in zip(nodes, plan.nodes, strict=True):
        weights = {name: found for name in node.inputs if name not in charged and (found := graph.initializer(name))}
        if planned.support is Support.CUDA:
            charged.update(weights)
        weight_bytes = sum(tensor.bytes for tensor in weights.values())
        outputs = [sizes.get(graph, {}).get(name) for name in node.outputs if name]
        unsized += None in outputs
        output_bytes = sum(size.bytes for size in outputs if size)
        row = (0, weight_bytes, output_bytes, (weight_bytes + output_bytes) // 2)
        # Nodes with one key share a row; the larger cost is the safe one.
        rows[node.key] = max(row, rows.get(node.key, row), key=sum)
    return rows, unsized


def with_all_weights(rows: Rows, plan: Plan) -> dict[str, Sizes]:
    """Raises each row that holds less than what its node allocates on the GPU when the session opens."""
    raised = dict(rows)
    for node, brought in zip(plan.nodes, plan.weights.brought, strict=True):
        if brought and (row := raised.get(node.key)) and row[0] + row[1] < brought:
            raised[node.key] = (row[0], brought - row[0], *row[2:])
    for index, state in plan.weights.state.items():
        if row := raised.get(key := plan.nodes[index].key):
            raised[key] = (*row[:-1], max(row[-1], state))
    return raised


def estimate(raw: Model, model: Model, plan: Plan, recipe: Recipe, runtime: Runtime) -> Generated:
    inputs = recipe.used_inputs
    maker = FeedMaker(raw, inputs, plan.setup.free_dims)
    rows: dict[str, Sizes] = {}
    for given in maker.sizes() if inputs else [None]:
        sizes, source = value_sizes(model, runtime, given)
        found, unsized = _rows(model, plan, sizes)
        rows = {key: max(row, rows.get(key, row), key=sum) for key, row in found.items()}
    notes = list(maker.notes())
    if unsized:
        hint = "" if inputs or not maker.symbols else f" Give sizes (--dim) for {', '.join(sorted(maker.symbols))}."
        notes.append(
            f"{unsized:,} of {count(len(plan.nodes), 'node')} with an output of unknown size, which counts as 0: "
            f"real use is higher.{hint}"
        )
    if unsized and not source:
        notes.append("Shapes come from onnx alone, which does not know onnxruntime's contrib operators.")
    return Generated(
        plan, recipe, with_all_weights(rows, plan), source, tuple(notes), tuple(maker.made_up), unsized=unsized
    )


def estimate_without_a_file(model: Model, plan: Plan, runtime: Runtime) -> Generated:
    """What onnxruntime charges when the setting names no file. A known workspace replaces its safety margin."""
    sizes, source = value_sizes(model, runtime, None)
    rows, _ = _rows(model, plan, sizes)
    for key in (plan.nodes[index].key for index in plan.workspaces):
        rows[key] = (*rows[key][:-1], 0)
    if not source:
        plan = replace(plan, guesses=(*plan.guesses, "the sizes of outputs come from onnx, not from onnxruntime"))
    return Generated(plan, Recipe("estimate"), rows, source)
