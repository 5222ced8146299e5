import csv
import gzip
import io
import lzma
import subprocess
import zipfile
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orttui.read.console import ConsoleLog
from orttui.read.imported import Reading
from tests.support.command import orttui

MIXED = "Basic.*:Noise.*:Some/*:Typed/*:BadSetUp.*"


def console(zoo, text, *arguments):
    return subprocess.run(
        [zoo.program, f"--gtest_filter={text}", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ).stdout


def triage(zoo, data, name="zoo.log"):
    (zoo.root / name).write_bytes(data)
    return zoo("triage", name, "--json")


def prefixed(prefix):
    return lambda data: b"".join(prefix % {b"n": number} + line for number, line in enumerate(data.splitlines(True)))


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("job/step.txt", data)
    return buffer.getvalue()


SAVED_AS = {
    "github": prefixed(b"2026-01-02T03:04:05.%(n)07dZ "),
    "gh-cli": prefixed(b"build\tRun tests\t2026-01-02T03:04:05.%(n)07dZ "),
    "jenkins": prefixed(b"[2026-01-02T03:04:05.%(n)03dZ] "),
    "gitlab": prefixed(b"2026-01-02T03:04:05.%(n)06dZ 01O "),
    "docker": prefixed(b"#12 %(n)d.5 "),
    "compose": prefixed(b"tests-1  | "),
    "padded": lambda data: data.replace(b"\n", b"    \n"),
    "ctest": prefixed(b"1: "),
    "ctest-in-ci": prefixed(b"2026-01-02T03:04:05.%(n)07dZ 12: "),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "powershell": lambda data: data.decode(errors="replace").replace("\n", "\r\n").encode("utf-16"),
    "web-page": lambda data: data.replace(b"  ", "\xa0 ".encode()),
    "gzip": gzip.compress,
    "zip": zipped,
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_log_reads_as_the_live_run_however_it_was_saved(zoo, form):
    live = zoo.run(f"{MIXED}-*DISABLED_Off")
    done = triage(zoo, SAVED_AS[form](console(zoo, MIXED, "--gtest_color=yes")))
    assert (done.column("outcome"), done.errors) == (live.column("outcome"), "")
    assert done.tests["Basic.Fails"]["failures"] == live.tests["Basic.Fails"]["failures"]


@pytest.mark.parametrize("kind", ["json", "xml"])
def test_gtests_reports_match_a_baseline_from_a_live_run(zoo, kind):
    text = "Basic.*:Some/*:BadSetUp.*"
    live = zoo.run(text)
    zoo("expect", "record", "--yes", "-f", "Basic.*")
    console(zoo, text, f"--gtest_output={kind}:{zoo.root}/report")
    done = zoo("triage", "report", "--json")
    assert done.column("outcome") == live.column("outcome")
    assert done.tests["Basic.Fails"]["verdict"] == "xfail"


@pytest.mark.parametrize("flags", [["-V", "-j2"], ["--output-on-failure"], []])
def test_real_ctest_logs(zoo, flags):
    zoo.configure(
        "add_test(NAME good COMMAND ${ZOO} --gtest_filter=SharedFile.*)\n"
        "add_test(NAME bad COMMAND ${ZOO} --gtest_filter=Basic.Fails)\nadd_test(NAME plain COMMAND false)"
    )
    done = triage(zoo, subprocess.run(["ctest", *flags], cwd=zoo.build, capture_output=True).stdout)
    failing = {(test["binary"], test["name"]) for test in done.json["tests"] if test["outcome"] == "fail"}
    assert failing == {("bad", "Basic.Fails" if flags else "bad"), ("plain", "plain")}
    assert not done.errors


def test_ctests_verdict_counts_when_every_test_passed(zoo, monkeypatch):
    monkeypatch.setenv("ZOO_MODE", "bad-status")
    zoo.configure("add_test(NAME leaky COMMAND ${ZOO} --gtest_filter=Basic.Passes)")
    log = subprocess.run(["ctest", "-V", "--output-junit", "j.xml"], cwd=zoo.build, capture_output=True).stdout
    assert (triage(zoo, log).status, zoo("triage", "build/j.xml").status) == (1, 1)


def test_joined_processes_blame_the_crash_and_count_what_never_ran(zoo):
    crashed = console(zoo, "Crash.*-*Exits*")
    resumed = triage(zoo, crashed + console(zoo, "Crash.After"))
    assert (list(resumed.column("outcome").values()), resumed.errors) == (["pass", "crash", "pass"], "")
    assert "1 test never ran" in triage(zoo, crashed + console(zoo, "Odd.*")).errors


def test_a_green_log_cut_anywhere_before_its_summary_is_not_green(zoo):
    log = console(zoo, "Script.*")
    assert triage(zoo, log).status == 0
    for length in range(log.index(b" ran.")):
        reader = ConsoleLog("zoo", Reading())
        reader.feed(log[:length])
        found = reader.finish()
        assert found.errors or not found.results
    assert triage(zoo, gzip.compress(log)[:-6]).status == 1
    assert triage(zoo, log[log.rindex(b"[ RUN") :]).status == 1


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"hello\n",
        b"{}",
        b'{"testsuites": [',
        b"<testsuites/>",
        b"<?xml version='1.0'?><a",
        b"\0\xff" * 99,
    ],
)
def test_a_file_with_no_tests_is_bad_input(zoo, data):
    done = triage(zoo, data)
    assert done.status == 2
    assert "zoo.log" in done.err


def test_logs_that_hide_their_tests_are_not_green(zoo, monkeypatch):
    assert triage(zoo, console(zoo, "Nothing")).status == 2
    assert triage(zoo, console(zoo, "Script.*", "--gtest_brief=1")).status == 1
    console(zoo, "*", "--gtest_list_tests", f"--gtest_output=json:{zoo.root}/list.json")
    assert zoo("triage", "list.json").status == 2
    monkeypatch.setenv("ZOO_MODE", "skip-all")
    assert triage(zoo, console(zoo, "Script.*")).status == 1


LINES = [
    b"[ RUN      ] A.b",
    b"[       OK ] A.b (1 ms)",
    b"[  FAILED  ] A.b (1 ms)",
    b"[  FAILED  ] A.b",
    b"a.cc:1: Failure",
    b"1: ",
    b"[==========] Running 1 test from 1 test suite.",
    b"[==========] 1 test from 1 test suite ran.",
    b"  Start 1: x",
    b"1: [ RUN      ] A.b",
    b"1/1 Test #1: x ....***Failed    0.01 sec",
    b"1/1 Test #1: x ....Exit code 0xc0000005",
    b"    Test #1: x ....   Passed    0.01 sec",
    b"***Exception:   0.03 sec",
    b"0% tests passed, 1 tests failed out of 1",
    b"\t 1 - x (Failed)",
    b"1/1 Testing: x",
    b"End testing: now",
    b"Segmentation fault",
    b"##[error]Process completed with exit code 1.",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(LINES) | st.binary(max_size=9), max_size=14), st.integers(1, 50))
def test_any_log_reads_the_same_in_any_chunks(lines, size):
    def outcomes(step):
        data, reader = b"\n".join(lines), ConsoleLog("zoo", Reading())
        for start in range(0, len(data), step):
            reader.feed(data[start : start + step])
        found = reader.finish()
        return [result.outcome for result in found.results], [error.message for error in found.errors]

    assert outcomes(size) == outcomes(10_000)


@pytest.mark.parametrize("suffix", ["json", "xml"])
def test_shards_split_whole_suites_and_a_missing_one_is_noticed(zoo, suffix):
    text, suites = "Odd.*:Script.*:OtherScript.*:SharedFile.*:Basic.Passes", []
    for number in range(1, 8):
        done = zoo.run(text, "--shard", f"{number}/7", "--junit", f"{number}.xml")
        assert done.status == 0
        (zoo.root / f"{number}.json").write_text(done.out)
        suites += {name.partition(".")[0] for name in done.tests}
    assert len(suites) == len(set(suites)) == 5
    files = [f"{number}.{suffix}" for number in range(1, 8)]
    merged = zoo("triage", *files, "--json")
    assert (merged.status, set(merged.tests)) == (0, set(zoo.run(text).tests))
    assert "no report for 1/7" in zoo("triage", *files[1:], "--json").errors


def test_junit_and_markdown_carry_verdicts_and_stay_text(zoo):
    zoo.run("Basic.Fails")
    zoo("expect", "record", "--yes")
    live = zoo.run("Basic.*:Noise.Bytes:Crash.Seg*:BadTearDown.*", "--junit", "r.xml", "--markdown", "r.md")
    root = ElementTree.parse(zoo.root / "r.xml").getroot()
    assert (root.get("failures"), root.get("errors"), root.find("testsuite").get("skipped")) == ("1", "2", "3")
    assert "xfail: in the baseline" in root.find(".//testcase[@name='Fails']/skipped").get("message")
    again = zoo("triage", "r.xml", "--json")
    assert (again.column("verdict"), again.errors) == (live.column("verdict"), live.errors)
    markdown = (zoo.root / "r.md").read_text()
    assert markdown.startswith("## FAILED: 2 unexpected")
    assert "1 xfail: in the baseline" in markdown


def real_run(shared, variant, *arguments):
    folder = shared / "builds" / variant
    logs = [folder / f"onnxruntime_{name}.log.xz" for name in ("test_all", "provider_test")]
    text = lzma.decompress((folder / "results.tsv.xz").read_bytes()).decode()
    return orttui("triage", *logs, "--json", *arguments), list(
        csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    )


@pytest.mark.parametrize("variant", ["cpu", "cuda-minimal"])
def test_the_real_logs(shared, variant):
    done, truth = real_run(shared, variant, "--variant", variant)
    assert done.column("outcome") == {row["test"]: row["status"].replace("timeout", "crash") for row in truth}
    excused = {name for name, verdict in done.column("verdict").items() if verdict == "xfail"}
    assert excused == {row["test"] for row in truth if row["cause"].startswith("minimal:")}
    assert (done.status, done.errors) == (1, "")
    if variant == "cuda-minimal":
        assert sum(done.tests[name]["reason_file"].endswith("rules.toml") for name in excused) == 189
        unexercised = [test for test in done.json["tests"] if "notices" in test and test["outcome"] == "pass"]
        assert sum(test["binary"] == "onnxruntime_provider_test" for test in unexercised) == 3713


@pytest.mark.parametrize("arguments", [["--variant", "cuda"], ["--variant", "cpu"], []])
def test_other_variants_excuse_none_of_cuda_minimals_failures(shared, arguments):
    done, _ = real_run(shared, "cuda-minimal", *arguments)
    assert "xfail" not in done.json["counts"]


@pytest.mark.parametrize(("name", "faults"), [("gpu-hidden", 93), ("provider-library-missing", 2)])
def test_real_faults_of_the_machine(shared, name, faults):
    folder = shared / "builds/cuda-minimal"
    done = orttui("triage", folder / f"{name}.log.xz", "--build", folder, "--json")
    assert (done.status, done.json["counts"]["environment"]) == (1, faults)
