"""The matrix through real keys: on a source tree with no build, and on the demo's builds."""

import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.tests import Expectation, Expected
from orttui.project.workspace import Workspace
from orttui.source.tree import SourceTree
from orttui.ui.matrix_text import Explanation, cell_pieces, explanation_lines, shares_of
from orttui.ui.widgets.tree_search import TreeSearch, why_not_built
from tests.support.screen import SMALL, opened

PROVIDERS = ("cuda", "webgpu", "qnn", "coreml", "xnnpack", "openvino", "directml", "nnapi")


def write_profile(root, providers):
    variants = "".join(
        f'[[variant]]\nname = "{name}"\nflags = {{ USE_{name.upper()} = true }}\n' for name in reversed(providers)
    )
    folder = root / ".orttui/profiles/sample"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "profile.toml").write_text(
        f'version = 1\nmarkers = ["CMakeLists.txt"]\n{variants}[[variant]]\nname = "cpu"\n'
        '[[feature]]\nname = "training"\nflags = { TRAINING = true }\n'
    )


def make_tree(root):
    write_profile(root, PROVIDERS)
    tests = "".join(f"if(USE_{name.upper()})\nadd_test({name}_test x)\nendif()\n" for name in PROVIDERS)
    (root / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(sample NONE)\nenable_testing()\n{tests}"
        "add_test(everywhere_test x)\nif(TRAINING)\nadd_test(gradient_check x)\nendif()\n"
    )
    return root


@pytest.fixture
def tree(tmp_path):
    return make_tree(tmp_path / "tree")


def columns(user):
    return re.findall(r"[\w+-]+", user.text.split("\n")[3])


def row(user, name):
    line = next(line for line in user.text.split("\n")[5:] if name in line)
    return re.findall(r"[\w?]+", line.partition(name)[2])


async def choose(user, *names):
    await user.press("v")
    for name in names:
        await user.type(f"{name} ")
    await user.press("enter")


@pytest.mark.parametrize("path", ["", "CMakeLists.txt"])
async def test_a_source_tree_opens_at_the_tests_that_differ(tree, path):
    async with opened(tree / path) as user:
        assert columns(user) == ["cpu", "cuda", "webgpu", "qnn", "coreml"]
        assert row(user, "webgpu_test") == ["absent", "absent", "pass", "absent", "absent"]
        assert "4 of 10 tests differ" in user.text and "everywhere_test" not in user.text
        await user.press("d")
        assert row(user, "everywhere_test") == ["pass"] * 5
        await user.press("escape")
        assert "No build was found" in user.text


async def test_the_choice_of_variants_is_kept_for_its_checkout_while_it_has_them(tree, tmp_path):
    async with opened(tree) as user:
        await choose(user, "cuda", "nnapi", "directml")
        await user.press("shift+tab", "x", "tab", "x")
        assert columns(user) == ["cpu", "webgpu", "qnn", "nnapi"]
        await user.press("v")
        await user.type("qnn+training")
        await user.press("enter")
        assert row(user, "gradient_check") == ["absent"] * 4 + ["pass"] and "cuda_test" not in user.text
    async with opened(make_tree(tmp_path / "other")) as user:
        assert columns(user) == ["cpu", "cuda", "webgpu", "qnn", "coreml"]
    write_profile(tree, PROVIDERS[:-1])
    async with opened(tree) as user:
        assert columns(user) == ["cpu", "webgpu", "qnn", "qnn+training"]


@pytest.mark.parametrize("text", ["", "{", "[1]", '[["gone", []]]'])
async def test_a_damaged_choice_gives_the_first_columns(tree, home, text):
    async with opened(tree) as user:
        await user.press("x")
    (kept,) = home.glob("state/matrix/*")
    kept.write_text(text)
    async with opened(tree) as user:
        assert columns(user) == ["cpu", "cuda", "webgpu", "qnn", "coreml"]


async def test_the_first_columns_can_be_used_while_the_others_load(tree, monkeypatch):
    go_on, listing = threading.Event(), SourceTree.listing

    def held_up(self, flags, *others):
        if "USE_WEBGPU" in flags:
            go_on.wait(60)
        return listing(self, flags, *others)

    monkeypatch.setattr(SourceTree, "listing", held_up)
    async with opened(tree, settled=False) as user:
        await user.until("Reading webgpu, 3 of 5")
        assert row(user, "cuda_test") == ["absent", "pass"]
        await user.hit("d")
        await user.until("everywhere_test")
        await user.hit("tab", "tab", "x")
        go_on.set()
        await user.settle()
        assert columns(user) == ["cpu", "cuda", "qnn", "coreml"] and "eading" not in user.text


async def test_a_variant_that_cannot_be_read_leaves_the_others(tree):
    (tree / ".orttui/baselines").mkdir()
    (tree / ".orttui/baselines/cuda.toml").write_text("not toml")
    async with opened(tree) as user:
        assert "1 variant could not be read" in user.status_line
        assert row(user, "qnn_test") == ["absent", "absent", "pass", "absent"]
        await user.press("exclamation_mark")
        assert "cuda.toml:1" in user.text


async def test_a_list_that_does_not_parse_is_named(tree):
    (tree / "CMakeLists.txt").write_text("project(sample)\nif(A\n")
    async with opened(tree) as user:
        await user.press("j", "tab", "e", "d", "enter", "i")
        assert "CMakeLists.txt:2" in user.text


async def test_a_project_with_one_variant_shows_all_its_tests(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(p)\nenable_testing()\nif(GPU)\nadd_test(gpu_test x)\nendif()")
    async with opened(tmp_path) as user:
        assert row(user, "gpu_test") == ["absent"] and "There is one variant" in user.status_line
        await user.press("D", "down")
        await user.type("-DGPU=ON")
        await user.press("enter")
    async with opened(tmp_path) as user:
        assert row(user, "gpu_test") == ["absent", "pass"]
        assert re.search(r"default GPU=ON +pass +if\(GPU\) is true", user.text)


async def test_a_search_finds_hidden_tests_and_says_so(tree):
    async with opened(tree, SMALL) as user:
        await user.filter("everywhere")
        assert row(user, "everywhere_test")[0] == "pass" and "hidden without the search" in user.status_line
        await user.filter("_test")
        assert "everywhere_test" not in user.text and "5 more tests hidden" in user.status_line
        await user.filter("gradient")
        assert "none of these variants builds" in user.status_line and "if(TRAINING) is false" in user.text


async def test_a_small_screen_explains_every_variant_and_reaches_every_column(tree):
    async with opened(tree, SMALL) as user:
        await choose(user, *PROVIDERS[4:])
        await user.filter("nnapi")
        assert re.search(r"pass +nnapi: if\(USE_NNAPI\) is true", user.text)
        assert "absent  cpu, cuda, webgpu, qnn, coreml, xnnpack, openvino, directml:" in user.text
        assert columns(user)[:4] == ["2", "more", "3", "more"]
        await user.press("tab", "tab", "tab")
        assert columns(user)[:2] == ["5", "more"] and row(user, "nnapi_test") == ["absent"] * 3 + ["pass"]
        await user.press("enter")
        assert re.search(r"cpu .*\n.*absent  if\(USE_NNAPI\) is false", user.text)


async def test_a_test_shows_the_reason_of_each_variant(demo):
    async with opened(demo / "build/cpu") as user:
        await user.filter("CudaOpTest.Bias*")
        await user.press("m", "G")
        assert columns(user) == ["cpu", "cuda-minimal", "cuda"] and "Not built here: 1 test." in user.status_line
        assert re.search(r"cpu +absent +#ifdef USE_CUDA is false +op_test.cc:\d+", user.text)
        assert re.search(r"cuda +pass +#ifdef USE_CUDA is true", user.text)
        await user.press("escape")
        assert "predictions" not in user.text


async def test_a_click_chooses_a_cell(tree):
    async with opened(tree) as user:
        await user.pilot.click(offset=(user.text.split("\n")[3].index("qnn"), 6))
        await user.press("x")
        assert columns(user) == ["cpu", "cuda", "webgpu", "coreml"] and "▌  webgpu_test" in user.text


async def test_another_build_or_tree_can_be_opened_from_a_source_tree(tree, demo):
    async with opened(tree) as user:
        for path in (tree / "CMakeLists.txt", demo / "build/cpu"):
            assert "cuda_test" in user.text
            await user.press("o")
            user.app.focused.value = str(path)
            await user.press("enter")
        assert "ActivationOpTest" in user.text and len(user.app.screen_stack) == 2


async def test_a_named_list_is_read_from_the_source_though_builds_lie_near(demo):
    async with opened(demo / "CMakeLists.txt") as user:
        assert user.text.count("from source") == 3


@pytest.mark.parametrize("text", ["cudaop biassoftmax", "CudaOpTest.Bias*"])
def test_a_search_of_a_build_can_tell_what_is_not_built(demo, text):
    workspace = Workspace.open(demo / "build/cpu")
    told = [
        why_not_built(workspace, workspace.catalog(), TreeSearch(words, is_name=lambda _: False), threading.Event())
        for words in (text, "nowhere")
    ]
    assert told == ["Not built here: #ifdef USE_CUDA is false. m shows CudaOpTest.BiasSoftmax in the matrix.", ""]


@given(st.dictionaries(st.sampled_from(Expected), st.integers(1, 1200), min_size=1), st.integers(12, 24))
def test_a_cell_fills_its_width_and_never_hides_a_failure(sizes, width):
    shares = shares_of(cell for expected, size in sizes.items() for cell in [Expectation(expected)] * size)
    pieces = cell_pieces(shares, width, is_group=True)
    text = "".join(text for text, _ in pieces)
    assert len(text) == width
    assert {tone.partition(" on ")[2] for _, tone in pieces} == {share.shade for share in shares}
    assert bool(re.search("fail|crash|flaky", text)) == bool(sizes.keys() & {"fail", "crash", "flaky"})


@given(
    st.lists(
        st.tuples(st.sampled_from(["pass", "fail", "absent"]), st.text("ab ", max_size=200)), min_size=1, max_size=9
    ),
    st.integers(60, 160),
    st.integers(3, 12),
)
def test_the_reasons_fit_their_pane(cells, width, height):
    explanations = [
        Explanation(f"v{index}", status, "", reason, "a.cc:1") for index, (status, reason) in enumerate(cells)
    ]
    lines = ["".join(text for text, _ in line) for line in explanation_lines(explanations, width, height)]
    assert len(lines) <= height and max(map(len, lines)) <= width
    assert [explanation.name for explanation in explanations if explanation.name not in "".join(lines)] == []


async def test_a_few_tests_that_are_hidden_for_not_differing_are_named(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("paddle_test(plain_test SRCS a.cc)\nnv_test(kernel_test SRCS b.cc)\n")
    async with opened(tmp_path / "CMakeLists.txt") as user:
        await user.until("Hidden for not differing: plain_test;")
        await user.press("d")
        assert "Hidden" not in user.text and "plain_test" in user.text
