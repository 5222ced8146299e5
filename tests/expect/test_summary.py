import pytest

from orttui.expect.summary import Place, summarise
from orttui.model.tests import Outcome
from tests.expect.judging import crashed, equality, failed, failure, miss

STATUS = (
    "Expected equality of these values:\n  expect_result\n    Which is: 4-byte object <00-00 00-00>\n"
    "  ExpectResult::kExpectFailure\n    Which is: 4-byte object <01-00 00-00>\n"
    "Run failed but expected success: Non-zero status code returned while running Pad node. Name:'n' Status Message: "
    "/s/core/pad.cc:41 onnxruntime::Pad::Compute(int)::<lambda(int)> pads.size() == 4 was false. Wrong rank"
)


def test_an_ort_failure_leads_with_its_cause():
    traces = ("registered execution providers: CUDAExecutionProvider", "ORT test random seed: 77")
    summary = summarise(failed(failure(STATUS, *traces) * 2, equality(1)))
    assert summary.lines() == [
        "Pad: Wrong rank",
        "provider: CUDAExecutionProvider",
        "seed: 77",
        "assertion: /src/a.cc:10",
        "throw site: /s/core/pad.cc:41",
        "and 2 more failures",
    ]
    assert summary.places[-1] == Place("trace", "/src/t.cc", 5)


@pytest.mark.parametrize(
    ("output", "cause", "expected", "actual"),
    [
        (equality(1), "got is 1, not 2", "2", "1"),
        (failure("Expected equality of these values:\n  3\n  size()\n    Which is: 4"), "size() is 4, not 3", "3", "4"),
        (equality("4-byte object <01-01 00-00>", "4-byte object <00-00 00-00>"), "got is 257, not 0", "0", "257"),
        (equality("1 2\n3 4", "5", "why"), "why: got is 1 2 3 4, not 5", "5", "1 2 3 4"),
        (miss(0.5, "i:3") + miss(0.25), "got is off by 0.5, with a tolerance of 0.001 (i = 3)", "0", "0.5"),
        (miss("nan", ""), "got is nan, with a tolerance of 0.001", "0", "nan"),
        (failure("Expected: (n) > (1), actual: 0 vs 1"), "n > 1 is false", "> 1", "0"),
        (
            failure("Value of: v\nExpected: is empty\n  Actual: { 1 }"),
            "v is { 1 }, but expected: is empty",
            "is empty",
            "{ 1 }",
        ),
        (failure("Failed\nno such thing"), "no such thing", "", ""),
    ],
)
def test_values_are_told_apart(output, cause, expected, actual):
    summary = summarise(failed(output))
    assert (summary.cause, summary.expected, summary.actual) == (cause, expected, actual)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("", "SIGABRT"),
        ("one\ntwo\n", "SIGABRT; last words: two"),
        ("terminate called after throwing an instance of 'E'\n  what():  no room\n", "SIGABRT; last words: no room"),
        ("x\n==1==ERROR: AddressSanitizer: attempting double-free on 0x10\n", "AddressSanitizer: double-free"),
    ],
)
def test_a_crash_leads_with_how_it_died(output, cause):
    assert summarise(crashed(output)._replace(signal="SIGABRT")).cause == cause


def test_a_pass_has_no_summary_unless_it_flaked():
    passed = failed(equality(1))._replace(outcome=Outcome.PASS, seed=5)
    assert summarise(passed).lines() == []
    assert summarise(passed._replace(flaked=Outcome.FAIL))[::4] == ("got is 1, not 2", "5")
