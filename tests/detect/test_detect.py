import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.cmake_cache import parse_cache
from orttui.detect.locate import locate, remember_use
from orttui.model.flags import is_on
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


@pytest.mark.parametrize("name", ["rules.toml", "baselines/default.toml"])
def test_expectations_that_would_refuse_a_run_are_a_problem(zoo, name):
    path = zoo.write(name, "version = 1\n[[oops")
    done = zoo("detect", "--json")
    (problem,) = done.json["problems"]
    assert (done.status, problem["kind"]) == (0, "bad-expectations") and problem["message"].startswith(f"{path}:2")
    assert problem["message"] in zoo.run("Basic.Passes").err
