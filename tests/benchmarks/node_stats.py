"""Times node stats on large models: `python -m tests.benchmarks.node_stats`. Exits 1 on a miss."""

import asyncio
import gc
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from onnx import ModelProto, TensorProto, helper

from orttui.project.workspace import Workspace
from orttui.stats.context import StatsContext
from orttui.stats.generate.recipe import Recipe
from orttui.stats.open_model import OpenModel
from orttui.stats.session import SessionSetup
from orttui.ui.app import OrttuiApp
from tests.support.screen import LARGE, User

SIZES = (10_000, 100_000)
REPEATS, KEY_PRESSES = 3, 30
COMMAND = [sys.executable, "-c", "from orttui.cli.main import main; main()", "stats"]


def write_model(path: Path, nodes: int) -> Path:
    """Blocks of ten nodes, with a skip connection and a shape computation, over external weights."""
    model = ModelProto(ir_version=9, opset_import=[helper.make_opsetid("", 17)])
    graph, value = model.graph, "x"
    graph.input.append(helper.make_tensor_value_info("x", TensorProto.FLOAT, [8, 64]))
    for block in range(nodes // 10):
        name = f"/model/layers.{block}/"
        weight = graph.initializer.add(name=f"{name}w", data_type=1, dims=[64, 64], data_location=1)
        weight.external_data.add(key="location", value="weights.bin")
        steps = [
            ("MatMul", [value, weight.name]),
            ("Relu", [0]),
            ("Shape", [1]),
            ("Abs", [2]),
            ("Reshape", [1, 3]),
            ("Mul", [4, 0]),
            ("Softmax", [5]),
            ("Add", [6, value]),
            ("Tanh", [7]),
            ("Neg", [8]),
        ]
        for index, (op_type, inputs) in enumerate(steps):
            inputs = [one if isinstance(one, str) else f"{name}out{one}" for one in inputs]
            graph.node.add(name=name + op_type, op_type=op_type, input=inputs, output=[f"{name}out{index}"])
        value = f"{name}out9"
    graph.output.append(helper.make_tensor_value_info(value, TensorProto.FLOAT, None))
    path.write_bytes(model.SerializeToString())
    return path


def command_seconds(*words: object) -> tuple[float, dict]:
    """Processor time, which other work on the machine changes little."""
    times = []
    for _ in range(REPEATS):
        started = sum(os.times()[2:4])
        output = subprocess.run([*COMMAND, *map(str, words), "--json"], check=True, capture_output=True).stdout
        times.append(sum(os.times()[2:4]) - started)
    return statistics.median(times), json.loads(output)


async def redraw_milliseconds(model: Path) -> dict[str, list[float]]:
    """From the key's action to the end of the screen's repaint, at 160x50."""
    timings = {}
    app = OrttuiApp(Workspace.open_or_empty(None), model=model)
    async with app.run_test(size=LARGE) as pilot:
        await User(app, pilot).settle()
        screen = app.screen
        for label, keys in (("in order", ""), ("by cost", "S")):
            await pilot.press(*keys)
            timings[label] = []
            for _ in range(KEY_PRESSES):
                await pilot.pause()
                started = time.thread_time()
                screen.action_stats_lower()
                strips = screen._compositor.render_strips()
                timings[label].append((time.thread_time() - started) * 1000)
                assert any(f"limit {screen.state.limits.own_kb:,} KiB" in strip.text for strip in strips)
    return timings


def work_seconds(model: Path, stats: Path) -> float:
    """Processor time to open, generate and check, without Python's start-up. The best of several."""
    times = []
    for _ in range(REPEATS + 2):
        gc.collect()
        started = time.process_time()
        opened = OpenModel(StatsContext(), model, SessionSetup())
        assert opened.generate(Recipe()).content == opened.check(stats).file.data
        times.append(time.process_time() - started)
    return min(times)


def main() -> int:
    print(f"{os.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}; medians of {REPEATS} commands, in CPU time")
    work, met = [], True
    with tempfile.TemporaryDirectory() as name:
        for nodes in SIZES:
            model, stats = write_model(Path(name, f"m{nodes}.onnx"), nodes), Path(name, f"m{nodes}_stats.csv")
            generating, _ = command_seconds("generate", model, "--graph", "raw", "--mode", "uniform", "-o", stats)
            checking, found = command_seconds("check", model, stats, "--limit-kb", nodes // 2)
            assert (found["matched"], found["cuda_nodes"]) == (nodes, nodes // 2 - 1)
            work.append(work_seconds(model, stats))
            met &= max(generating, checking) < 5
            print(f"{nodes:,} nodes: generate {generating:.2f} s, check {checking:.2f} s, work {work[-1]:.2f} s")
        met &= work[1] < 15 * work[0]
        print(f"ten times the nodes: {work[1] / work[0]:.1f} times the work")
        for label, times in asyncio.run(redraw_milliseconds(model)).items():
            met &= statistics.median(times) < 50
            print(f"limit change, {label}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
