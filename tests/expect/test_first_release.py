"""Baselines, reports and histories that orttui 1.0 really wrote."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from orttui.model.tests import Outcome, Result
from orttui.model.tests import TestId as Id
from orttui.report.result_json import add_details, details_of
from tests.expect.judging import equality, failure, miss, read
from tests.support.release import run_release

CUDA, CPU = (f"registered execution providers: {name}ExecutionProvider" for name in ("CUDA", "CPU"))
NO_KERNEL = "Failed to find kernel for Add(1) (node:'n' ep:'CPUExecutionProvider')"
OUTPUTS = {
    "A.Miss": miss(0.002, "on CUDA", [CUDA]) + miss(0.5, "on CPU", [CPU]),
    "A.Paragraphs": failure("one /tmp/a/b.txt\n\ntwo", "rows 3") * 2,
    "A.Value": equality('"/a/b/c"'),
    "A.NoKernel": failure(NO_KERNEL, CUDA),
    "A.NoCpuKernel": failure(NO_KERNEL, CPU),
}


def log_of(outputs):
    tests = "".join(f"[ RUN      ] {name}\n{text}[  FAILED  ] {name} (1 ms)\n" for name, text in outputs.items())
    return f"{tests}[ RUN      ] A.Crash\nbye 0x7ffd1234abcd\n"


def verdicts(checkout, results, variant="cpu"):
    judge = checkout.judge(variant)
    return {result.id.name: judge.judge(result).verdict for result in results}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return tmp_path_factory.mktemp("release")


def stored(release, root, *logs):
    run_release(release, "--version", cwd=root)
    command = [sys.executable, "-m", "orttui", "triage", *logs, "--json"]
    done = subprocess.run(command, cwd=root, env={**os.environ, "PYTHONPATH": str(release)}, capture_output=True)
    rows = json.loads(done.stdout)["tests"]
    return [add_details(Result(Id(row["binary"], row["name"]), Outcome(row["outcome"])), row) for row in rows]


def test_its_baseline_works_as_recorded_is_called_looser_and_upgrades(checkout, release):
    path = checkout.write("baselines/cpu.toml", "")
    (checkout.root / "ci.log").write_text(log_of(OUTPUTS))
    arguments = ("expect", "record", "--from", "ci.log", "--variant", "cpu", "--baseline", path, "--yes")
    assert run_release(release, *arguments, cwd=checkout.root) == 0
    path.write_text(path.read_text().replace("[[test]]", "# Ours.\n[[test]]"))
    same, worse = read(log_of(OUTPUTS))[0], read(log_of({"A.Miss": miss(1000, "on CUDA")}))[0]
    assert set(verdicts(checkout, same + worse).values()) == {"xfail"}
    assert "6 tests in format version 1, which is looser" in checkout.judge().problems()[0].message

    change = checkout.record(*same[1:])
    assert "-version = 1\n+version = 2\n" in change.diff
    assert "1 test in format" in checkout.judge().problems()[0].message
    assert set(verdicts(checkout, same + worse).values()) == {"xfail"}

    checkout.record(*same)
    assert (checkout.judge().problems(), path.read_text().count("# Ours.")) == ([], 6)
    assert set(verdicts(checkout, same).values()) == {"xfail"}
    assert verdicts(checkout, worse)["A.Miss"] == "unexpected"
    assert not checkout.record(*same)


def test_its_stored_failures_are_judged_and_recorded_by_what_they_hold(checkout, release):
    (checkout.root / "ci.log").write_text(log_of(OUTPUTS))
    old, new = stored(release, checkout.root, "ci.log"), read(log_of(OUTPUTS))[0]
    assert [add_details(Result(one.id, one.outcome), details_of(one)) for one in old + new] == [
        Result(one.id, one.outcome, failures=one.failures, note=one.note, excerpt=one.excerpt, ending=one.ending)
        for one in old + new
    ]
    by_rule = verdicts(checkout, old, "cuda-minimal")
    assert (by_rule["A.NoKernel"], by_rule["A.NoCpuKernel"]) == ("xfail", "unexpected")
    checkout.record(*new)
    assert set(verdicts(checkout, old).values()) == {"xfail"}
    checkout.record(*old, variant="cuda")
    assert set(verdicts(checkout, new, "cuda").values()) == {"xfail"}


def test_its_history_is_judged_and_recorded(zoo, release):
    zoo.script(A="value 3", B="print bye\nsignal 6")
    assert run_release(release, "run", "-f", "Script.*", cwd=zoo.root) == 1
    assert zoo("expect", "record", "--yes", "--json").json["added"] == ["Script.A", "Script.B"]
    assert zoo.run("Script.*").status == 0
    assert zoo("expect", "record", "--yes", "--json").json["changed"] == ["Script.A"]
    assert zoo("history", "--run", 1).status == 0


def test_its_report_of_the_real_run_keeps_all_222_known(checkout, release, shared):
    logs = sorted((shared / "builds/cuda-minimal").glob("onnxruntime_*.log.xz"))
    assert Counter(verdicts(checkout, stored(release, checkout.root, *logs), "cuda-minimal").values())["xfail"] == 222
