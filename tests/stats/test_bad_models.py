import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import ModelProto, TensorProto

from orttui.model.errors import OrttuiError
from orttui.stats.demo import make_demo
from orttui.stats.graph.model import load_model
from orttui.stats.partition.planner import make_plan
from orttui.stats.partition.releases import Release
from orttui.stats.session import SessionSetup
from tests.stats.models import chain, node, opened, save, subgraph, value


def nested(depth):
    model = ModelProto(ir_version=9)
    model.opset_import.add(version=17)
    graph = model.graph
    for _ in range(depth):
        graph = graph.node.add(op_type="If", output=["y"]).attribute.add(name="then_branch").g
    graph.name = "innermost"
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        (b"\x14\0\0\0ORTM\0\0", r"ORT format"),
        (b"name,1,2,3,4\n", "not an ONNX model"),
        (nested(200), "nested too deeply"),
    ],
    ids=["empty", "lfs", "ort", "text", "nested"],
)
def test_a_file_that_is_no_model_is_named_with_the_cause(tmp_path, content, message):
    (tmp_path / "m.onnx").write_bytes(content)
    with pytest.raises(OrttuiError, match=rf"m\.onnx: .*{message}"):
        opened(tmp_path / "m.onnx")


@pytest.mark.parametrize(("name", "message"), [("absent.onnx", "cannot read"), (".", "not a regular file")])
def test_a_path_that_is_no_file(tmp_path, name, message):
    with pytest.raises(OrttuiError, match=message):
        opened(tmp_path / name)


def test_a_model_cut_off_anywhere_in_its_graph_is_refused(tmp_path):
    path = chain(tmp_path / "m.onnx")
    whole = path.read_bytes()
    for length in range(1, whole.rindex(b"v3") + 3):
        path.write_bytes(whole[:length])
        with pytest.raises(OrttuiError, match="truncated"):
            opened(path)


@pytest.mark.parametrize(
    "nodes",
    [
        [node("Add", "x b", "a"), node("Neg", "a", "b"), node("Abs", "b", "y")],
        [node("Neg", "b", "a"), node("Neg", "a", "b"), node("Abs", "x", "y")],
        [node("If", "x", "y", then_branch=subgraph(node("Neg", "y", "a")))],
    ],
)
def test_a_cycle_is_refused(tmp_path, nodes):
    with pytest.raises(OrttuiError, match="cycle"):
        opened(save(tmp_path / "m.onnx", nodes))


@pytest.mark.parametrize(
    ("nodes", "opset", "guess"),
    [
        ([node("Mine", "x", "y", domain="custom")], 17, "has no operator Mine"),
        ([node("Mine", "x", "a", domain="custom"), node("Neg", "a", "y")], 17, "types of 1 node"),
        ([node("EPContext", "x", "y", domain="com.microsoft")], 17, "neither CUDA nor the CPU"),
        ([node("Neg", "x", "y")], 99, "opset 99"),
        ([node("Neg", "nowhere", "y")], 17, "nothing produces"),
        (
            [node("GroupQueryAttention", "x x x", "y", domain="com.microsoft", sliding_window_cache=1)],
            17,
            "depends on the GPU",
        ),
        ([node("MatMulNBits", "", "y", domain="com.microsoft", weight_prepacked=1)], 17, "depends on the GPU"),
    ],
)
def test_a_guess_is_never_called_exact(run_json, tmp_path, nodes, opset, guess):
    model = save(tmp_path / "m.onnx", nodes, [value("x", 10)], opset=opset)
    found = run_json("generate", model, "--check")[1]["check"]
    assert not found["exact"]
    assert guess in " ".join(found["guesses"])


@given(st.lists(st.tuples(st.integers(0, 2300), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_damaged_model_gives_a_plan_or_a_message(tmp_path, damage):
    path = make_demo(tmp_path)
    data = bytearray(path.read_bytes())
    for place, byte in damage:
        data[place] = byte
    path.write_bytes(data)
    with contextlib.suppress(OrttuiError):
        plan = make_plan(load_model(path), SessionSetup(), Release("1.32.0"))
        assert all(one.key.startswith(f"{one.label}_") for one in plan.nodes)


def test_external_data_outside_the_models_folder_is_a_guess(tmp_path):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4, 4], data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="../weights.bin")
    model = save(tmp_path / "m.onnx", [node("MatMul", "x w", "y")], initializers=[weight])
    assert "lies outside its folder" in opened(model).plan.guesses[0]
