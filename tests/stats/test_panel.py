"""The panel, through real keys."""

import asyncio
import contextlib

import psutil
import pytest
from textual.app import App

from orttui.model.machine import Gpu
from orttui.stats.context import StatsContext
from orttui.ui.stats.actions import STATS_ACTIONS
from orttui.ui.stats.screen import StatsScreen
from tests.stats.models import HANGS, chain, fake_onnxruntime


class Panel:
    def __init__(self, pilot, screen):
        self.pilot, self.app, self.screen = pilot, pilot.app, screen

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    def line(self, start):
        return next(" ".join(line.split()) for line in self.text.split("\n") if line.strip().startswith(start))

    async def settle(self):
        await self.pilot.pause()
        while self.app.workers:
            await self.app.workers.wait_for_complete()
            await self.pilot.pause()
        await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.pilot.press(key)
            await self.settle()

    async def enter(self, text):
        self.app.focused.value = str(text)
        await self.settle()
        await self.press("enter")

    async def until(self, condition):
        """For what comes from outside: the file watcher, or a worker that hangs."""
        async with asyncio.timeout(30):
            while not condition():
                await self.pilot.pause(0.02)


@contextlib.asynccontextmanager
async def panel_on(context, size=(80, 24), run_tests=lambda: "This variant has no CUDA provider."):
    async with App().run_test(size=size) as pilot:
        screen = StatsScreen(context, run_tests)
        await pilot.app.push_screen(screen)
        panel = Panel(pilot, screen)
        await panel.settle()
        yield panel


@pytest.fixture
def demo(tmp_path):
    return StatsContext(demo_folder=tmp_path / "demo", gpus=lambda: [Gpu(0, "Test", free_bytes=2**33)])


def test_every_action_has_a_method_and_its_own_keys():
    assert all(hasattr(StatsScreen, f"action_{action.id}") for action in STATS_ACTIONS)
    keys = [key for action in STATS_ACTIONS for key in action.keys.split(",")]
    assert len(keys) == len(set(keys) - {"q", "question_mark", "ctrl+p"})


async def test_the_demo_shows_margins_and_the_cut_moves_with_the_limit(demo):
    async with panel_on(demo) as panel:
        assert "stale: 29 of 33 nodes matched" in panel.text
        assert "! fragile" in panel.line("fixed 5,000") and "✗ fails" in panel.line("fixed 5,000")
        assert panel.line("GPU free").count("✓ holds") == 2
        assert "27 CUDA, 6 CPU" in panel.text and "cut #28" in panel.text
        await panel.press("H", "left")
        assert "limit 4,428 KiB" in panel.text and "cut #25" in panel.text
        await panel.press("f")
        assert panel.line("Add ·").startswith("Add · matched · CPU cut · block4_bias_")
        await panel.press("z")
        assert "32 CUDA, 1 CPU" in panel.text and "cut #" not in panel.text
        await panel.press("equals_sign")
        await panel.enter("1,000")
        assert "✗ fails" in panel.line("your limit")[:20]
        await panel.press("e")
        assert "✓ holds" in panel.line("your limit")[:20]
        await panel.press("d")
        assert "Cumulative cost: regenerated" in panel.text


async def test_the_table_sorts_and_filters(demo):
    async with panel_on(demo, (160, 50)) as panel:
        table = panel.screen.view.table
        await panel.press("S")
        costs = [table.row_at(position).cost for position in range(len(table.rows))]
        assert (len(costs), costs) == (36, sorted(costs, reverse=True))
        await panel.press("slash", *"missing", "enter", "G", "k")
        assert "4 rows by cost /missing" in panel.text
        assert "LayerNormalization · missing" in panel.text
        await panel.press("slash", "escape", "slash", *"cpu great", "enter")
        assert [table.row_at(0).name, table.row_at(0).place, len(table.rows)] == ["is_long", "CPU shape", 1]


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


async def test_one_key_regenerates_and_hands_out_the_setting(demo, private_folders):
    async with panel_on(demo) as panel:
        await panel.press("o")
        await panel.enter("guessed")
        assert "The mode is one of" in panel.text
        await panel.enter("measured")
        assert "regenerated: measured" in panel.text
        await panel.press("r")
        assert "Measured by onnxruntime" in panel.text
        await panel.press("y")
        (written,) = private_folders.glob("*.csv")
        assert panel.app.clipboard == f"5000,{written}"


async def test_verify_and_the_tests_say_why_they_cannot_run(demo):
    async with panel_on(demo) as panel:
        await panel.press("v")
        assert "✗ not verified" in panel.text
        await panel.press("escape", "t")
        assert "This variant has no CUDA provider." in panel.text
        await panel.press("escape", "escape")
        assert panel.screen not in panel.app.screen_stack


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
        await panel.until(lambda: "stale: 1 of 2" in panel.text)
        (folder / "my_stats.csv").unlink()
        await panel.until(lambda: "cannot read it" in " ".join(panel.text.split()))
        model.write_bytes(b"version https://git-lfs")
        await panel.until(lambda: "LFS" in panel.text)
        assert "holds" not in panel.text


@pytest.mark.parametrize("key", ["x", "escape"])
async def test_a_hanging_onnxruntime_blocks_nothing_and_is_ended(tmp_path, key):
    build = fake_onnxruntime(tmp_path / "build", HANGS)
    async with panel_on(StatsContext(build)) as panel:
        await panel.press("m")
        await panel.enter(chain(tmp_path / "m.onnx"))
        await panel.pilot.press("b")
        await panel.until((build / "pid").exists)
        assert "reading the basic graph" in panel.text
        await panel.pilot.press(key)
        await panel.until(lambda: not psutil.pid_exists(int((build / "pid").read_text())))
