"""The panel, through real keys."""

import contextlib

import psutil
import pytest

from orttui.model.machine import Gpu
from orttui.project.workspace import Workspace
from orttui.stats.context import StatsContext
from orttui.stats.demo import make_demo
from orttui.stats.session import SETTING_NAME
from orttui.ui.actions import MOVE_ACTIONS
from orttui.ui.app import OrttuiApp
from orttui.ui.screens.stats import StatsScreen
from orttui.ui.stats.actions import STATS_ACTIONS
from tests.stats.models import HANGS, OWN_STATS_TEST, chain, checkout, decoder, encoder, fake_onnxruntime, matmuls
from tests.support.screen import LARGE, SMALL, User


class Panel(User):
    def line(self, start):
        return next(" ".join(line.split()) for line in self.text.split("\n") if line.strip().startswith(start))

    @property
    def words(self):
        """Without frames and line breaks."""
        return " ".join(self.text.replace("│", " ").split())

    async def enter(self, text):
        self.app.focused.value = str(text)
        await self.settle()
        await self.press("enter")


@contextlib.asynccontextmanager
async def panel_on(context, size=SMALL, model=None, run_tests=lambda: None):
    """With no context, as `orttui MODEL` starts."""
    app = OrttuiApp(Workspace.open_or_empty(None), model=None if context else model)
    async with app.run_test(size=size) as pilot:
        panel = Panel(app, pilot)
        if context:
            await app.push_screen(StatsScreen(context, run_tests, model))
        await panel.settle()
        yield panel


@pytest.fixture
def demo(tmp_path):
    return StatsContext(demo_folder=tmp_path / "demo", gpus=lambda: [Gpu(0, "Test", free_bytes=2**33)])


def test_every_action_has_a_method_and_its_own_keys():
    assert all(hasattr(StatsScreen, f"action_{action.id}") for action in STATS_ACTIONS)
    keys = [key for action in (*STATS_ACTIONS, *MOVE_ACTIONS) for key in action.keys.split(",")]
    assert len(keys) == len(set(keys) - {"q", "question_mark", "ctrl+p"})


async def test_the_demo_shows_margins_and_the_cut_moves_with_the_limit(demo):
    async with panel_on(demo) as panel:
        assert "stale: 29 of 33 nodes matched" in panel.text and "Why: the model has changed" in panel.text
        assert "! fragile" in panel.line("your limit") and "fixed" not in panel.text
        assert "Press w to write new stats" in panel.words
        assert "27 CUDA, 6 CPU" in panel.text and "CPU from █ …skip" in panel.text
        await panel.press("H", "left")
        assert "limit 4,428 KiB" in panel.text and "CPU from █ …bias" in panel.text
        await panel.press("f")
        assert panel.status_line.startswith(" Add · matched · offloaded · 163,840 B · block4_bias_")
        await panel.press("z")
        assert "32 CUDA, 1 CPU" in panel.text and "CPU from" not in panel.text
        assert "✓ holds" in panel.line("GPU free")
        await panel.press("equals_sign")
        await panel.enter("4 parsecs")
        assert "is not a limit" in panel.text
        await panel.enter("1M")
        assert "limit 1,024 KiB" in panel.text and "✗ fails" in panel.line("your limit")[:20]
        await panel.press("e")
        assert "✓ holds" in panel.line("your limit")[:20]
        await panel.press("d")
        assert "Running cost: estimate" in panel.text


async def test_the_table_sorts_and_filters(demo):
    async with panel_on(demo, LARGE) as panel:
        table = panel.view.table
        await panel.press("S")
        costs = [table.node_at(row).cost for row in table.rows]
        assert (len(costs), costs) == (36, sorted(costs, reverse=True))
        await panel.press("slash", *"missing", "enter", "G", "k")
        assert "4 rows by cost" in panel.text
        assert "LayerNormalization · missing" in panel.status_line
        await panel.press("escape", "slash", *"cpu great", "enter")
        assert [(row.name, row.place) for row in map(table.node_at, table.rows)] == [("is_long", "CPU: shape")]
        await panel.press("escape", "slash", *"mat", "enter")
        assert {table.node_at(row).op_type for row in table.rows} == {"MatMul"}


async def test_files_change_only_after_the_difference_is_accepted(demo):
    stats = demo.demo_folder / "demo_encoder_node_stats.txt"
    async with panel_on(demo) as panel:
        before = stats.read_bytes()
        await panel.press("a")
        assert "- block3_relu_" in panel.text
        await panel.press("escape")
        assert stats.read_bytes() == before
        await panel.press("a", "y")
        assert "32 of 33 nodes matched" in panel.text
        assert stats.with_name(f"{stats.name}.bak").read_bytes() == before
        await panel.press("w", "enter", "y")
        assert "✓ fresh: 33 of 33" in panel.text


async def test_a_write_keeps_the_checkouts_tests_green_in_the_source_and_the_build(run, tmp_path):
    tracked = checkout(tmp_path / "ort", "1.24.0") / "net_stats.txt"
    (copies := tmp_path / "build" / "testdata" / "nets").mkdir(parents=True)
    for folder in (tracked.parent, copies):
        run("generate", chain(folder / "net.onnx"), "--mode", "estimate", "--graph", "raw", "-o", folder / tracked.name)
    asked = []
    context = StatsContext(tmp_path / "build", tmp_path / "ort")
    async with panel_on(context, LARGE, copies / "net.onnx", lambda: asked.append("tests")) as panel:
        assert "raw graph · onnxruntime 1.24.0" in panel.text and "your limit" not in panel.text
        assert "session_state_test.cc:10 ✗ fails" in panel.line("CPUOffloaded 5,000 KiB")
        await panel.press("r", "w", "enter")
        assert "CPUOffloaded 5,000 KiB ✗ fails 100% under → ✓ holds 41.4% over" in panel.words
        await panel.press("y", "t")
        assert (asked, tracked.read_bytes()) == (["tests"], (copies / tracked.name).read_bytes())
        assert run("check", tracked.with_name("net.onnx"), tracked, "--strict").exit_code == 0
        await panel.press("n", "w", "enter")
        assert "CPUOffloaded 5,000 KiB would fail" in panel.words and "y replace anyway" in panel.text


async def test_a_model_opens_on_the_basic_graph_and_is_fitted_by_layers(tmp_path):
    async with panel_on(None, model=decoder(tmp_path / "m.onnx")) as panel:
        await panel.press("escape")
        assert "basic graph" in panel.text and "Running cost: estimate" in panel.text
        assert "3 GroupQueryAttention nodes on the CPU under any limit" in panel.words
        await panel.press("N")
        await panel.enter(2)
        assert "2 of 3 layers" in panel.text
        await panel.press("left_square_bracket", "tab", "f")
        assert "1 of 3 layers" in panel.text and panel.status_line.endswith("/model/layers.1/")
        await panel.press("space", "Y", "y")
        assert panel.app.clipboard.startswith("gpu(/model/layers.0/, /model/layers.1/); cpu(")
        await panel.press("tab")
        assert "By operator" in panel.text and "MatMulNBits" in panel.status_line


async def test_missing_sizes_are_asked_for_and_the_answer_follows_the_memory(tmp_path):
    async with panel_on(StatsContext(), LARGE, matmuls(tmp_path / "m.onnx")) as panel:
        assert "batch the largest that you will use" in panel.words
        assert "unknown without sizes for batch. Press M" in panel.words
        await panel.enter("many")
        assert "write it like" in panel.words
        panel.app.focused.value = "1"
        await panel.press("down", *"2M", "enter", "y")
        assert "fits in 2.0 MiB. Press y to copy" in panel.words and "✓ holds" in panel.line("your memory")
        assert "kSameAsRequested" in panel.app.clipboard and SETTING_NAME not in panel.app.clipboard
        await panel.press("M", "down", *"800", "enter", "y")
        assert "does not fit in 800 KiB" in panel.words and "2 of 3 nodes. Press w" in panel.words
        assert "write them first" in panel.status_line
        await panel.press("w", "enter", "y")
        assert f",{tmp_path / 'm_node_stats.txt'}')" in panel.app.clipboard and "2 CUDA, 1 CPU" in panel.text


async def test_tests_that_make_their_own_stats_lead_and_a_stale_file_is_left_alone(tmp_path):
    limits = ("(total_cost * 2) / 1024", "(total_cost / 2) / 1024")
    model = chain(checkout(tmp_path / "ort", "1.28.0", OWN_STATS_TEST, limits) / "net.onnx")
    model.with_name("net_stats.txt").write_text("gone_1,1,2,3,4\n")
    async with panel_on(None, model=model) as panel:
        assert "tests hold: they make their own stats and read no file. Press t to run them." in panel.words
        assert "2,048 bytes for each of the 4 nodes: 8.0 KiB" in panel.words and "stale" not in panel.text
        assert "2x: 50.0% under" in panel.text and "0.5x: 100% over" in panel.text
        assert panel.line("CPUOffloaded").endswith("100% over, as the test wants")


async def test_on_a_small_screen_names_keep_their_tails_and_the_cursor_stays_in_view(tmp_path):
    names = [f"/model/language_model/decoder/layers.{index}/proj_{index}" for index in range(60)]
    async with panel_on(StatsContext(), model=chain(tmp_path / "m.onnx", names)) as panel:
        for keys in (["G"], ["z"], ["slash", "enter"], ["slash", "p", "enter", "G"], ["S", "G"]):
            await panel.press(*keys)
            (line,) = [line for line in panel.text.split("\n") if "▌" in line]
            assert "…" in line and "layers.59/proj_59 " in line


async def test_options_are_checked_and_regenerating_starts_from_the_file(run, tmp_path, private_folders):
    model = encoder(tmp_path / "m.onnx")
    run("generate", model, "-o", "m_stats.csv", "--graph", "basic", "--mode", "measured", "--dim", "sequence=9")
    async with panel_on(StatsContext(), model=model) as panel:
        assert panel.line("│ sequence").split()[2] == "9" and panel.line("│ batch")
        await panel.press("escape")
        assert "✓ fresh" in panel.text and "new: measured" not in panel.text
        await panel.press("o", "down")
        assert "sequence=9" in panel.text
        await panel.enter(2048)
        assert "need the mode uniform" in panel.words
        await panel.enter("")
        await panel.press("equals_sign")
        await panel.enter("1M")
        await panel.press("r")
        assert "new: measured" in panel.text
        assert panel.app.screen.state.generated.content == (tmp_path / "m_stats.csv").read_bytes()
        assert not list(private_folders.glob("*.csv"))
        await panel.press("v")
        assert "✗ not verified" in panel.text
        await panel.press("escape", "s", *"no file", "enter", "y")
        assert "onnxruntime's estimate" in panel.text and "_partitioning_settings', '1024,')" in panel.app.clipboard
        await panel.press("b")
        assert "raw graph" in panel.words
        await panel.press("escape")
        assert not isinstance(panel.app.screen, StatsScreen)


async def test_testdata_is_offered_and_changed_files_refresh_the_panel(tmp_path, run):
    (folder := tmp_path / "build" / "testdata" / "deep").mkdir(parents=True)
    chain(folder / "another.onnx")
    model = chain(folder / "m.onnx", ["[b]old\x1b[2J", "kept"])
    run("generate", model, "-o", folder / "my_stats.csv")
    async with panel_on(StatsContext(tmp_path / "build")) as panel:
        assert "Press m" in panel.text
        await panel.press("m")
        assert "testdata/deep/m.onnx" in panel.text
        await panel.press("down", "enter", "s", "enter")
        assert "✓ fresh: 2 of 2" in panel.text and "[b]old " in panel.text
        chain(model, ["new", "kept"])
        await panel.until("stale: 1 of 2")
        (folder / "my_stats.csv").unlink()
        await panel.until(lambda: "✗ my_stats.csv: cannot read it" in panel.words)
        model.write_bytes(b"version https://git-lfs")
        await panel.until("LFS")
        assert "CUDA" not in panel.text


async def test_a_model_that_is_read_only_at_the_second_try_still_gets_its_first_limit(demo):
    model = make_demo(demo.demo_folder)
    written = model.stat().st_mtime_ns
    (late := model.with_name("late.onnx")).write_bytes(b"version https://git-lfs")
    async with panel_on(demo, model=late) as panel:
        assert "LFS" in panel.text and model.stat().st_mtime_ns == written
        late.write_bytes(model.read_bytes())
        await panel.until("limit 5,000 KiB")


@pytest.mark.parametrize("key", ["x", "escape"])
async def test_a_hanging_onnxruntime_blocks_nothing_and_is_ended(tmp_path, key):
    build = fake_onnxruntime(tmp_path / "build", HANGS)
    async with panel_on(StatsContext(build)) as panel:
        await panel.press("m")
        panel.app.focused.value = str(chain(tmp_path / "m.onnx"))
        await panel.settle()
        await panel.hit("enter")
        await panel.until((build / "pid").exists)
        await panel.until("reading the model")
        await panel.hit(key)
        await panel.until(lambda: not psutil.pid_exists(int((build / "pid").read_text())))
