"""Which limits apply, how each stands, and what that does to the exit status and to a write."""

import pytest

from orttui.model.errors import OrttuiError
from orttui.model.machine import Gpu
from orttui.stats.check.thresholds import GPU_FREE, Limits
from orttui.stats.checkout import Expect
from orttui.stats.context import StatsContext
from orttui.stats.file.rows import render
from orttui.stats.session import parse_limit
from tests.stats.models import OWN_STATS_TEST, branches, chain, checkout, encoder, matmuls, opened, recurrent

RAW = ("--graph", "raw")


def with_costs(model, path, cost, **context):
    """Each node costs that much. The last column keeps the rows from looking invented."""
    model = opened(model, **context)
    path.write_bytes(render({node.key: (0, 0, 0, cost(node)) for node in model.plan.nodes}))
    return model.check(path)


def applying(found):
    return [(one["name"], one["line"], one["standing"]) for one in found["thresholds"] if one["applies"]]


@pytest.mark.parametrize(("limit_kb", "standing"), [(100, "fails"), (101, "fragile"), (112, "holds"), (0, "fails")])
def test_an_exact_fit_fails_and_a_near_one_is_fragile(tmp_path, limit_kb, standing):
    check = with_costs(chain(tmp_path / "m.onnx"), tmp_path / "stats.csv", lambda _: 25 * 1024)
    assert (check.ledger.smallest_limit_kb, Limits(limit_kb).margins(check)[-1].standing) == (101, standing)


def test_other_models_get_only_the_users_limit_and_the_gpus_memory(run, tmp_path):
    checkout(tmp_path, "1.24.0")
    check = with_costs(chain(tmp_path / "m.onnx"), tmp_path / "stats.csv", lambda _: 1024)
    limits = Limits(gpu=Gpu(0, "small", free_bytes=3000))
    assert limits.place(check).cuda_nodes == 2
    assert [(one.name, one.bytes) for one in limits.shown(check)] == [("GPU free", -1096)]
    said = run("check", "m.onnx", "stats.csv", "--limit", 5000, *RAW).stdout
    assert "✓ Your limit: nothing is offloaded" in said
    assert "LargeLimit" not in said and "fixed" not in said


def test_fixed_limits_come_from_the_checkouts_tests(run, run_json, tmp_path):
    model = chain(checkout(tmp_path / "ort", "1.24.0", limits=(900, 5000 // 10)) / "net.onnx")
    run("generate", model, "--node-bytes", 1024, "-o", "stats.csv")
    status, found = run_json("check", model, "stats.csv")
    assert (status, applying(found)) == (0, [("fixed 900 KiB", 4, "holds"), ("fixed 500 KiB", 10, "fails")])
    assert [one["name"] for one in found["thresholds"][:4]] == [
        *("LargeLimit 2x", "CPUOffloaded 0.5x", "fixed 10,000 KiB", "fixed 5,000 KiB")
    ]
    assert found["thresholds"][-1]["file"].endswith("session_state_test.cc")
    result = run("check", model, "stats.csv", "--strict")
    assert (result.exit_code, "CPUOffloaded 500 KiB (session_state_test.cc:10)" in result.stdout) == (1, True)
    assert applying(run_json("check", model, "stats.csv", "--graph", "basic")[1]) == []


def test_a_test_that_makes_its_own_stats_is_judged_on_those(run_json, tmp_path):
    limits = ("(total_cost * 2) / 1024 + 1", "static_cast<size_t>(total_cost / 2U) / 1024")
    model = chain(checkout(tmp_path / "ort", "1.32.0", OWN_STATS_TEST, limits) / "net.onnx")
    with_costs(model, tmp_path / "stats.csv", lambda _: 10**9)
    status, found = run_json("check", model, "stats.csv", "--strict")
    assert (status, applying(found)) == (0, [("LargeLimit 2x", 6, "holds"), ("CPUOffloaded 0.5x", 14, "holds")])
    assert [one["limit_bytes"] for one in found["thresholds"][:2]] == [17 * 1024, 4 * 1024]


def test_a_limit_that_cannot_be_read_is_named(run_json, tmp_path):
    folder = checkout(tmp_path / "ort", "1.32.0", OWN_STATS_TEST, ["Choose(total_cost)"], "tiny_gpt2_beamsearch.onnx")
    _, made = run_json("generate", chain(folder / "tiny_gpt2_beamsearch.onnx"), *RAW)
    assert "session_state_test.cc:2: the limit of the test LargeLimit cannot be read" in made["warnings"][0]


def test_offloading_only_inside_a_subgraph_passes_the_test_only_where_cuda_then_stops(run_json, tmp_path):
    for version, standing, cuda_nodes in (("1.25.0", "holds", 0), ("1.26.0", "fails", 3)):
        model = branches(checkout(tmp_path / version, version) / "net.onnx")
        with_costs(model, tmp_path / "stats.csv", lambda node: 6 * 2**20 if node.scope else 1)
        _, found = run_json("check", model, "stats.csv", "--limit", 5000)
        assert (applying(found)[1][2], found["cuda_nodes"], found["exact"]) == (standing, cuda_nodes, True)


def test_regenerating_keeps_the_tests_green_and_refreshes_the_build(run, run_json, tmp_path):
    model = chain(checkout(tmp_path / "ort", "1.24.0") / "net.onnx")
    (tmp_path / "ort" / "CMakeLists.txt").touch()
    (copies := tmp_path / "ort" / "build" / "testdata" / "nets").mkdir(parents=True)
    (copies.parents[1] / "CMakeCache.txt").write_text(f"CMAKE_HOME_DIRECTORY:INTERNAL={tmp_path / 'ort'}\n")
    stats = model.with_name("net_stats.txt")
    run("generate", model, "-o", stats)
    assert (copies / stats.name).read_bytes() == stats.read_bytes()
    assert run("check", model, stats, "--strict").exit_code == 0
    chain(model, "abcdefgh")
    said = " ".join(run("generate", model, "-o", stats).stderr.split())
    assert "CPUOffloaded 5,000 KiB ✓ holds 41.4% over → ✓ holds 41.4% over" in said
    assert "CPUOffloaded 5,000 KiB would fail" in run("generate", model, "-o", stats, "--mode", "estimate").stderr
    assert "keys up in the raw graph" in run("generate", model, "-o", stats, "--graph", "basic").stderr
    assert f"The tracked file is {stats}" in run_json("generate", model, "-o", copies / stats.name)[1]["warnings"][-2]


def test_an_explicit_expectation_decides_the_exit_status(run, tmp_path):
    model = matmuls(tmp_path / "m.onnx")
    run("generate", model, "--dim", "batch=1", "-o", "stats.csv", *RAW)
    for words, status in {
        "--limit 900": 0,
        "--limit 900 --expect fits": 1,
        "--limit 900 --expect offloads --strict": 0,
        "--limit 2M --expect offloads": 1,
        "--limit 1200 --expect fits": 0,
        "--limit 1200 --strict": 1,
        "--expect fits": 2,
        "--limit 1M --limit-kb 900": 2,
    }.items():
        assert run("check", model, "stats.csv", *RAW, *words.split()).exit_code == status, words


def test_rows_below_their_weights_are_found_and_do_not_fit(run, run_json, tmp_path):
    run("generate", matmuls(tmp_path / "m.onnx", 64), "--mode", "estimate", "-o", "stats.csv", *RAW)
    model = matmuls(tmp_path / "m.onnx", 256)
    status, found = run_json("check", model, "stats.csv", "--limit", 500, "--expect", "fits", *RAW)
    assert (status, found["stale"], found["offloaded_nodes"], found["weight_bytes"]) == (1, False, 0, 786_432)
    assert [(row["cost"], row["weight_bytes"]) for row in found["light_rows"]] == [(24_576, 262_144)] * 3
    _, found = run_json("check", model, "stats.csv", "--limit", 60, "--expect", "offloads", *RAW)
    assert found["thresholds"][-1]["standing"] == "unproven"
    assert "✓ fresh" not in run("check", model, "stats.csv", *RAW).stdout


def test_a_weight_that_two_nodes_read_is_counted_once_and_blames_neither(tmp_path):
    check = with_costs(encoder(tmp_path / "m.onnx"), tmp_path / "stats.csv", lambda _: 300)
    assert check.ledger.place(None).weight_bytes == 4 * (100 * 64 + 3 * 65 * 64)
    assert [row.node.op_type for row in check.light_rows] == ["MatMul"] * 3


def test_a_recurrent_kernels_own_state_counts_against_the_limit(tmp_path):
    check = with_costs(recurrent(tmp_path / "m.onnx"), tmp_path / "stats.csv", lambda _: 20_000)
    assert [Limits(limit_kb).margins(check)[-1].standing for limit_kb in (5000, 20_000)] == ["fails", "holds"]


@pytest.mark.parametrize("keeps_comment", [True, False])
def test_uniform_costs_never_say_that_memory_suffices(run, run_json, tmp_path, keeps_comment):
    model, stats = matmuls(tmp_path / "m.onnx"), tmp_path / "stats.csv"
    assert "invented" in run("generate", model, "--mode", "uniform", "-o", stats, *RAW).stdout
    if not keeps_comment:
        stats.write_text(stats.read_text().replace("# orttui:", "#"))
    status, found = run_json("check", model, stats, "--limit", "1G", "--strict", *RAW)
    assert (status, found["invented"], found["light_rows"]) == (1, True, [])
    assert applying(found) == [("your limit", None, "unproven")]
    assert run("check", model, stats, "--limit", "1G", "--expect", "fits", *RAW).exit_code == 1


def test_limits_take_units():
    sizes = {"5000": 5000, "5,000": 5000, "4G": 2**22, "1.5 GiB": 3 * 2**19, "600mb": 614_400, "2048B": 2, "1t": 2**30}
    assert {text: parse_limit(text) for text in sizes} == sizes
    for text in ("", "-1", "4X", "1,5G", "1e3", "9" * 20, "G"):
        with pytest.raises(OrttuiError, match="is not a limit"):
            parse_limit(text)


def test_the_gpus_memory_does_not_fail_a_tests_model_or_one_that_a_limit_is_meant_to_cut(tmp_path):
    model = chain(checkout(tmp_path, "1.24.0") / "net.onnx")
    check, gpu = with_costs(model, tmp_path / "stats.csv", lambda _: 2**21), Gpu(0, "small", free_bytes=2**22)
    tests = tuple(StatsContext(source_root=tmp_path).tests_of(model, None)[0])
    choices = [
        Limits(gpu=gpu, tests=tests),
        Limits(3000, Expect.OFFLOADS, gpu=gpu),
        Limits(5000, Expect.OFFLOADS, gpu=gpu),
    ]
    assert [GPU_FREE in [one.name for one in limits.shown(check)] for limits in choices] == [False, False, True]
