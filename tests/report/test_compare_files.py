from pathlib import Path

import pytest

from orttui.triage.compare_files import compare_files
from tests.support.command import orttui
from tests.support.logs import KNOWN, PASSING, gtest_log, verbose_ctest_log


@pytest.fixture(autouse=True)
def nowhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def compared(before, after):
    Path("old.log").write_text(before)
    Path("new.log").write_text(after)
    return compare_files(Path("old.log"), Path("new.log"), pytest.fail)


def names(comparison):
    return {kind: [one.id.name for one in changes] for kind, changes in comparison._asdict().items() if changes}


def test_two_logs_need_no_build_and_match_by_name():
    before = gtest_log("A.Same", ("A.Fixed", "odd"), "A.Broke", "A.Gone", "B.Elsewhere")
    found = compared(before, verbose_ctest_log(gtest_log("A.Same", "A.Fixed", ("A.Broke", "odd"))))
    assert names(found.comparison) == {
        "newly_failing": ["A.Broke"],
        "fixed": ["A.Fixed"],
        "vanished": ["A.Gone"],
        "only_before": ["A.Gone", "B.Elsewhere"],
    }
    done = orttui("compare", "--before", "old.log", "--after", "new.log", "--json")
    assert (done.status, [one["name"] for one in done.json["fixed"]]) == (1, ["A.Fixed"])


def test_a_program_that_passes_as_a_whole_fixes_its_cases():
    assert names(compared(verbose_ctest_log(KNOWN), verbose_ctest_log("", "   Passed ")).comparison)["fixed"] == [
        "A.Known"
    ]


def test_failures_that_changed_are_named():
    before = gtest_log(("A.Same", "odd at 0x7f3a5c001230"), ("A.Other", "no kernel"))
    found = compared(before, gtest_log(("A.Same", "odd at 0x7f99aa004560"), ("A.Other", "wrong shape")))
    assert ([one.id.name for one in found.changed], names(found.comparison)) == (["A.Other"], {})


def test_a_cut_log_is_not_all_clear():
    found = compared(PASSING, PASSING[: PASSING.index("[ RUN      ] A.Two")])
    assert (names(found.comparison), len(found.new_errors)) == ({"only_before": ["A.Two"]}, 1)
    done = orttui("compare", "--before", "old.log", "--after", "new.log")
    assert (done.status, "ends early" in done.out) == (1, True)


def test_a_log_against_the_last_run(zoo):
    zoo.run("Script.*")
    (zoo.root / "ci.log").write_text(gtest_log(("Script.A", "odd"), "Script.B"))
    done = zoo("compare", "--before", "ci.log", "--json")
    assert (done.status, [(one["binary"], one["name"]) for one in done.json["fixed"]]) == (0, [("zoo", "Script.A")])
    assert zoo("compare", "--before", "1", "--after", "ci.log").status == 1
    assert "missing.log" in zoo("compare", "--before", "missing.log").err
