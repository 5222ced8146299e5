"""The package as users get it: installed outside the checkout, from a wheel and from a git URL."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.terminal import Terminal

CHECKOUT = Path(__file__).parents[1]


def run(*command, cwd=None, **environment):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_runs_the_demo_the_stats_panel_and_a_build(source, zoo, tmp_path):
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
        (requirement,) = tmp_path.glob("*.whl")
    elif (CHECKOUT / ".git").exists():
        requirement = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    run(tmp_path / "venv/bin/pip", "install", "--quiet", "--no-compile", requirement, cwd=tmp_path)
    orttui = tmp_path / "venv/bin/orttui"

    assert "All as expected" in run(orttui, "run", "-f", "Basic.Passes", cwd=zoo.root)
    assert "triage" in run(orttui, _ORTTUI_COMPLETE="bash_complete", COMP_WORDS="orttui tr", COMP_CWORD="1")
    with Terminal([orttui, "demo"], cwd=tmp_path) as terminal:
        terminal.until("Ready", seconds=900)
        terminal.send("a")
        terminal.until("FAILED: 2 unexpected  12 pass, 3 xfail")
        terminal.send("s")
        terminal.until("your limit")
        terminal.send("q")
        assert terminal.finish() == 0
    (model,) = Path(run(orttui, "demo", "--build-only").strip()).glob("models/*.onnx")
    run(orttui, "stats", "generate", model, "--mode", "measured", "-o", tmp_path / "stats.txt", cwd=tmp_path)
    assert (tmp_path / "stats.txt").read_text().count("\n") > 5
