"""Triage of orttui's own report gives the verdicts and the exit status of the run itself."""

import json
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.events import RunError
from orttui.model.machine import Problem
from orttui.model.options import Shard
from orttui.model.report import Report
from orttui.model.standing import RunState
from orttui.model.tests import Failure, Judged, Outcome, Result, TestId
from orttui.report.json_report import report_json
from orttui.report.junit import junit_xml
from orttui.triage.triage import workspace_for
from tests.support.command import ORTTUI, wait_until
from tests.support.logs import PASSING, errors_of, triaged, verdicts_of

pytestmark = pytest.mark.usefixtures("shop")

BASELINE = """version = 2
variant = "default"
[[test]]
name = "Z.Dies"
binary = "a"
outcome = "crash"
signal = "SIGABRT"
last_words = ["giving up"]
[[test]]
name = "A.Recorded"
binary = "a"
[[test.failure]]
message = "odd"
"""
WRITERS = {"r.json": lambda report: json.dumps(report_json(report)), "r.xml": junit_xml}
TEXTS = st.sampled_from(["no kernel", "odd", "<b>&\"'\n\té]]>", "CUDA error: out of memory"])
NAMES = st.sampled_from(["Z.Dies", "A.Recorded", "A.A", "A.A.b", "plain", "Some/P.q/1", "a <&> b"])


@st.composite
def results(draw):
    result = Result(TestId(draw(st.sampled_from("ab")), draw(NAMES)), draw(st.sampled_from(Outcome)))
    result = result._replace(ms=draw(st.integers(0, 10**7)), seed=draw(st.sampled_from([7, 8])))
    if result.outcome is Outcome.PASS:
        result = result._replace(flaked=draw(st.sampled_from([None, None, Outcome.FAIL, Outcome.CRASH])))
    if result.failed_as:
        failures = tuple(Failure(text, "a.cc", 3) for text in draw(st.lists(TEXTS, max_size=2, unique=True)))
        signal = draw(st.sampled_from(["SIGABRT", "SIGSEGV"]))
        result = result._replace(note="it ended", excerpt="giving up\n", failures=failures, signal=signal)
    return result


def runs(judge):
    def judged(found, **facts):
        own = replace(judge, fail_flaky=facts["fail_flaky"], allow_xpass=facts["allow_xpass"])
        return Report("generic", "default", [Judged(one, own.judge(one)) for one in found], run=3, seed=7, **facts)

    return st.builds(
        judged,
        st.lists(results(), max_size=4, unique_by=lambda result: result.id),
        errors=st.lists(st.builds(RunError, st.sampled_from(["", "a"]), TEXTS, TEXTS), max_size=1),
        problems=st.lists(st.builds(Problem, st.just("outdated"), TEXTS), max_size=1),
        state=st.just(RunState.FINISHED) | st.sampled_from(RunState),
        shard=st.sampled_from([None, Shard(1, 1)]),
        skipped_build=st.booleans(),
        seconds=st.just(1.5),
        part=st.sampled_from(["", "2 of 9 tests"]),
        commit=st.sampled_from(["", "0123abcd"]),
        fail_flaky=st.booleans(),
        allow_xpass=st.booleans(),
    )


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("anew", [False, True])
@given(data=st.data())
def test_any_run_comes_back_whole(name, anew, data):
    baseline = Path(".orttui/baselines/default.toml")
    baseline.write_text(BASELINE)
    run = data.draw(runs(workspace_for(None, "", "").judge()))
    if not anew:
        baseline.unlink()  # as on a machine that has only the report
    back = triaged(WRITERS[name](run), name, variant="default" if anew else "")
    assert (back.exit_status, back.verdict_line) == (run.exit_status, run.verdict_line)
    assert {one.result.id: one for one in back.tests} == {one.result.id: one for one in run.tests}
    if anew:
        back.problems = [one for one in back.problems if one.kind == "outdated"]
    assert replace(back, tests=[]) == replace(run, tests=[])


@pytest.mark.parametrize("flags", [[], ["--fail-flaky"], ["--allow-xpass"]])
def test_real_runs(zoo, flags):
    zoo.script(A="fail recorded", B="signal 6")
    zoo.run("Script.*")
    zoo("expect", "record", "--yes")
    zoo.script(A="", B="signal 6" if flags else "signal 11", C="once\nfail by chance")
    live = zoo.run("*Script.*", "--retries", "1", "--junit", "r.xml", *flags)
    assert live.status == (0 if flags == ["--allow-xpass"] else 1)
    for report in (live.out, (zoo.root / "r.xml").read_text()):
        for request in ({}, {"build": zoo.build}):
            back = triaged(report, **request)
            assert (verdicts_of(back), back.unexpected) == (live.column("verdict"), live.json["unexpected"])
            assert back.exit_status == live.status


def test_a_real_cancelled_run(zoo):
    command = [*ORTTUI, "run", "-f", "Hang.*", "--json", "--junit", "r.xml"]
    with subprocess.Popen(command, cwd=zoo.root, stdout=subprocess.PIPE) as process:
        wait_until(lambda: zoo.notes("pids"))
        process.send_signal(signal.SIGINT)
        written = process.stdout.read()
    verdicts = {test["name"]: test["verdict"] for test in json.loads(written)["tests"]}
    for report in (triaged(written), triaged((zoo.root / "r.xml").read_text())):
        assert (process.returncode, report.exit_status, verdicts_of(report)) == (130, 130, verdicts)


def first_release(unexpected, *rows, **facts):
    """With the keys that it wrote."""
    tests = [{"binary": "a", "outcome": "pass", "reason": "", "ms": 1, "message": "", "seed": 5} | row for row in rows]
    document = {"orttui_report": 1, "project": "generic", "variant": "default", "run": 1, "seed": 5, "shard": None}
    document |= {"interrupted": False, "exit_status": int(bool(unexpected)), "unexpected": unexpected}
    return json.dumps(document | {"tests": tests, "errors": [], "problems": []} | facts)


def test_reports_of_the_first_release_keep_their_exit_status():
    flaky = {"name": "A.Flaky", "verdict": "flaky", "flaked": "fail"}
    xpass = {"name": "A.Fixed", "verdict": "xpass", "hint": "Drop it."}
    for rows in ([flaky], [xpass], [flaky, xpass]):
        for unexpected in range(len(rows) + 1):
            report = triaged(first_release(unexpected, *rows))
            assert (report.unexpected, report.errors) == (unexpected, [])
    assert triaged(first_release(1, xpass), allow_xpass=True).exit_status == 0
    assert triaged(first_release(0, flaky, interrupted=True)).exit_status == 130


@pytest.mark.parametrize("red", [True, False])
def test_junit_of_the_first_release_shows_whether_an_xpass_was_allowed(red):
    Path(".orttui/baselines/default.toml").write_text(BASELINE)
    report = f"""<testsuites><testsuite name="a" tests="1"><properties><property name="orttui.project" value="generic"/>
    <property name="orttui.variant" value="default"/><property name="orttui.seed" value="5"/></properties>
    <testcase classname="A" name="Recorded" time="0.0"><properties><property name="outcome" value="pass"/>
    <property name="verdict" value="xpass"/></properties>{"<failure/>" if red else ""}</testcase>
    </testsuite></testsuites>"""
    assert [triaged(report, variant=variant).exit_status for variant in ("", "default")] == [red, red]


def test_a_report_that_lost_rows_or_did_not_finish_is_red_among_others():
    row = {"name": "A.a", "verdict": "ok"}
    assert "counts 2 tests but holds 1" in errors_of(triaged(first_release(0, row, counts={"pass": 2})))
    assert "does not show why" in errors_of(triaged(first_release(0, row, exit_status=1)))
    both = {"r.json": first_release(0, row, interrupted=True), "ci.log": PASSING}
    assert "did not finish" in errors_of(triaged(both))


def test_a_report_needs_no_profile_here():
    report = triaged(first_release(0, {"name": "A.a", "verdict": "ok"}, project="theirs", variant="tiny"))
    assert (report.project, report.variant, report.exit_status, report.problems) == ("theirs", "tiny", 0, [])
