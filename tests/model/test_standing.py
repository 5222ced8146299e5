"""Each reason not to be green is enough by itself."""

import pytest

from orttui.model.standing import Evidence, RunState, standing_of

FINISHED = Evidence(RunState.FINISHED)


@pytest.mark.parametrize(
    ("change", "status", "verdict"),
    [
        ({}, 0, "All as expected: 0 unexpected"),
        ({"part": "1 of 2 tests"}, 0, "All as expected: 0 unexpected (only 1 of 2 tests)"),
        ({"part": "1 of 2", "skipped_build": True}, 0, "All as expected: 0 unexpected (did not build; only 1 of 2)"),
        ({"unexpected": 1000, "part": "1 of 2 tests"}, 1, "FAILED: 1,000 unexpected"),
        ({"untested": ("k.cu",)}, 0, "All as expected: 0 unexpected (did not test k.cu)"),
        ({"faults": 1}, 1, "FAILED: 0 unexpected, 1 from the environment"),
        ({"not_run": 1}, 1, "FAILED: 0 unexpected, 1 not run"),
        ({"errors": 1}, 1, "FAILED: 0 unexpected, 1 error outside tests"),
        ({"ran_nothing": True}, 2, "No test ran: 0 unexpected"),
        ({"state": RunState.CANCELLED}, 130, "Cancelled: 0 unexpected"),
        ({"state": RunState.RUNNING}, 1, "Not finished: 0 unexpected"),
        ({"state": RunState.KILLED}, 1, "Not finished: 0 unexpected"),
        ({"state": RunState.BUILD_FAILED}, 1, "FAILED: the build failed, so no test was run"),
        ({"state": RunState.REFUSED}, 2, "No test ran"),
        ({"state": None}, 2, ""),
    ],
)
def test_a_runs_own_standing(change, status, verdict):
    standing = standing_of(FINISHED._replace(**change))
    assert (standing.exit_status, standing.verdict, standing.green) == (status, verdict, status == 0)


@pytest.mark.parametrize(
    ("change", "text", "red"),
    [
        ({"build_failed": True}, "The build failed", True),
        ({"earlier_reds": 2}, "2 red from earlier runs", True),
        ({"earlier_errors": 1}, "1 error from earlier runs", True),
        ({"pending_builds": 2}, "2 programs not built since a save", False),
        ({"out_of_date": 1}, "1 result is out of date", False),
        ({"out_of_date": 209}, "209 results are out of date", False),
        ({"order_dependent": 1}, "1 test passed only alone", False),
    ],
)
def test_what_happened_around_a_green_run_keeps_the_build_from_green(change, text, red):
    standing = standing_of(FINISHED._replace(**change))
    assert (standing.exit_status, standing.caveats, standing.green) == (0, [(text, red)], False)
