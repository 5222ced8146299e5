import json

import pytest

from orttui.model.errors import OrttuiError
from orttui.model.filter import Filter
from orttui.model.tests import Outcome, Result
from orttui.model.tests import TestId as Id
from orttui.project import baselines
from orttui.project.variant_view import view_of
from tests.expect.judging import Checkout, crashed, equality, failed, failure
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
    assert len(text.split(":")) == 254  # those of either version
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
    assert judge.expectation(test).expected == "crash"
    assert judge.expectation(test).reason.startswith("likely, as in cuda-minimal (cuda-minimal is built without NHWC")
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
    assert "254 tests only likely to fail" in said
    assert "only a rule explains" in said
    assert exported(TENSORRT, with_likely=False)[0] == "*"
    assert exported("cuda") == ("*", "No test is known to fail in cuda, so the filter leaves out nothing.")


def test_recording_from_a_log_takes_the_variant_from_flags(tmp_path):
    (tmp_path / "ci.log").write_text(f"[ RUN      ] A.T\n{equality(1)}[  FAILED  ] A.T (1 ms)\n")
    done = orttui("expect", "record", "--from", "ci.log", "-Donnxruntime_USE_CUDA=ON", "--yes", "--json", cwd=tmp_path)
    assert (done.json["variant"], done.json["added"]) == ("cuda", ["A.T"])


def test_the_reference_says_when_it_is_used_on_another_version(checkout):
    for version, warned in (("1.24.0", 0), ("1.28.2", 0), ("1.30.0", 1)):
        (checkout.root / "VERSION_NUMBER").write_text(version + "\n")
        problems = checkout.judge("cuda-minimal").problems()
        assert [("1.28.0" in one.message, version in one.message) for one in problems] == [(True, True)] * warned
    assert checkout.judge("cuda").problems() == []


def test_a_test_that_the_reference_run_lacked_is_unknown_and_its_pass_is_fine(checkout):
    new, old = Id("b", "NextYearsOpTest.Works"), Id("b", "GraphTransformationTests.IdentityElimination")
    for variant in ("cuda-minimal", TENSORRT):
        judge = checkout.judge(variant)
        assert (judge.expectation(new).expected, judge.expectation(old).expected) == ("unknown", "pass")
        assert list(judge.unusual("b", [new.name, old.name])) == [new]
        assert judge.judge(Result(new, Outcome.PASS)).verdict == "ok"
        assert judge.judge(failed(equality(1), name=new.name)).red
    assert checkout.judge("cuda").expectation(new).expected == "pass"


PLANNER = "AllocationPlannerTest.ReusedInputCrossDifferentStreams"
PLANNER_LOG = (
    f"[ RUN      ] {PLANNER}\n/src/a.cc:1: Failure\nExpected: (plan->execution_plan.size()) > (1), actual: 1 vs 1\n"
    f"Number of execution plans should be greater than 1\n\n[  FAILED  ] {PLANNER} (1 ms)\n"
    "[==========] 1 test from 1 test suite ran.\n"
)


def test_a_whole_run_of_ones_own_ends_the_warning_until_the_reference_excuses_again(checkout):
    def ort(*arguments):
        return orttui(*arguments, "--variant", "cuda-minimal", "--profile", "onnxruntime", "--json", cwd=checkout.root)

    def warnings():
        done = ort("triage", "ci.log")
        assert done.column("verdict") == {PLANNER: "xfail"}
        return [problem["kind"] for problem in done.json["problems"]]

    (checkout.root / "CMakeLists.txt").write_text("project(onnxruntime)\n")
    (checkout.root / "VERSION_NUMBER").write_text("1.33.0\n")
    (checkout.root / "ci.log").write_text(PLANNER_LOG)
    assert warnings() == ["other-version"]
    ort("expect", "record", "--from", "ci.log", "--all", "--yes", "--filter", "Other.*")
    assert warnings() == ["other-version"]

    ort("expect", "record", "--from", "ci.log", "--all", "--yes")
    assert warnings() == []
    judge = checkout.judge("cuda-minimal")
    assert "second stream" in judge.baseline.entries[0].reason
    assert judge.expectation(Id("b", "NextYearsOpTest.Works")).expected == "pass"

    checkout.write("baselines/cuda-minimal.toml", "whole_run = true\n")
    assert warnings() == ["other-version"]


def test_ones_own_baseline_takes_a_new_version_though_nothing_else_changed(checkout):
    (checkout.root / "VERSION_NUMBER").write_text("1.33.0\n")
    checkout.write("baselines/cpu.toml", 'project_version = "1.30.0"\n')
    (problem,) = checkout.judge().problems()
    assert "--project-version 1.33.0" in problem.hint
    change = baselines.record(checkout.judge(), [])
    change.project_version = "1.33.0"
    assert change
    change.apply()
    assert checkout.judge().problems() == []


def test_a_reference_is_recorded_without_places_and_with_the_tests_that_ran(tmp_path):
    passing = "[ RUN      ] Each/B.T/0\n[       OK ] Each/B.T/0 (1 ms)\n"
    (tmp_path / "ci.log").write_text(f"{passing}[ RUN      ] A.T\n{equality(1)}[  FAILED  ] A.T (1 ms)\n")
    file = tmp_path / ".orttui/profiles/onnxruntime/cuda.1.30.baseline.toml"
    recording = ("expect", "record", "--from", "ci.log", "--variant", "cuda", "--reference", "--baseline", file, "-y")
    assert orttui(*recording, cwd=tmp_path).status == 0
    assert "a.cc" not in file.read_text()
    judge = Checkout(tmp_path).judge("cuda")
    expected = [judge.expectation(Id("b", name)).expected for name in ("A.T", "B.T", "Each/B.T/7", "C.T")]
    assert expected == ["fail", "pass", "pass", "unknown"]


def missing_kernel(operator):
    message = f"Failed to find kernel for com.microsoft.{operator}(1) (node:'n' ep:'CPUExecutionProvider')."
    return failed(failure(f"Failed\n{message}"))


def test_the_checkout_says_which_operators_only_cuda_has(checkout):
    def excused():
        operators = ("NextAttention", "Next", "PagedAttention", "Gelu")
        return [name for name in operators if checkout.verdict(missing_kernel(name), "cuda-minimal") == "xfail"]

    def register(provider, *operators):
        path = checkout.root / f"onnxruntime/contrib_ops/{provider}/{provider}_contrib_kernels.cc"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"Build<SOME_CLASS_NAME(1, float,\n {name})>,\n" for name in operators))

    assert excused() == ["PagedAttention"]
    register("cuda", "NextAttention", "PagedAttention", "Gelu")
    assert excused() == ["PagedAttention"]  # without the CPU's list, any of them may have a CPU kernel
    register("cpu", "Gelu")
    assert excused() == ["NextAttention", "PagedAttention"]
    register("cpu", "Gelu", "PagedAttention")
    assert excused() == ["NextAttention"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[rule]]\nreason = 'r'\nsignature = 'no ${cuda_only_operator}'", r":3: .*Did you mean cuda_only_operators"),
        ("[[names]]\nname = 'n'\nfound_in = 'a'\npattern = '('", ":4: pattern is not a regular expression"),
        ("[[names]]\nname = 'n'\nfound_in = 'a'\npattern = 'x'", ":4: pattern needs exactly one group"),
    ],
)
def test_a_bad_list_of_names_is_refused_with_its_line(checkout, text, message):
    checkout.write("rules.toml", text)
    with pytest.raises(OrttuiError, match=message):
        checkout.judge()


def test_forbidding_the_cpu_is_excused_only_on_cuda_in_a_minimal_build(checkout):
    def verdict(provider, variant):
        message = (
            "Failed\nThis session contains graph nodes that are assigned to the default CPU EP, "
            "but fallback to CPU EP has been explicitly disabled by the user."
        )
        traces = [f"registered execution providers: {provider}ExecutionProvider"] if provider else []
        return checkout.verdict(failed(failure(message, *traces)), variant)

    assert verdict("CUDA", "cuda-minimal") == "xfail"
    assert verdict("CUDA", "cuda") == verdict("QNN", "cuda-minimal") == verdict("", "cuda-minimal") == "unexpected"
