"""Which tests are started again, and what their attempts add up to."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.tests import Failure, Outcome, Result, TestId, Turn
from orttui.read.account import Account
from orttui.read.records import How, ProcessEnd, ProcessRecord
from orttui.run.policy import EarlierAttempt, NextAttempt, Policy, Why

TEST = TestId("t", "A.T")
PASS, SKIP, NOT_RUN = (Result(TEST, outcome) for outcome in (Outcome.PASS, Outcome.SKIP, Outcome.NOT_RUN))


def failed(*texts, name="A.T"):
    return Result(TestId("t", name), Outcome.FAIL, failures=tuple(map(Failure, texts)))


def policy(retries=0, hidden=None):
    return Policy(
        retries,
        is_unexpected=lambda result: result.message != "known",
        is_out_of_gpu_memory=lambda result: "memory" in result.message,
        hidden_failure=lambda result: hidden,
    )


def played(rules, attempts, was_alone=False):
    """The reasons for each further attempt, and the final result."""
    earlier = []
    for attempt in attempts:
        if not (why := rules.why_again(attempt, earlier, was_alone=was_alone)):
            return [why for _, why in earlier], rules.final_result(earlier, attempt)
        earlier.append(EarlierAttempt(attempt, why))
    raise AssertionError("it wants more attempts")


ATTEMPTS = st.sampled_from([PASS, SKIP, NOT_RUN, *map(failed, ("known", "wrong", "memory")), failed("memory", "wrong")])


@given(st.integers(0, 3), st.lists(ATTEMPTS, min_size=5, max_size=5))
def test_attempts_come_to_an_end_and_no_failure_becomes_a_plain_pass(retries, attempts):
    reasons, result = played(policy(retries), attempts)
    made = attempts[: len(reasons) + 1]
    assert reasons.count(Why.RETRY) <= retries and reasons.count(Why.OUT_OF_MEMORY) <= 1
    assert (result.outcome is Outcome.PASS) == (made[-1] == PASS)
    assert bool(result.flaked) == (bool(reasons) and made[-1] == PASS)
    if any("wrong" in attempt.message for attempt in made) and made[0] != failed("memory"):
        assert "wrong" in result.message


@pytest.mark.parametrize(
    ("retries", "attempts", "reasons", "message", "outcomes"),
    [
        (1, [failed("known")], [], "known", []),
        (2, [failed("a"), failed("b"), failed("c")], [Why.RETRY] * 2, "a", ["fail"] * 3),
        (1, [failed("a"), NOT_RUN], [Why.RETRY], "a", ["fail"]),
        (0, [failed("memory"), failed("b")], [Why.OUT_OF_MEMORY], "alone\nb", ["fail", "fail"]),
        (0, [failed("memory"), NOT_RUN], [Why.OUT_OF_MEMORY], "memory", ["fail"]),
        (0, [failed("memory"), PASS], [Why.OUT_OF_MEMORY], "alone\nmemory", ["fail", "pass"]),
        (
            1,
            [failed("memory"), failed("b"), PASS],
            [Why.OUT_OF_MEMORY, Why.RETRY],
            "alone\nb",
            ["fail", "fail", "pass"],
        ),
    ],
)
def test_the_failure_that_is_kept(retries, attempts, reasons, message, outcomes):
    given_reasons, result = played(policy(retries), attempts)
    assert (given_reasons, [outcome for outcome, _ in result.attempts]) == (reasons, outcomes)
    assert result.message.endswith(message) and ("alone" in result.message) == ("alone" in message)


def test_a_test_that_was_alone_already_is_not_put_down_to_others():
    assert played(policy(), [failed("memory")], was_alone=True)[0] == []


def test_a_pass_that_may_hide_an_order_dependence_is_tried_alone_and_keeps_the_failure():
    after_one, alone = (PASS._replace(turn=Turn(1, earlier), ms=7) for earlier in (1, 0))
    reasons, result = played(policy(hidden=failed("wrong")), [after_one, alone])
    assert (reasons, result.outcome, result.flaked, result.ms) == ([Why.WITHOUT_OTHERS], "pass", "fail", 7)
    assert played(policy(), [after_one]) == ([], after_one)
    assert played(policy(hidden=failed("wrong")), [after_one, after_one])[1] == after_one


@pytest.mark.parametrize(
    ("changes", "is_checked"),
    [({}, True), ({"end": ProcessEnd(How.EXITED, status=0)}, False), ({"open_test": PASS}, False)],
)
def test_an_exit_status_that_only_known_failures_explain(changes, is_checked):
    process = ProcessRecord("t", end=ProcessEnd(How.EXITED, status=1))._replace(**changes)

    def following(*results, **account):
        return policy().next_attempts(process, Account(results, **account), {}, was_alone=False)

    known = failed("known", name="A.Known")
    assert following(PASS, known) == [NextAttempt(Why.CHECK_EXIT, ("A.T",))] * is_checked
    assert following(PASS) == following(known) == following(PASS, known, failed("new", name="A.New")) == []
    assert following(PASS, known, errors=("an error",)) == []


@pytest.mark.parametrize("how", [How.CRASHED, How.CANCELLED])
def test_unreached_tests_go_on_unless_the_run_was_cancelled(how):
    account = Account((failed("wrong"),), unreached=("B.T",))
    following = policy(1).next_attempts(ProcessRecord("t", end=ProcessEnd(how)), account, {}, was_alone=False)
    assert following == ([] if how is How.CANCELLED else [(Why.UNREACHED, ("B.T",)), (Why.RETRY, ("A.T",))])


def test_a_pass_that_was_first_in_its_process_needs_no_run_alone():
    rules = policy(hidden=failed("wrong"))
    first, later = (PASS._replace(turn=Turn(1, earlier)) for earlier in (0, 1))
    assert [rules.why_again(attempt, [], was_alone=False) for attempt in (first, later)] == [None, Why.WITHOUT_OTHERS]


def test_next_attempts_count_each_tests_earlier_ones_and_whether_it_ran_alone():
    process, earlier = ProcessRecord("t"), {TEST: [EarlierAttempt(failed("wrong"), Why.RETRY)]}
    assert policy(1).next_attempts(process, Account((failed("wrong"),)), earlier, was_alone=False) == []
    assert policy().next_attempts(process, Account((failed("memory"),)), {}, was_alone=True) == []
