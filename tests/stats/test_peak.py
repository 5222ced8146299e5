"""The peak, what it does to a memory limit, and the code that opens the session."""

import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.errors import OrttuiError
from orttui.stats.check.arena import Arena
from orttui.stats.generate.recipe import parse_inputs
from orttui.stats.session import SETTING_NAME
from tests.stats.models import branches, decoder, encoder, matmuls, node, opened, save, value, weight

MIB = 2**20


def on_a_mebibyte(path, nodes):
    return opened(save(path, nodes, [value("x", shape=[512, 512])])).check(None)


def whole_peak(check):
    return check.peak(check.ledger.place(None))


def test_a_tensor_counts_only_until_its_last_reader(tmp_path):
    steps = [node("Neg", f"v{i}" if i else "x", f"v{i + 1}") for i in range(20)]
    in_a_row = on_a_mebibyte(tmp_path / "m.onnx", steps)
    assert (whole_peak(in_a_row).activation_bytes, in_a_row.ledger.needed) == (3 * MIB, 30 * MIB)
    kept = on_a_mebibyte(tmp_path / "m.onnx", [*steps, node("Sum", " ".join(f"v{i + 1}" for i in range(20)), "y")])
    assert whole_peak(kept).activation_bytes == 22 * MIB
    assert [kept.peak(kept.ledger.place(limit * MIB)).activation_bytes / MIB for limit in (0, 2, 7)] == [0, 2, 5]
    assert 7 * MIB < kept.peak(kept.ledger.place(kept.limit_kb_within(8 * MIB) * 1024)).bytes <= 8 * MIB


@given(st.lists(st.integers(-8, 40), max_size=60))
def test_the_arenas_chunks_never_overlap_and_freed_ones_are_used_again(requests):
    arena, chunks = Arena(), []
    for size in filter(None, requests):
        if size > 0:
            chunks.append(arena.take(size))
            assert size <= chunks[-1].size < 2 * size
        elif chunks:
            arena.give_back(chunks.pop(size % len(chunks)))
        cells = [cell for size, start in chunks for cell in range(start, start + size)]
        assert len(set(cells)) == len(cells) <= arena.held
    for chunk in chunks:
        arena.give_back(chunk)
    held = arena.held
    arena.take(max([1, *requests]))
    assert arena.held == max(1, held)


def test_a_convolution_adds_copies_of_its_tensors_unless_it_is_a_matrix_product(tmp_path):
    def tensors(size):
        conv = node("Conv", "x w", "y", pads=[size // 2] * 4)
        weights = [weight("w", 4, 4, size, size)]
        model = save(tmp_path / "m.onnx", [conv], [value("x", shape=[1, 4, 256, 256])], initializers=weights)
        return whole_peak(opened(model).check(None)).activation_bytes // MIB

    assert (tensors(1), tensors(3)) == (2, 4)


@pytest.mark.parametrize("sizes", ["--dim", "--free-dim"])
@pytest.mark.parametrize("memory", [[], ["--limit", "20M"]])
def test_the_estimate_covers_what_the_providers_allocator_takes(cuda_provider, run_json, tmp_path, sizes, memory):
    words = [sizes, "batch=16", sizes, "sequence=512", *memory]
    status, found = run_json("verify", encoder(tmp_path / "m.onnx"), *words)
    real = found["measured_peak"]
    assert (status, real["provider"]) == (0, "CUDAExecutionProvider")
    assert 4 * MIB < real["in_use_bytes"] <= real["bytes"] <= found["predicted"]["peak_bytes"] <= 1.5 * real["bytes"]


def test_without_a_gpu_the_peak_is_measured_on_the_cpu_and_nothing_is_verified(run, tmp_path):
    result = run("verify", matmuls(tmp_path / "m.onnx"), "--dim", "batch=1024")
    assert (result.exit_code, "MiB on the CPU" in result.stdout, "Peak, estimated" in result.stdout) == (2, True, True)
    assert "not measured, as no size is given for batch" in run("verify", "m.onnx").stdout


def test_memory_chooses_the_limit_that_keeps_the_most_on_the_gpu(run, run_json, tmp_path):
    model = save(
        tmp_path / "m.onnx", [node("Neg", f"v{i}", f"v{i + 1}") for i in range(20)], [value("v0", shape=[MIB])]
    )
    status, found = run_json("check", model, "--memory", "20M", "--expect", "fits", "--strict")
    assert (status, found["offloaded_nodes"], found["answer"][:17]) == (0, 0, "✓ The whole model")
    status, found = run_json("check", model, "--memory", "10M", "--expect", "fits")
    assert (status, found["cuda_nodes"], found["peak_bytes"] <= 10 * MIB) == (1, 1, True)
    # Typed as onnxruntime's limit, the same size would cut a model that fits.
    _, found = run_json("check", model, "--limit", "20M", "--snippet", "python")
    assert (found["offloaded_nodes"], found["fit"]["cuda_nodes"]) == (17, 20)
    assert f"'{found['smallest_limit_kb']},'" in found["snippet"]
    assert "'20480,'" in run("check", model, "--limit", "20M", "--expect", "offloads", "--snippet", "python").stdout


def test_a_decoder_that_fits_is_opened_without_the_setting_that_would_offload_its_attention(run_json, tmp_path):
    sizes = ["batch_size=1", "sequence_length=8", "past_sequence_length=4096", "total_sequence_length=4104"]
    words = [decoder(tmp_path / "m.onnx"), *(f"--dim={size}" for size in sizes), "--snippet", "python"]
    _, found = run_json("check", *words, "--memory", "1G")
    assert found["fit"]["limit_kb"] is None and SETTING_NAME not in found["snippet"]
    assert found["fit"]["whole_peak_bytes"] > 12 * 4096 * 32 * 2  # the cache, before and after


def test_the_cpp_snippet_compiles(run, tmp_path):
    if not (source := os.environ.get("ORTTUI_ORT_SOURCE")):
        pytest.skip("needs ONNX Runtime's headers: set ORTTUI_ORT_SOURCE")
    model = matmuls(tmp_path / 'a "model".onnx', 8)
    code = run("check", model, "--free-dim", "batch=2", "--limit", "1M", "--snippet", "cpp").stdout
    command = ["g++", "-std=c++17", "-fsyntax-only", f"-I{source}/include/onnxruntime/core/session", "-xc++", "-"]
    assert subprocess.run(command, input=code, capture_output=True, text=True).stderr == ""


def test_a_branch_adds_its_tensors_to_those_around_it(tmp_path):
    check = opened(branches(tmp_path / "m.onnx")).check(None)
    assert whole_peak(check).activation_bytes >= 5 * 2 * 32 * 4


def test_computed_shapes_are_followed(tmp_path):
    model = opened(encoder(tmp_path / "m.onnx"), "basic")
    small, large = (model.check(None, sizes=parse_inputs(shapes=[f"ids={rows}x64"])) for rows in (2, 8))
    assert 3.9 < whole_peak(large).activation_bytes / whole_peak(small).activation_bytes <= 4


@pytest.mark.parametrize(
    ("words", "standing"),
    [
        ("", "unproven"),
        ("--dim batch=1", "holds"),
        ("--shape x0=1x256", "holds"),
        ("--dim batch=4096", "fails"),
        ("--free-dim batch=1", "holds"),
    ],
)
def test_a_memory_limit_holds_only_for_known_sizes_whose_peak_is_within_it(run_json, tmp_path, words, standing):
    status, found = run_json("check", matmuls(tmp_path / "m.onnx"), "--limit", "2M", "--strict", *words.split())
    assert (found["thresholds"][-1]["standing"], found["offloaded_nodes"]) == (standing, 0)
    assert (status == 0, found["peak_bytes"] is None) == (standing == "holds", not words)


def test_sizes_come_from_the_file_but_made_up_ones_do_not_count(run, run_json, tmp_path):
    run("generate", model := encoder(tmp_path / "m.onnx"), "--dim", "sequence=8", "-o", "stats.csv")
    assert "no size is given for batch " in run_json("check", model, "stats.csv")[1]["peak_unknown"]
    assert run_json("check", model, "stats.csv", "--dim", "batch=2")[1]["peak_bytes"] > 0
    with pytest.raises(OrttuiError, match="no dimension 'bach'"):
        run("check", model, "stats.csv", "--dim", "bach=2")


def test_a_size_that_depends_on_the_data_leaves_the_peak_unknown(tmp_path):
    peak = whole_peak(on_a_mebibyte(tmp_path / "m.onnx", [node("NonZero", "x", "found")]))
    assert (peak.bytes, "found depends on the data" in peak.unknown) == (None, True)


def test_the_python_snippet_opens_the_session(run, tmp_path):
    model = matmuls(tmp_path / 'it\'s a "model".onnx', 8)
    run("generate", model, "--free-dim", "batch=2", "-o", "stats.csv")
    code = run("check", model, "stats.csv", "--limit", "1M", "--snippet", "python").stdout
    code += f"print(session.get_inputs()[0].shape, options.get_session_config_entry({SETTING_NAME!r}))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, cwd="/")
    assert done.stdout.endswith(f"[2, 8] 1024,{tmp_path / 'stats.csv'}\n")
    code = run("check", model, "--graph", "raw", "--limit", "1M", "--snippet", "cpp").stdout
    assert f'AddConfigEntry("{SETTING_NAME}", "1024,");' in code
    assert "ORT_DISABLE_ALL" in code and 'a \\"model\\".onnx' in code
