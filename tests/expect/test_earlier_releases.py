"""Baselines, reports and histories that earlier releases really wrote."""

import json

import pytest

from orttui.project.workspace import Workspace
from tests.expect.judging import equality, failure, miss, read
from tests.support.command import orttui
from tests.support.release import FIRST, SECOND, run_release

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


def record_with(release_folder, checkout, release):
    path = checkout.write("baselines/cpu.toml", "")
    (checkout.root / "ci.log").write_text(log_of(OUTPUTS))
    arguments = ("expect", "record", "--from", "ci.log", "--variant", "cpu", "--baseline", path, "--yes")
    assert run_release(release_folder, *arguments, cwd=checkout.root, release=release).returncode == 0
    return path


def test_a_baseline_of_format_1_predicts_but_excuses_nothing_until_it_is_renewed(checkout, release):
    path = record_with(release, checkout, FIRST)
    path.write_text(path.read_text().replace("[[test]]", '# Ours.\n[[test]]\nreason = "our reason"'))
    same, worse = read(log_of(OUTPUTS))[0], read(log_of({"A.Miss": miss(1000, "on CUDA")}))[0]
    judge = checkout.judge()
    assert {judge.judge(result)[:2] for result in same + worse} == {("unexpected", True)}
    assert all("expect record" in judge.judge(result).hint for result in same)
    assert judge.expectation(same[0].id)[:2] == ("fail", "our reason")
    assert "6 tests in format version 1" in judge.problems()[0].message

    assert "-version = 1\n+version = 3\n" in checkout.record(*same[1:]).diff
    assert "1 test in format" in checkout.judge().problems()[0].message
    checkout.record(*same)
    text = path.read_text()
    assert (checkout.judge().problems(), text.count("# Ours."), text.count("our reason")) == ([], 6, 6)
    assert set(verdicts(checkout, same).values()) == {"xfail"}
    assert verdicts(checkout, worse)["A.Miss"] == "unexpected"
    assert not checkout.record(*same)


def test_a_baseline_of_format_2_holds_unchanged(checkout, tmp_path):
    record_with(tmp_path / "second", checkout, SECOND)
    same = read(log_of(OUTPUTS))[0]
    assert set(verdicts(checkout, same).values()) == {"xfail"}
    assert not checkout.record(*same)


@pytest.mark.parametrize("commit", [FIRST, SECOND])
def test_an_earlier_json_report_keeps_its_verdicts_and_its_providers(checkout, tmp_path, commit):
    (checkout.root / "ci.log").write_text(log_of(OUTPUTS))
    arguments = ("--variant", "cuda-minimal", "--json")
    written = run_release(tmp_path / "old", "triage", "ci.log", *arguments, cwd=checkout.root, release=commit).stdout
    (checkout.root / "old.json").write_bytes(written)
    stored = {row["name"]: row["verdict"] for row in json.loads(written)["tests"]}
    assert orttui("triage", "old.json", "--json", cwd=checkout.root).column("verdict") == stored
    anew = orttui("triage", "old.json", *arguments, cwd=checkout.root).column("verdict")
    assert (anew["A.NoKernel"], anew["A.NoCpuKernel"]) == ("xfail", "unexpected")


@pytest.mark.parametrize("commit", [FIRST, SECOND])
def test_an_earlier_history_is_judged_and_recorded(workshop, tmp_path, commit):
    shop = workshop(a="A.Fails fail wrong\nA.Exits exit 3\nA.Flaky unless tried; make tried; fail once")
    assert run_release(tmp_path / "old", "run", "--retries", 1, cwd=shop.root, release=commit).returncode == 1
    tests = shop("history", "--run", 1, "--json").tests
    assert (tests["A.Exits"]["exit_status"], tests["A.Flaky"]["flaked"]) == (3, "fail")
    assert len(Workspace.open(shop.root).history.latest(only_trouble=True)) == 3
    assert shop("expect", "record", "--yes", "--json").json["added"] == ["A.Exits", "A.Fails", "A.Flaky"]
    assert shop.run().status == 0
