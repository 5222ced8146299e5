"""The prediction, the estimate and the log reader, against what onnxruntime-gpu did on a GPU."""

import re
from pathlib import Path

import pytest

from orttui.model.errors import OrttuiError
from orttui.stats.check.check import Check
from orttui.stats.check.verify import Verification, read_log
from orttui.stats.file.stats_file import parse_stats
from tests.stats.models import opened

RECORDED = [
    "attention_mask2d_fp32",
    "cpu_if",
    "gpt2_past_one_layer",
    "mnist",
    "scan_1",
    "tiny_gpt2_beamsearch",
    "tiny_gpt2_beamsearch_fp16",
]


def assignment(run):
    return [(name, op_type, f"{place.upper()}ExecutionProvider") for name, op_type, place in run["assigned"]]


def difference(placement, log, assigned):
    return Verification(None, placement, "", read_log(log, assigned), assigned).difference


@pytest.mark.parametrize("level", ["raw", "basic"])
@pytest.mark.parametrize("name", RECORDED)
def test_every_recorded_run_is_predicted_step_by_step(shared, recording, name, level):
    recorded = recording(name)
    model = opened(shared / "models" / recorded["model"], level)
    texts, without_a_file = recorded["stats"][level] | {None: "", "estimate": ""}, model.check(None)
    runs = [run for run in recorded["runs"] if run["graph"] == level and "error" not in run]
    assert len(runs) >= 23
    for run in runs:
        check = Check(model.plan, parse_stats(Path("recorded"), texts[run["stats"]].encode()))
        check = without_a_file if run["stats"] == "estimate" else check
        placement = check.ledger.place(None if run["limit_kb"] is None else run["limit_kb"] * 1024)
        assert placement.cuda_nodes == run["cuda_nodes"]
        assert bool(check.guesses(placement)) == (run["stats"] == "form:negative")
        if "fp16" not in name:  # there, nodes that the CPU runs through casts are in no assignment
            assert placement.cpu_nodes == run["cpu_nodes"]
        if run["stats"]:
            assert difference(placement, "\n".join(run["log"]), assignment(run)) == ""


def test_a_wrong_prediction_is_told_from_the_log_alone(beam_search, recording):
    runs = recording("tiny_gpt2_beamsearch")["runs"]
    run = next(one for one in runs if (one["graph"], one["stats"], one["limit_kb"]) == ("raw", "upstream", 5000))
    prefix = "2026-01-01 00:00:00.1 [I:onnxruntime:, cuda_execution_provider.cc:1 GetCapability] "
    text = "".join(f"{prefix}{line}\r\n" for line in run["log"])
    log = read_log(text)
    assert log.lines == run["log"]
    assert (len(log.steps), log.steps[-1]) == (60, ("BeamSearch_gpt2", 1823524, False, "BeamSearch_gpt2"))
    ledger = opened(beam_search[0]).check(beam_search[1]).ledger
    assert difference(ledger.place(5000 * 1024), text, None) == ""
    assert "at BeamSearch_gpt2: the provider stopped at it" in difference(ledger.place(None), text, None)
    assert "took 59 nodes, against 60" in difference(ledger.place(None), text, assignment(run))
    assert "nothing to compare" in difference(ledger.place(None), "", None)


def test_each_form_is_rejected_or_misread_as_recorded(recording):
    recorded = recording("mnist")
    told = {}
    for run in (run for run in recorded["runs"] if str(run["stats"]).startswith("form:")):
        try:
            file = parse_stats(Path("f"), recorded["stats"]["raw"][run["stats"]].encode())
        except OrttuiError as error:
            rejected, said = True, str(error)
        else:
            rejected, said = file.ort_rows is None, "".join(map(str, file.problems[:1]))
        assert rejected == ("error" in run)
        told[run["stats"][5:]] = said
    assert [form for form, said in told.items() if not said] == ["crlf", "spaces", "empty", "dup"]
    for form, pattern in {
        "crlf_blank": r"line 13: .*rejects.*blank line",
        "bom": r"line 1: .*misreads.*BOM",
        "semicolon": r"line 1: .*rejects.*semicolons",
        "header": r"line 1: .*rejects.*header must start with #",
        "four": r"f:1: .*4 comma-separated fields",
        "negative": r"line 1: .*misreads.*18,446,744,073,709,551,615",
        "floaty": r"line 1: .*misreads.*takes 1 bytes for 1,024",
    }.items():
        assert re.match(pattern, told[form])
