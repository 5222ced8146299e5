"""The demo's model, and a stats file that was made before the model's last change."""

from pathlib import Path

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from orttui.stats.file.rows import render
from orttui.stats.generate.recipe import Origin, Recipe
from orttui.stats.graph.graph import read_graph
from orttui.stats.partition.operators import listed_versions
from orttui.stats.session import SessionSetup
from orttui.system.files import write_atomic

_WIDTH, _BLOCKS = 64, 5
_TOKENS_IN_FILE = 640
DEMO_LIMIT_KB = 5000


def _node(op_type: str, name: str, *inputs: str, output: str = "", **attributes: GraphProto | int) -> NodeProto:
    return helper.make_node(op_type, inputs, [output or f"{name}_out"], name, None, None, None, **attributes)


def _branch(name: str, nodes: list[NodeProto]) -> GraphProto:
    return helper.make_graph(
        nodes, name, [], [helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)]
    )


def _model(*, changed: bool) -> ModelProto:
    """The change renames one value and adds a final normalisation."""
    nodes, value = [], "tokens"
    for block in range(_BLOCKS):
        name = f"block{block}"
        activation = f"{name}_activated" if changed and block == 3 else f"{name}_relu_out"
        nodes += [
            _node("MatMul", f"{name}_up", value, "weight"),
            _node("Add", f"{name}_bias", f"{name}_up_out", "bias"),
            _node("Relu", f"{name}_relu", f"{name}_bias_out", output=activation),
            _node("MatMul", f"{name}_down", activation, "weight"),
            _node("Add", f"{name}_skip", f"{name}_down_out", value),
        ]
        value = f"{name}_skip_out"
    refine = _branch("refine", [_node("MatMul", "refine", value, "weight"), _node("Tanh", "squash", "refine_out")])
    keep = _branch("keep", [_node("Neg", "negate", value)])
    nodes += [
        _node("Size", "count", value),
        _node("Greater", "is_long", "count_out", "long_from"),
        _node("If", "choose", "is_long_out", then_branch=refine, else_branch=keep),
    ]
    if changed:
        nodes.append(_node("LayerNormalization", "final_norm", "choose_out", "bias"))
    nodes.append(_node("Softmax", "scores", nodes[-1].output[0]))
    weights = [
        helper.make_tensor("weight", TensorProto.FLOAT, [_WIDTH, _WIDTH], [1 / _WIDTH] * _WIDTH**2),
        helper.make_tensor("bias", TensorProto.FLOAT, [_WIDTH], [0.5] * _WIDTH),
        helper.make_tensor("long_from", TensorProto.INT64, [], [_WIDTH]),
    ]
    ends = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [_TOKENS_IN_FILE, _WIDTH])
        for name in ("tokens", "scores_out")
    ]
    graph = helper.make_graph(nodes, "demo", ends[:1], ends[1:], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def _restore(path: Path, data: bytes) -> None:
    """A needless write would make every open panel read the file again."""
    if not path.is_file() or path.read_bytes() != data:
        write_atomic(path, data, durable=False)


def make_demo(folder: Path) -> Path:
    """Returns the model; its stats file lies beside it."""
    activation, weight = _TOKENS_IN_FILE * _WIDTH * 4, _WIDTH * _WIDTH * 4
    sizes = {
        "MatMul": (0, weight, activation, activation // 2),
        "Size": (0, 0, 8, 0),
        "Greater": (0, 8, 1, 0),
    }
    before = read_graph(_model(changed=False).graph)
    rows = {node.key: sizes.get(node.op_type, (0, 0, activation, 0)) for node in before.all_nodes()}
    model = folder / "demo_encoder.onnx"
    _restore(model, _model(changed=True).SerializeToString())
    origin = Origin(Recipe("estimate"), SessionSetup(), listed_versions()[0]).comment(model)
    _restore(folder / "demo_encoder_node_stats.txt", render(rows, [origin]))
    return model
