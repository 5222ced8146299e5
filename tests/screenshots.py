"""Makes screenshots/ from the running app: ./dev screenshots [ORT CHECKOUT]. Needs rsvg-convert."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from orttui.workspace.triage import TriageRequest
from tests.conftest import SHARED
from tests.support.programs import demo_root
from tests.support.scenes import run_the_demo
from tests.support.screen import SMALL, opened

FOLDER = Path(__file__).parents[1] / "screenshots"
WIDE = (160, 36)


async def shoot(name, path, keys, size=WIDE, triage=None):
    async with opened(path, size, triage) as user:
        await user.press(*keys)
        svg = re.sub(r"(?s)@font-face \{.*?\}", "", user.app.export_screenshot()).replace(
            "Fira Code", "DejaVu Sans Mono"
        )
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
    subprocess.run(["rsvg-convert", "--output", FOLDER / f"{name}.png"], input=svg.encode(), check=True)
    print(name)


async def main(scratch, checkout=None):
    source = demo_root()
    os.environ["ORTTUI_HOME"] = str(scratch / "home")
    build = run_the_demo(Path(shutil.copytree(source, scratch / "orttui-demo")), scratch / "home", steady_times=False)
    await shoot("tests", build, [])
    await shoot("tests-80x24", build, [], SMALL)
    await shoot("stats", build, ["s"], (160, 50))
    await shoot(
        "matrix",
        checkout or build,
        ["m", "tab", "tab", "x", "x", "x", "x", "shift+tab", "d", *"jjj"] if checkout else ["m", "d"],
    )
    logs = sorted(SHARED.glob("builds/cuda-minimal/onnxruntime_*.log.xz"))
    if logs:
        await shoot("triage", build, [*"jjjjjljjj"], triage=TriageRequest(logs, SHARED / "builds/cuda-minimal"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), *map(Path, sys.argv[1:])))
