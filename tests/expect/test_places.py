"""A known failure belongs to one check, wherever edits move it."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.expect.outline import Outline
from orttui.expect.place import Sources
from orttui.model.tests import Failure
from tests.expect.judging import failed, failure
from tests.support.command import orttui
from tests.support.release import SECOND, run_release

WORDS = "Value of: done.ok()\n  Actual: false\nExpected: true"
SOURCE = """#include <gtest/gtest.h>
namespace {
void Prepare() {
  EXPECT_TRUE(done.ok());  // helper
}
TEST(A, T) {
  auto done = Open("}");
  ASSERT_TRUE(done.ok());  // early
  done = Convert();
  ASSERT_TRUE(done.ok());  // known
  done = Close();
  EXPECT_TRUE(done.ok());  // late
}
}
"""
EDITS = {
    "none": ("", ""),
    "above the test": ("namespace {", "// a\n// b\n// c\nnamespace {"),
    "above the check": ("Convert();", "Convert();\n  Log();\n\n  /* ASSERT_TRUE(done.ok()); */"),
    "a step above": ("  done = Convert", "  done = Warm();\n  ASSERT_TRUE(done.ok());\n  done = Convert"),
    "a step below": ("  done = Close", "  done = Save();\n  ASSERT_TRUE(done.ok());\n  done = Close"),
    "the line before": ("Convert()", "Convert(2)"),
    "the format": ("TRUE(done.ok());  // known", "TRUE(\n      done.ok( ));  // known"),
    "not fatal": ("ASSERT_TRUE", "EXPECT_TRUE"),
}


def failing_at(mark, source=SOURCE, folder="/ci/work"):
    line = source[: source.index(f"// {mark}")].count("\n") + 1
    return failed(failure(WORDS, place=f"{folder}/test/a.cc:{line}"))


@pytest.fixture
def source(checkout):
    path = checkout.root / "test/a.cc"
    path.parent.mkdir()
    path.write_text(SOURCE)
    return path


@pytest.mark.parametrize("edit", EDITS)
def test_only_the_recorded_check_is_known_after_an_edit(checkout, source, edit):
    checkout.record(failing_at("known"))
    source.write_text(text := SOURCE.replace(*EDITS[edit]))
    marks = ("known", "early", "late", "helper")
    verdicts = [checkout.verdict(failing_at(mark, text, r"D:\other")) for mark in marks]
    assert verdicts == ["xfail", "unexpected", "unexpected", "unexpected"]


def test_the_hint_names_both_places(checkout, source):
    checkout.record(failing_at("known"))
    hint = checkout.judge().judge(failing_at("early")).hint
    assert "recorded at a.cc:10 (check 2 of 3 alike), now at a.cc:8 (check 1 of 3 alike)" in hint


def test_a_log_stays_known_with_no_source_or_with_another_commits(checkout, source):
    checkout.record(failing_at("known"))
    for shift in range(12):
        source.write_text("\n" * shift + SOURCE)
        assert checkout.verdict(failing_at("known")) == "xfail"
    source.unlink()
    assert checkout.verdict(failing_at("known", "\n" * 7 + SOURCE)) == "xfail"


def test_a_line_recorded_with_no_source_counts_where_the_source_is(checkout, source):
    source.unlink()
    checkout.record(failing_at("known"))
    source.write_text(SOURCE)
    assert checkout.verdict(failing_at("early")) == "unexpected"
    source.write_text(shifted := "\n" * 3 + SOURCE)
    assert checkout.verdict(failing_at("known", shifted)) == "xfail"


def test_a_flaky_entry_counts_a_failure_once_with_and_without_its_source(checkout, source):
    checkout.record(failing_at("known"), as_flaky=True)
    source.unlink()
    result = failing_at("known")
    checkout.record(result._replace(failures=(*result.failures, Failure("another"))))
    assert [known.times for known in checkout.judge().baseline.entries[0].failures] == [1, 1]


def test_recording_adds_the_place_to_an_entry_of_format_2(checkout, source, tmp_path):
    path = checkout.write("baselines/cpu.toml", "")
    (tmp_path / "log").write_text(f"[ RUN      ] A.T\n{failure(WORDS)}[  FAILED  ] A.T (1 ms)\n")
    arguments = ("expect", "record", "--from", "log", "--variant", "cpu", "--baseline", path, "--yes")
    assert run_release(tmp_path / "old", *arguments, cwd=tmp_path, release=SECOND).returncode == 0
    path.write_text(path.read_text() + "times = 5\n")
    assert checkout.verdict(failing_at("known")) == "xfail"
    checkout.record(failing_at("known"))
    assert [checkout.verdict(failing_at(mark)) for mark in ("known", "early")] == ["xfail", "unexpected"]
    assert "times = 5" in path.read_text()
    assert not checkout.record(failing_at("known"))


def test_a_real_program_is_judged_by_the_source_that_it_was_built_from(tmp_path):
    steps = 'int step = !getenv("BREAK");\nASSERT_TRUE(step);\nstep = 0;\nASSERT_TRUE(step);\n'
    text, path = f"#include <gtest/gtest.h>\nTEST(A, T) {{\n{steps}}}\n", tmp_path / "a.cc"

    def build():
        command = ["c++", path, "-o", tmp_path / "a_test", "-lgtest_main", "-lgtest", "-pthread"]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("GoogleTest is not installed")

    def status(*arguments):
        return orttui("run", "a_test", *arguments, cwd=tmp_path).status

    path.write_text(text)
    build()
    assert (status(), orttui("expect", "record", "a_test", "--yes", cwd=tmp_path).status) == (1, 0)
    path.write_text("\n\n" + text)  # the first check is now on the second one's line
    assert status() == 0
    build()
    assert (status(), status("--env", "BREAK=1")) == (0, 1)


def test_a_source_that_is_no_plain_file_is_not_read(tmp_path):
    os.mkfifo(tmp_path / "a.cc")
    assert Sources([tmp_path]).place_of(Failure(WORDS, "a.cc", 3))[:3] == ("a.cc", 3, "")


PIECES = st.sampled_from([*SOURCE.splitlines(True), *"{}();\"'\n#\\", "/*", "*/", 'R"x(', ')x"', "FAIL(", "class B"])


@given(st.lists(PIECES, max_size=30).map("".join))
def test_any_text_has_an_outline(text):
    outline = Outline(text)
    for function in filter(None, map(outline.function_at, range(text.count("\n") + 3))):
        for check in function.checks:
            assert check in function.checks_like(check.text)
            assert function.line_of(function.step_before(check)) < check.first
