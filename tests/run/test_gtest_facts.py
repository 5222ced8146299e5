"""Each way in which gtest can look green when it is not, on a really compiled program."""

from pathlib import Path

import pytest


def output_of(test):
    place = test["output"]
    return Path(place["path"]).read_bytes()[place["offset"] :][: place["length"]]


def test_plain_outcomes(zoo):
    done = zoo.run("Basic.*")
    assert done.column("outcome") == {
        "Basic.Passes": "pass",
        "Basic.Fails": "fail",
        "Basic.Skips": "skip",
        "Basic.DISABLED_Off": "disabled",
        "Basic.NotDISABLED_Here": "pass",
    }
    assert "arithmetic" in done.tests["Basic.Fails"]["message"]
    assert done.tests["Basic.Skips"]["message"] == "not today"
    assert (done.status, done.errors) == (1, "")


@pytest.mark.parametrize("text", ["Nothing.*", "Basic.DISABLED_Off"])
def test_running_nothing_is_not_green(zoo, text):
    assert zoo.run(text).status == 2


def test_disabled_tests_run_on_request(zoo):
    assert zoo.run("Basic.DISABLED_Off", "--run-disabled").column("outcome") == {"Basic.DISABLED_Off": "pass"}


def test_a_crash_or_exit_is_blamed_on_the_open_test_and_the_rest_go_on(zoo):
    done = zoo.run("Crash.*")
    assert list(done.column("outcome").values()) == ["pass", "crash", "crash", "pass"]
    assert done.tests["Crash.Segfaults"]["signal"] == "SIGSEGV"
    assert output_of(done.tests["Crash.Segfaults"]).endswith(b"]\nlast words\n")


def test_a_timeout_is_blamed_on_the_open_test(zoo):
    assert list(zoo.run("Hang.*", "--timeout", 1).column("outcome").values()) == ["pass", "timeout", "pass"]


@pytest.mark.parametrize(
    ("mode", "outcome"),
    [
        ("skip-all", "not-run"),
        ("fail-set-up", "error"),
        ("crash-at-start", "error"),
        ("own-filter", "not-run"),
    ],
)
def test_tests_that_never_start_do_not_pass(zoo, mode, outcome):
    done = zoo.run("Script.*", ZOO_MODE=mode)
    assert (done.status, set(done.column("outcome").values())) == (1, {outcome})
    assert len(zoo.notes("starts")) <= 1


@pytest.mark.parametrize("mode", ["bad-status", "crash-at-exit", "fail-tear-down", "exit-in-tear-down", "leak"])
def test_all_green_with_a_bad_end_is_a_failure_of_the_process(zoo, mode):
    done = zoo.run("Basic.Passes", ZOO_MODE=mode)
    assert (done.status, done.column("outcome")) == (1, {"Basic.Passes": "pass"})
    assert done.errors


@pytest.mark.parametrize("mode", ["bad-status", "crash-at-exit", "fail-tear-down", "leak"])
def test_an_expected_failure_does_not_hide_a_bad_end(zoo, mode):
    zoo.run("Basic.Fails")
    zoo("expect", "record", "--yes")
    assert zoo.run("Basic.Fails").status == 0
    assert zoo.run("Basic.Fails", ZOO_MODE=mode).status == 1


def test_a_failed_suite_set_up_makes_errors_not_skips(zoo):
    done = zoo.run("BadSetUp.*:CrashingSetUp.*:Script.A", "-j", 1)
    assert list(done.column("outcome").values()) == ["error", "error", "error", "pass"]
    assert "no fixture" in done.tests["BadSetUp.Two"]["message"]


def test_a_failed_suite_tear_down_is_an_error(zoo):
    done = zoo.run("BadTearDown.*")
    assert done.status == 1
    assert "left a mess" in done.errors


def test_markers_among_other_output(zoo):
    done = zoo.run("Noise.*:Some/*:Typed/*")
    failing = {name for name, outcome in done.column("outcome").items() if outcome != "pass"}
    assert failing == {"Noise.Bytes", "Noise.PrintsOwnOk", "Some/Numbers.IsOdd/1", "Typed/1.IsIntegral"}
    assert (len(done.tests), done.errors) == (8, "")


def test_output_never_reaches_the_terminal_as_escapes(zoo):
    done = zoo("run", "-f", "Noise.Bytes")
    assert "[/oops]" in done.err
    assert not set(done.out + done.err) & set("\x1b\0\x01\x07")


def test_names_that_a_filter_cannot_spell(zoo):
    assert list(zoo.run("Odd.*").column("outcome").values()) == ["pass"] * 5
    done = zoo.run("Odd.a?b-Odd.a_b")
    assert (done.status, list(done.tests)) == (0, ["Odd.a-b", "Odd.a:b"])


def test_a_long_selection_goes_in_chunks(zoo):
    done = zoo.run("Many.*-*x7", ZOO_MODE="many")
    assert (done.status, len(done.tests)) == (0, 2999)
    assert 2 < len(zoo.notes("starts")) < 10


def test_inherited_gtest_variables_change_nothing(zoo):
    hostile = {
        "GTEST_BRIEF": "false",
        "GTEST_TOTAL_SHARDS": "9",
        "GTEST_SHARD_INDEX": "8",
        "GTEST_REPEAT": "0",
        "TESTBRIDGE_TEST_ONLY": "x",
        "GTEST_FAIL_FAST": "1",
        "XML_OUTPUT_FILE": str(zoo.root / "x.xml"),
    }
    assert zoo.run("Basic.*", **hostile).column("outcome") == zoo.run("Basic.*").column("outcome")
    assert not (zoo.root / "x.xml").exists()


def test_huge_output_keeps_its_start_its_end_and_its_failure(zoo):
    zoo.write("config.toml", "test_output_mb = 1")
    test = zoo.run("Huge.*").tests["Huge.Prints"]
    output = output_of(test)
    assert "at the very end" in test["message"]
    assert output.startswith(b"line 0 ") and b"orttui left out" in output and b"line 299999 " in output
    assert len(output) < 2.1 * 2**20


def test_a_filter_that_is_not_utf8(zoo):
    assert list(zoo.run("Basic.Passes:\udcff").tests) == ["Basic.Passes"]
