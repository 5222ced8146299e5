"""The peak, what it does to a memory limit, and the code that opens the session."""

import subprocess
import sys

import pytest

from orttui.model.errors import OrttuiError
from orttui.stats.generate.recipe import parse_inputs
from orttui.stats.session import SETTING_NAME
from tests.stats.models import branches, encoder, matmuls, node, opened, save, value

MIB = 2**20


def on_a_mebibyte(path, nodes):
    return opened(save(path, nodes, [value("x", shape=[512, 512])])).check(None)


def whole_peak(check):
    return check.peak(check.ledger.place(None))


def test_a_tensor_counts_only_until_its_last_reader(tmp_path):
    steps = [node("Neg", f"v{i}" if i else "x", f"v{i + 1}") for i in range(20)]
    in_a_row = on_a_mebibyte(tmp_path / "m.onnx", steps)
    assert (whole_peak(in_a_row).bytes, in_a_row.ledger.needed) == (3 * MIB, 30 * MIB)
    all_kept = on_a_mebibyte(tmp_path / "m.onnx", [*steps, node("Sum", " ".join(f"v{i + 1}" for i in range(20)), "y")])
    assert whole_peak(all_kept).bytes == 22 * MIB
    assert [all_kept.peak(all_kept.ledger.place(limit * MIB)).bytes for limit in (0, 2, 7)] == [0, 2 * MIB, 5 * MIB]
    assert all_kept.peak(all_kept.ledger.place(all_kept.limit_kb_within(8 * MIB) * 1024)).bytes == 8 * MIB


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
