import json

from orttui.model.filter import Filter
from orttui.model.tests import Outcome, Result
from orttui.model.tests import TestId as Id
from orttui.project import baselines
from orttui.project.variant_view import view_of
from tests.expect.judging import crashed, equality, failed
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


TENSORRT = "tensorrt-cuda-minimal"
TRAPS = "CudaNhwcTypedTest/0.GlobalMaxPoolNhwc"


def test_what_cuda_minimal_knows_is_likely_with_tensorrt_and_excuses_nothing(checkout):
    judge, test = checkout.judge(TENSORRT), Id("b", TRAPS)
    assert judge.expectation(test)[:2] == ("crash", "likely, as in cuda-minimal")
    assert judge.unusual("b", [TRAPS, "A.T"])[test].likely
    assert not checkout.judge("cuda-minimal").expectation(test).likely
    assert judge.judge(Result(test, Outcome.PASS)).verdict == "ok"
    judgement = judge.judge(crashed("Test was not executed.\n", name=TRAPS))
    assert (judgement.red, judgement.reason.startswith("likely from the variant")) == (True, True)
    assert "another way" in judge.judge(crashed("boom\n", name=TRAPS)).reason
    assert [problem.kind for problem in judge.problems()] == ["likely"]


def test_a_recorded_run_takes_the_place_of_what_is_likely(checkout):
    checkout.record(failed(equality(1)), variant="cuda-minimal")
    assert checkout.judge(TENSORRT).expectation(Id("b", "A.T")).likely
    checkout.record(failed(equality(1)), variant=TENSORRT)
    judge = checkout.judge(TENSORRT)
    assert (judge.expectation(Id("b", "A.T")).likely, judge.expectation(Id("b", TRAPS)).expected) == (False, "pass")


def test_export_says_what_is_only_likely_what_it_lacks_and_when_it_has_nothing(checkout):
    def exported(variant, **options):
        text, warnings = baselines.negative_filter(view_of(checkout.workspace, variant), **options)
        return text, " ".join(warnings)

    text, said = exported(TENSORRT)
    assert text == exported("cuda-minimal")[0]
    assert "222 tests only likely to fail" in said
    assert "only a rule explains" in said
    assert exported(TENSORRT, with_likely=False)[0] == "*"
    assert exported("cuda") == ("*", "No test is known to fail in cuda, so the filter leaves out nothing.")


def test_recording_from_a_log_takes_the_variant_from_flags(tmp_path):
    (tmp_path / "ci.log").write_text(f"[ RUN      ] A.T\n{equality(1)}[  FAILED  ] A.T (1 ms)\n")
    done = orttui("expect", "record", "--from", "ci.log", "-Donnxruntime_USE_CUDA=ON", "--yes", "--json", cwd=tmp_path)
    assert (done.json["variant"], done.json["added"]) == ("cuda", ["A.T"])


def test_the_reference_says_when_it_is_used_on_another_version(checkout):
    for version, warned in (("1.24.0", 0), ("1.30.0", 1)):
        (checkout.root / "VERSION_NUMBER").write_text(version + "\n")
        problems = checkout.judge("cuda-minimal").problems()
        assert [("1.24.0" in one.message, version in one.message) for one in problems] == [(True, True)] * warned
    assert checkout.judge("cuda").problems() == []
