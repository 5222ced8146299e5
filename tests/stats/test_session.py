"""The user's own onnxruntime and session options, and a model's layers."""

import sys

import pytest
from onnx import TensorProto

from orttui.model.errors import OrttuiError
from orttui.stats.check.groups import by_layer, limit_for_layers
from orttui.stats.generate.recipe import Recipe
from orttui.stats.session import LAYER_SETTING_NAME, LAYER_SETTINGS, SETTING_NAME
from tests.stats.models import (
    FLOAT,
    LONG,
    chain,
    checkout,
    decoder,
    encoder,
    fake_onnxruntime,
    matmuls,
    node,
    opened,
    save,
    value,
)

RAW = ("--graph", "raw")


def test_the_version_comes_from_the_python_then_the_build_then_the_checkout(tmp_path, monkeypatch):
    model, root = chain(tmp_path / "m.onnx"), tmp_path / "ort"
    checkout(root, "1.24.0")
    build = fake_onnxruntime(root / "build", "__version__ = '1.26.0'\nget_available_providers = list")
    assert opened(model).plan.release.source == "bundled"
    assert opened(model, source_root=root).plan.release.version == "1.24.0"
    assert opened(model, build_folder=build).plan.release.version == "1.26.0"
    monkeypatch.setenv("PYTHONPATH", str(build))
    assert opened(model, source_root=root, python=sys.executable).plan.release.version == "1.26.0"


@pytest.mark.parametrize(
    ("version", "cache", "level", "guess"),
    [
        ("1.23.2", "", "raw", "only onnxruntime 1.24.4 to 1.32.0 are checked"),
        ("1.40.0", "", "raw", "1.40.0 is taken for 1.32.0"),
        ("1.24.0", "onnxruntime_CUDA_MINIMAL:BOOL=ON", "raw", "fewer kernels"),
        ("1.24.0", "", "basic", "1.32.0 optimised the graph, and 1.24.0 may do otherwise"),
    ],
)
def test_what_is_not_checked_is_not_exact(tmp_path, version, cache, level, guess):
    checkout(tmp_path, version)
    (tmp_path / "CMakeCache.txt").write_text(f"A:BOOL=ON\n{cache}\n")
    (only,) = opened(chain(tmp_path / "m.onnx"), level, build_folder=tmp_path).plan.guesses
    assert guess in only


def test_the_setting_may_come_as_session_config_with_or_without_a_file(run, run_json, tmp_path):
    model = matmuls(tmp_path / "m.onnx")
    _, found = run_json("check", model, "--session-config", f"{SETTING_NAME}=800,")
    assert [found[key] for key in ("stats", "graph", "cuda_nodes", "exact")] == [None, "basic", 2, True]
    run("generate", model, "--mode", "uniform", "-o", "stats.csv", *RAW)
    _, found = run_json("check", model, "--session-config", f"{SETTING_NAME}=2,stats.csv", *RAW)
    assert (found["limit_bytes"], found["cuda_nodes"]) == (2048, 1)
    for words in (["stats.csv"], ["--limit", "1G"], ["--layers", "1"], ["--rewrite"]):
        assert run("check", model, "--session-config", f"{SETTING_NAME}=800,", *words).exit_code == 2
    checkout(tmp_path, "1.24.0")
    with pytest.raises(OrttuiError, match="refuses a setting with no stats file"):
        run("check", model, "--limit", "1G", *RAW)


def test_an_option_that_is_not_modelled_makes_a_guess(run, run_json, tmp_path):
    run("generate", model := chain(tmp_path / "m.onnx"), "-o", "stats.csv", *RAW)
    for entry, exact in {"session.disable_prepacking=1": True, "session.max_shape_override=x:[2,4]": False}.items():
        assert run_json("check", model, "stats.csv", "--session-config", entry, *RAW)[1]["exact"] is exact
    for rules in ("gpu", "cpu(=a)", "cpu(a);gpu(a)"):
        with pytest.raises(OrttuiError, match=LAYER_SETTING_NAME):
            run("check", model, "stats.csv", "--session-config", f"{LAYER_SETTING_NAME}={rules}")


def test_free_dimensions_change_the_graph_and_the_file_remembers_them(run, run_json, tmp_path):
    model = encoder(tmp_path / "m.onnx")
    run("generate", model, "--graph", "basic", "-o", "open.csv")
    sizes = ["--free-dim", "batch=2", "--free-dim", "sequence=8"]
    status, found = run_json("check", model, "open.csv", *sizes)
    assert (status, found["stale_reason"][:31]) == (1, "made with other session options")
    run("generate", model, *sizes, "-o", "fixed.csv")
    status, fixed = run_json("check", model, "fixed.csv")
    assert (status, fixed["nodes"]) == (0, found["nodes"])


def test_the_raw_graph_is_never_taken_silently(run, run_json, tmp_path):
    run("generate", model := encoder(tmp_path / "e.onnx"), "--mode", "uniform", "-o", "stats.csv", *RAW)
    assert "This is the raw graph" in run_json("check", model, "stats.csv")[1]["warnings"][0]
    assert run_json("check", model, "stats.csv", *RAW)[1]["warnings"] == []


def test_a_model_with_large_weights_gets_the_basic_graph_too(run_json, tmp_path):
    table = TensorProto(name="table", data_type=FLOAT, dims=[2**20, 2**8], data_location=TensorProto.EXTERNAL)
    table.external_data.add(key="location", value="table.bin")
    with (tmp_path / "table.bin").open("wb") as file:
        file.truncate(2**30)
    model = save(tmp_path / "m.onnx", [node("Gather", "table x", "y")], [value("x", LONG)], initializers=[table])
    assert run_json("generate", model)[1]["graph"] == "basic"


def test_the_two_layer_settings_exclude_each_other(run, tmp_path):
    both = [f"--session-config={name}=cpu(a)" for name in LAYER_SETTINGS]
    with pytest.raises(OrttuiError, match="together with"):
        run("check", chain(tmp_path / "m.onnx"), *both)


def test_a_tests_model_gets_raw_uniform_stats_and_any_other_an_ordinary_sessions_estimate(run, run_json, tmp_path):
    of_a_test, other = chain(checkout(tmp_path / "ort", "1.24.0") / "net.onnx"), encoder(tmp_path / "m.onnx")
    made = [run_json("generate", model)[1] for model in (of_a_test, other)]
    assert [(one["graph"], one["mode"]) for one in made] == [("raw", "uniform"), ("basic", "estimate")]
    run("generate", of_a_test, "--graph", "basic", "-o", read := of_a_test.with_name("net_stats.txt"))
    assert run_json("check", of_a_test, read)[1]["graph"] == "raw"
    (tmp_path / "foreign.csv").write_text("gone_1,1,2,3,4\n")
    assert "generate MODEL --graph basic --mode measured" in run("check", other, "foreign.csv").stdout


def test_cost_by_layer_and_by_operator(run, run_json, tmp_path):
    model = decoder(tmp_path / "m.onnx")
    run("generate", model, "--mode", "estimate", "--dim", "sequence_length=16", "-o", "stats.csv", *RAW)
    _, found = run_json("check", model, "stats.csv", "--by", "layer", *RAW)
    layers = found["groups"]
    assert [(one["name"], one["layer"]) for one in layers] == [
        ("before the layers", None),
        *((f"/model/layers.{i}/", i + 1) for i in range(3)),
        ("after the layers", None),
    ]
    assert layers[2]["weight_bytes"] == (128 + 64) * (32 + 4)
    operators = run_json("check", model, "stats.csv", "--by", "op", *RAW)[1]["groups"]
    assert (operators[0]["name"], operators[0]["nodes"]) == ("MatMulNBits", 7)
    for groups in (layers, operators):
        assert groups[-1]["running_bytes"] == sum(one["bytes"] for one in groups) == found["needed_bytes"]
        assert sum(one["weight_bytes"] for one in groups) == found["weight_bytes"]
    _, found = run_json("check", model, "stats.csv", "--layers", 2, *RAW)
    assert (found["limit_bytes"], found["cuda_layers"]) == (layers[2]["limit_kb"] * 1024, 2)
    assert found["cut_node"] == "/model/layers.2/attn/qkv_proj/MatMul_Q4"
    assert found["layer_assignment"]["value"].startswith("gpu(/model/layers.0/, /model/layers.1/); cpu(/model/layers.,")
    with pytest.raises(OrttuiError, match="has 3 layers"):
        run("check", model, "stats.csv", "--layers", 4, *RAW)


def test_a_layers_limit_is_the_smallest_that_holds_it(tmp_path):
    model = opened(encoder(tmp_path / "m.onnx"))
    ledger = model.check_generated(model.generate(Recipe(node_bytes=3000))).ledger
    groups = by_layer(ledger)
    for layers in (1, 2, 3):
        limit_kb = limit_for_layers(groups, layers)
        wanted = [
            i for i, node in enumerate(model.plan.nodes) if f"layer.{layers - 1}/" in node.name and ledger.supported[i]
        ]
        fits = [all(ledger.place(size * 1024).on_cuda[i] for i in wanted) for size in (limit_kb - 1, limit_kb)]
        assert fits == [False, True]


@pytest.mark.parametrize(
    ("names", "layers"),
    [
        ("/gpt2/h.0/a /gpt2/h.1/a /gpt2/h.10/a", "/gpt2/h.0/ /gpt2/h.1/ /gpt2/h.10/"),
        ("block0_up block0_down block1_up", "block0_ block1_"),
        ("enc.0.a enc.1.a dec.0.a dec.1.a", "enc.0. enc.1. dec.0. dec.1."),
        ("MatMul_1 MatMul_2 Gemm_1_token_3 Gemm_2_token_4", ""),
    ],
)
def test_layers_are_read_from_the_names(tmp_path, names, layers):
    model = opened(chain(tmp_path / "m.onnx", names.split()))
    groups = by_layer(model.check_generated(model.generate(Recipe())).ledger)
    assert [group.name for group in groups if group.layer] == layers.split()
