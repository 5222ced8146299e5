import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.cmake_cache import parse_cache
from orttui.detect.gpus import parse_rocm_smi, visible
from orttui.detect.locate import locate, remember_use
from orttui.detect.problems import covers
from orttui.model.flags import is_on
from orttui.model.machine import Gpu
from tests.support.command import orttui
from tests.support.programs import cmake


def project(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.16)\nproject(p NONE)\n")
    return folder


def kinds(done):
    return [problem["kind"] for problem in done.json["problems"]]


@pytest.mark.parametrize("variant", ["cpu", "cuda", "cuda-minimal", "minimal", "no-contrib"])
def test_real_configurations_get_their_variant_though_moved_and_unbuilt(shared, tmp_path, variant):
    moved = shutil.copytree(shared / "builds" / variant, tmp_path / "elsewhere")
    before = sorted(moved.rglob("*"))
    done = orttui("detect", moved, "--json", CUDA_VISIBLE_DEVICES="")
    assert (done.json["project"], done.json["variant"], done.json["config"]) == (
        "onnxruntime",
        variant,
        "Debug",
    )
    first = done.json["binaries"][0]
    assert (first["path"], first["built"], first["timeout"]) == (
        str(moved / "onnxruntime_test_all"),
        False,
        10800,
    )
    assert "not-built" in kinds(done)
    assert ({"no-gpu", "missing-library"} <= set(kinds(done))) == variant.startswith("cuda")
    assert sorted(moved.rglob("*")) == before


@pytest.mark.parametrize("place", ["build/Linux/Debug", "build-release", "out/build/x64", "cmake-build-debug", "b"])
def test_finds_the_build_from_above_beside_and_inside(tmp_path, place):
    root = tmp_path / "checkout"
    cmake("-S", project(root / "cmake"), "-B", root / place)
    (root / "src/deep").mkdir(parents=True)
    for start in (
        root,
        root / "src/deep",
        root / place,
        root / place / "CMakeFiles",
        root / place / "CMakeCache.txt",
    ):
        location = locate(start)
        assert (location.build.folder, location.root) == (root / place, root)


def test_finds_a_presets_build_outside_the_tree(tmp_path):
    root = project(tmp_path / "checkout")
    presets = [
        {"name": "base", "hidden": True, "binaryDir": "${sourceParentDir}/far/${presetName}"},
        {"name": "dev", "inherits": "base"},
    ]
    (root / "CMakePresets.json").write_text(json.dumps({"version": 3, "configurePresets": presets}))
    cmake("-S", root, "--preset", "dev")
    assert locate(root).build.folder == tmp_path / "far/dev"


def test_takes_the_last_used_build_else_the_newest(tmp_path):
    root = project(tmp_path / "checkout")
    for name in ("build-old", "build-new"):
        cmake("-S", root, "-B", root / name)
    for path in (root / "build-old", root / "build-old/CMakeCache.txt"):
        os.utime(path, (1, 1))
    assert locate(root).build.folder.name == "build-new"
    remember_use(locate(root / "build-old").build)
    assert locate(root).build.folder.name == "build-old"


@pytest.mark.skipif(not shutil.which("ninja"), reason="needs Ninja for a multi-config generator")
def test_multi_config_builds_run_their_own_configuration(zoo):
    multi = zoo.root / "build-multi"
    (zoo.root / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.17)\nproject(p NONE)\nenable_testing()\n"
        "add_test(NAME zoo COMMAND ${CMAKE_BINARY_DIR}/$<CONFIG>/zoo)\n"
    )
    cmake("-S", zoo.root, "-B", multi, "-G", "Ninja Multi-Config", "-DCMAKE_CONFIGURATION_TYPES=Debug;Release")
    (multi / "Release").mkdir(exist_ok=True)
    shutil.copy(zoo.program, multi / "Release")
    assert zoo("detect", multi, "--json").json["config"] == "Release"
    assert zoo("run", multi, "-f", "Basic.Passes").status == 0
    assert kinds(zoo("detect", multi, "-C", "Debug", "--json")) == ["not-built"]


def test_a_user_can_add_a_variant(zoo, home):
    folder = home / "config/profiles/onnxruntime"
    folder.mkdir(parents=True)
    (folder / "profile.toml").write_text('[[variant]]\nname = "webgpu"\nflags = { onnxruntime_USE_WEBGPU = true }\n')
    assert zoo.as_ort("USE_WEBGPU")("detect", "--json").json["variant"] == "webgpu"


def test_truth_values_are_cmakes(tmp_path):
    values = [
        "ON",
        "on",
        "1",
        "2",
        "Y",
        "foo",
        "0",
        "off",
        "n",
        "No",
        "IGNORE",
        "x-NOTFOUND",
        "NOTFOUND",
        "",
        "0.0",
    ]
    script = "".join(f'set(v "{value}")\nif(v)\nfile(APPEND {tmp_path}/on "{value};")\nendif()\n' for value in values)
    (tmp_path / "truth.cmake").write_text(script)
    cmake("-P", tmp_path / "truth.cmake")
    assert list(filter(is_on, values)) == (tmp_path / "on").read_text().split(";")[:-1]


@given(
    st.dictionaries(
        st.from_regex(r"[A-Za-z][\w.]{0,9}", fullmatch=True), st.from_regex(r"[a-z0-9/:;=#]*", fullmatch=True)
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_cache_entries_survive_parsing(entries, newline):
    text = "".join(f"//help=text{newline}{name}:STRING={value}{newline}" for name, value in entries.items())
    assert parse_cache(text) == {name: ("STRING", value) for name, value in entries.items()}


@pytest.mark.parametrize(
    ("built", "gpu", "covered"),
    [
        ("90", "9.0", True),
        ("90", "8.6", False),
        ("80", "9.0", True),
        ("80-real", "9.0", False),
        ("80-real", "8.6", True),
        ("90a", "10.0", False),
        ("75;120", "12.0", True),
        ("native", "7.0", True),
        ("", "7.0", True),
    ],
)
def test_architectures_cover_a_gpu(built, gpu, covered):
    assert covers(built, gpu) is covered


@pytest.mark.parametrize(
    ("setting", "indexes"),
    [(None, [0, 1]), ("", []), ("-1", []), ("1,0", [1, 0]), ("1,7,0", [1]), ("GPU-b", [1])],
)
def test_cuda_visible_devices(setting, indexes):
    gpus = [Gpu(0, "x", uuid="GPU-aa"), Gpu(1, "y", uuid="GPU-bb")]
    assert [gpu.index for gpu in visible(gpus, setting)] == indexes


def test_warns_of_a_gpu_that_the_build_does_not_cover(zoo, fake_gpus):
    fake_gpus((8, 6))
    zoo.configure("", "-Donnxruntime_USE_CUDA=ON", "-DCMAKE_CUDA_ARCHITECTURES=90", project="onnxruntime")
    done = zoo("detect", "--json")
    assert "architecture" in kinds(done)
    assert (done.json["gpus"][0]["compute_capability"], done.json["gpus"][0]["cuda"]) == ("8.6", "13.0")
    assert "no-gpu" in kinds(zoo("detect", "--json", CUDA_VISIBLE_DEVICES=""))


def test_reads_rocm_smi():
    card = {"Card Series": "MI300X", "VRAM Total Memory (B)": "100", "VRAM Total Used Memory (B)": "30"}
    (gpu,) = parse_rocm_smi("WARNING: idle\n" + json.dumps({"card0": card, "system": {"Driver version": "6.8"}}))
    assert (gpu.name, gpu.vendor, gpu.free_bytes, gpu.driver) == ("MI300X", "amd", 70, "6.8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jobs = 0", "config.toml:1: jobs must be more than 0"),
        ("\njbos = 2", "config.toml:2: unknown key 'jbos'. Did you mean jobs?"),
        ('timeout = "5"', "config.toml:1: timeout must be"),
        ("a = [", "config.toml:1: not valid TOML"),
        ("version = 9", "config.toml:1: format version 9"),
    ],
)
def test_a_bad_config_names_its_line(zoo, text, message):
    zoo.write("config.toml", text)
    done = zoo("detect")
    assert done.status == 2
    assert message in done.err


def test_with_no_build_it_says_what_to_do(tmp_path):
    done = orttui("run", cwd=tmp_path)
    assert done.status == 2
    assert "orttui demo" in done.err
