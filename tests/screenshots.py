"""Makes screenshots/ from the running app: ./dev screenshots [--ort BUILD --find TEXT]. Needs rsvg-convert.

With an ORT build, the first pictures show a run of the tests that TEXT finds.
The matrix and the stats panel are only pictured on ORT's own source and model.
"""

import argparse
import asyncio
import os
import re
import subprocess
import tempfile
from pathlib import Path

from orttui.stats.checkout import TEST_MODEL, checkout_around
from orttui.triage.triage import TriageRequest
from tests.conftest import SHARED
from tests.stats.test_panel import panel_on
from tests.support.command import orttui
from tests.support.programs import demo_root
from tests.support.scenes import run_the_demo
from tests.support.screen import SMALL, opened

FOLDER = Path(__file__).parents[1] / "screenshots"
WIDE = (160, 36)


async def shoot(name, path, keys, size=WIDE, triage=None):
    async with panel_on(None, size, path) if path.suffix == ".onnx" else opened(path, size, triage) as user:
        await user.press(*keys)
        svg = re.sub(r"(?s)@font-face \{.*?\}", "", user.app.export_screenshot()).replace(
            "Fira Code", "DejaVu Sans Mono"
        )
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    subprocess.run(["rsvg-convert", "--output", FOLDER / f"{name}.png"], input=svg.encode(), check=True)
    print(name)


async def main(scratch, ort, find):
    source = demo_root()
    os.environ["ORTTUI_HOME"] = str(scratch / "home")
    demo = run_the_demo(source, scratch / "home", steady_times=False)
    if checkout := checkout_around(ort):
        await shoot("stats", checkout.testdata / "transformers" / TEST_MODEL, [], (140, 40))
    if logs := sorted(SHARED.glob("builds/cuda-minimal/onnxruntime_*.log.xz")):
        await shoot("triage", demo, [], triage=TriageRequest(logs, SHARED / "builds/cuda-minimal"))
    if checkout:
        await shoot("matrix", checkout.root / "cmake/CMakeLists.txt", [*"jjjjjjjljj", "tab", "tab"], (160, 44))
    if ort:
        orttui("run", ort, "--find", find)
    await shoot("tests", ort or demo, ["n"], (160, 32))
    await shoot("tests-80x24", ort or demo, ["n"], SMALL)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--ort", type=Path)
    parser.add_argument("--find", default="op:Softmax")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), **vars(parser.parse_args())))
