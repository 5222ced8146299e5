"""The likeliest tests start while the other programs are still being built."""

import json
import signal
import subprocess

import pytest

from tests.support.command import ORTTUI, wait_until
from tests.support.screen import opened

CHANGE = ("--affected-by", "src/pool.cc", "--affected-by", "CMakeLists.txt")


@pytest.fixture
def shop(workshop):
    """Both programs must be built again, and `pool` holds the likeliest test."""
    shop = workshop(other="Other.Old", pool="Pool.Grows")
    shop.commit()
    shop.save("common", "")
    shop.note = shop.root / "hold-note"
    shop.save("pool", f"Pool.Grows make {shop.note}")
    shop.save("other", "Other.Old\nOther.New")
    return shop


def started(shop, *arguments):
    shop.hold("other")
    command = [*ORTTUI, "run", "--json", *CHANGE, *arguments]
    process = subprocess.Popen(command, cwd=shop.root, stdout=subprocess.PIPE)
    wait_until(lambda: shop.note.exists() and shop.compiled[-1] == "other")
    return process


def outcomes(process):
    report = json.loads(process.communicate(timeout=120)[0])
    return process.returncode, {test["name"]: test["outcome"] for test in report["tests"]}


def test_a_test_runs_once_before_the_other_program_is_built_whose_new_tests_then_join_the_run(shop):
    process = started(shop)
    shop.release("other")
    assert outcomes(process) == (0, {"Other.Old": "pass", "Other.New": "pass", "Pool.Grows": "pass"})
    assert len(shop.note.read_text().split()) == 1
    assert [run["counts"] for run in shop("history", "--json").json["runs"]] == [{"pass": 3}]
    assert len(shop.run("--last").tests) == 3


def test_a_build_that_fails_later_is_red(shop):
    shop.save("other", "#error")
    process = started(shop)
    shop.release("other")
    assert outcomes(process) == (1, {"Other.Old": "not-run", "Pool.Grows": "pass"})


def test_an_interruption_while_the_rest_is_built_is_not_green(shop):
    process = started(shop)
    process.send_signal(signal.SIGINT)
    status, results = outcomes(process)
    assert (status, results["Other.Old"]) == (130, "not-run")


def test_fail_fast_does_not_wait_for_the_other_program(shop):
    shop.save("pool", "Pool.Grows fail no")
    shop.hold("other")
    done = shop.run(*CHANGE, "--fail-fast")
    assert (done.status, done.column("outcome")) == (1, {"Other.Old": "not-run", "Pool.Grows": "fail"})


def test_a_failure_beside_the_build_is_run_again_and_is_never_a_plain_pass(shop):
    shop.save("pool", f"Pool.Grows unless {shop.note}; make {shop.note}; fail half-written\nPool.Broken fail no")
    process = started(shop)
    shop.release("other")
    verdicts = {test["name"]: test["verdict"] for test in json.loads(process.communicate()[0])["tests"]}
    assert (verdicts["Pool.Grows"], verdicts["Pool.Broken"]) == ("flaky", "unexpected")


async def test_the_screen_shows_the_early_failure_while_it_builds_and_is_not_green_meanwhile(shop):
    shop.save("pool", "Pool.Grows fail too small")
    shop.save("other", "Other.Old")
    with (shop.root / "CMakeLists.txt").open("a") as file:
        file.write("add_compile_definitions(NEW)\n")
    shop.hold("other")
    async with opened(shop.root) as user:
        await user.press("A")
        await user.hit("r")
        await user.until(lambda: user.app.screen.status.tree.reds and "Building" in user.status_line)
        assert "✗ Pool.Grows" in user.text
        shop.release("other")
        await user.settle()
        assert "FAILED: 1 unexpected" in user.status_line
        assert "1 pass" in user.status_line
