"""`list`, `run`, the build and the screen choose the same tests."""

import json
import threading

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from orttui.cli.dispatch import orttui as command
from orttui.controller.earlier import empty_tree
from orttui.project.workspace import Workspace
from orttui.select.facts import TestFacts
from orttui.select.request import Request
from orttui.select.selection import select
from orttui.ui.widgets.tree_search import TreeSearch
from tests.support.c_project import CProject
from tests.support.programs import programs_build
from tests.support.registered import warnings_of
from tests.support.workshop import Workshop

FILTERS = ["Conv.*", "*Wide", "Conv.One:Pool.One", "Mlas.*", "*-Pool.*", "Conv.*:Mlas.Gemm", "Typo.*", "*"]
WORDS = ["conv", "wide one", "conv_test", "pool_test.cc", "mlas", "binary:pool", "file:conv", "ol_te", "nothing"]
FLAGS = st.lists(
    st.one_of(
        st.tuples(st.just("--filter"), st.sampled_from(FILTERS)),
        st.tuples(st.just("--find"), st.sampled_from(WORDS)),
        st.tuples(st.just("--binary"), st.sampled_from(["conv_test", "pool_test", "mlas_test"])),
        st.tuples(st.sampled_from(["--file", "--affected-by"]), st.sampled_from(["src/conv_test.cc", "src/common.h"])),
        st.tuples(st.just("--shard"), st.sampled_from(["1/2", "2/2"])),
        st.sampled_from([("--changed",), ("--affected",), ("--since", "HEAD"), ("--failed",), ("--last",)]),
        st.sampled_from([("--skip-expected",), ("--only-expected",)]),
    ),
    max_size=3,
)


@pytest.fixture
def mixed(tmp_path, monkeypatch):
    """Two registered programs, one that is not, and an edit that git sees."""
    shop = Workshop(tmp_path / "shop", conv_test="Conv.One\nConv.Wide fail wrong", pool_test="Pool.One\nPool.Wide")
    (shop.build / "bin/mlas_test").symlink_to(programs_build() / "scripted")
    (shop.build / "bin/mlas_test.tests").write_text("Mlas.Gemm \nMlas.ConvWide \n")
    shop.commit()
    shop.save("pool_test", "Pool.One\nPool.Wide print edited")
    shop.make()
    monkeypatch.chdir(shop.root)
    return shop


def selected_by(name, flags):
    output = CliRunner().invoke(command, [name, "--json", *flags], catch_exceptions=False).stdout
    return {(test["binary"], test["name"]) for test in json.loads(output)["tests"] if test.get("selected", True)}


def test_list_shows_what_run_takes_and_builds(mixed):
    @settings(max_examples=40)
    @given(FLAGS)
    def check(parts):
        flags = [word for part in parts for word in part]
        listed = selected_by("list", flags)
        mixed.save("common", f"last print {len(mixed.compiled)}")  # every program now needs a build
        if "--affected" in flags or "--since" in flags or "--changed" in flags:
            listed = selected_by("list", flags)
        assert selected_by("run", flags) == listed
        assert all(mixed.is_current(binary) for binary, _ in listed if binary != "mlas_test")

    check()


@given(st.sampled_from([*FILTERS, *WORDS]))
def test_the_screen_shows_what_a_run_of_its_search_takes(mixed, text):
    workspace = Workspace.open(mixed.root)
    catalog = workspace.catalog()
    search = TreeSearch(text, TestFacts(workspace, catalog), lambda text: False)
    leaves = [leaf for top in empty_tree(catalog).groups for leaf in top.leaves()]
    shown = {(leaf.binary, name) for leaf in leaves for name in search.names_in(leaf)}
    request = Request(filter=text) if search.filter else Request(find=text)
    taken = set(select(workspace, catalog, request, threading.Event()).seeds)
    # The tree also shows, dimmed, the matches that CTest does not run.
    assert taken <= shown and {binary for binary, _ in shown - taken} <= {"mlas_test"}
    assert bool(taken) == bool(shown) or text == "*"


@pytest.mark.parametrize(
    ("word", "names"),
    [
        ("pool_test", {"Pool.One", "Pool.Wide"}),
        ("conv_test.cc wide", {"Conv.Wide"}),
        ("nv_te", {"Conv.One", "Conv.Wide"}),
        ("mlas_test", {"Mlas.Gemm", "Mlas.ConvWide"}),
    ],
)
def test_a_word_finds_a_program_or_a_file(mixed, word, names):
    assert set(mixed.run("--find", word).tests) == names


def test_a_word_finds_a_ctest_name_but_a_common_part_of_it_widens_nothing(shop):
    path = shop.program("unit_tests", "Unit.One", "A.Two")
    shop.add("nightly.A.Two", path, "--gtest_filter=A.Two")
    shop.add("Unit.One", path, "--gtest_filter=Unit.One")
    assert [list(shop("list", "--json", "--find", word).tests) for word in ("nightly", "unit")] == [
        ["A.Two"],
        ["Unit.One"],
    ]


def test_a_pattern_that_matches_nothing_is_named(mixed):
    done = mixed.run("--filter", "Pool.*:Covn.*-Pool.Wdie")
    assert "Covn.*, Pool.Wdie." in warnings_of(done, "unmatched-pattern")
    assert "Covn.*" in mixed("list", "--filter", "Pool.*:Covn.*").err


def test_the_totals_add_up(mixed):
    listed = mixed("list").out
    assert "4 tests in default, 4 pass\n2 more that CTest does not run, which makes 6 in all" in listed
    assert "Running 4 tests" in mixed("run").err


def test_another_changed_file_never_takes_a_test_away(tmp_path):
    lists = "".join(
        f"add_executable({name} {name}.c)\ntarget_link_libraries({name} {library})\n"
        for name, library in (("core_test", "core"), ("math_test", "math"))
    )
    # The text makes orttui take it for a gtest program, and it writes the listing that one would.
    program = """#include <stdio.h>
#include <string.h>
const char* help = "This program contains tests written using ";
int main(int n, char** words) {
  if (strcmp(words[1], "--gtest_list_tests")) return 1;
  fputs("{\\"testsuites\\": [{\\"name\\": \\"%s\\", \\"testsuite\\": [{\\"name\\": \\"T\\", \\"file\\": \\""
        __FILE__ "\\"}]}]}",
        fopen(strchr(words[2], ':') + 1, "w"));
}"""
    files = {"core_test.c": program % "Core", "math_test.c": program % "Math", "core.c": "int a;", "math.c": "int b;"}
    lists += "add_library(core core.c)\nadd_library(math math.c)\nadd_test(NAME core_test COMMAND core_test)"
    project = CProject(tmp_path, lists, files)

    def reached(*changed):
        return set(project("list", "--json", *(f"--affected-by={name}" for name in changed)).tests)

    assert (reached("math.c"), reached("core.c")) == ({"Math.T"}, {"Core.T"})
    assert reached("math.c", "CMakeLists.txt") == reached("math.c", "core.c") == {"Core.T", "Math.T"}
