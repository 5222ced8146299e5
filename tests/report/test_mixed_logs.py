"""Logs with several writers, reruns and recaps are green just when they are whole and hold only known failures."""

import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.options import Shard
from orttui.model.report import Report
from orttui.model.tests import Judged, Judgement, Outcome, Result, TestId, Verdict
from orttui.read.console import ConsoleLog
from orttui.read.imported import Reading
from orttui.report.json_report import report_json
from tests.support.logs import KNOWN, errors_of, gtest_log, outcomes_of, triaged, verbose_ctest_log

pytestmark = pytest.mark.usefixtures("shop")

PROGRAMS = """
add_test(NAME first COMMAND ${ZOO} --gtest_filter=Script.A)
add_test(NAME second COMMAND ${ZOO} --gtest_filter=Script.B)
add_test(NAME third COMMAND ${ZOO} --gtest_filter=Basic.Passes)
"""


def shell(zoo, script):
    done = subprocess.run(["sh", "-c", script], cwd=zoo.build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return done.stdout.decode()


def mixed(logs, random):
    """Each log is a list of what its process writes at once. Their order within a log is kept."""
    turns = [index for index, log in enumerate(logs) for _ in log]
    random.shuffle(turns)
    writers = list(map(iter, logs))
    return "".join(next(writers[index]) for index in turns)


@pytest.mark.parametrize("flags", ["", "-V", "-VV -j3", "--output-on-failure", "-V --repeat until-fail:2"])
def test_the_file_of_ctest_reads_as_its_console(zoo, flags):
    zoo.configure(PROGRAMS).script(A="fail no kernel")
    console = triaged(shell(zoo, f"ctest {flags} -O out.log"))
    log = (zoo.build / "out.log").read_bytes()
    report = triaged(log)
    assert (outcomes_of(report), report.errors, report.exit_status) == (outcomes_of(console), [], int(not flags))
    reader = ConsoleLog("ci", Reading())
    for line in log.splitlines(True):
        reader.feed(line)
    found = reader.finish()
    assert ({result.id.name: result.outcome for result in found.results}, found.errors) == (outcomes_of(report), [])
    assert triaged(log[: log.index(b"3/3 Test")]).errors


@pytest.mark.parametrize(
    ("flags", "selections"),
    [
        ("", ["-I 1,2", "-I 3,3"]),
        ("", ["", "", "-R third"]),
        ("-V", ["-I 1,1", "-I 2,3"]),
        ("--output-on-failure", ["-I 1,2", "-R first", "-R third"]),
    ],
)
def test_ctest_processes_at_once(zoo, flags, selections):
    zoo.configure(PROGRAMS).script(A="fail no kernel")
    logs = [shell(zoo, f"ctest {flags} {selection}") for selection in selections]
    apart = triaged("".join(logs))
    writes = [re.split(r"(?m)^(?= +Start|\d/\d Test|\d+% |The following|\d: )", log) for log in logs]

    @given(st.randoms(use_true_random=False))
    def check(random):
        report = triaged(mixed(writes, random))
        assert (outcomes_of(report), report.errors, report.exit_status) == (outcomes_of(apart), [], int(not flags))
        cut = writes[-1][: random.randrange(1, len(writes[-1]) - 1)]
        assert triaged(mixed([*writes[:-1], cut], random)).errors

    check()


def test_ctest_processes_in_two_builds_share_numbers(zoo):
    one = shell(zoo.configure("add_test(NAME left COMMAND true)"), "ctest").splitlines(True)
    other = shell(zoo.configure("add_test(NAME right COMMAND false)"), "ctest").splitlines(True)
    report = triaged("".join(one[:2] + other + one[2:]))
    assert (outcomes_of(report), report.errors) == ({"left": "pass", "right": "fail"}, [])


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("ctest || ctest --rerun-failed --output-on-failure", 0),
        ("ctest || ctest --rerun-failed || ctest --rerun-failed -V", 0),
        ("ctest --output-on-failure || ctest --rerun-failed", 0),
        ("ctest || cat Testing/Temporary/LastTest.log", 0),
        ("ctest || ctest --rerun-failed", 1),
        ("ctest; ctest -V", 1),
        ("ctest; ctest -R second -V", 1),
        ("ctest; echo fail other > ../scratch/A; ctest --rerun-failed -V", 1),
        ("ctest; : > ../scratch/A; ctest --rerun-failed -V", 1),
        ("ctest | sed 's/Failed  /Timeout /; s/(Failed)/(Timeout)/'; ctest --rerun-failed -V", 1),
        ("ctest | sed 's/^Test project .*/&2/'; ctest --rerun-failed -V", 1),
    ],
)
def test_a_rerun_shows_only_the_same_failure(zoo, script, status):
    zoo.configure(PROGRAMS).script(A="fail no kernel")
    report = triaged(shell(zoo, script))
    assert (report.exit_status, report.errors) == (status, [])


@pytest.mark.parametrize("recap", ["grep Failed", "grep -i fail", "grep 'Test *#'", "tail -n 14", "cat"])
@pytest.mark.parametrize("retry", ["", ": > ../scratch/A; ctest -R first;"])
def test_a_recap_changes_nothing(zoo, recap, retry):
    zoo.configure(PROGRAMS).script(A="fail no kernel")
    log = shell(zoo, f"ctest --output-on-failure 2>&1 | tee try.txt; {retry} echo Recap; {recap} try.txt")
    report = triaged(log)
    assert (report.counts, report.errors) == (triaged(log.partition("Recap")[0]).counts, [])
    assert triaged(log + "\t  2 - second (Failed)\n").exit_status == 1


def test_a_recap_of_gtests_summary():
    assert triaged(KNOWN + KNOWN[KNOWN.rindex("[=====") :]).exit_status == 0
    assert triaged(KNOWN + KNOWN[KNOWN.rindex("[=====") :].replace("2 tests", "3 tests")).errors


@pytest.mark.parametrize("tag", ["", "[1,{}]<stdout>:", "[{}] "])
def test_mpi_ranks(zoo, tag):
    def rank(number, **steps):
        zoo.script(**{"A": "", "B": "", **steps})
        log = shell(zoo, "./zoo --gtest_filter=Script.*")
        writes = re.split(r"(?m)^(?=\[|\S+: Failure)", log)
        return [re.sub(r"(?m)^(?=.|\n)", tag.format(number), text) for text in writes]

    passing, known = [rank(0), rank(1), rank(2)], [rank(number, A="fail no kernel") for number in range(2)]
    new = rank(2, A="fail something new")

    @given(st.randoms(use_true_random=False))
    def check(random):
        def at_once(logs):  # no rank ends before all have begun
            begun = [next(index for index, text in enumerate(log) if "=====" in text) + 1 for log in logs]
            first, rest = zip(*((log[:end], log[end:]) for log, end in zip(logs, begun, strict=True)), strict=True)
            return "".join(first[0] + rest[0][:3]) + mixed(first[1:], random) + mixed([rest[0][3:], *rest[1:]], random)

        for logs in (passing, [passing[2], *known]):
            report = triaged(at_once(logs))
            assert (report.exit_status, errors_of(report), outcomes_of(report)["Script.B"]) == (0, "", "pass")
        assert triaged(at_once([*known, new])).exit_status == 1
        end = next(index for index, text in enumerate(passing[2]) if " ran." in text)
        assert triaged(at_once([*passing[:2], passing[2][: random.randrange(4, end + 1)]])).errors

    check()


def test_ranks_under_ctest():
    twice = "".join(write * 2 for write in re.split(r"(?m)^(?=\[|a\.cc)", KNOWN))
    report = triaged(verbose_ctest_log(twice))
    assert (report.counts, report.errors) == ({"pass": 1, "xfail": 1}, [])
    assert [failure.times for result in report.results for failure in result.failures] == [1]


def parallel_log(total, *tries):
    lines = [f"[0/{total}] Running tests...\n"]
    for number, (name, message) in enumerate(tries, 1):
        lines.append(f"[{number}/{total}] {name} (3 ms)\n")
        if message:
            lines += [gtest_log((name, message)), f"[{number}/{total}] {name} returned with exit code 1 (3 ms)\n"]
    return "".join(lines)


def test_gtest_parallel():
    one, known, last = ("A.One", ""), ("A.Known", "no kernel"), ("A.Last", "")
    report = triaged(parallel_log(3, one, known, last))
    assert (report.counts, report.exit_status) == ({"pass": 2, "xfail": 1}, 0)
    assert triaged(parallel_log(2, one, last)).counts == {"pass": 2}
    assert triaged(parallel_log(3, one, known, known, last)).exit_status == 0
    for tries in ([], [one], [one, known], [one, known, known]):
        assert "of gtest-parallel's 3 results" in errors_of(triaged(parallel_log(3, *tries)))
    assert "stopped tests" in errors_of(triaged(parallel_log(1, one) + "INTERRUPTED TESTS (1/1):\n"))
    after_a_pass = gtest_log("A.Last") + "[2/2] A.Last returned with exit code 1 (3 ms)\n"
    assert outcomes_of(triaged(parallel_log(2, known, last) + after_a_pass))["A.Last"] == "fail"


@pytest.mark.parametrize(
    ("script", "request_filter", "lost"),
    [
        ("ctest", "", ""),
        ("./zoo --gtest_filter=Script.A", "", "second, third"),
        ("./zoo --gtest_filter=Script.A:Script.B:Basic.Passes", "", ""),
        ("./zoo --gtest_filter=Script.A*", "", ""),
        ("ctest -R first -V", "", "second, third"),
        ("ctest -R first -V", "Script.A", ""),
        ("set -x; ctest -R first", "", ""),
    ],
)
def test_only_a_filter_explains_a_missing_program(zoo, script, request_filter, lost):
    report = triaged(shell(zoo.configure(PROGRAMS), script), "first.log", build=zoo.build, filter=request_filter)
    assert report.exit_status == bool(lost)
    assert all(name in errors_of(report) for name in lost.split(", "))


def test_shards_of_two_commits_are_no_run():
    def shard(number, commit):
        test = Judged(Result(TestId("a", f"A.T{number}"), Outcome.PASS), Judgement(Verdict.OK))
        return json.dumps(report_json(Report("generic", "default", [test], shard=Shard(number, 2), commit=commit)))

    assert triaged({"1.json": shard(1, "ab"), "2.json": shard(2, "ab")}).exit_status == 0
    assert "different commits: ab, cd" in errors_of(triaged({"1.json": shard(1, "ab"), "2.json": shard(2, "cd")}))
