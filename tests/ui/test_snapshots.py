"""Each screen's text and colours at both sizes. UPDATE_SNAPSHOTS=1 rewrites the files."""

import os
from pathlib import Path

import pytest

from tests.support.programs import demo_root
from tests.support.scenes import SCENES, STEADY_ENVIRONMENT, run_the_demo
from tests.support.screen import LARGE, SMALL, opened

SNAPSHOTS = Path(__file__).with_name("snapshots")
both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x50"])


def assert_matches(name, size, user):
    text = f"{user.text}\n\n{user.colours}"
    path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text + "\n", encoding="utf-8")
    assert text + "\n" == path.read_text(encoding="utf-8")


@both_sizes
@pytest.mark.parametrize("scene", SCENES)
async def test_screen(home, monkeypatch, scene, size):
    for name, value in STEADY_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(demo_root().parent))  # or runs would name orttui's own commit
    async with opened(run_the_demo(demo_root(), home, steady_times=True), size) as user:
        await user.press(*SCENES[scene])
        assert_matches(scene, size, user)


@both_sizes
async def test_no_build(tmp_path, monkeypatch, size):
    (tmp_path / "notes").mkdir()
    monkeypatch.chdir(tmp_path / "notes")
    async with opened(None, size) as user:
        assert_matches("no-build", size, user)
