import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.build import builds_in
from orttui.detect.profile import load_profiles
from orttui.model.errors import OrttuiError
from orttui.project.variants import shown_flags
from orttui.system.programs import LIBRARY_PATH_VARIABLE
from tests.support.release import run_release

PROVIDERS = "CUDA TENSORRT NV ROCM MIGRAPHX WEBGPU DML QNN OPENVINO COREML XNNPACK DNNL VITISAI CANN ACL WEBNN"


@pytest.fixture
def ort():
    return load_profiles()["onnxruntime"]


def on(words):
    return {f"onnxruntime_{word}": "ON" for word in words.split()}


def extend_ort(home, text):
    folder = home / "config/profiles/onnxruntime"
    folder.mkdir(parents=True)
    (folder / "profile.toml").write_text(text)
    return load_profiles()["onnxruntime"]


@pytest.mark.parametrize(
    ("flags", "name", "base"),
    [
        ("", "cpu", "cpu"),
        ("USE_CUDA DISABLE_CONTRIB_OPS", "cuda", "cuda"),
        ("USE_CUDA USE_TENSORRT CUDA_MINIMAL", "tensorrt-cuda-minimal", "tensorrt-cuda-minimal"),
        ("USE_ROCM", "rocm", "rocm"),
        ("USE_NV", "tensorrt-rtx", "cpu"),
        ("USE_XNNPACK USE_WEBGPU", "webgpu+xnnpack", "cpu"),
        ("USE_CUDA USE_MIGRAPHX", "cuda+migraphx", "cuda"),
        ("ENABLE_TRAINING ENABLE_TRAINING_APIS ENABLE_TRAINING_OPS", "training", "cpu"),
        ("ENABLE_TRAINING", "training", "cpu"),
        ("USE_CUDA BUILD_CUDA_EP_AS_PLUGIN USE_WEBGPU USE_EP_API_ADAPTERS", "cuda-plugin+webgpu-plugin", "cuda"),
        ("USE_CUDA USE_TENSORRT BUILD_CUDA_EP_AS_PLUGIN", "tensorrt+cuda-plugin", "tensorrt"),
        ("BUILD_CUDA_EP_AS_PLUGIN USE_EP_API_ADAPTERS DISABLE_EXCEPTIONS", "cpu", "cpu"),
        ("MINIMAL_BUILD DISABLE_EXCEPTIONS", "no-exceptions", "minimal"),
        ("MINIMAL_BUILD REDUCED_OPS_BUILD", "minimal+reduced-ops", "minimal"),
    ],
)
def test_a_name_is_a_base_with_its_features(ort, flags, name, base):
    assert [name, *ort.plainer_variants(on(flags))][-1] == base
    assert ort.variant_of(on(flags)) == name


@given(st.sets(st.sampled_from(PROVIDERS.split()), max_size=5))
def test_a_name_gives_back_its_providers(ort, providers):
    name = ort.variant_of(on(" ".join(f"USE_{one}" for one in providers)))
    flags = ort.flags_of(name)
    assert ort.has_variant(name)
    found = {one for one in PROVIDERS.split() if flags.get(f"onnxruntime_USE_{one}") == "ON"}
    assert found == (providers | {"CUDA"} if "TENSORRT" in providers else providers)


@pytest.mark.parametrize(
    ("name", "message"),
    [("webgpu+cuda", "is called cuda+webgpu"), ("cuda+wbgpu", "Did you mean webgpu"), ("cuda+", "has no variant")],
)
def test_a_variant_has_one_spelling(ort, name, message):
    with pytest.raises(OrttuiError, match=re.escape(message)):
        ort.flags_of(name)


def test_a_users_variant_keeps_its_name_and_takes_the_users_features(home):
    profile = extend_ort(
        home,
        '[[variant]]\nname = "mine"\nflags = { onnxruntime_MINE = true }\n'
        '[[feature]]\nname = "npu"\nflags = { onnxruntime_USE_NPU = true }\n',
    )
    names = [profile.variant_of(on(flags)) for flags in ("MINE USE_QNN", "MINE USE_NPU", "USE_CUDA USE_NPU USE_QNN")]
    assert names == ["mine", "mine+npu", "cuda+qnn+npu"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n[[feature]]\nname = "x"', "profile.toml:2: a feature needs flags"),
        ('[[feature]]\nname = "x"\nflags = { X = true }\ninstead_of = "CUDA"', "profile.toml:4: .*Did you mean cuda"),
        ('[checkout]\nfiles = ["/etc/*"]', "profile.toml:2: files must be relative"),
        ('[[feature]]\nname = "a+b"', "only letters"),
        ('[[environment]]\nvariables = { "A=B" = "x" }', "a name without ="),
        ("[[environment]]\nvariables = { A = [] }", "profile.toml:2: A must be"),
        ("[architectures]\nptx = 1", "profile.toml:2: ptx must be true or false"),
    ],
)
def test_a_bad_profile_names_its_line(home, text, message):
    with pytest.raises(OrttuiError, match=message):
        extend_ort(home, text)


def test_a_renamed_build_keeps_the_history_and_hears_of_the_baseline_that_the_release_wrote(zoo, tmp_path):
    zoo.as_ort("USE_WEBGPU")
    assert run_release(tmp_path, "run", "-f", "Basic.Fails", cwd=zoo.root).returncode == 1
    assert run_release(tmp_path, "expect", "record", "--yes", cwd=zoo.root).returncode == 0
    old = zoo.root / ".orttui/baselines/cpu.toml"

    done = zoo("run", "--failed", "--json")
    assert (done.json["variant"], done.json["run"]) == ("webgpu", 2)
    assert done.column("verdict") == {"Basic.Fails": "unexpected"}
    (problem,) = done.json["problems"]
    assert problem["kind"] == "other-baseline"
    assert str(old) in problem["message"]

    zoo.write("baselines/webgpu.toml", old.read_text().replace('variant = "cpu"', 'variant = "webgpu"'))
    zoo("expect", "record", "--yes")
    again = zoo("history", "--run", 2, "--json")
    assert again.column("verdict") == {"Basic.Fails": "xfail"}
    assert zoo("detect", "--json").json["problems"] == []

    zoo.configure("add_test(NAME zoo COMMAND ${ZOO})", "-Donnxruntime_USE_WEBGPU=OFF", project="onnxruntime")
    assert zoo("history", "--json").json["runs"] == []


def test_a_folder_configured_anew_starts_a_history_of_its_own(zoo):
    zoo.as_ort().run("Basic.Passes")
    assert zoo.as_ort("USE_QNN")("history", "--json").json["runs"] == []


def test_the_header_leads_with_what_differs_from_the_defaults(ort, tmp_path):
    entries = ["USE_CUDA:BOOL=ON", "USE_FLASH_ATTENTION:BOOL=OFF", "QUICK_BUILD:UNINITIALIZED=1", "USE_QNN:BOOL=OFF"]
    entries += ["USE_CUDA_NHWC_OPS:INTERNAL=OFF", "USE_SVE:BOOL=ON", "CUDA_HOME:UNINITIALIZED=/cuda"]
    (tmp_path / "CMakeCache.txt").write_text("".join(f"onnxruntime_{entry}\n" for entry in entries))
    (build,) = builds_in(tmp_path)
    assert shown_flags(ort, build.flags, build) == ["USE_FLASH_ATTENTION=OFF", "QUICK_BUILD", "USE_CUDA"]


@pytest.mark.parametrize(("variant", "shown"), [("cpu", []), ("cuda", ["USE_CUDA", "CUDA_ARCHITECTURES=90"])])
def test_what_build_py_always_sets_is_not_shown(ort, shared, tmp_path, variant, shown):
    shutil.copy(shared / "builds" / variant / "CMakeCache.txt", tmp_path)
    (build,) = builds_in(tmp_path)
    assert shown_flags(ort, build.flags, build) == shown


def test_tensorrt_tests_get_what_build_py_gives_them(ort):
    flags = on("USE_TENSORRT") | {"onnxruntime_TENSORRT_HOME": "/trt"}
    added = ort.test_environment(flags, Path("/b"), {LIBRARY_PATH_VARIABLE: "/own", "ORT_TENSORRT_FP16_ENABLE": "1"})
    assert added.pop(LIBRARY_PATH_VARIABLE).split(os.pathsep) == ["/own", "/trt/lib"]
    assert added == {
        "ORT_TENSORRT_MAX_WORKSPACE_SIZE": "1073741824",
        "ORT_TENSORRT_MAX_PARTITION_ITERATIONS": "1000",
        "ORT_TENSORRT_MIN_SUBGRAPH_SIZE": "1",
    }
    assert LIBRARY_PATH_VARIABLE not in ort.test_environment(on("USE_TENSORRT"), Path("/b"), {})
    assert ort.test_environment(on("USE_CUDA"), Path("/b"), {}) == {}
