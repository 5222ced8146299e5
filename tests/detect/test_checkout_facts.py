"""What is read from a checkout's CMake files, and the names of sanitizer builds."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.build import builds_in
from orttui.detect.locate import Location
from orttui.detect.profile import load_profiles
from orttui.detect.sanitizers import SANITIZER_FLAGS
from orttui.project.project import open_project
from orttui.project.variants import offered_variants, unusual_flags
from tests.support.release import SECOND, run_release

TOP = """
project(onnxruntime NONE)
option(onnxruntime_USE_CUDA "" OFF)
option(onnxruntime_USE_WEBGPU "" OFF)
option(onnxruntime_USE_ZETA "A provider that orttui has never heard of")
option(onnxruntime_USE_OMEGA "" OFF)
option(onnxruntime_OMEGA_STATIC "" OFF)
option(onnxruntime_USE_NEW_CACHE "" ON)
option(onnxruntime_USE_FLASH_ATTENTION "" OFF)
cmake_dependent_option(onnxruntime_BUILD_CUDA_EP_AS_PLUGIN "" OFF "onnxruntime_USE_CUDA" OFF)
# option(onnxruntime_USE_ROCM "" OFF)
if (onnxruntime_USE_ZETA OR onnxruntime_USE_ZETA_INTERFACE)
  if (WIN32)
  endif()
  list(APPEND ONNXRUNTIME_PROVIDER_NAMES zeta_npu)
endif()
"""
PROVIDERS = """
include(onnxruntime_providers_cpu.cmake)
if (onnxruntime_USE_CUDA AND NOT onnxruntime_BUILD_CUDA_EP_AS_PLUGIN)
  include(onnxruntime_providers_cuda.cmake)
elseif (onnxruntime_USE_CUDA) # as a plugin
  include(onnxruntime_providers_cuda_plugin.cmake)
endif()
if (onnxruntime_USE_OMEGA)
  include(onnxruntime_providers_omega.cmake)
endif()
"""
FILES = {
    "CMakeLists.txt": TOP,
    "onnxruntime_providers.cmake": PROVIDERS,
    "onnxruntime_providers_cpu.cmake": """
        if (UNIX)
          onnxruntime_add_shared_library(onnxruntime_providers_shared a)
        endif()""",
    "onnxruntime_providers_cuda.cmake": """
        onnxruntime_add_shared_library_module(onnxruntime_providers_cuda ${sources})
        target_link_libraries(${target} PRIVATE ${ONNXRUNTIME_PROVIDERS_SHARED})""",
    "onnxruntime_providers_cuda_plugin.cmake": """
        onnxruntime_add_shared_library_module(onnxruntime_providers_cuda_plugin ${sources})
        set_target_properties(onnxruntime_providers_cuda_plugin PROPERTIES OUTPUT_NAME "onnxruntime_providers_cuda")""",
    "onnxruntime_providers_omega.cmake": """
        if (onnxruntime_OMEGA_STATIC)
          onnxruntime_add_static_library(onnxruntime_providers_omega a)
        else()
          onnxruntime_add_shared_library(onnxruntime_providers_omega a)
        endif()
        if (NOT WIN32)
          onnxruntime_add_shared_library(onnxruntime_providers_omega_unix a)
        endif()""",
    "external/cuda_configuration.cmake": 'macro(setup)\nset(ARCHITECTURES_WITH_ACCEL "90" "103")\nendmacro()',
}


@pytest.fixture
def root(tmp_path):
    for name, text in FILES.items():
        path = tmp_path / "ort/cmake" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "ort"


def project_at(root):
    return open_project(Location(root=root), "onnxruntime")


def on(words):
    return {f"onnxruntime_{word}": "ON" for word in words.split()}


def build_with(folder, *entries):
    (folder / "CMakeCache.txt").write_text("".join(f"{entry}\n" for entry in entries))
    return builds_in(folder)


def test_only_variants_whose_options_exist_are_offered(root):
    project = project_at(root)
    assert offered_variants(project) == ["cpu", "cuda", "webgpu", "cuda-plugin", "asan", "omega", "zeta-npu"]


@pytest.mark.parametrize("profile", ["onnxruntime", "paddle", "generic"])
def test_with_no_checkout_each_offered_name_is_that_of_its_own_flags(profile):
    project = open_project(Location(), profile)
    offered = offered_variants(project)
    assert [project.profile.variant_of(project.profile.flags_of(name)) for name in offered] == offered
    assert offered[0] in ("cpu", "default")
    assert ("rocm" in offered) == (profile == "paddle")


def test_a_later_provider_gets_a_name_of_its_own(root):
    profile = project_at(root).profile
    assert profile.variant_of(on("USE_ZETA")) == "zeta-npu"
    assert profile.variant_of(on("USE_CUDA USE_ZETA USE_OMEGA")) == "cuda+omega+zeta-npu"
    assert profile.flags_of("cuda+omega").items() >= on("USE_CUDA USE_OMEGA").items()


@pytest.mark.parametrize(
    ("flags", "needed"),
    [
        ("", {}),
        ("USE_CUDA", {"shared": "shared", "cuda": "cuda"}),
        ("USE_CUDA BUILD_CUDA_EP_AS_PLUGIN", {"cuda_plugin": "cuda"}),
        ("USE_OMEGA", {"omega": "omega"}),
        ("USE_OMEGA OMEGA_STATIC", {}),
    ],
)
def test_libraries_follow_the_checkouts_conditions(root, flags, needed):
    prefix = "onnxruntime_providers_"
    for _ in ("read", "cached"):
        libraries = project_at(root).profile.needed_libraries(on(flags))
        assert {one.target.removeprefix(prefix): one.stem.removeprefix(prefix) for one in libraries} == needed


def test_what_is_unusual_follows_the_checkouts_defaults(root, tmp_path):
    profile = project_at(root).profile
    for new_cache, flash, unusual in (("ON", "OFF", 0), ("OFF", "ON", 2)):
        entries = f"onnxruntime_USE_NEW_CACHE:BOOL={new_cache}", f"onnxruntime_USE_FLASH_ATTENTION:BOOL={flash}"
        assert len(unusual_flags(profile, *build_with(tmp_path, *entries))) == unusual


def test_an_edit_is_seen_and_a_broken_file_leaves_the_profiles_own_values(root):
    file = root / "cmake/external/cuda_configuration.cmake"
    assert project_at(root).profile.architectures.exact == ("90", "103")
    file.write_text("set(ARCHITECTURES_WITH_ACCEL)")
    assert project_at(root).profile.architectures.exact == ()
    file.write_text("<<<<<<< HEAD\nset(")
    assert project_at(root).profile.architectures == load_profiles()["onnxruntime"].architectures


@pytest.mark.skipif(not os.environ.get("ORTTUI_ORT_SOURCE"), reason="ORTTUI_ORT_SOURCE names no ORT checkout")
def test_a_real_checkout():
    project = project_at(Path(os.environ["ORTTUI_ORT_SOURCE"]))
    assert {"cuda-minimal", "webgpu", "coreml", "qnn", "training", "no-exceptions"} < set(offered_variants(project))
    assert "onnxruntime_providers_qnn" in [one.stem for one in project.profile.needed_libraries(on("USE_QNN"))]
    assert "90" in project.profile.facts.exact_architectures


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ({"CMAKE_CXX_FLAGS": "-g -fsanitize=undefined,address"}, "asan+ubsan"),
        ({"CMAKE_CXX_FLAGS": "/MP /fsanitize=address"}, "asan"),
        ({"CMAKE_CXX_FLAGS": "-fsanitize=address,leak -fno-sanitize=leak -fsanitize-recover=thread"}, "asan"),
        ({"CMAKE_BUILD_TYPE": "Tsan", "CMAKE_CXX_FLAGS_TSAN": "-fsanitize=thread"}, "tsan"),
        ({"CMAKE_BUILD_TYPE": "Release", "CMAKE_CXX_FLAGS_DEBUG": "-fsanitize=thread"}, "default"),
        ({"SANITIZER_TYPE": "Address"}, "asan"),
        ({"LLVM_USE_SANITIZER": "Address;Undefined"}, "asan+ubsan"),
        ({"mine_ENABLE_ADDRESS_SANITIZER": "ON", "WITH_TSAN": "OFF"}, "asan"),
        ({"ENABLE_SANITIZER_UNDEFINED_BEHAVIOR": "ON", "USE_MSAN": "1"}, "msan+ubsan"),
        ({"HAVE_ASAN": "1", "HAVE_FLAG_SANITIZE_ADDRESS": "1", "SANITY_USE_MEMORY": "ON"}, "default"),
    ],
)
def test_sanitizers_name_a_build_of_any_project(flags, name):
    assert load_profiles()["generic"].variant_of(flags) == name


@given(st.sets(st.sampled_from(list(SANITIZER_FLAGS)), min_size=1), st.sampled_from(["cuda", "cuda-plugin+qnn"]))
def test_a_name_with_sanitizers_leads_back_to_itself(words, start):
    profile, name = load_profiles()["onnxruntime"], "+".join([start, *sorted(words)])
    assert profile.variant_of(profile.flags_of(name)) == name


def test_each_configuration_has_its_own_sanitizers(tmp_path):
    for config in ("Debug", "Release"):
        (tmp_path / config).mkdir()
        (tmp_path / config / "program").touch()
    builds = build_with(
        tmp_path, "CMAKE_CONFIGURATION_TYPES:STRING=Debug;Release", "CMAKE_CXX_FLAGS_DEBUG:STRING=/fsanitize=address"
    )
    assert [load_profiles()["onnxruntime"].variant_of(build.flags) for build in builds] == ["asan", "cpu"]


def configure(zoo, *flags):
    return zoo.configure("add_test(NAME zoo COMMAND ${ZOO})", *flags, project="onnxruntime")


@pytest.mark.parametrize(
    ("flag", "name"),
    [
        ("-DCMAKE_CXX_FLAGS=-fsanitize=address", "webgpu+asan"),
        ("-Donnxruntime_USE_EP_API_ADAPTERS=ON", "webgpu-plugin"),
    ],
)
def test_a_build_that_is_now_named_apart_keeps_its_history_and_hears_of_its_baseline(zoo, tmp_path, flag, name):
    configure(zoo, "-Donnxruntime_USE_WEBGPU=ON", flag)
    assert run_release(tmp_path, "run", "-f", "Basic.Fails", cwd=zoo.root, release=SECOND).returncode == 1
    assert run_release(tmp_path, "expect", "record", "--yes", cwd=zoo.root, release=SECOND).returncode == 0

    done = zoo("run", "--failed", "--json")
    assert (done.json["variant"], done.json["run"]) == (name, 2)
    assert done.column("verdict") == {"Basic.Fails": "unexpected"}
    (problem,) = (problem for problem in done.json["problems"] if problem["kind"] == "other-baseline")
    assert "webgpu.toml" in problem["message"]
    assert f"{name}.toml" in problem["hint"]


def test_a_folder_that_gains_a_sanitizer_leaves_its_history_behind(zoo):
    configure(zoo).run("Basic.Passes")
    assert configure(zoo, "-DCMAKE_CXX_FLAGS=-fsanitize=address")("history", "--json").json["runs"] == []
    assert len(configure(zoo, "-DCMAKE_CXX_FLAGS=")("history", "--json").json["runs"]) == 1
