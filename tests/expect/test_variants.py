import json

from orttui.model.filter import Filter
from tests.support.command import orttui


def test_the_demo_shows_all_four_sources(demo):
    def explained(name):
        (test,) = orttui("expect", "explain", name, "--json", cwd=demo).json["tests"]
        return {
            variant: (cell["expected"], cell["file"].rpartition("/")[2]) for variant, cell in test["variants"].items()
        }

    assert explained("demo_kernel_check")["cuda-minimal"] == ("absent", "CMakeLists.txt")
    guarded = explained("CudaOpTest.BiasSoftmax")
    assert (guarded["cpu"], guarded["cuda-minimal"], guarded["cuda"][0]) == (
        ("absent", "op_test.cc"),
        ("fail", "rules.toml"),
        "pass",
    )
    assert explained("ActivationOpTest.Gelu")["cuda-minimal"] == ("fail", "cuda-minimal.toml")


def test_the_demo_really_runs(demo):
    done = orttui("run", demo / "build/cuda-minimal", "--json")
    assert done.json["counts"] == {"pass": 12, "xfail": 3, "fail": 1, "crash": 1, "skip": 1, "disabled": 1}


def test_a_built_variant_is_listed_by_its_binaries_and_another_by_its_source(demo):
    assert "Values/AbsTest.IsNeverNegative/0" in orttui("list", demo, "--variant", "cpu", "--json").tests
    unbuilt = orttui("list", demo, "--variant", "cuda", "--json").column("expected")
    assert unbuilt["AbsTest.IsNeverNegative"] == unbuilt["CudaOpTest.BiasSoftmax"] == "pass"


def test_paddles_list_matches_cmake_in_all_nine_cases(shared):
    for case in json.loads((shared / "paddle/registered.json").read_text()):
        flags = [f"-D{name}={value}" for name, value in case["flags"].items()]
        done = orttui("list", shared / "paddle/CMakeLists.txt", *flags, "--json")
        found = {
            name: (test["sources"], test["timeout"])
            for name, test in done.tests.items()
            if test["expected"] != "absent"
        }
        assert found == {name: (test["sources"], test.get("timeout")) for name, test in case["tests"].items()}
        assert [dead["name"] for dead in done.json["dead"]] == ["tensor_util_test"]


def test_unknown_variants_and_flags_get_near_matches(demo):
    for arguments, hint in (
        (["--variant", "cuda-minimall"], "cuda-minimal"),
        (["-DDEMO_USE_CUDAA=ON"], "DEMO_USE_CUDA"),
    ):
        done = orttui("list", demo, *arguments)
        assert done.status == 2
        assert f"Did you mean {hint}" in done.err


def test_the_reference_baseline_exports_without_a_build(tmp_path):
    text = orttui("expect", "export", "--variant", "cuda-minimal", cwd=tmp_path).out.strip()
    assert len(text.split(":")) == 222
    assert not Filter(text).matches("CudaNhwcTypedTest/0.GlobalMaxPoolNhwc")
    assert orttui("expect", "export", "--variant", "cuda", cwd=tmp_path).out.strip() == "*"


def test_an_xpass_of_the_reference_baseline_only_informs(tmp_path):
    name = "ActivationOpTest.Sigmoid_bfloat16"
    log = f"[ RUN      ] {name}\n[       OK ] {name} (1 ms)\n[==========] 1 test from 1 test suite ran.\n"
    done = orttui("triage", "-", "--variant", "cuda-minimal", "--json", cwd=tmp_path, stdin=log.encode())
    assert (done.status, done.column("verdict")) == (0, {name: "xpass"})
