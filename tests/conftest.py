import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.programs import demo_root
from tests.support.registered import Registered
from tests.support.workshop import Workshop
from tests.support.zoo import Zoo

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not at ../shared/data")
    return SHARED


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Keeps each test away from the user's config, cache and history."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ORTTUI_HOME", str(folder))
    yield folder
    # The screen survives a key that fails, which must not hide the failure from a test.
    faults = [path.read_text() for path in folder.glob("state/logs/fault-*")]
    assert not [fault for fault in faults if "in run_action" in fault]


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    project = Zoo(tmp_path / "zoo").configure()
    monkeypatch.setenv("ZOO_DIR", str(project.scratch))
    return project


@pytest.fixture
def shop(tmp_path):
    return Registered(tmp_path / "shop")


@pytest.fixture
def workshop(tmp_path):
    return partial(Workshop, tmp_path / "workshop")


@pytest.fixture
def demo(tmp_path):
    """A copy of the built demo, which a test may change."""
    return Path(shutil.copytree(demo_root(), tmp_path / "orttui-demo", ignore=shutil.ignore_patterns("*.o", "*.a")))


@pytest.fixture
def fake_gpus(tmp_path, monkeypatch):
    """Puts a stand-in for NVML's Python module first on the path of orttui's process."""

    def install(*capabilities):
        # Python would take its cached bytecode for a new file of the same size and second, so each gets a folder.
        folder = Path(tempfile.mkdtemp(prefix="nvml-", dir=tmp_path))
        template = (Path(__file__).parent / "support" / "fake_nvml.py").read_text()
        (folder / "pynvml.py").write_text(f"{template}\nCAPABILITIES = {list(capabilities)!r}\n")
        monkeypatch.setenv("PYTHONPATH", str(folder))
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    return install


def pytest_make_parametrize_id(val, argname):
    """Archives hold the time they were made, and xdist refuses workers whose test names differ."""
    return argname if isinstance(val, bytes) else None
