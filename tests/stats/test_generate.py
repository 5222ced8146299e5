import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy
import pytest
from onnx import TensorProto, numpy_helper

from orttui.model.errors import OrttuiError
from orttui.model.machine import Gpu
from orttui.stats.file.stats_file import read_stats
from orttui.stats.generate.estimate import with_all_weights
from orttui.stats.generate.recipe import Recipe, origin_of, parse_inputs
from tests.stats.models import BOOL, HALF, chain, decoder, encoder, matmuls, node, opened, save, subgraph, value

COLLECT = """
import sys, numpy, onnxruntime as ort
options = ort.SessionOptions()
options.graph_optimization_level = getattr(ort.GraphOptimizationLevel, sys.argv[2])
options.add_session_config_entry("session.collect_node_memory_stats_to_file", sys.argv[3])
options.add_session_config_entry("session.disable_prepacking", "1")
ort.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"]).run(None, dict(numpy.load("feed.npz")))
"""


def test_uniform_stats_go_sorted_into_a_unique_file_named_in_the_setting(run_json, beam_search):
    (_, first), (_, second) = run_json("generate", beam_search[0]), run_json("generate", beam_search[0])
    assert first["path"] != second["path"]
    assert Path(first["path"]).is_absolute()
    assert first["settings"] == {"large": f"120,{first['path']}", "offload": f"30,{first['path']}"}
    rows = Path(first["path"]).read_text().splitlines()[2:]
    assert (len(rows), first["total_bytes"]) == (60, 61_440)
    assert rows == sorted(rows, key=lambda row: row.split(",")[0])
    assert run_json("check", beam_search[0], first["path"])[0] == 0


def test_stats_that_only_serve_a_check_leave_no_file(run_json, tmp_path, private_folders):
    options = ["--node-bytes", 2048, "--large-factor", 3, "--offload-factor", 0.25, "--graph", "basic"]
    _, made = run_json("generate", chain(tmp_path / "m.onnx"), "--check", *options)
    assert (made["path"], made["large_limit_kb"], made["offload_limit_kb"]) == (None, 24, 2)
    assert [one["standing"] for one in made["check"]["thresholds"][:2]] == ["holds", "holds"]
    assert list(private_folders.iterdir()) == []


def test_replacing_shows_the_difference_and_never_hits_a_model(run, tmp_path):
    model, stats = chain(tmp_path / "m.onnx"), tmp_path / "stats.csv"
    stats.write_text("old_1,5,0,0,0\n")
    assert "- old_1,5,0,0,0" in run("generate", model, "-o", stats).stderr
    assert (tmp_path / "stats.csv.bak").read_text() == "old_1,5,0,0,0\n"
    with pytest.raises(OrttuiError, match="will not be replaced"):
        run("generate", model, "-o", model)


def test_only_contents_that_git_does_not_hold_get_a_backup(run_json, tmp_path):
    def backup(node_bytes):
        return run_json("generate", model, "--graph", "raw", "--node-bytes", node_bytes, "-o", stats)[1]["backup"]

    model, stats = chain(tmp_path / "m.onnx"), tmp_path / "stats.csv"
    backup(1)
    for words in ("init -q", "add stats.csv", "-c user.name=a -c user.email=a@example.com commit -qm stats"):
        subprocess.run(["git", *words.split()], check=True)
    assert (backup(2), list(tmp_path.glob("*.bak*"))) == (None, [])
    edited = stats.read_bytes()
    assert Path(backup(3)).read_bytes() == edited


@pytest.mark.parametrize(("level", "setting"), [("raw", "ORT_DISABLE_ALL"), ("basic", "ORT_ENABLE_BASIC")])
def test_keys_and_costs_equal_those_that_onnxruntime_writes(shared, tmp_path, level, setting):
    path = shared / "models" / "gpt2_past_one_layer.onnx"
    numpy.savez("feed.npz", input_ids=numpy.ones((1, 3), "int64"), past_0=numpy.ones((2, 1, 2, 2, 2), "float32"))
    subprocess.run([sys.executable, "-c", COLLECT, path, setting, tmp_path / "own.csv"], check=True)
    own, model = read_stats(tmp_path / "own.csv").rows, opened(path, level)
    assert model.generate(Recipe()).rows.keys() == own.keys()
    assert model.generate(Recipe("measured", inputs=parse_inputs([Path("feed.npz")]))).rows == with_all_weights(
        own, model.plan
    )


@pytest.mark.parametrize(
    ("name", "not_run"),
    [
        ("attention_mask2d_fp32", 0),
        ("bert_toy_optimized", 0),
        ("cpu_if", 1),
        ("dummy_t5", 0),
        ("gpt2_past_one_layer", 0),
        ("mnist", 0),
        ("scan_1", 0),
        ("three_layer_nested_subgraph_v2", 3),
        ("tiny_gpt2_beamsearch", 0),
        ("tiny_gpt2_greedysearch_with_init_decoder", 0),
        ("tiny_gpt2_sampling", 0),
    ],
)
def test_each_shared_model_is_measured_out_of_the_box_under_our_keys(shared, name, not_run):
    model = opened(shared / "models" / f"{name}.onnx", "basic")
    measured = model.generate(Recipe("measured"))
    assert len(model.check_generated(measured).missing) == not_run
    assert not any("moved" in note or "left out" in note for note in measured.notes)
    assert measured.runtime.endswith("(bundled), CPUExecutionProvider")


def test_shapes_values_and_test_data_set_the_measured_sizes(run_json, tmp_path):
    model = save(tmp_path / "m.onnx", [node("Neg", "x", "y")], [value("x", shape=["n", 4])])
    for number, rows in enumerate([64, 256]):
        (folder := tmp_path / "data" / f"test_data_set_{number}").mkdir(parents=True)
        tensor = numpy_helper.from_array(numpy.ones((rows, 4), "float32"))
        (folder / "input_0.pb").write_bytes(tensor.SerializeToString())
    given = [
        ("--shape", "x=32x4"),
        ("--dim", "n=128"),
        ("--value", f"x={[[1] * 4] * 16}"),
        ("--inputs", "data"),
    ]
    totals = [run_json("generate", model, "--mode", "measured", *words)[1]["total_bytes"] for words in given]
    assert totals == [rows * 4 * 4 * 2 for rows in (32, 128, 16, 256)]


@pytest.mark.parametrize(
    ("shape", "words", "message"),
    [
        (None, [], r"needed and can't be made up: x \(float of unknown shape\)"),
        ([2], ["--shape", "xx=2"], "no input 'xx'.*x"),
        ([2], ["--shape", "x=two"], "write it like"),
        ([2], ["--value", "x=two"], "does not suit"),
        ([2], ["--shape", "x=3"], r"shape \[3\] does not suit the input x \(float\[2\]\)"),
        (["n", "m"], ["--shape", "x=999999999x999999"], "more than the free memory"),
        ([2], ["--inputs", "m.onnx"], "not an .npz"),
        ([2], ["--inputs", "."], "no input_N.pb"),
    ],
)
def test_inputs_that_will_not_do_are_named(run, tmp_path, shape, words, message):
    model = save(tmp_path / "m.onnx", [node("Neg", "x", "y")], [value("x", shape=shape)])
    with pytest.raises(OrttuiError, match=message):
        run("generate", model, "--mode", "measured", *words)


def test_the_cpus_casts_do_not_change_the_measured_keys(tmp_path):
    nodes = [node("Sin", "x", "a", "named"), node("Cos", "a", "b")]
    model = opened(save(tmp_path / "m.onnx", nodes, [value("x", HALF)]), "basic")
    measured = model.generate(Recipe("measured"))
    assert measured.rows.keys() == {one.key for one in opened(tmp_path / "m.onnx").plan.nodes}
    assert any("2 rows moved" in note for note in measured.notes)


def test_a_run_that_fails_on_cuda_is_repeated_on_the_cpu_and_says_so(cuda_provider, tmp_path):
    weight = numpy_helper.from_array(numpy.ones((1, 1, 1, 1), "float32"), "w")
    path = save(tmp_path / "m.onnx", [node("Conv", "x w", "y")], [value("x", shape=[1, 1, 2, 2])], None, [weight])
    measured = opened(path, gpus=lambda: [Gpu(0, "without cuDNN")]).generate(Recipe("measured"))
    assert (len(measured.rows), measured.runtime.endswith("CPUExecutionProvider")) == (1, True)
    assert measured.notes[0].startswith("On CUDA it failed")


def test_a_branch_that_did_not_run_is_estimated_only_on_request(tmp_path):
    branches = {
        "then_branch": subgraph(node("Neg", "x", "a")),
        "else_branch": subgraph(node("Abs", "x", "b")),
    }
    model = opened(save(tmp_path / "m.onnx", [node("If", "c", "y", **branches)], [value("x"), value("c", BOOL, [])]))
    plain, filled = model.generate(Recipe("measured")), model.generate(Recipe("measured", fill=True))
    assert [filled.rows[key] for key in filled.rows.keys() - plain.rows.keys()] == [(0, 0, 32, 16)]
    assert "estimated, not measured" in filled.notes[-1]


def test_raw_work_needs_no_external_weights_and_the_rest_says_so(run, run_json, tmp_path):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[4, 10**9], data_location=TensorProto.EXTERNAL)
    weight.external_data.add(key="location", value="absent.bin")
    model = save(tmp_path / "m.onnx", [node("MatMul", "x w", "y")], initializers=[weight])
    _, made = run_json("generate", model, "--mode", "estimate", "-o", "stats.csv")
    assert made["total_bytes"] == 1.5 * (16 + 8) * 10**9
    status, found = run_json("check", model, "stats.csv")
    assert (status, "absent.bin is missing" in found["warnings"][0]) == (0, True)
    for words in (["--graph", "basic"], ["--mode", "measured"]):
        with pytest.raises(OrttuiError, match=r"absent\.bin is missing"):
            run("generate", model, *words)


def test_measured_rows_hold_the_weights_that_the_cpu_prepacks_or_casts(tmp_path):
    for path in (matmuls(tmp_path / "m.onnx"), decoder(tmp_path / "decoder.onnx")):
        model = opened(path, "basic")
        ledger = model.check_generated(model.generate(Recipe("measured"))).ledger
        assert all(cost >= weights for cost, weights in zip(ledger.costs, model.plan.weights.brought, strict=True))
        assert ledger.needed >= model.plan.weights.bytes_before[-1] > 30_000


def test_an_estimate_works_out_computed_shapes(run_json, tmp_path):
    model = encoder(tmp_path / "m.onnx")
    _, blind = run_json("generate", model, "--mode", "estimate", "--graph", "raw", "-o", "blind.csv")
    assert "Give sizes (--dim) for batch, sequence" in blind["warnings"][0]
    assert "knew no size" in run_json("check", model, "blind.csv", "--graph", "raw")[1]["warnings"][0]
    _, made = run_json("generate", model, "--mode", "estimate", "--graph", "raw", "--shape", "ids=2x50")
    rows = {key.rpartition("_")[0]: sizes for key, sizes in read_stats(Path(made["path"])).rows.items()}
    assert made["warnings"] == []
    assert rows["/encoder/layer.2/Reshape_1"][2] == rows["/encoder/layer.2/Softmax"][2] == 2 * 50 * 64 * 4


@pytest.mark.parametrize(
    ("given", "sizes"),
    [
        ([], "sequence_length=4 total_sequence_length=4 past_sequence_length=0"),
        (["sequence_length=1", "past_sequence_length=30"], "total_sequence_length=31"),
        (["sequence_length=8", "total_sequence_length=20"], "past_sequence_length=12"),
    ],
)
def test_a_decoders_cache_gets_sizes_that_run(tmp_path, given, sizes):
    measured = opened(decoder(tmp_path / "m.onnx")).generate(Recipe("measured", inputs=parse_inputs(dims=given)))
    assert set(measured.made_up) == {"batch_size=1", *sizes.split()}
    assert len(measured.rows) == len(measured.plan.nodes)


def test_a_decoder_that_does_not_run_gets_one_short_message(run, tmp_path):
    with pytest.raises(OrttuiError, match=r"past_key_values.0.key \(.*\) and 5 like it") as raised:
        run("generate", decoder(tmp_path / "m.onnx"), "--graph", "raw", "--mode", "measured", "--dim", "kv_cache_dim=7")
    assert len(str(raised.value)) < 1000


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--mode estimate --node-bytes 1024", "need the mode uniform"),
        ("--mode uniform --dim batch=2", "need the mode estimate or measured"),
        ("--mode estimate --value x0=1", "need the mode measured"),
        ("--mode estimate --dim batch=2 --dim batch=3", "batch is given twice"),
        ("--mode estimate --dim batch=2 --shape x0=3x8", "batch is given as 2 as a dimension, but as 3 in x0"),
        ("--mode measured --inputs feed.npz --shape x0=3x8", r"given the shape \(3, 8\), but has \(5, 8\)"),
        ("--mode measured --inputs feed.npz --dim batch=2", "but as 5 in x0"),
        ("--mode measured --inputs feed.npz --value x0=1", "x0 is given twice"),
        ("--graph raw --free-dim batch=2", "optimisation off ignores free-dimension overrides"),
        ("--free-dim bach=2", "Did you mean batch"),
    ],
)
def test_options_that_conflict_are_refused(run, tmp_path, words, message):
    numpy.savez("feed.npz", x0=numpy.ones((5, 8), "float32"))
    level = [] if "--free-dim" in words else ["--graph", "raw"]
    with pytest.raises(OrttuiError, match=message):
        run("generate", matmuls(tmp_path / "m.onnx", 8), *level, *words.split())


def test_regenerating_starts_from_what_the_file_records(run, run_json, tmp_path):
    model, stats = encoder(tmp_path / "m.onnx"), tmp_path / "stats.csv"
    run(
        "generate",
        model,
        "-o",
        stats,
        *["--mode", "estimate", "--graph", "basic", "--dim", "batch=2", "--dim", "sequence=16"],
    )
    first = stats.read_bytes()
    assert b"\n# orttui: mode=estimate graph=basic onnxruntime=1.32.0 dim=batch=2 dim=sequence=16\n" in first
    run("generate", model, "-o", stats)
    assert stats.read_bytes() == first
    _, made = run_json("generate", model, "-o", stats, "--dim", "sequence=32")
    assert (made["mode"], made["graph"], made["origin"]["dims"]) == ("estimate", "basic", {"batch": 2, "sequence": 32})
    status, found = run_json("check", model, stats, "--rewrite")
    assert (status, found["graph"], found["origin"]) == (0, "basic", made["origin"])


@pytest.mark.parametrize("form", ["{}", "{},,,,\r", '"{}";;;;', "\ufeff{}", "#name\r{}\ra_1,1,0,0,0"])
def test_the_comment_keeps_odd_names_and_survives_a_spreadsheet(tmp_path, form):
    model = opened(chain(tmp_path / "m.onnx"))
    inputs = parse_inputs([tmp_path / "my, data;.npz"], ['a "b"=2x3'], ["é n=4"], ["v=[[1,2]]", "t=a b"])
    recipe = Recipe("measured", inputs=inputs, fill=True)
    origin = replace(model.generate(Recipe()).origin, recipe=recipe)
    (tmp_path / "stats.csv").write_text(form.format(origin.comment(model.plan.model)) + "\n", encoding="utf-8")
    assert origin_of(tmp_path / "stats.csv", model.plan.model) == origin
