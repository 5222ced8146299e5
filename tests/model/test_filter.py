import subprocess

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from orttui.model.filter import Filter, compact_patterns, suite_sizes
from orttui.model.names import declared_names, fixture_of, is_disabled
from orttui.model.text import printable
from tests.support.programs import programs_build


def listed_by_gtest(text, scratch):
    command = [programs_build() / "zoo", "--gtest_list_tests", f"--gtest_filter={text}"]
    lines = subprocess.run(command, capture_output=True, text=True, env={"ZOO_DIR": str(scratch)}).stdout.splitlines()
    names, suite = [], ""
    for line in (line.partition("  # ")[0] for line in lines[3:]):
        if line.startswith("  "):
            names.append(suite + line[2:])
        else:
            suite = line
    return names


PIECES = ["*", "*", "?", ":", "-", ".", "Basic", "Odd.", "a", "b", "s", "/0", "[red]", "é", "Basic.Fails"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=7).map("".join))
@example("*s")
@example("Basic*")
@example("*é*")
def test_selects_what_gtest_selects(tmp_path, text):
    names, expected = listed_by_gtest("*", tmp_path), listed_by_gtest(text, tmp_path)
    assert Filter(text).select(names) == expected
    assert Filter(text).count_in("\n".join(["", *names, ""])) in (None, len(expected))
    ascii_names = [name for name in names if name.isascii()]
    assert Filter(text).select(ascii_names) == [name for name in expected if name.isascii()]


def test_many_stars_do_not_backtrack():
    assert not Filter("*a" * 40 + "b").matches("a" * 200)


@given(st.sets(st.sampled_from(["A.x", "A.y", "AB.x", "B.x", "P/A.x/0", "P/A.x/1"]), min_size=1))
def test_compact_patterns_select_exactly_their_names(chosen):
    names = ["A.x", "A.y", "AB.x", "B.x", "P/A.x/0", "P/A.x/1"]
    assert set(Filter(":".join(compact_patterns(chosen, suite_sizes(names)))).select(names)) == chosen


@pytest.mark.parametrize(
    ("name", "disabled"),
    [("A.DISABLED_b", True), ("DISABLED_A.b", True), ("P/DISABLED_A.b/0", True), ("A.NotDISABLED_b", False)],
)
def test_disabled_counts_only_at_the_start_of_a_part(name, disabled):
    assert is_disabled(name) is disabled


@pytest.mark.parametrize("name", ["S.T", "P/S.T/0", "S.T/0", "S/0.T", "P/S/0.T", "S/float.T"])
def test_instances_lead_back_to_their_declaration(name):
    assert (declared_names(name)[0], fixture_of(name)) == ("S.T", "S")


@given(st.text(st.sampled_from("\x1b[]0;m\x07\x00\x9b\r\n\tab\u202e")))
def test_printable_text_holds_no_control_characters(text):
    assert printable(text).replace("\n", "").replace("\t", "").isprintable()
