import os
import threading
from pathlib import Path

import pytest

from orttui.detect.profile import load_profiles
from orttui.impact.checkout import Checkout
from orttui.impact.operators import operators_of
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.tests import TestCase
from tests.benchmarks.impact import halves, listed_cases, really_run, score

FILE = "onnxruntime/test/providers/op_test.cc"
TABLE = "".join(
    f"class ONNX_OPERATOR_KERNEL_CLASS_NAME(kCpu, kOnnxDomain, 1, {name});\n"
    for name in ("Abs", "Add", "Loop", "Mul", "Neg", "Relu", "Scale", "Tanh")
)


@pytest.fixture
def read(ort):
    def operators(text, *listed, **others):
        ort.write({"onnxruntime/core/providers/cpu/cpu_execution_provider.cc": TABLE, FILE: text})
        ort.write({name.replace("_", "."): content for name, content in others.items()}, "onnxruntime/test/util")
        ort.list("tests", FILE).listed += [TestCase("tests", name, FILE, line) for name, line in listed]
        return ort.operators()

    return operators


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('TEST(S, T) { OpTester test("Brand_New", 7); }', "Brand_New"),
        ('TEST(S, T) { OpTester t{like ? "Abs" : "Neg"}; auto u = std::make_unique<OpTester>("Add"); }', "Abs Add Neg"),
        ('void In() { OpTester t("Abs"); }\nvoid Out() { In(); }\nTEST(S, T) { Out(); }', "Abs"),
        (
            'void Run(const char* op) { OpTester t(op); t.AddInput<float>("Scale", {}); }\nTEST(S, T) { Run("Neg"); }',
            "Neg",
        ),
        (
            'void Run(S op) { OpTester t(op); if (op == "Abs" || strcmp(op, "Add")) {} }\nTEST(S, T) { Run("Neg"); }',
            "Neg",
        ),
        ('constexpr const char* kOp = "Abs";\nTEST(S, T) { OpTester t{kOp, 1}; }', "Abs"),
        ('void Run(S activation) { OpTester t("Add"); }\nTEST(S, T) { Run("Tanh"); }', "Add"),
        (
            'struct S { void A() { OpTester t("Abs"); }\n void B() { OpTester t("Neg"); } };\n'
            "TEST_F(S, T) { A(); }\nvoid U() { B(); }",
            "Abs",
        ),
        ('class S : public Test { void SetUp() override { OpTester t("Abs"); } };\nTEST_F(S, T) {}', "Abs"),
        ("#define CHECK_OP(op) { OpTester t(#op); }\nTEST(S, T) { CHECK_OP(Relu) }", "Relu"),
        ('struct L : OpTester { L() : OpTester("Loop") { g.AddNode("n", "Add"); } };\nTEST(S, T) { L test; }', "Loop"),
        ('TEST(S, T) { builder.AddNode("Add", {a}); graph.AddNode("Neg", "Mul", ""); counts["Relu"]; }', "Add Mul"),
        ('TEST(S, T) { OnnxParser p(R"(\n y = Add (a, b)\n z = Neg(y) )"); auto x = Mul(a); }', "Add Neg"),
        ('TEST(S, T) { /* OpTester t("Abs"); */ Print("Neg"); }', None),
    ],
)
def test_follows_a_test_to_its_operators(read, text, expected):
    assert read(text).get("S.T") == expected


def test_follows_shared_headers_and_their_sources(read):
    assert read(
        '#include "test/util/shared.h"\nTEST(S, Inline) { Inline("Abs"); }\nTEST(S, Linked) { Linked(); }\n'
        'struct Mine { auto Make() { return OpTester("Add"); } };\nTEST(S, Back) { Mine op; RUN_OP(); }',
        shared_h="void Linked();\ninline void Inline(S op) { OpTester t(op); }\n#define RUN_OP() op.Make()",
        shared_cc='#include "shared.h"\nvoid Linked() { OpTester t("Neg"); }',
        other_cc='static void Linked() { OpTester t("Mul"); }\nvoid Inline() { OpTester t("Mul"); }',
    ) == {"S.Inline": "Abs", "S.Linked": "Neg", "S.Back": "Add"}


def test_finds_parameterised_and_generated_tests_after_their_lines_have_moved(read):
    text = (
        'TEST_P(P, T) { OpTester t(GetParam()); }\nINSTANTIATE_TEST_SUITE_P(All, P, Values("Abs", "Neg"));\n'
        'TYPED_TEST(Typed, T) { OpTester t("Add"); }\n'
        "#define UNARY(op) \\\n TEST(Made, op) { \\\n OpTester t(#op); }\nUNARY(Relu)\nUNARY(Tanh)\n"
    )
    names = {"All/P.T/1": "Abs Neg", "P.T": "Abs Neg", "Typed/0.T": "Add", "Made.Relu": "Relu", "Made.Tanh": "Tanh"}
    assert read(text, *[(name, 7) for name in names]) == names


def test_reads_the_models_that_a_test_loads(read, ort):
    def model(*operators):
        from onnx import helper

        nodes = [helper.make_node(name, ["x"], ["y"], doc_string="text") for name in operators]
        return helper.make_model(helper.make_graph(nodes, "Tanh", [], [])).SerializeToString()

    ort.write({"onnxruntime/test/testdata/a/m.onnx": model("Add", "Relu")})
    assert read('TEST(S, T) { Load(FOLDER "a/m.onnx"); }') == {"S.T": "Add Relu"}
    ort.write({"onnxruntime/test/testdata/a/m.onnx": model("Neg")})
    assert ort.operators() == {"S.T": "Neg"}


def test_reads_again_only_what_was_saved(read, ort, monkeypatch):
    read('#include "util/shared.h"\nTEST(S, T) { Run(); }', shared_h='void Run() { OpTester t("Abs"); }')
    paths, text = [], Checkout.text
    monkeypatch.setattr(Checkout, "text", lambda self, path: paths.append(Path(path).name) or text(self, path))
    assert (ort.operators(), paths) == ({"S.T": "Abs"}, [])
    ort.write({"onnxruntime/test/util/shared.h": 'void Run() { OpTester t("Neg"); }'})
    assert (ort.operators(), paths) == ({"S.T": "Neg"}, ["shared.h"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_reads_files_as_editors_save_them(read, ort, encoding):
    text = '#define RUN \\\n OpTester t("Abs")\n// é\nTEST(S, T) { RUN; }\n'
    read(text)
    assert ort.write({FILE: text.replace("\n", "\r\n").encode(encoding)}).operators() == {"S.T": "Abs"}


def test_can_be_cancelled(read, ort):
    read('TEST(S, T) { OpTester t("Abs"); }')
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        ort.operators(cancel)


def test_any_project_can_name_its_own_patterns(tmp_path, make_tree):
    tree = make_tree(tmp_path, "generic").write({"t.cc": 'TEST(S, T) { check_op("relu6"); }'}).list("t", "t.cc")
    assert tree.operators() == {}
    tree.write({".orttui/profiles/generic/impact.toml": "runs = ['check_op\\((\\S+)']"})
    assert tree.operators() == {"S.T": "relu6"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nruns = ['(']", r":2: .* not a regular expression"),
        ("registers = ['KERNEL']", "must have one group"),
        ("runs = ['x*']", "matches empty text"),
        ("folow = []", "Did you mean follow"),
        ("follow = [1]", "a list of text"),
        ("[[serves]]\noperators = 'A'", "paths is missing"),
    ],
)
def test_a_bad_profile_is_refused_with_its_place(read, ort, text, cause):
    ort.write({".orttui/profiles/onnxruntime/impact.toml": text})
    with pytest.raises(OrttuiError, match=rf"impact\.toml.*{cause}"):
        read("TEST(S, T) {}")


def test_a_pattern_that_backtracks_is_refused(read, ort, monkeypatch):
    monkeypatch.setattr("orttui.impact.settings._SEARCH_SECONDS", 0.05)
    ort.write({".orttui/profiles/onnxruntime/impact.toml": "runs = ['(?:a|aa)+b']"})
    with pytest.raises(OrttuiError, match=r"impact\.toml:1: .* nested repeats"):
        read(f"TEST(S, T) {{ {'a' * 80} b }}")


@pytest.mark.skipif("ORTTUI_ORT_SOURCE" not in os.environ, reason="ORTTUI_ORT_SOURCE does not name ORT's source")
def test_agrees_with_what_onnx_runtime_really_ran(shared):
    build = shared / "builds" / "cpu"
    found = operators_of(Path(os.environ["ORTTUI_ORT_SOURCE"]), load_profiles()["onnxruntime"], listed_cases(build))
    for half in halves(really_run(build)):
        recall, precision = score(found, half)
        assert recall >= 0.97
        assert precision >= 0.85
