"""The real CUDA provider partitions here, over a stand-in for the CUDA runtime."""

import pytest
from onnx import TensorProto, helper

from tests.stats.models import (
    BOOL,
    HALF,
    chain,
    checkout,
    decoder,
    encoder,
    fake_onnxruntime,
    node,
    opened,
    recurrent,
    save,
    subgraph,
    value,
)

UNIFORM = ("--graph", "raw", "--mode", "uniform")


def test_a_cpu_fallback_is_not_verified(run, run_json, tmp_path):
    model = chain(tmp_path / "m.onnx")
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    # At this limit nothing is predicted on CUDA, so a fallback would look like agreement.
    status, found = run_json("verify", model, "stats.csv", "--limit-kb", 0)
    assert (status, found["status"], found["verified"], found["cuda_nodes"]) == (
        2,
        "unavailable",
        False,
        None,
    )
    assert "CUDA provider" in found["reason"]


def test_a_package_without_cuda_says_so(run, tmp_path):
    source = "__version__ = '1.24.0'\nget_available_providers = lambda: ['CPUExecutionProvider']"
    model = opened(chain(tmp_path / "m.onnx"), build_folder=fake_onnxruntime(tmp_path / "build", source))
    (tmp_path / "stats.csv").touch()
    result = model.verify(model.check(tmp_path / "stats.csv"), 1)
    assert (result.status, result.reason) == (
        "unavailable",
        "This onnxruntime was built without the CUDA provider.",
    )


def test_the_log_is_shown_beside_the_prediction(cuda_provider, run, beam_search):
    result = run("verify", *beam_search, "--limit-kb", 5000)
    assert result.stdout.startswith("✓ verified: The CUDA provider took the 59 nodes")
    assert "capacity threshold at node: BeamSearch_gpt2" in " ".join(result.stdout.split())
    assert result.exit_code == 1  # the file is stale


@pytest.mark.parametrize("level", ["raw", "basic"])
@pytest.mark.parametrize(
    "name",
    [
        "bert_toy_optimized",
        "dummy_t5",
        "three_layer_nested_subgraph_v2",
        "tiny_gpt2_greedysearch_with_init_decoder",
    ],
)
def test_models_with_no_recording_are_predicted(cuda_provider, shared, tmp_path, name, level):
    model = opened(shared / "models" / f"{name}.onnx", level)
    keys = sorted({one.key for one in model.plan.nodes})
    (tmp_path / "stats.csv").write_text("".join(f"{key},{1000 + index},0,0,0\n" for index, key in enumerate(keys)))
    check = model.check(tmp_path / "stats.csv")
    result = model.verify(check, check.ledger.smallest_limit_kb * 2 // 3)
    assert (result.status, check.guesses(result.placement)) == ("verified", [])
    assert result.placement.offloaded > 0


def test_functions_that_only_the_cpu_inlines_keep_their_keys(cuda_provider, run, run_json, tmp_path):
    nodes = [node("Softmax", "x", "a", "softmax"), node("HardSwish", "a", "b"), node("Neg", "b", "y")]
    model = save(tmp_path / "m.onnx", nodes, [value("x", HALF)])
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    status, found = run_json("verify", model, "stats.csv", "--graph", "basic", "--limit-kb", 4)
    assert (status, found["cuda_nodes"]) == (0, 3)
    # Cut off, such a function comes back to CUDA in pieces, which no row charges.
    status, found = run_json("verify", model, "stats.csv", "--limit-kb", 2)
    assert (status, found["status"], found["predicted"]["exact"]) == (1, "differs", False)


def test_a_contrib_function_that_is_cut_off_is_a_guess(cuda_provider, run, run_json, tmp_path):
    inputs = [value("x", HALF), value("scale", shape=[4])]
    nodes = [node("Neg", "x", "a"), node("LayerNormalization", "a scale", "y")]
    model = save(tmp_path / "m.onnx", nodes, inputs, [value("y")], opset=12)
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    _, found = run_json("verify", model, "stats.csv", "--limit-kb", 2)
    assert (found["status"], found["predicted"]["exact"]) == ("differs", False)


def test_a_shared_dequantize_is_counted_once_for_each_reader(cuda_provider, run, run_json, tmp_path):
    nodes = [node("DequantizeLinear", "x s", "a", "dq"), node("Neg", "a", "b"), node("Add", "a b", "y")]
    scale = helper.make_tensor("s", TensorProto.FLOAT, [], [0.5])
    model = save(tmp_path / "m.onnx", nodes, [value("x", TensorProto.INT8)], initializers=[scale])
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    status, found = run_json("verify", model, "stats.csv", "--limit-kb", 9)
    assert (status, found["cuda_nodes"]) == (0, 4)


def test_offloading_a_node_that_only_cuda_can_run_is_foreseen(cuda_provider, run, run_json, tmp_path):
    nodes = [node("ComplexMul", "x x", "y", "product", domain="com.microsoft")]
    model = save(tmp_path / "m.onnx", nodes, [value("x", shape=[4, 2])], [value("y", shape=[4, 2])])
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    assert "only CUDA can run product: no session will open" in run("check", model, "stats.csv", "--limit-kb", 1).stdout
    status, found = run_json("verify", model, "stats.csv", "--limit-kb", 1)
    assert (status, found["status"]) == (1, "failed")


def test_a_file_that_onnxruntime_rejects_fails(cuda_provider, run, run_json, tmp_path):
    model, stats = chain(tmp_path / "m.onnx"), tmp_path / "a,b.csv"
    assert "holds a comma" in run("generate", model, "-o", stats).stdout
    stats.write_text(stats.read_text().replace(",", ";"))
    status, found = run_json("verify", model, stats, "--limit-kb", 9)
    assert (status, found["status"]) == (1, "failed")
    assert 'Invalid line in the file "a,b.csv"' in found["reason"]


@pytest.mark.parametrize("make", [encoder, decoder, recurrent])
def test_the_weights_that_the_provider_allocates_are_within_a_limit_that_holds(cuda_provider, run_json, tmp_path, make):
    model = make(tmp_path / "m.onnx")
    _, made = run_json("generate", model, "--graph", "basic", "--mode", "measured", "-o", "stats.csv")
    sizes = [f"--dim={word}" for word in made["origin"]["made_up"]]
    smallest = run_json("check", model, "stats.csv")[1]["smallest_limit_kb"]
    for limit_kb, expect in ((smallest * 3 // 2, "fits"), (smallest // 2, "offloads")):
        _, found = run_json("check", model, "stats.csv", "--limit", limit_kb, "--expect", expect, *sizes)
        status, real = run_json("verify", model, "stats.csv", "--limit", limit_kb)
        assert (found["thresholds"][-1]["standing"], status, real["copies"]) == ("holds", 0, found["copies"])
        assert found["weight_bytes"] <= real["allocated_bytes"] <= limit_kb * 1024


def test_the_printed_assignment_opens_and_a_plain_one_is_foreseen_to_crash(cuda_provider, run_json, tmp_path):
    model, name = decoder(tmp_path / "m.onnx"), "session.name_based_layer_assignment"
    assignment = run_json("check", model, "--layers", 2)[1]["layer_assignment"]
    status, real = run_json("verify", model, "--session-config", f"{name}={assignment['value']}")
    on_cuda = [node for node, _, provider in real["assigned"] if provider.startswith("CUDA")]
    assert (status, len(on_cuda), real["copies"]) == (0, assignment["cuda_nodes"], assignment["copies"])
    assert [node for node in on_cuda if "Attention" in node] == [
        f"/model/layers.{i}/attn/GroupQueryAttention" for i in (0, 1)
    ]
    assert not any("layers.2" in node or "lm_head" in node for node in on_cuda)
    plain = ["--session-config", f"{name}=cpu(layers.2/)"]
    assert "crashes on this assignment" in run_json("check", model, *plain)[1]["warnings"][0]
    assert run_json("verify", model, *plain)[1]["status"] == "failed"


def test_the_release_that_ran_is_verified_not_the_checkouts(cuda_provider, run, tmp_path):
    model = decoder(checkout(tmp_path / "ort", "1.24.0") / "m.onnx")
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    result = run("verify", model, "stats.csv", "--limit", "1M")
    assert (result.exit_code, "1.32.0 (which ran, not 1.24.0)" in result.stdout) == (0, True)


def test_the_first_difference_leads(cuda_provider, run, tmp_path):
    model, tuned = decoder(tmp_path / "m.onnx"), "ep.cuda.fpa_intb_gemm=1"
    run("generate", model, *UNIFORM, "-o", "stats.csv")
    said = run("verify", model, "stats.csv", "--limit", "1M", "--session-config", tuned, "-v").stdout
    assert said.startswith("✗ differs from the prediction: The first difference is at /model/layers.0/attn/qkv_proj/")
    assert "in its place. CUDA took" in " ".join(said.split())
    assert "ep.cuda.fpa_intb_gemm does to placement is not modelled" in said


LAYERING = "session.layer_assignment_settings"


@pytest.mark.parametrize("level", ["raw", "basic"])
@pytest.mark.parametrize(
    ("setting", "on_cpu"),
    [
        ("cpu(Embed); gpu(Block)", {"embed"}),
        ("cpu(Block1); gpu(Block)", {"block1", "block10"}),
        ("gpu(Block); cpu(Block1)", set()),
        ("CPU(=Block1)", {"block1"}),
        ("cpu(=Block1); gpu(Block)", set()),
        ("cpu(Head); cuda(Block)", {"choose", "then"}),
        ("npu(Embed)", set()),
    ],
)
def test_annotated_layers_go_where_the_provider_puts_them(cuda_provider, run_json, tmp_path, level, setting, on_cpu):
    def annotated(op_type, inputs, output, annotation, **attributes):
        made = node(op_type, inputs, f"{output}_out", output, **attributes)
        made.metadata_props.add(key="layer_ann", value=annotation)
        return made

    branches = {
        "then_branch": subgraph(annotated("Abs", "block10_out", "then", "")),
        "else_branch": subgraph(annotated("Exp", "block10_out", "else", "Block2")),
    }
    nodes = [
        annotated("Neg", "x", "embed", "Embed"),
        annotated("Tanh", "embed_out", "block1", "Block1"),
        annotated("Sigmoid", "block1_out", "block10", "Block10"),
        annotated("If", "c", "choose", "Head", **branches),
    ]
    model = save(tmp_path / "m.onnx", nodes, [value("x"), value("c", BOOL, [])])
    status, real = run_json("verify", model, "--graph", level, "--session-config", f"{LAYERING}={setting}")
    assert {name for name, _, provider in real["assigned"] if provider.startswith("CPU")} == on_cpu
    assert (status, real["predicted"]["exact"]) == (0, True)
