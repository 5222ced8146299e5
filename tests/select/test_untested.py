"""What a change leaves untested, and what narrows or orders its tests, in a tree like ONNX Runtime's."""

import subprocess

import pytest

from orttui.detect.profile import load_profiles
from orttui.impact.settings import load_settings
from orttui.impact.tables import operators_registered_anew
from tests.support.command import orttui
from tests.support.programs import cmake, programs_build

CUDA, CPU = "onnxruntime/core/providers/cuda/math/", "onnxruntime/core/providers/cpu/"
TABLE, FUSION = f"{CPU}cpu_execution_provider.cc", "onnxruntime/core/optimizer/merger.cc"


def entry(operator, version=1):
    return f"  BuildKernelCreateInfo<ONNX_OPERATOR_KERNEL_CLASS_NAME(kCpu, kDomain, {version},\n    {operator})>,\n"


def table(*entries):
    return f"void Register() {{ Fn table[] = {{\n{''.join(entries)}}}; }}\n"


class Ort:
    def __init__(self, root):
        self.root, self.build = root, root / "build"
        self.source = root / "onnxruntime/test/ops_test.cc"
        self.save(
            self.source,
            'TEST(Op, Abs) { OpTester t("Abs"); }\nTEST(Op, Top) { OpTester t("TopK"); }\nTEST(Graph, Any) {}\n',
        )
        self.save(f"{CUDA}topk.cc", '#include "topk_impl.h"\nONNX_OPERATOR_KERNEL_EX(TopK, 1);')
        self.save(f"{CUDA}topk_impl.h", "void Impl();")
        self.save(f"{CUDA}topk_impl.cu", '#include "topk_impl.h"\nvoid Impl() {}')
        self.save(FUSION, "void Merger::ApplyImpl() {}")
        self.save(TABLE, table(entry("Abs"), entry("TopK")))
        self.save("onnxruntime/test/testdata/model.bin", "old")
        self.save(".gitignore", "build")
        lists = f"""cmake_minimum_required(VERSION 3.16)
            project(onnxruntime CXX)
            enable_testing()
            add_executable(ops EXCLUDE_FROM_ALL {self.source} {CUDA}topk.cc {CUDA}topk_impl.cu {FUSION} {TABLE})
            set_source_files_properties({CUDA}topk_impl.cu PROPERTIES LANGUAGE CXX)
            set(CMAKE_CXX_COMPILE_OBJECT "touch <OBJECT>")
            set(CMAKE_CXX_LINK_EXECUTABLE "cp {programs_build() / "scripted"} <TARGET>")
            add_test(NAME ops COMMAND ops)"""
        self.save("CMakeLists.txt", lists)
        cmake("-S", root, "-B", self.build, "-DCMAKE_CXX_COMPILER_WORKS=1", "-DCMAKE_DEPENDS_USE_COMPILER=OFF")
        self.tests("")
        for words in (
            ["init", "-q"],
            ["add", "-A"],
            ["-c", "user.name=a", "-c", "user.email=a@b", "commit", "-qm", "a"],
        ):
            subprocess.run(["git", *words], cwd=root, check=True)

    def save(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def tests(self, top, graph=""):
        lines = [
            f"file {self.source}",
            "main confirm",
            "Op.Abs session Abs CUDA CUDA",
            f"Op.Top {top}",
            f"Graph.Any {graph}",
        ]
        self.save("build/ops.tests", "\n".join([*lines, ""]))

    def __call__(self, *arguments, **environment):
        return orttui(*arguments, "--json", cwd=self.root, **environment)


@pytest.fixture
def ort(tmp_path):
    return Ort(tmp_path)


@pytest.mark.parametrize("file", [f"{CUDA}topk.cc", f"{CUDA}topk_impl.cu"])
def test_a_kernel_that_no_test_ran_on_its_provider_is_untested_and_red(ort, file):
    for steps in ("", "skip no", "session TopK CUDA CPU"):
        ort.tests(steps)
        done = ort("run", "--affected-by", file, "--affected-by", "onnxruntime/test/testdata/model.bin")
        assert (done.status, [problem["file"] for problem in done.json["untested"]]) == (1, [file]), steps
    ort.tests("session TopK CUDA CUDA")
    done = ort("run", "--affected-by", file)
    assert (done.status, done.json["untested"]) == (0, [])


def test_it_is_only_named_beside_other_changed_code_and_not_at_all_if_nothing_was_observed(ort):
    done = ort("run", "--affected-by", f"{CUDA}topk.cc", "--affected-by", FUSION)
    assert (done.status, len(done.json["untested"])) == (0, 1)
    done = ort("run", "--affected-by", f"{CUDA}topk.cc", ORT_UNIT_TEST_MAIN_LOG_LEVEL="2")
    assert (done.status, done.json["untested"]) == (0, [])


def test_a_test_that_was_seen_to_run_the_changed_optimiser_comes_first(ort):
    ort.tests("", "log GraphTransformer MergerL2 modified: 1")
    ort("run")
    first = ort("list", "--affected-by", FUSION).json["tests"][0]
    assert (first["name"], first["rank_reason"]) == ("Graph.Any", "it was seen to run MergerL2")


def test_a_table_with_only_new_entries_selects_their_operators(ort):
    ort("run")
    ort.save(TABLE, table(entry("Abs"), entry("TopK"), entry("TopK", 24)))
    assert list(ort("list", "--affected").tests) == ["Op.Top"]
    ort.save(TABLE, table(entry("Abs"), entry("TopK", 24), "Other();"))
    assert len(ort("list", "--affected").tests) == 3


@pytest.mark.parametrize(
    ("new", "operators"),
    [
        (table("#if A\n", entry("Abs"), "#endif\n", "// note\n", entry("TopK", 2)), {"TopK"}),
        (table("#if A\n", "#endif\n", entry("Abs"), entry("TopK")), {"Abs"}),
        (table("#if A\n", entry("Abs"), "#endif\n"), {"TopK"}),
        (table("#if B\n", entry("Abs"), "#endif\n", entry("TopK", 2)), None),
        (table("#if A\n", entry("Abs"), "#endif\n", entry("TopK")), None),
    ],
)
def test_entries_count_with_their_place_among_the_other_code(new, operators):
    old = table("#if A\n", entry("Abs"), "#endif\n", entry("TopK"))
    assert operators_registered_anew(old, new, load_settings(load_profiles()["onnxruntime"])) == operators


def test_a_run_renews_the_builds_copy_of_the_test_data(ort):
    ort("run")
    ort.save("onnxruntime/test/testdata/model.bin", "new")
    ort("run", "--no-build")
    assert (ort.build / "testdata/model.bin").read_text() == "old"
    ort("run")
    assert (ort.build / "testdata/model.bin").read_text() == "new"
