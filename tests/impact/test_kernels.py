"""Affected tests in a small tree that is laid out as ONNX Runtime is."""

import threading

import pytest

from orttui.model.errors import CancelledError
from orttui.model.tests import TestCase, TestId

CPU = "onnxruntime/core/providers/cpu/"
TESTS = "onnxruntime/test/"
OPERATORS = ("Upsample", "Resize", "Softmax", "LogSoftmax", "Abs", "QLinearAbs", "TopK", "Conv", "FusedConv", "Cast")


def kernel(name, *includes, body=""):
    lines = [f'#include "{one}"' for one in ("core/framework/op_kernel.h", *includes)]
    return "\n".join([*lines, f"ONNX_CPU_OPERATOR_KERNEL(\n    {name}, 1, Builder(), {name});", body])


@pytest.fixture
def tree(ort):
    ort.write({"README.md": "", "docs/a.png": "", "cmake/CMakeLists.txt": "project(onnxruntime)"})
    ort.write(
        {
            "core/framework/op_kernel.h": "class OpKernel {};",
            "core/framework/frame.cc": '#include "op_kernel.h"\n#include "cpu/flow.h"\nvoid F() { Flow(); }',
            "core/optimizer/fusion.cc": 'void F() { if (Is(n, "Conv") && Is(m, "Abs")) g.AddNode("FusedConv"); }',
            "core/providers/cuda/topk.cc": kernel("TopK", "topk_impl.h", body="void F() { Impl<float>(); }"),
            "core/providers/cuda/topk_impl.h": "template <class T> void Impl();",
            "core/providers/cuda/topk_impl.cuh": '#include "topk_impl.h"\ntemplate <class T> void Impl() {}',
            "core/providers/cuda/topk_f32.cu": '#define TYPE float\n#include "topk_impl.cuh"',
            "contrib_ops/cpu/fused.cc": kernel("FusedConv"),
            "contrib_ops/cpu/q.cc": "#define Q(op) ONNX_CPU_OPERATOR_MS_KERNEL(QLinear##op, 1, B(), K)\nQ(Abs)",
            "python/binding.cc": '#include "core/providers/cpu/upsample.h"\nUpsample u;',
        },
        "onnxruntime",
    )
    ort.write(
        {
            "cpu_execution_provider.cc": '#include "softmax.h"\n'
            + "".join(f"class ONNX_OPERATOR_KERNEL_CLASS_NAME(k, d, 1, {name});" for name in OPERATORS),
            "upsample.h": "class Upsample { void Compute(); };",
            "upsample.cc": kernel("Upsample", "upsample.h", body="void Upsample::Compute() {}"),
            "resize.h": '#include "core/providers/cpu/upsample.h"\nclass Resize : Upsample {};',
            "resize.cc": kernel("Resize", "resize.h"),
            "softmax_shared.h": "void SoftmaxCPU();",
            "softmax_shared.cc": '#include "softmax_shared.h"\nvoid SoftmaxCPU() {}',
            "softmax.h": '#include "softmax_shared.h"\nclass Softmax { void Compute(); };',
            "softmax.cc": kernel("Softmax", "softmax.h", body="void Softmax::Compute() { SoftmaxCPU(); }\n")
            + "#define REGISTER(name) ONNX_CPU_OPERATOR_KERNEL(name, 1, B(), K)\nREGISTER(LogSoftmax)",
            "cast.cc": kernel("Cast"),
            "flow.h": "void Flow();",
            "flow.cc": '#include "flow.h"\nvoid Flow() {}',
            "orphan.cc": "static Hook hook;",
            "cpu_provider_shared.cc": '#include "upsample.h"\nvoid Pass() { Upsample(); }',
        },
        CPU,
    )
    tests = {f"{name}_test.cc": f'TEST({name}, T) {{ OpTester t("{name}"); }}' for name in OPERATORS[:-1]}
    tests |= {
        "graph_test.cc": 'TEST(Graph, Fuses) { b.AddNode("Conv"); b.AddNode("Abs"); }\n'
        'TEST(Graph, Half) { OpTester t("Conv"); t.AddInput<MLFloat16>("X"); }',
        "helped_test.cc": '#include "util/helper.h"\nTEST(Helped, T) { Help(); }',
        "data_test.cc": 'TEST(Data, T) { Read("testdata/values.bin"); }',
    }
    ort.write(tests, TESTS).list("tests", *(TESTS + name for name in tests))
    helpers = {"util/helper.h": "void Help();", "util/helper.cc": '#include "helper.h"\nvoid Help() {}'}
    others = {"main.cc": "int main() {}", "testdata/values.bin": "", "testdata/other.dat": "", "python/t.py": ""}
    return ort.write(helpers | others, TESTS)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (CPU + "upsample.cc", "Resize.T Upsample.T"),
        (CPU + "resize.cc", "Resize.T"),
        (CPU + "softmax_shared.cc", "LogSoftmax.T Softmax.T"),
        (CPU + "cast.cc", "Graph.Half"),
        (CPU + "upsample.h", "Resize.T Upsample.T"),
        ("onnxruntime/core/providers/cuda/topk_f32.cu", "TopK.T"),
        ("onnxruntime/core/providers/cuda/topk_impl.cuh", "TopK.T"),
        ("onnxruntime/contrib_ops/cpu/fused.cc", "FusedConv.T Graph.Fuses"),
        ("onnxruntime/contrib_ops/cpu/q.cc", "Abs.T Graph.Fuses QLinearAbs.T"),
        (TESTS + "graph_test.cc", "Graph.Fuses Graph.Half"),
        (TESTS + "util/helper.h", "Helped.T"),
        (TESTS + "util/helper.cc", "Helped.T"),
        (TESTS + "testdata/values.bin", "Data.T"),
        (TESTS + "python/t.py", ""),
        ("README.md", ""),
        ("docs", ""),
        (CPU + "flow.cc", "all"),
        (CPU + "orphan.cc", "all"),
        (CPU + "deleted.cc", "all"),
        (CPU + "cpu_execution_provider.cc", "all"),
        (CPU + "cpu_provider_shared.cc", "all"),
        (TESTS + "main.cc", "all"),
        (TESTS + "testdata/other.dat", "all"),
        ("onnxruntime/core/framework/op_kernel.h", "all"),
        ("cmake/CMakeLists.txt", "all"),
    ],
)
def test_selects_what_a_file_can_reach(tree, file, expected):
    assert tree.chosen(file) == expected


def test_says_why(tree):
    reasons = tree.affected(tree.root / CPU / "upsample.cc").reasons
    assert reasons[TestId("tests", "Resize.T")] == "upsample.cc → upsample.h → resize.h → resize.cc → Resize"
    found = tree.affected(CPU + "resize.cc", "onnxruntime/core/framework/frame.cc")
    assert found.everything == "frame.cc is code that any test may run"
    assert len(found.reasons) == len(tree.listed)


def test_a_test_whose_operators_are_hidden_goes_with_every_kernel(tree):
    tree.write({TESTS + "hidden.cc": "TEST(Hidden, T) { InferenceSession s(o); s.Load(path); }"})
    tree.list("tests", TESTS + "hidden.cc").listed.append(TestCase("unbuilt", "unbuilt"))
    assert tree.chosen(CPU + "resize.cc") == "Hidden.T Resize.T unbuilt"
    assert tree.chosen("README.md") == ""


def test_a_test_registered_at_run_time_may_run_what_the_users_of_its_header_do(tree):
    register = "template <class T> struct Adder { void Add() { testing::RegisterTest(suite, name); } };"
    tree.write({"math.h": register, "ops.h": register}, TESTS)
    tree.write({"a.cc": '#include "math.h"', "b.cc": '#include "ops.h"\nvoid Body() { OpTester t("Resize"); }'}, TESTS)
    tree.listed += [TestCase("math", "Sum.N1", TESTS + "math.h", 1), TestCase("tests", "Op.N1", TESTS + "ops.h", 1)]
    assert tree.chosen(CPU + "resize.cc") == "Op.N1 Resize.T"
    assert tree.chosen(TESTS + "a.cc") == "Sum.N1"


def test_follows_edits_new_files_and_deletions(tree):
    assert tree.chosen(CPU + "softmax_shared.cc") == "LogSoftmax.T Softmax.T"
    tree.write({CPU + "new.cc": kernel("TopK", "softmax_shared.h"), TESTS + "new_test.cc": "TEST(New, T) {}"})
    assert tree.chosen(CPU + "softmax_shared.cc") == "LogSoftmax.T Softmax.T TopK.T"
    assert tree.chosen(CPU + "new.cc") == "TopK.T"
    assert tree.chosen(TESTS + "new_test.cc") == "all"
    (tree.root / CPU / "resize.h").unlink()
    assert tree.chosen(CPU + "resize.h") == "Resize.T"


def test_tests_that_another_test_runs_select_that_one(tree):
    inner = TESTS + "providers/cuda/test_cases/inner.cc"
    tree.write({inner: "TEST(Inner, T) {}", TESTS + "outer.cc": "TEST(CUDA_EP_Unittest, All) {}"})
    assert tree.list("tests", TESTS + "outer.cc").chosen(inner) == "CUDA_EP_Unittest.All"


def test_can_be_cancelled(tree):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        tree.affected(CPU + "resize.cc", cancel=cancel)
