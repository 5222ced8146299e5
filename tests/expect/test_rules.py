import pytest

from orttui.detect.profile import SHIPPED
from orttui.expect import rules
from orttui.model.options import RunOptions
from orttui.model.tests import Outcome, Turn
from tests.expect.judging import crashed, equality, failed, failure, miss

NO_KERNEL = "fail Failed to find kernel for NewOp(1) (node:'n' ep:'CUDAExecutionProvider'). Kernel not found"


def verdict(zoo, script, *arguments):
    zoo.script(A=script)
    return zoo.run("Script.A", *arguments).tests["Script.A"]["verdict"]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [(["USE_CUDA", "CUDA_MINIMAL"], "xfail"), (["USE_CUDA"], "unexpected"), ([], "unexpected")],
)
def test_a_signature_explains_a_new_test_only_in_its_variant(zoo, flags, expected):
    assert verdict(zoo.as_ort(*flags), NO_KERNEL) == expected


@pytest.mark.parametrize(
    "script",
    [
        f"{NO_KERNEL}\nfail and something else",
        f"{NO_KERNEL}\nvalue 3",
        f"{NO_KERNEL}\nsignal 11",
        f"{NO_KERNEL}\nsleep 60000",
        f"value 3\nprint {NO_KERNEL}",
        f"print {NO_KERNEL}\nfail something else",
        "fail Failed to create model to test.",
    ],
)
def test_a_signature_excuses_nothing_else(zoo, script):
    assert verdict(zoo.as_ort("USE_CUDA", "CUDA_MINIMAL"), script, "--timeout", 1) == "unexpected"


def test_a_rule_with_tests_predicts_and_its_pass_is_an_xpass(zoo):
    path = zoo.write("rules.toml", '\n[[rule]]\nreason = "known"\ntests = "Script.A"\nexpect = "fail"\n')
    row = zoo("list", "--json").tests["Script.A"]
    assert (row["expected"], row["reason"], row["reason_file"], row["reason_line"]) == (
        "fail",
        "known",
        str(path),
        2,
    )
    assert [verdict(zoo, script) for script in ("value 1", "signal 6", "")] == [
        "xfail",
        "unexpected",
        "xpass",
    ]
    assert (zoo.run("Script.A").status, zoo.run("Script.A", "--allow-xpass").status) == (1, 0)
    assert list(zoo.run("Script.*", "--skip-expected").tests) == ["Script.B"]
    assert list(zoo.run("Script.*", "--only-expected").tests) == ["Script.A"]


def test_a_users_rule_can_depend_on_the_gpu(zoo, home, fake_gpus):
    (home / "config").mkdir()
    rule = '[[rule]]\nreason = "old GPU"\nwhen = "gpu_compute_capability VERSION_LESS 8.0"\nsignature = "no bfloat16"\n'
    (home / "config/rules.toml").write_text(rule)
    for capability, expected in (((7, 5), "xfail"), ((9, 0), "unexpected")):
        fake_gpus(capability)
        assert verdict(zoo, "fail no bfloat16") == expected


def test_a_fault_of_the_machine_is_one_message_and_is_not_recorded(zoo):
    zoo.script(A="fail no CUDA-capable device is detected", B="print no CUDA-capable device is detected\nsignal 6")
    done = zoo("run", "-f", "Script.*")
    assert done.status == 1
    assert (done.out + done.err).count("no usable GPU") == 1
    assert zoo("expect", "record", "--yes", "--json").json["refused"] == ["Script.A", "Script.B"]
    assert zoo.run("Script.*").status == 1
    zoo("expect", "record", "--yes", "--environment")
    assert zoo.run("Script.*").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[rule]]\nreason = "r"\nsignature = "("', "rules.toml:3: signature is not a regular expression"),
        ('[[rule]]\nreason = "r"\nsignature = ".*"', "rules.toml:3: this signature matches any failure"),
        (
            '[[rule]]\nreason = "r"\nwhen = "A AND (B"\nsignature = "xy"',
            "rules.toml:3: when is not a CMake condition",
        ),
        (
            '[[rule]]\nreason = "r"\nsignatur = "xy"',
            "rules.toml:3: unknown key 'signatur'. Did you mean signature?",
        ),
        ('\n[[rule]]\nreason = "r"', "rules.toml:2: a rule needs a signature"),
        ('[[rule]]\nreason = "r"\ntests = "*"\nexpect = "fail"', "rules.toml:4: expect needs tests"),
    ],
)
def test_a_broken_rule_names_its_line(zoo, text, message):
    zoo.write("rules.toml", text)
    done = zoo("run")
    assert done.status == 2
    assert message in done.err


ON = "registered execution providers: {}ExecutionProvider".format
LACKING = "Failed to find kernel for {}(1) (node:'n' ep:'CPUExecutionProvider'). Kernel not found".format


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (failure(LACKING("com.microsoft.NewOp"), ON("CUDA")), "xfail"),
        (
            failure(LACKING("Add"), "registered execution providers: CUDAExecutionProvider:CPUExecutionProvider"),
            "xfail",
        ),
        (failure(LACKING("com.microsoft.RestorePadding")), "xfail"),
        (failure(LACKING("Add"), ON("CPU")), "unexpected"),
        (failure(LACKING("Add"), ON("CUDA")) + failure(LACKING("Add"), ON("CPU")), "unexpected"),
        (failure(LACKING("Add")), "unexpected"),
        (failure(LACKING("com.microsoft.FusedConv")), "unexpected"),
        (failure(LACKING("MemcpyToHost"), ON("CUDA")), "unexpected"),
        (failure("Provider type for MemcpyFromHost node with name 'n' is not set", ON("CUDA")), "unexpected"),
        (failure("Provider type for Add node with name 'n' is not set", ON("CPU")), "unexpected"),
    ],
)
def test_orts_rules_excuse_only_what_follows_from_having_no_cuda_kernels(checkout, output, expected):
    assert checkout.verdict(failed(output), "cuda-minimal") == expected


THAT = "Value of: {}\nExpected: {}\n  Actual: {}".format


@pytest.mark.parametrize(
    ("output", "unnamed", "named"),
    [
        (failure("no kernel"), "xfail", "xfail"),
        (failure("Value of: HasKernel()\n  Actual: false\nExpected: true\nno kernel"), "xfail", "xfail"),
        (failure(THAT("status.ErrorMessage()", 'has substring "x"', '"no kernel"')), "xfail", "xfail"),
        (failure(THAT("status.ErrorMessage()", 'has substring "no kernel"', '"x"')), "unexpected", "unexpected"),
        (failure(THAT("got", "is equal to 2", "1\nno kernel")), "unexpected", "xfail"),
        (failure("Value of: got == 2\n  Actual: false\nExpected: true\nno kernel"), "unexpected", "xfail"),
        (
            failure("Same(a, b) evaluates to false, where\na evaluates to 1\nb evaluates to 2\nno kernel"),
            "unexpected",
            "xfail",
        ),
        (equality(1, message="no kernel"), "unexpected", "xfail"),
        (miss(1, "no kernel"), "unexpected", "xfail"),
        (equality(1) + "no kernel\n", "unexpected", "unexpected"),
    ],
)
def test_a_wrong_value_needs_a_rule_that_names_the_test_and_matches_it(checkout, output, unnamed, named):
    for tests, expected in (("", unnamed), ('tests = "A.*"', named)):
        checkout.write("rules.toml", f'[[rule]]\nreason = "r"\nsignature = "no kernel"\n{tests}')
        assert checkout.verdict(failed(output)) == expected


ASAN = "==9==ERROR: AddressSanitizer: {} on address 0x602000000010\n".format


@pytest.mark.parametrize(
    ("signature", "output", "expected"),
    [
        ("no kernel", "no kernel\n", "xfail"),
        ("no kernel", equality(1) + "no kernel\n", "unexpected"),
        ("no kernel", failure("other") + "no kernel\n", "unexpected"),
        ("no kernel", "no kernel\n" + ASAN("SEGV"), "xfail"),
        ("no kernel", "no kernel\n" + ASAN("heap-use-after-free"), "unexpected"),
        ("heap-use-after-free", ASAN("heap-use-after-free"), "xfail"),
        (None, failure("other"), "xfail"),
        (None, equality(1), "unexpected"),
        (None, ASAN("heap-buffer-overflow"), "unexpected"),
    ],
)
def test_an_expected_crash_covers_for_nothing_else(checkout, signature, output, expected):
    last = f'signature = "{signature}"' if signature else ""
    checkout.write("rules.toml", f'[[rule]]\nreason = "r"\ntests = "A.*"\nexpect = "crash"\n{last}')
    assert checkout.verdict(crashed(output)) == expected


def test_a_signature_that_backtracks_is_given_up_and_named(checkout, monkeypatch):
    monkeypatch.setattr(rules, "SEARCH_SECONDS", 0.05)
    path = checkout.write("rules.toml", "\n[[rule]]\nreason = 'r'\nsignature = '^(a|aa)+$'")
    judge = checkout.judge()
    judgement = judge.judge(failed(failure("a" * 200 + "!")))
    assert (judgement.verdict, judgement.hint.startswith(f"{path}:2:")) == ("unexpected", True)
    assert [problem.kind for problem in judge.problems()] == ["slow-rule"]


PROVIDER = "a provider library failed to load: "
ARENA = "bfc_arena.cc:376 Failed to allocate memory for requested buffer of size "


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (ARENA + "9000000000", "the GPU ran out of memory"),
        (
            "CUDA failure 804: forward compatibility was attempted on non supported HW",
            "the GPU driver does not fit the CUDA libraries",
        ),
        ("CUBLAS failure 1: CUBLAS_STATUS_NOT_INITIALIZED ; GPU=0", "a CUDA library could not start: CUBLAS"),
        (
            "CUDNN failure 4: CUDNN_STATUS_INTERNAL_ERROR ; GPU=0 ; expr=cudnnCreate(&h);",
            "a CUDA library could not start: CUDNN",
        ),
        ("CUBLAS failure 3: CUBLAS_STATUS_ALLOC_FAILED ; expr=cublasCreate(&h);", "the GPU ran out of memory"),
        ("HIP failure 98: invalid device function", "the build has no code for this GPU"),
        (
            "Unable to load any of {libcudnn_ops.so.9.1.0, libcudnn_ops.so}",
            "a shared library is missing: libcudnn_ops.so.9.1.0",
        ),
        ("./t: error while loading shared libraries: libz.so.1: cannot open", "a shared library is missing: libz.so.1"),
        (
            "The third-party dynamic library (libnccl.so) that Paddle depends on is not configured correctly.",
            "a shared library is missing: libnccl.so",
        ),
        (
            "Failed to load library /b/libonnxruntime_providers_cuda.so with error: libcudnn.so.9: "
            "cannot open shared object file",
            PROVIDER + "libcudnn.so.9",
        ),
        (
            "Failed to load library /b/libonnxruntime_providers_cuda.so with error: undefined symbol: f",
            PROVIDER + "libonnxruntime_providers_cuda.so",
        ),
        (
            r'Error loading "C:\b\onnxruntime_providers_cuda.dll" which depends on "cublas64_12.dll" which is missing.',
            PROVIDER + "cublas64_12.dll",
        ),
        (
            r'Error loading "C:\b\onnxruntime_providers_cuda.dll" which is missing.',
            PROVIDER + "onnxruntime_providers_cuda.dll",
        ),
        (
            r'LoadLibrary failed with error 126 "" when trying to load "C:\onnxruntime_providers_cuda.dll"',
            PROVIDER + "onnxruntime_providers_cuda.dll",
        ),
        (
            "Load model from data/a b.onnx failed:Load model data/a b.onnx failed. File doesn't exist",
            "a model file is missing: data/a b.onnx",
        ),
        ("cuDNN is unavailable or disabled for CUDA Execution Provider: ", "a shared library is missing: cuDNN"),
        ("cuFFT is not available. Install cuFFT or update the", "a shared library is missing: cuFFT"),
        ("dlopen failed for libcufft.so.12: not found", "a shared library is missing: libcufft.so.12"),
        ("CUDA failure 802: system not yet initialized ; GPU=-1", "the GPU system is not ready"),
        ("CUDA failure 999: unknown error ; GPU=-1", "the GPU driver is in a bad state"),
        ("Arch unsupported for MoE GEMM", "the kernel does not support this GPU's architecture"),
        (
            "Please recompile with support for hopper by passing 90-real as an arch to build_wheel.py.",
            "the build has no code for this GPU: 90-real",
        ),
        ("Failed to construct locale with name:en_US.UTF-8:locale::facet", "a locale is not installed: en_US.UTF-8"),
    ],
)
def test_a_fault_of_the_machine_names_what_is_missing(checkout, message, reason):
    assert checkout.judge("cuda").judge(failed(failure(message)))[:3] == ("environment", True, reason)


def test_a_minimal_builds_lack_of_cudnn_is_not_the_machines(checkout):
    message = "cuDNN is unavailable for CUDA Execution Provider in a CUDA minimal build."
    assert checkout.verdict(failed(failure(message)), "cuda-minimal") == "unexpected"


def test_the_arenas_failure_is_the_machines_only_on_a_gpu_and_at_a_sane_size(checkout):
    assert checkout.verdict(failed(failure(ARENA + "9000000000")), "cpu") == "unexpected"
    assert checkout.verdict(failed(failure(ARENA + str(2**64 - 256))), "cuda") == "unexpected"


def test_the_shipped_patterns_pass_the_checks_on_a_users(checkout):
    loaded = rules.load_rules(SHIPPED.glob("*/rules.toml"), list)
    assert loaded.causes
    assert loaded.faults


def test_a_declined_run_is_noted_where_it_may_have_been_the_only_one(checkout):
    def noted(provider, variant):
        line = f"registered execution providers {provider}ExecutionProvider  were unable to run the model.".encode()
        return [reason for reason, text in checkout.judge(variant).notices.items() if text in line]

    assert noted("CUDA", "cuda") == noted("CPU", "cuda-minimal") == []
    assert noted("CUDA", "cuda-minimal") == noted("CUDA", "tensorrt") == ["CUDA declined at least one of its runs"]
    assert len(noted("Tensorrt", "tensorrt")) == len(noted("WebGpu", "webgpu")) == len(noted("CPU", "cpu")) == 1


NO_MEMORY = failure("CUDA failure 2: out of memory")


@pytest.mark.parametrize(
    ("result", "earlier", "expected"),
    [
        (failed(equality(1)), 0, ("flaky", True, "failed, then passed with the same program and seed")),
        (failed(equality(1)), 12, ("flaky", True, "passes alone; failed after 12 others")),
        (failed(NO_MEMORY), 3, ("flaky", False, "ran out of GPU memory beside other tests, then passed alone")),
        (failed(NO_MEMORY, equality(1)), 3, ("flaky", True, "passes alone; failed after 3 others")),
        (
            crashed(ASAN("double-free")),
            0,
            ("unexpected", True, "AddressSanitizer reported double-free, though a retry passed"),
        ),
    ],
)
def test_a_pass_on_a_retry_says_what_is_known(checkout, result, earlier, expected):
    flaked = result._replace(outcome=Outcome.PASS, flaked=result.outcome, turn=Turn(1, earlier))
    judgement = checkout.judge(options=RunOptions(fail_flaky=True)).judge(flaked)
    assert judgement[:3] == expected
    assert ("orttui bisect A.T" in judgement.hint) == ("passes alone" in judgement.reason)


def test_also_does_not_excuse_a_wrong_value(checkout):
    checkout.write("rules.toml", '[[rule]]\nreason = "r"\nsignature = "no kernel"\nalso = "follows"\n')
    assert checkout.verdict(failed(failure("no kernel"), failure("this follows"))) == "xfail"
    assert checkout.verdict(failed(failure("no kernel"), equality(1, message="this follows"))) == "unexpected"
