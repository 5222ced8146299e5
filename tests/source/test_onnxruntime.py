"""Needs ONNX Runtime 1.24's source tree, named by ORTTUI_ORT_SOURCE."""

import os
import re
from pathlib import Path

import pytest

from orttui.detect.cmake_cache import read_cache
from orttui.detect.profile import load_profiles
from orttui.source.compilation import Compilation
from orttui.source.tree import SourceTree
from tests.benchmarks.source_scan import BUILT, listing_of, score_onnxruntime

SOURCE = os.environ.get("ORTTUI_ORT_SOURCE", "")
pytestmark = pytest.mark.skipif(not SOURCE, reason="ORTTUI_ORT_SOURCE does not name ONNX Runtime's source")


def test_places_the_tests_that_differ_and_calls_no_built_test_absent(shared):
    result = score_onnxruntime(Path(SOURCE), shared)
    assert result["differing"] == 215
    assert result["placed"] >= 0.95 * 215
    for variant in BUILT:
        assert set(result[f"{variant}: built, and called"]) <= {"present", "unknown"}


def test_flash_attention_given_as_off_decides_its_tests():
    tests = listing_of(Path(SOURCE), "cuda", BUILT["cuda"]).tests
    assert {test.presence for test in tests if "USE_FLASH_ATTENTION" in test.reason} == {"absent"}


@pytest.mark.parametrize("variant", ["cpu", "cuda", "cuda-minimal", "minimal", "no-contrib"])
def test_derives_the_macros_and_binaries_of_real_configurations(shared, variant):
    folder = shared / "builds" / variant
    cmake, _ = SourceTree(Path(SOURCE), load_profiles()["onnxruntime"])._read(
        {name: value for name, (_, value) in read_cache(folder).items()}
    )
    known = Compilation(cmake, "onnxruntime_test_all").macros_for("")
    lines = (folder / "defines.txt").read_text().splitlines()
    real = {line[2:].partition("=")[0] for line in lines if line.startswith("-D")}
    said = {name: known(name, False).defined for name in cmake.macro_names | real}
    assert {name for name in said if said[name]} - {"__cplusplus"} <= real
    # Dependencies that are fetched bring these; none guards a test.
    assert {name for name in real if said[name] is False} <= {
        "ONNX_ML",
        "ONNX_NAMESPACE",
        "ONNX_USE_LITE_PROTO",
        "__ONNX_NO_DOC_STRINGS",
        "EIGEN_MPL2_ONLY",
    }
    registered = {one.name for one in cmake.registrations if one.guard is None or one.guard.state}
    text = (folder / "CTestTestfile.cmake").read_text()
    assert registered == set(re.findall(r'^add_test\([\[="]*(\w+)', text, re.M))
