"""Which changes to a recorded failure make it a new one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.expect.baseline import Entry
from orttui.expect.place import NO_SOURCES
from orttui.expect.summary import summarise
from orttui.model.tests import Ending
from tests.expect.judging import crashed, equality, failed, failure, miss

ON = "provider type: {}ExecutionProvider".format
GCC = "/a/core/x.cc:25 virtual onnxruntime::common::Status onnxruntime::Op<T>::Compute(int*) const [with T = float]"
CLANG = "/b/x.cc:31 virtual Status onnxruntime::Op<float>::Compute(int *) const [T = float]"
MSVC = r"D:\a\core\x.cc:25 onnxruntime::Op<float>::Compute"
ASAN = "=" * 65 + "\n=={0}==ERROR: AddressSanitizer: {1} on address 0x6020{0}\n    #0 0x5{0} in f\n=={0}==ABORTING\n"
MOCK = 'Unexpected mock function call\n  Expected arg #0: is equal to "x"\n           Actual: "{}"'
UNCAUGHT = "terminate called after throwing an instance of 'E'\n  what():  {}\nStacktrace:\n./t(+0x1a) [0x558baf41{}]\n"


def thrown(description):
    return failure(f'C++ exception with description "{description}" thrown in the test body.', place="unknown file")


def struct(*words):
    return equality(f"{8 * len(words)}-byte object <{' '.join(words)}>")


@pytest.mark.parametrize(
    ("before", "now"),
    [
        (
            failure("0x55d0c8a3e2b0 of /tmp/a1/x.bin, 12 ms, seed 4"),
            failure("0x7f11aa00c040 of /tmp/z/x.bin, 3 ms, seed 9"),
        ),
        (failure("x", "seed 1", place="/a/a.cc:1"), failure("x", "seed 2", place="/b/a.cc:90")),
        (equality("0x55d0c8a3e2b0", "(nullptr)"), equality("0x7f11aa00c040", "(nullptr)")),
        (struct("B0-E2 A3-C8 D0-55 00-00"), struct("40-C0 00-AA 11-7F 00-00")),
        (equality(f'"{GCC} bad\\nStacktrace:\\n./t(+0x1) [0x55aa]\\n"'), equality(f'"{CLANG} bad\\n"')),
        (
            thrown(f"{GCC} n > 0 was false. bad\nStacktrace:\n./t(+0x1a) [0x558baf41]\n"),
            thrown(f"{MSVC} n > 0 was false. bad\n"),
        ),
        (thrown(f"{GCC} s.IsOK() was false."), thrown(f"{MSVC} s.IsOK() was false.")),
        (miss(0.01) + miss(0.002), miss(0.09, "i:7")),
        (equality(1) * 2, equality(1)),
        (miss("nan"), miss("-nan(ind)")),
        (equality(1), equality(1) + "2026-01-02 03:04:05.678 [I:onnxruntime:, a.cc:1 F] 17 threads\n"),
        (failure("a\n\nb"), failure("a\n\nb") + "W0102 03:04:05.678 77 a.cc:1] slow\n"),
    ],
)
def test_a_harmless_change_stays_known(checkout, before, now):
    checkout.record(failed(before))
    assert checkout.judge().judge(failed(now))[:2] == ("xfail", False)


@pytest.mark.parametrize(
    ("before", "now", "hint"),
    [
        (struct("02-00 00-00 00-00 00-00"), struct("FF-FF FF-FF FF-FF FF-FF"), "recorded 8-byte object <02-00"),
        (equality('"/encoder/layer.0/MatMul"'), equality('"/decoder/head/Softmax"'), "Softmax"),
        (equality('"2026-01-02 03:04:05"'), equality('"1970-01-01 00:00:00"'), "1970"),
        (equality('"0x55d0c8a3e2b0"'), equality('"0x7f11aa00c040"'), "0x7f11"),
        (failure(MOCK.format("/a/b/c")), failure(MOCK.format("/d/e/f")), "/d/e/f"),
        (equality('"5 ms"'), equality('"9 ms"'), "9 ms"),
        (failure("bad node Name:'/a/b/Add'"), failure("bad node Name:'/a/b/Mul'"), "Mul"),
        (miss(0.002), miss(0.03), "recorded with a miss of 0.002, now 0.03"),
        (miss(0.002) * 2, miss(0.002) + miss("nan"), "now nan"),
        (miss(0.002) * 2, miss(0.002) * 3, "recorded 2 times, now 3"),
        (miss(0.002, "on CUDA") * 2, miss(0.002, "on CUDA") + miss(0.002, "on CPU"), "on CPU"),
        (miss(0.002, traces=[ON("CUDA")]), miss(0.002, traces=[ON("CPU")]), "recorded CUDAExecutionProvider, now CPU"),
        (failure("x"), failure("x") + failure("x", place="/src/a.cc:99"), "recorded 1 time, now 2"),
        (failure("x", "rows 1"), failure("x", "rows 2"), "traces: recorded rows 1, now rows 2"),
        (failure("a\n\nb"), failure("a\n\nc"), "a c"),
        (failure("a"), failure("a\n\nc"), "a c"),
        (
            thrown("a\nStacktrace:\n./t(+0x1a) [0x558baf41]\n\nb"),
            thrown("a\nStacktrace:\n./t(+0x1a) [0x558baf41]\n\nc"),
            "a c",
        ),
        (failure("a " * 500 + "one" + " b" * 500), failure("a " * 500 + "two" + " b" * 500), "message: recorded"),
        (equality("x" * 40_000, "1"), equality("x" * 40_000, "2"), "x vs 1 #"),
        (equality(1), equality(3), "values: recorded 1 vs 2, now 3 vs 2, in got == want"),
        (failure("a " * 150 + "one"), failure("a " * 150 + "two"), "a one, now …"),
        (failure("x") + equality(1), failure("x") + equality(3), "recorded 1 vs 2, now 3 vs 2"),
        (failure("x"), equality(3), "recorded x, now got == want (3 vs 2)"),
        (failure("x"), failure("x") + failure("y"), "one more failure"),
        (failure("x"), failure("x", place="/src/helper.h:10"), "recorded at a.cc:10, now at helper.h:10"),
    ],
    ids=lambda text: str(len(text)),
)
def test_a_real_change_is_new(checkout, before, now, hint):
    checkout.record(failed(before))
    judgement = checkout.judge().judge(failed(now))
    assert (judgement.verdict, hint in judgement.hint) == ("unexpected", True), judgement


@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [
        ("bye\n", "bye\n./ci.sh: line 3:  77 Aborted   (core dumped) ./t\n##[error]Process completed\n", "xfail"),
        ("bye\nAborted (core dumped)\n", "bye\nSegmentation fault (core dumped)\n", "unexpected"),
        ("bye\n", "bye\nfree(): invalid pointer\nAborted (core dumped)\n", "unexpected"),
        ("bye\n", "", "unexpected"),
        (ASAN.format(11, "SEGV"), ASAN.format(22, "SEGV"), "xfail"),
        (ASAN.format(11, "SEGV"), ASAN.format(11, "heap-use-after-free"), "unexpected"),
        (equality(1) + ASAN.format(11, "SEGV"), equality(1) + ASAN.format(22, "SEGV"), "xfail"),
        (UNCAUGHT.format("one", 11), UNCAUGHT.format("one", 22), "xfail"),
        (UNCAUGHT.format("one", 11), UNCAUGHT.format("two", 11), "unexpected"),
        (failure("x", "t") + "one\n", failure("x", "t") + "two\n", "unexpected"),
        (miss(0.002, traces=["t"]), miss(0.003, traces=["t"]), "xfail"),
    ],
)
def test_a_crash_is_known_by_its_signal_last_words_and_sanitizer(checkout, before, now, verdict):
    checkout.record(crashed(before))
    assert checkout.verdict(crashed(now)) == verdict


def test_an_exit_of_unknown_status_is_not_a_recorded_signal(checkout):
    checkout.record(crashed("bye\n")._replace(signal="SIGABRT"))
    exited = crashed("bye\n")._replace(ending=Ending.EXITED)
    assert (checkout.verdict(crashed("bye\n")), checkout.verdict(exited)) == ("xfail", "unexpected")
    checkout.record(exited)
    assert checkout.verdict(exited) == "xfail"


def test_a_crash_recorded_from_a_log_is_known_though_a_run_recovers_more_prints(checkout):
    checkout.record(crashed("bye\n"))
    assert checkout.verdict(crashed("bye\n")._replace(last_prints="bye\nunflushed\n")) == "xfail"


def test_a_flaky_entry_gathers_the_ways_in_which_it_fails(checkout):
    for output in (failure("one") * 2, failure("two"), failure("one")):
        checkout.record(failed(output), as_flaky=True)
    assert checkout.verdict(failed(failure("one") * 2, failure("two"))) == "flaky"


PIECES = st.sampled_from(
    [
        *(equality(1) + miss(2) + thrown(GCC) + UNCAUGHT + ASAN + failure("x", ON("CPU"), "t")).splitlines(),
        *(
            "Value of: x",
            "  Actual: false",
            "Expected: true",
            "Stack trace:",
            "Aborted",
            "a.cc:1 (",
            "1-byte object <.>",
        ),
        "Expected: (a) < (b), actual: 4-byte object <- -> vs 2",
    ]
)


@given(st.lists(PIECES | st.text(max_size=8), max_size=25), st.sampled_from([failed, crashed]))
def test_any_output_has_a_cause_and_is_known_once_recorded(lines, ending):
    result = ending("a.cc:1: Failure\n", "\n".join(lines), "\n")
    assert Entry("A.T").accepting(result, NO_SOURCES).difference(result, NO_SOURCES) == ""
    assert len(summarise(result).cause.splitlines()) == 1
