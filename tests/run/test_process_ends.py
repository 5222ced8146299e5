"""A spoiled CUDA context, a retry for memory, and an exit status that a known failure could hide."""

import pytest

from orttui.read.cuda_errors import spoils_cuda_context

# As CUDA 13.0 gave them on an H200.
REAL_ERRORS = [
    "CUDA failure 710: device-side assert triggered",
    "CUDA failure 700: an illegal memory access was encountered",
    "CUDA failure 716: misaligned address",
    "k.cu:4: void Asserts(int): block: [0,0,0], thread: [0,0,0] Assertion `n < 0` failed.",
]


@pytest.mark.parametrize("text", [*REAL_ERRORS, "cudaErrorLaunchFailure", "CUDA_ERROR_ILLEGAL_ADDRESS"])
def test_errors_that_spoil_the_context(text):
    assert spoils_cuda_context(text.encode())


@pytest.mark.parametrize(
    "text", ["CUDA failure 2: out of memory", "cudaErrorInvalidValue", "load of misaligned address 0x1"]
)
def test_errors_that_do_not(text):
    assert not spoils_cuda_context(text.encode())


def test_only_the_test_that_spoiled_the_context_fails(shop):
    uses = f"make pids; cuda {REAL_ERRORS[0]}"
    shop.gtest(
        "t",
        f"A.Before {uses}",
        f"A.Guilty spoil; {uses}",
        f"A.Later {uses}",
        f"B.Guilty spoil; {uses}",
        f"B.Later {uses}",
    )
    done = shop.run("-j", 1)
    assert [name for name, outcome in done.column("outcome").items() if outcome != "pass"] == ["A.Guilty", "B.Guilty"]
    assert "CUDA context" in done.tests["A.Guilty"]["message"]
    assert (len(set(shop.lines("pids"))), done.errors) == (3, "")


def test_a_test_that_passes_with_the_error_also_ends_its_process(shop):
    shop.gtest("t", f"A.Expects spoil; print {REAL_ERRORS[3]}", "A.Later cuda spoiled")
    assert shop.run("-j", 1).status == 0


def test_the_retry_for_memory_keeps_the_first_attempt(shop):
    shop.gtest("t", "A.Ok", "A.T unless tried; make tried; print CUDA failure 2: out of memory; fail wrong value")
    done = shop.run("-j", 1, "--fail-flaky")
    assert (done.status, done.tests["A.T"]["verdict"]) == (1, "flaky")
    assert "wrong value" in done.tests["A.T"]["message"]


def test_a_real_failure_on_the_retry_for_memory_is_the_one_reported(shop):
    shop.gtest("t", "A.Ok")
    shop.add(
        "s",
        "sh",
        "-c",
        "test -e once && echo wrong value || { touch once; echo CUDA failure 2: out of memory; }; exit 1",
    )
    test = shop.run("-j", 2).tests["s"]
    assert (test["verdict"], len(test["attempts"])) == ("unexpected", 2)
    assert "wrong value" in test["message"]


@pytest.mark.parametrize(
    ("last", "launcher", "status"),
    [
        ("print ERROR: 1 leaked mock object found at program exit; exit 1", "", 1),
        ("print tracker: 3 blocks leaked; exit 1", "", 1),
        ("exit 1", "", 1),
        ("print closing the error log", "", 0),
        ("", "sh -c '\"$@\"; exit 1' sh", 1),
        ("", "env", 0),
    ],
)
def test_a_known_failure_does_not_cover_for_its_process(shop, last, launcher, status):
    shop.gtest("t", "A.Known fail wrong", "A.Ok")
    shop.run()
    shop("expect", "record", "--yes")
    shop.program("t", "A.Known fail wrong", "A.Ok", f"last {last}")
    done = shop.run("-j", 1, "--launcher", launcher)
    assert (done.status, done.column("verdict")) == (status, {"A.Known": "xfail", "A.Ok": "ok"})
