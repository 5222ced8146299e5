"""Each branch of the judge, in this process, so that a mutation tool can try it quickly."""

import pytest

from orttui.model.options import RunOptions
from orttui.model.tests import Ending, Outcome, Result, TestId, Turn
from tests.expect.judging import crashed, equality, failed, failure, miss

TEST = TestId("b", "A.T")
PASSED = Result(TEST, Outcome.PASS)
NO_MEMORY = failure("Failed\nCUDA failure 2: out of memory")
ON_CPU, ON_CUDA = (f"provider type: {name}ExecutionProvider" for name in ("CPU", "CUDA"))


def judged(checkout, result, **options):
    judgement = checkout.judge(options=RunOptions(**options)).judge(result)
    return judgement.verdict, judgement.red


def then_passed(result):
    return result._replace(outcome=Outcome.PASS, flaked=result.outcome)


def rule(checkout, lines):
    checkout.write("rules.toml", f'[[rule]]\nreason = "why"\n{lines}\n')


def aborted(*output):
    return crashed(*output)._replace(outcome=Outcome.CRASH, signal="SIGABRT")


def exited(status):
    return crashed()._replace(outcome=Outcome.CRASH, ending=Ending.EXITED, exit_status=status)


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (PASSED, ("ok", False)),
        (Result(TEST, Outcome.SKIP), ("ok", False)),
        (Result(TEST, Outcome.DISABLED), ("ok", False)),
        (Result(TEST, Outcome.NOT_RUN), ("unexpected", True)),
        (Result(TEST, Outcome.NOT_RUN, ending=Ending.NOT_BUILT), ("environment", True)),
        (Result(TEST, Outcome.TIMEOUT), ("unexpected", True)),
        (Result(TEST, Outcome.ERROR), ("unexpected", True)),
        (failed(equality(3)), ("unexpected", True)),
        (aborted(), ("unexpected", True)),
        (failed(NO_MEMORY), ("environment", True)),
        (then_passed(failed(equality(3))), ("flaky", False)),
    ],
)
def test_verdicts_with_no_expectations(checkout, result, expected):
    assert judged(checkout, result) == expected


@pytest.mark.parametrize(
    ("expect", "of_pass", "of_failure"),
    [
        ("fail", ("xpass", True), ("xfail", False)),
        ("crash", ("xpass", True), ("unexpected", True)),
        ("flaky", ("ok", False), ("flaky", False)),
        ("skip", ("ok", False), ("unexpected", True)),
    ],
)
def test_a_rule_that_predicts(checkout, expect, of_pass, of_failure):
    rule(checkout, f'tests = "A.T"\nexpect = "{expect}"')
    assert (judged(checkout, PASSED), judged(checkout, failed(equality(3)))) == (of_pass, of_failure)
    assert judged(checkout, PASSED, allow_xpass=True) == (of_pass[0], False)
    assert judged(checkout, failed(equality(3), name="A.Other")) == ("unexpected", True)
    assert judged(checkout, Result(TEST, Outcome.TIMEOUT)) == ("unexpected", True)
    assert checkout.judge().expectation(TEST).expected == expect
    assert checkout.judge().unusual("b", ["A.T", "A.Other", "A.DISABLED_T"]).keys() == {TEST, ("b", "A.DISABLED_T")}


@pytest.mark.parametrize(
    ("first", "red"),
    [
        (failed(NO_MEMORY), False),
        (failed(NO_MEMORY, failure("Failed\nsomething else")), True),
        (failed(equality(3, message="CUDA failure 2: out of memory")), True),
        (failed(equality(3))._replace(turn=Turn(1, 2)), True),
    ],
)
def test_fail_flaky_spares_only_a_lack_of_memory(checkout, first, red):
    assert judged(checkout, then_passed(first), fail_flaky=True) == ("flaky", red)
    assert judged(checkout, then_passed(first)) == ("flaky", False)


def test_a_flaky_entry_collects_its_ways_to_fail_and_any_other_entry_keeps_only_the_last(checkout):
    checkout.record(failed(equality(3)))
    checkout.record(failed(equality(4)))
    assert [judged(checkout, failed(equality(got)))[0] for got in (3, 4)] == ["unexpected", "xfail"]
    checkout.record(failed(equality(4), equality(5)), as_flaky=True)
    checkout.record(failed(equality(4), equality(6)), as_flaky=True)
    assert [judged(checkout, failed(equality(got)))[0] for got in (3, 5, 6)] == ["unexpected", "flaky", "flaky"]
    assert judged(checkout, failed(equality(4), equality(4))) == ("unexpected", True)
    assert judged(checkout, then_passed(failed(equality(5))), fail_flaky=True) == ("flaky", False)


def boolean(words):
    return failure(f"Value of: IsReady()\n  Actual: false ({words})\nExpected: true")


def matcher(wanted, value="got"):
    return failure(f"Value of: {value}\nExpected: is equal to {wanted}\n  Actual: 3")


@pytest.mark.parametrize(
    ("recorded", "now"),
    [
        (exited(3), exited(4)),
        (aborted(), exited(None)),
        (aborted(), aborted()._replace(signal="SIGSEGV")),
        (aborted("fatal: no memory\n"), aborted("fatal: bad index\n")),
        (aborted("fatal: no memory\n"), aborted()),
        (aborted(), failed(equality(3))),
        (failed(boolean("no file")), failed(boolean("no kernel"))),
        (failed(matcher(1)), failed(matcher(2))),
        (failed(matcher(1)), failed(matcher(1, "other"))),
        (failed(equality(3, traces=[ON_CUDA])), failed(equality(3, traces=[ON_CPU]))),
        (failed(equality(3, traces=["first"])), failed(equality(3, traces=["second"]))),
        (failed(miss(0.002)), failed(miss(0.002), miss(5, "i:1"))),
        (failed(miss(0.002), miss(0.002, "i:1")), failed(miss(0.002), miss(5, "i:1"))),
        (failed(equality(3)), failed(equality(3), equality(3))),
        (failed(equality(3)), failed()),
    ],
)
def test_a_recorded_failure_is_known_and_a_changed_one_is_red_at_its_entry(checkout, recorded, now):
    checkout.record(recorded)
    file = checkout.judge().baseline.path
    known, changed = checkout.judge().judge(recorded), checkout.judge().judge(now)
    assert (known.verdict, known.red, known.reason) == ("xfail", False, "in the baseline for cpu")
    assert (changed.verdict, changed.red, bool(changed.hint)) == ("unexpected", True, True)
    assert (known.file, known.line) == (changed.file, changed.line) == (str(file), known.line or -1)
    assert judged(checkout, PASSED) == ("xpass", True)


@pytest.mark.parametrize(
    ("recorded", "other"), [(aborted(), aborted()._replace(signal="SIGSEGV")), (exited(3), exited(4))]
)
def test_recording_from_a_log_that_hides_the_ending_keeps_the_known_one(checkout, recorded, other):
    checkout.record(recorded)
    checkout.record(crashed("fatal: new words\n")._replace(outcome=Outcome.CRASH))
    words = {"excerpt": crashed("fatal: new words\n").excerpt}
    assert [judged(checkout, result._replace(**words))[0] for result in (recorded, other)] == ["xfail", "unexpected"]


def test_an_entry_of_format_1_is_red_until_it_is_renewed(checkout):
    checkout.write("baselines/cpu.toml", 'version = 1\n[[test]]\nname = "A.T"\nsignatures = ["x"]\nreason = "mine"\n')
    result = failed(equality(3))
    assert judged(checkout, result) == ("unexpected", True)
    assert [problem.kind for problem in checkout.judge().problems()] == ["loose-baseline"]
    checkout.record(result)
    assert (checkout.judge().judge(result)[:3], checkout.judge().problems()) == (("xfail", False, "mine"), [])


def test_a_fault_of_the_machine_is_excused_only_by_an_entry_that_says_so_and_fits(checkout):
    checkout.record(failed(NO_MEMORY), with_environment=True)
    assert judged(checkout, failed(NO_MEMORY)) == ("xfail", False)
    assert judged(checkout, failed(NO_MEMORY, equality(3))) == ("environment", True)


@pytest.mark.parametrize(("traces", "verdict"), [([], "xfail"), ([ON_CUDA], "xfail"), ([ON_CPU], "unexpected")])
def test_a_following_failure_must_not_be_on_another_provider(checkout, traces, verdict):
    rule(checkout, 'signature = "no kernel"\nalso = "no output"\nprovider = "CUDA"')
    result = failed(failure("Failed\nno kernel", ON_CUDA), failure("Failed\nno output", *traces))
    assert judged(checkout, result) == (verdict, verdict != "xfail")


@pytest.mark.parametrize(
    ("lines", "provider", "verdict"),
    [
        ('expect = "crash"\nprovider = "CUDA"', "CUDA", "xfail"),
        ('expect = "crash"\nprovider = "CUDA"', "Dml", "unexpected"),
        ('expect = "crash"\nsignature = "fatal: lost"', "CUDA", "xfail"),
        ('expect = "crash"\nsignature = "fatal: other"', "CUDA", "unexpected"),
        ('expect = "fail"', "CUDA", "unexpected"),
        ('signature = "fatal: lost"', "CUDA", "unexpected"),
    ],
)
def test_a_crash_needs_a_rule_that_expects_that_crash(checkout, lines, provider, verdict):
    rule(checkout, f'tests = "A.T"\n{lines}')
    assert judged(checkout, aborted(f"fatal: lost {provider}ExecutionProvider\n")) == (verdict, verdict != "xfail")


def test_an_entry_alone_decides_even_where_a_rule_would_excuse(checkout):
    checkout.record(failed(equality(3)))
    rule(checkout, 'tests = "A.T"\nexpect = "fail"')
    assert judged(checkout, failed(equality(4))) == ("unexpected", True)
    assert judged(checkout, Result(TestId("b", "A.Other"), Outcome.PASS)) == ("ok", False)


def test_a_failure_with_no_message_fits_a_rule_only_if_that_has_no_signature(checkout):
    rule(checkout, 'tests = "A.T"\nexpect = "fail"')
    assert judged(checkout, failed()) == ("xfail", False)
    rule(checkout, 'signature = "no kernel"')
    assert judged(checkout, failed()) == ("unexpected", True)


def test_another_variants_baseline_predicts_but_excuses_nothing(checkout):
    checkout.record(failed(equality(3)), variant="cuda")
    checkout.write("rules.toml", '[[likely]]\nwhen = "TRUE"\nvariant = "cuda"\n')
    assert checkout.judge().expectation(TEST).likely
    assert (judged(checkout, failed(equality(3))), judged(checkout, PASSED)) == (("unexpected", True), ("ok", False))
