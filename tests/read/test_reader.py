import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.tests import Failure, Outcome, Trace
from orttui.read.account import report_errors
from orttui.read.capture import TOO_MANY_FAILURES, Capture, failures_in, tallied
from orttui.read.findings import ReportScanner
from orttui.read.gtest_reader import GtestReader
from orttui.read.markers import MarkerScanner
from orttui.read.output_store import OutputStore
from tests.expect import judging
from tests.expect.judging import equality, failure, miss

ENDS = {Outcome.PASS: b"[       OK ]", Outcome.FAIL: b"[  FAILED  ]", Outcome.SKIP: b"[  SKIPPED ]"}
NOISE = st.one_of(
    st.binary(max_size=30),
    st.sampled_from(
        [
            b"[       OK ] Other.Test (1 ms)\n",
            b"[ RUN      ] Other.Test\n",
            b"\x1b[0;32m",
            b"[==========] x\n",
        ]
    ),
)


def read(data, size):
    scanner = MarkerScanner()
    reader = GtestReader("b", OutputStore(None).writer())
    for start in range(0, len(data), size):
        for piece in scanner.feed(data[start : start + size]):
            reader.take(piece)
    for piece in scanner.finish():
        reader.take(piece)
    record = reader.finish()
    return [*record.attempts, *filter(None, [record.open_test])]


def log_of(tests):
    return b"".join(
        b"[ RUN      ] S.T%d\n" % index
        + (b"a.cc:3: Failure\nwhy\nmore\n\n" if outcome is Outcome.FAIL else b"")
        + b"".join(noise)
        + ENDS[outcome]
        + b" S.T%d, where GetParam() = (1 ms) (%d ms)\n" % (index, index)
        for index, (outcome, noise) in enumerate(tests)
    )


TESTS = st.lists(st.tuples(st.sampled_from(list(ENDS)), st.lists(NOISE, max_size=4)), max_size=6)


@given(TESTS, st.integers(1, 200))
def test_outcomes_survive_any_noise_and_any_chunking(tests, size):
    results = read(log_of(tests), size)
    assert [(result.outcome, result.ms) for result in results] == [
        (outcome, ms) for ms, (outcome, _) in enumerate(tests)
    ]
    assert all(
        result.failures[0][:3] == ("why\nmore", "a.cc", 3) for result in results if result.outcome is Outcome.FAIL
    )


@given(TESTS, st.integers(0, 600))
def test_a_cut_never_turns_a_failure_into_a_pass(tests, length):
    for result, (outcome, _) in zip(read(log_of(tests)[:length], 64), tests, strict=False):
        assert result.outcome in (outcome, Outcome.CRASH)


def test_reads_msvc_failures():
    capture = Capture()
    capture.add(b"C:\\src\\a.cc(12): error: Value of: x\n  Actual: false\n\n")
    assert capture.failures() == (Failure("Value of: x\n  Actual: false", "C:\\src\\a.cc", 12),)


def test_failures_beyond_the_limit_are_not_forgotten():
    capture = Capture()
    capture.add(b"".join(b"a.cc:1: Failure\ncase %d\n\n" % number for number in range(1100)))
    assert capture.failures()[-1] == TOO_MANY_FAILURES


THROWN = (
    "a.cc:7: Failure\nfirst\nStacktrace:\n./t(+0x28761af) [0x558baf4141af]\n\nsecond\nGoogle Test trace:\n"
    "b.cc:1: inner\non two lines\nc.cc:2: outer\n"
    "Stack trace:\n  0x55: f()\n... Google Test internal frames ...\n\nprinted\n"
)
MESSAGES = st.lists(st.sampled_from([THROWN, equality(1), equality(3), miss(1), miss(5), miss("nan"), "printed\n"]))


def captured(text, size=1 << 20):
    capture, data = Capture(), text.encode()
    for start in range(0, len(data), size):
        capture.add(data[start : start + size])
    return capture.failures()


def test_a_failure_keeps_its_later_paragraphs_its_traces_and_its_count():
    traces = (Trace("inner\non two lines", "b.cc", 1), Trace("outer", "c.cc", 2))
    assert captured(THROWN * 3) == (Failure("first", "a.cc", 7, "second", traces, 3),)


@given(MESSAGES, st.integers(1, 300))
def test_no_failure_is_lost_in_any_chunking(messages, size):
    failures = captured("".join(messages), size)
    assert failures == captured("".join(messages))
    assert sum(one.times for one in failures) == sum(": Failure" in message for message in messages)


def test_a_tolerance_check_keeps_its_worst_miss_and_a_nan_apart():
    failures = captured("".join(miss(size, f"i:{index}") for index, size in enumerate([1, 9, "nan", 2])))
    assert [(one.text.split(",")[0][-3:], one.times) for one in failures] == [("s 9", 3), ("nan", 1)]


def test_a_report_gives_the_same_failures_as_the_console():
    messages = [miss(1), THROWN, miss(2)]
    reported = [one for message in messages for one in failures_in(message.replace(": Failure\n", "\n", 1))]
    assert tallied(reported) == tallied(reported, reported) == captured("".join(messages))


def test_many_traces_fold_but_keep_their_providers():
    on = "provider type: {}ExecutionProvider".format
    text = "".join(failure("no", f"case {number}", on("CUDA")) for number in range(2000)) + failure("no", on("CPU"))
    failures = captured(text)
    assert [(one.traces[0].text, one.times) for one in failures[-2:]] == [(on("CUDA"), 1500), (on("CPU"), 1)]


REPORTS = {
    "UndefinedBehaviorSanitizer": "a.cc:4:9: runtime error: signed integer overflow\n"
    "SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.cc:4:9\n",
    "ThreadSanitizer": "WARNING: ThreadSanitizer: data race (pid=41)\nThreadSanitizer: reported 1 warnings\n",
    "LeakSanitizer": "==5==ERROR: LeakSanitizer: detected memory leaks\n"
    "SUMMARY: AddressSanitizer: 99 byte(s) leaked in 1 allocation(s).\n",
    "MemorySanitizer": "==5==WARNING: MemorySanitizer: use-of-uninitialized-value\n",
    "AddressSanitizer": "==5==ERROR: AddressSanitizer: heap-use-after-free on address 0x10\n",
    "GoogleMock": "a.cc:3: ERROR: this mock object (used in test A.T) should be deleted but never is. Its address\n"
    "ERROR: 1 leaked mock object found at program exit.\n",
    "Valgrind": "==5== Invalid read of size 4\n==5== ERROR SUMMARY: 1 errors from 1 contexts\n",
    "Compute Sanitizer": "========= ERROR SUMMARY: 2 errors\n",
}


@pytest.mark.parametrize("tool", REPORTS)
@pytest.mark.parametrize("place", range(4))
def test_a_finding_is_an_error_wherever_it_stands(tool, place):
    parts = [
        "[ RUN      ] A.Ok\n",
        "[       OK ] A.Ok (0 ms)\n[ RUN      ] A.T\n",
        equality(1) + "[  FAILED  ] A.T (0 ms)\n",
    ]
    parts.insert(place, "chatter\n" * 3000 + REPORTS[tool] + "chatter\n" * 3000)
    (error,) = judging.read("".join(parts))[1]
    assert error.message.startswith(f"{tool} reported" + ["", " during A.Ok", " during A.T", ""][place] + ": ")
    assert error.output.startswith(REPORTS[tool])


def test_only_the_report_that_ended_a_test_is_left_to_that_test():
    log = "[ RUN      ] A.T\n" + REPORTS["UndefinedBehaviorSanitizer"] + REPORTS["AddressSanitizer"]
    assert [error.message.split()[0] for error in judging.read(log)[1]] == ["UndefinedBehaviorSanitizer"]


def test_a_clean_launcher_and_look_alikes_are_no_finding():
    log = "==5== ERROR SUMMARY: 0 errors\n========= ERROR SUMMARY: 0 errors\ncaught runtime error: as planned\n"
    assert judging.read(log)[1] == []


@given(st.sampled_from(list(REPORTS)), st.integers(1, 40))
def test_findings_survive_any_chunking(tool, size):
    findings, data = ReportScanner(), REPORTS[tool].rstrip().encode()
    for start in range(0, len(data), size):
        findings.add(data[start : start + size])
    assert [error.message.partition(" reported")[0] for error in report_errors("b", findings.finish())] == [tool]
