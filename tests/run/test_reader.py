from hypothesis import given
from hypothesis import strategies as st

from orttui.model.tests import Failure, Outcome, Result
from orttui.run.capture import TOO_MANY_FAILURES, Capture
from orttui.run.gtest_reader import GtestReader
from orttui.run.markers import MarkerScanner
from orttui.run.output_store import OutputStore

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
    events, scanner = [], MarkerScanner()
    reader = GtestReader("b", events.append, OutputStore(None).writer())
    for start in range(0, len(data), size):
        for piece in scanner.feed(data[start : start + size]):
            reader.take(piece)
    for piece in scanner.finish():
        reader.take(piece)
    reader.finish(Outcome.CRASH, "")
    return [event for event in events if isinstance(event, Result)]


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
