import itertools
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from orttui.run.bisection import Diagnosis, find_culprits
from tests.support.screen import opened

OTHERS = [f"S{index // 4}.T{index}" for index in range(12)]


def script(victim, **steps):
    return "\n".join([*(f"{name} {steps.get(name.partition('.')[2], '')}" for name in OTHERS), f"V.Victim {victim}"])


@given(
    st.integers(1, 300).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1, max_size=4)))
)
def test_it_finds_exactly_the_tests_that_it_takes_in_few_tries(case):
    size, guilty = case
    tries = []

    def fails(names):
        tries.append(names)
        return guilty <= set(map(int, names))

    diagnosis, culprits = find_culprits(list(map(str, range(size))), fails)
    assert (diagnosis, set(map(int, culprits))) == (Diagnosis.ORDER_DEPENDENT, guilty)
    assert len(tries) <= 11 + len(guilty) * (2 * size.bit_length() + 1)


@given(st.lists(st.sampled_from(["spoils", "mends", "nothing"]), max_size=20))
def test_no_culprit_is_spare_when_tests_undo_each_other(acts):
    def fails(names):
        done = [acts[index] for index in sorted(map(int, names)) if acts[index] != "nothing"]
        return done[-1:] == ["spoils"]

    everything = list(map(str, range(len(acts))))
    diagnosis, culprits = find_culprits(everything, fails)
    assert diagnosis is (Diagnosis.ORDER_DEPENDENT if fails(everything) else Diagnosis.NOT_REPRODUCED)
    assert [acts[int(name)] for name in culprits] == (["spoils"] if fails(everything) else [])


@given(st.integers(2, 12), st.integers(0, 11))
def test_a_test_that_fails_now_and_then_blames_nobody(period, phase):
    tries = itertools.count(phase)
    diagnosis, culprits = find_culprits(OTHERS, lambda names: next(tries) % period == 0)
    assert diagnosis in (Diagnosis.FLAKY, Diagnosis.NOT_REPRODUCED) and not culprits


def test_two_tests_together_are_found_and_the_command_shows_it(workshop):
    shop = workshop(a=script("given x; given y; fail broken", T2="set x", T9="set y"))
    shop.run("-j", 1)
    alone = shop.run("--failed")
    assert (alone.status, alone.tests["V.Victim"]["reason"]) == (0, "passes alone; failed after 12 others")
    done = shop("bisect", "V.Victim", "--json")
    assert (done.status, done.json["culprits"]) == (0, ["S0.T2", "S2.T9"])
    shown = subprocess.run(["sh", "-c", done.json["command"]], capture_output=True, text=True)
    assert shown.returncode == 1 and "Running 3 tests" in shown.stdout
    assert "try 6" in done.err and len(shop("history", "--json").json["runs"]) == 2


def test_a_retry_names_the_order_and_no_seed(workshop):
    done = workshop(a=script("given x; fail broken", T5="set x"))("run", "-j", 1, "--retries", 1)
    assert "passes alone; failed after 12 others" in done.out and "failing seeds" not in done.out


def test_failures_rerun_together_are_each_tried_alone(workshop):
    shop = workshop(a=script("given x; fail broken", T0="set x", T7="given x; fail too"))
    shop.run("-j", 1)
    reasons = shop.run("--failed", "-j", 1).column("reason")
    assert reasons == {
        "S1.T7": "passes alone; failed after 7 others",
        "V.Victim": "passes alone; failed after 12 others",
    }


def test_a_pass_in_a_rebuilt_program_is_a_plain_pass(workshop):
    shop = workshop(a=script("given x; fail broken", T5="set x"))
    shop.run("-j", 1)
    shop.relink("a")
    assert shop.run("--failed").column("verdict") == {"V.Victim": "ok"}


def test_a_shuffled_run_is_bisected_in_its_own_order(workshop):
    shop = workshop(a="V.Victim given x; fail broken\n" + script("", T5="set x").replace("V.Victim", "W.Last"))
    assert shop.run("-j", 1).status == 0
    failed = next(done for seed in range(1, 30) if (done := shop.run("-j", 1, "--shuffle", "--seed", seed)).status)
    assert shop.run("--last", "-j", 1).status == 1
    found = shop("bisect", "V.Victim", "--run", failed.json["run"], "--json").json
    assert found["culprits"] == ["S1.T5"]
    assert subprocess.run(["sh", "-c", found["command"]], capture_output=True).returncode == 1


def test_it_says_when_order_is_not_the_cause(workshop):
    shop = workshop(a="A.Fine\nA.Always fail always\nA.Once unless tried; make tried; fail once")
    found = [shop("bisect", name, "--json") for name in ("A.Always", "A.Once", "A.Fine")]
    assert [(one.status, one.json["diagnosis"], one.json["culprits"]) for one in found] == [
        (1, "fails-alone", []),
        (1, "flaky", []),
        (1, "not-reproduced", []),
    ]
    assert "Did you mean A.Always" in shop("bisect", "A.Alway").err


async def test_the_screen_says_passes_alone_and_bisects_until_cancelled(workshop):
    shop = workshop(a=script("HOLD; given x; fail broken", T5="set x"))
    shop.run("-j", 1)
    async with opened(shop.root) as user:
        await user.press("f")
        assert "passes alone; failed after 12 others" in user.text and "~ Victim" in user.text
        assert user.status_line.startswith(" ↺ 1 test passed only alone") and "i bisect" in user.text
        shop.hold("tests")
        await user.hit("i")
        await user.until("Bisecting, try 1")
        await user.press("x")
        assert "passed only alone" in user.status_line
        shop.release("tests")
        await user.press("i")
        assert "fails after 1 of 12 earlier tests" in user.text
        await user.press("y")
        assert "S1.T5:V.Victim" in user.app.clipboard


def test_a_pass_under_other_options_is_a_plain_pass(workshop):
    shop = workshop(a=script("env MODE="))
    shop.run("-j", 1, "--env", "MODE=strict")
    assert shop.run("--failed").column("verdict") == {"V.Victim": "ok"}
