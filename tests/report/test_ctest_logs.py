"""All that real CTest writes gives the same outcomes."""

import subprocess

import pytest

from orttui.triage.triage import TriageRequest, triage
from tests.support.logs import (
    KNOWN,
    KNOWN_CRASH,
    PASSING,
    errors_of,
    outcomes_of,
    triaged,
    verbose_ctest_log,
    verdicts_of,
)

pytestmark = pytest.mark.usefixtures("shop")

TESTS = r"""
cmake_policy(SET CMP0110 NEW)
add_test(NAME cases COMMAND ${ZOO} --gtest_filter=Basic.Passes:Basic.Fails)
add_test(NAME dies COMMAND ${ZOO} --gtest_filter=Crash.Segfaults)
add_test(NAME "two words" COMMAND sh -c "printf 'out of order'; exit 3")
add_test(NAME aborts COMMAND sh -c "kill -ABRT $$")
add_test(NAME slow COMMAND sleep 9)
set_tests_properties(slow PROPERTIES TIMEOUT 0.2)
add_test(NAME loader COMMAND sh -c "echo x: error while loading shared libraries: libw.so.3; exit 127")
add_test(NAME unbuilt COMMAND ${ZOO}-missing)
add_test(NAME off COMMAND true)
set_tests_properties(off PROPERTIES DISABLED ON)
add_test(NAME pattern COMMAND echo fine)
set_tests_properties(pattern PROPERTIES PASS_REGULAR_EXPRESSION "one;two")
add_test(NAME good COMMAND echo "Segmentation fault")
"""


def ctest(zoo, *flags):
    return subprocess.run(["ctest", *flags], cwd=zoo.build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


def last_test_log(zoo):
    return (zoo.build / "Testing/Temporary/LastTest.log").read_bytes()


@pytest.mark.parametrize(
    "flags", [["-V"], ["-V", "-j4"], ["--output-on-failure", "-j4"], ["-V", "--output-on-failure"]]
)
def test_console_last_test_log_and_junit_agree(zoo, flags):
    zoo.configure(TESTS)
    console = triaged(ctest(zoo, *flags, "--output-junit", "j.xml"))
    expected = {"Basic.Passes": "pass", "Basic.Fails": "fail", "Crash.Segfaults": "crash", "two words": "fail"}
    expected |= {"loader": "fail", "unbuilt": "not-run", "off": "disabled", "pattern": "fail", "good": "pass"}
    assert outcomes_of(console) == expected | {"aborts": "crash", "slow": "timeout"}
    signals = {result.id.name: result.signal for result in console.results if result.signal}
    assert signals == {"Crash.Segfaults": "SIGSEGV", "aborts": "SIGABRT"}
    for report in (console, triaged(last_test_log(zoo)), triaged((zoo.build / "j.xml").read_bytes())):
        results = {result.id.name: result for result in report.results}
        assert outcomes_of(report).items() >= expected.items()
        assert (len(results), report.errors, verdicts_of(report)["loader"]) == (11, [], "environment")
        assert results["Basic.Fails"].id.binary == "cases"
        assert "arithmetic" in results["Basic.Fails"].message
        assert [failure.text for failure in results["two words"].failures] == ["out of order"]


def test_a_log_of_ctest_cut_anywhere_is_not_green(zoo):
    zoo.configure("add_test(NAME a COMMAND ${ZOO} --gtest_filter=Script.*)\nadd_test(NAME b COMMAND true)")
    for log, end in ((ctest(zoo, "-V"), b"2/2 Test"), (last_test_log(zoo), b"End testing")):
        assert triaged(log).exit_status == 0
        lines = log[: log.index(end)].splitlines(True)
        for length in range(3, len(lines) + 1):
            assert triaged(b"".join(lines[:length])).errors


@pytest.mark.parametrize("flags", [[], ["-V"], ["--output-on-failure"]])
def test_repeats(zoo, flags):
    zoo.configure("add_test(NAME shaky COMMAND ${ZOO} --gtest_filter=Script.A)\nadd_test(NAME good COMMAND true)")
    zoo.script(A="once\nfail by chance")
    for log in (ctest(zoo, "--repeat", "until-pass:3", *flags), last_test_log(zoo)):
        report = triaged(log)
        assert (report.counts["flaky"], report.errors, report.exit_status) == (1, [], 0)
    log = ctest(zoo, "--repeat", "until-fail:3", *flags)
    assert (triaged(log).exit_status, triaged(log[: log.index(b" sec\n") + 5]).exit_status) == (0, 1)
    zoo.script(A="fail always")
    for mode in ("until-fail:2", "until-pass:2"):
        report = triaged(ctest(zoo, "--repeat", mode, *flags))
        assert (report.counts, report.errors) == ({"fail": 1, "pass": 1}, [])


def test_a_pass_in_a_second_run_is_no_retry(zoo):
    zoo.configure("add_test(NAME shaky COMMAND ${ZOO} --gtest_filter=Script.A)")
    zoo.script(A="once\nfail by chance")
    both = ctest(zoo) + ctest(zoo)
    assert triaged(both).counts == {"fail": 1}
    assert triaged(b"".join(line for line in both.splitlines(True) if b"Test #" in line)).counts == {"fail": 1}


def test_a_run_that_stopped_or_cut_its_output_says_so(zoo):
    zoo.configure("add_test(NAME a COMMAND ${ZOO} --gtest_filter=Basic.*:Script.*)\nadd_test(NAME b COMMAND true)")
    assert "1 of CTest's 2 results" in errors_of(triaged(ctest(zoo, "--stop-on-failure")))
    ctest(zoo, "--output-junit", "j.xml", "--test-output-size-failed", "700")
    assert "CTest cut its output" in errors_of(triage(TriageRequest([zoo.build / "j.xml"])).report)
    ctest(zoo.configure("add_test(NAME a COMMAND ${ZOO} --gtest_filter=Script.*)"), "--output-junit", "j.xml",
          "--test-output-size-passed", "300")  # fmt: skip
    report = triage(TriageRequest([zoo.build / "j.xml"])).report
    assert (outcomes_of(report), report.exit_status) == ({"a": "pass"}, 0)
    assert triaged(ctest(zoo, "-N") + KNOWN.encode()).exit_status == 0


@pytest.mark.parametrize(
    "status",
    [
        "***Exception: SegFault",
        "Subprocess aborted***Exception: ",
        "Exit code 0xc0000409\n***Exception: ",
        "***Timeout ",
        "***Failed  Error regular expression found in output. Regex=[leak]",
    ],
)
def test_a_known_failure_explains_only_a_plain_failure_of_its_program(status):
    assert "no test explains" in errors_of(triaged(verbose_ctest_log(KNOWN, status)))


def test_a_windows_exit_code_is_a_crash_with_its_meaning():
    log = verbose_ctest_log("", "Exit code 0xc0000135\n***Exception: ").replace("(Failed)", "(Exit code 0xc0000135\n)")
    report = triaged(log.replace("\n", "\r\n"))
    (result,) = report.results
    assert (result.outcome, result.signal, result.ms, report.errors) == ("crash", "exception 0xC0000135", 10, [])
    assert "a DLL was not found" in result.note


@pytest.mark.parametrize(
    ("status", "errors"), [("Subprocess aborted***Exception: ", 0), ("Subprocess killed***Exception: ", 1)]
)
def test_a_kill_is_not_taken_for_an_expected_crash(shop, status, errors):
    (shop / ".orttui/rules.toml").write_text('[[rule]]\nreason = "r"\ntests = "Z.Other"\nexpect = "crash"\n')
    report = triaged(verbose_ctest_log(KNOWN_CRASH.replace("Z.Dies", "Z.Other"), status))
    assert (report.counts, len(report.errors), report.exit_status) == ({"xfail": 1}, errors, errors)


def test_ctest_counting_more_failures_than_the_log_shows_is_an_error():
    log = verbose_ctest_log(PASSING, "   Passed ").replace("0 tests failed", "1 tests failed")
    assert "CTest counts 1 failure, but the log shows 0" in errors_of(triaged(log))


def test_gtest_counting_more_failures_than_the_log_names_is_an_error():
    log = KNOWN.replace("1 tests, listed", "2 tests, listed")
    assert "counted 2 failures, but the log names fewer" in errors_of(triaged(log))
