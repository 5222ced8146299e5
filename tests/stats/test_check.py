import shutil

from hypothesis import given
from hypothesis import strategies as st

from orttui.stats.partition.placement import Ledger
from orttui.stats.partition.plan import Plan, PlannedNode, Support
from orttui.stats.partition.releases import Release
from tests.stats.models import BOOL, chain, encoder, node, save, subgraph, value


def test_the_upstream_file_is_stale_and_its_test_fragile(run, run_json, beam_search):
    status, found = run_json("check", *beam_search, "--limit-kb", 5000)
    expected = {
        "nodes": 60,
        "matched": 54,
        "file_bytes": 5_550_436,
        "needed_bytes": 5_299_940,
        "limit_bytes": 5_120_000,
        "margin_bytes": -179_940,
        "cuda_nodes": 59,
        "cpu_nodes": 1,
        "exact": True,
        "smallest_limit_kb": 5176,
        "fits_level": "extended",
    }
    assert (status, {key: found[key] for key in expected}) == (1, expected)
    assert [len(found[key]) for key in ("missing", "orphans", "renames")] == [6, 2, 1]
    assert (
        found["stale_reason"]
        == "the file was made from the optimised graph, but placement uses the unoptimised one, so 6 node names differ"
    )
    assert "passes by only 3.5%: fragile" in run("check", *beam_search).stdout


def test_stale_keys_that_take_the_total_below_the_limit_fail_the_test(run, beam_search, tmp_path):
    stats = tmp_path / "stats.txt"
    stats.write_text(beam_search[1].read_text().replace("MatMul_1165_", "MatMul_1165_0"))
    said = run("check", beam_search[0], stats, "--limit-kb", 5000).stdout
    assert "nothing is offloaded (onnxruntime counts 4,577,508 bytes against 5,120,000): the test will fail" in said


def test_carrying_over_moves_the_cost_and_keeps_a_backup(run_json, beam_search, tmp_path):
    stats = shutil.copyfile(beam_search[1], tmp_path / "stats.txt")
    _, found = run_json("check", beam_search[0], stats, "--carry-over")
    assert (found["matched"], found["needed_bytes"], found["renames"]) == (55, 5_299_940 + 232_064, [])
    assert (tmp_path / "stats.txt.bak").read_bytes() == beam_search[1].read_bytes()


def test_a_misread_file_is_never_green_until_it_is_rewritten(run, run_json, tmp_path):
    model, stats = chain(tmp_path / "m.onnx"), tmp_path / "stats.csv"
    run("generate", model, "--node-bytes", 1024, "-o", stats)
    stats.write_text("\ufeff" + stats.read_text().split("\n", 2)[2], encoding="utf-8")
    status, found = run_json("check", model, stats)
    assert (status, found["matched"], found["file_bytes"], found["needed_bytes"]) == (1, 4, 4096, 3072)
    stats.write_text(stats.read_text("utf-8").replace(",", ";"), encoding="utf-8")
    status, found = run_json("check", model, stats)
    assert (status, found["ort_accepts"], found["exact"]) == (1, False, False)
    status, found = run_json("check", model, stats, "--rewrite")
    assert (status, found["needed_bytes"], found["exact"], found["limit_bytes"]) == (0, 4096, True, None)


def test_unreadable_names_and_shared_keys_are_warned_of(run_json, tmp_path):
    branch = subgraph(node("Neg", "x", "y", "twin"))
    nodes = [node("If", "c", "z", "a,b", then_branch=branch, else_branch=branch), node("Abs", "z", "w", "#1")]
    model = save(tmp_path / "m.onnx", nodes, [value("x"), value("c", BOOL, [])])
    _, made = run_json("generate", model, "-o", "stats.csv")
    status, found = run_json("check", model, "stats.csv")
    assert (made["rows"], status, found["matched"], found["ort_accepts"]) == (1, 1, 2, True)
    assert "2 nodes have the same key" in found["warnings"][0]
    assert "'a,b' with a comma" in found["warnings"][1]


def test_names_reach_the_terminal_as_text(run, tmp_path):
    (tmp_path / "empty.csv").touch()
    said = run("check", chain(tmp_path / "m.onnx", ["[red]\x1b]0;title\x07\x1b[2Jx"]), "empty.csv").stdout
    assert "[red]x_" in said
    assert "\x1b" not in said


def test_why_a_file_is_stale_is_said_in_plain_words(run, run_json, tmp_path):
    def reason(model, stats, *words):
        return run_json("check", model, stats, *words)[1]["stale_reason"]

    model = encoder(tmp_path / "encoder.onnx")
    for level in ("raw", "basic"):
        run("generate", model, "--graph", level, "-o", f"{level}.csv")
    assert reason(model, "basic.csv") is None
    assert reason(model, "basic.csv", "--graph", "raw").startswith("the file was made from the optimised graph")
    assert reason(model, "raw.csv", "--graph", "basic").startswith("the file was made from the unoptimised")
    run("generate", chain(tmp_path / "m.onnx"), "--graph", "raw", "-o", "chain.csv")
    assert "another model" in reason(model, "chain.csv", "--graph", "raw")
    assert "nodes are new" in reason(chain(tmp_path / "m.onnx", "abcde"), "chain.csv", "--graph", "raw")


def ledger_of(graphs, version):
    nodes, ranges = [], []
    for graph in graphs:
        ranges.append(range(len(nodes), len(nodes) + len(graph)))
        for _, supported in graph:
            nodes.append(PlannedNode(str(len(nodes)), "", "Op", "", Support.CUDA if supported else Support.NO_KERNEL))
    rows = {str(index): (cost,) for index, (cost, _) in enumerate(one for graph in graphs for one in graph)}
    return Ledger(Plan(None, None, Release(version), nodes, ranges, None, None), rows)


@given(
    st.lists(st.lists(st.tuples(st.integers(0, 4), st.booleans()), max_size=6), min_size=1),
    st.integers(0, 20),
    st.sampled_from(["1.25.1", "1.26.0"]),
)
def test_the_fast_cut_equals_a_walk_through_every_node(graphs, limit, version):
    consumed, expected, stopped = 0, [], False
    for graph in graphs:
        stopped &= version == "1.25.1"
        for cost, supported in graph:
            stopped |= supported and consumed + cost >= limit
            expected.append(supported and not stopped)
            consumed += cost * expected[-1]
    placement = ledger_of(graphs, version).place(limit)
    assert (list(placement.on_cuda), placement.consumed, placement.cuda_nodes) == (expected, consumed, sum(expected))
