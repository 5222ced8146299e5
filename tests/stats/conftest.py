import gzip
import json

import pytest
from click.testing import CliRunner

from orttui.cli.stats import stats
from tests.stats.cuda_oracle import stand_in


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """Temporary files land where a test can count them, and no build or GPU is found by chance."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.chdir(tmp_path)
    return temporary


@pytest.fixture
def run():
    """Runs `orttui stats ...`; an OrttuiError is raised."""
    return lambda *words: CliRunner().invoke(stats, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def run_json(run):
    def call(*words):
        result = run(*words, "--json")
        return result.exit_code, json.loads(result.stdout)

    return call


@pytest.fixture(scope="session")
def recording(shared):
    return lambda name: json.loads(gzip.decompress((shared / "partitioning" / f"{name}.json.gz").read_bytes()))


@pytest.fixture
def beam_search(shared):
    return (
        shared / "models" / "tiny_gpt2_beamsearch.onnx",
        shared / "models" / "tiny_gpt2_beamsearch_node_stats.txt",
    )


@pytest.fixture(scope="session")
def stand_in_libraries(tmp_path_factory):
    if stand_in.provider_library() is None:
        pytest.skip("needs onnxruntime-gpu for Linux, gcc and binutils")
    return stand_in.build(tmp_path_factory.mktemp("cuda"))


@pytest.fixture
def cuda_provider(stand_in_libraries, monkeypatch):
    """Workers load the real CUDA provider, over a CUDA runtime that does nothing."""
    for name, value in stand_in_libraries.items():
        monkeypatch.setenv(name, value)
