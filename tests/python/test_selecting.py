"""Which Python tests a request or a change takes, and when they are imported."""

import pytest

from orttui.project.workspace import Workspace
from tests.support.programs import cmake
from tests.support.python_project import TESTS, PythonProject
from tests.support.screen import opened

PARAMETERS = """
    import pytest
    open("imported", "a").close()
    class TestGqa:
        @pytest.mark.parametrize("size", [1, 2])
        def test_sizes(self, size): assert size == 1
        def test_plain(self): pass
"""
SIZES = {"TestGqa.test_sizes[1]": "pass", "TestGqa.test_sizes[2]": "fail"}


def test_they_are_listed_from_the_source_and_left_out_of_a_whole_run(project):
    ort = project({"test_gqa.py": PARAMETERS, "helper.py": "def test_no_test(): pass"})
    listed = ort("list", "--json")
    assert listed.column("selected") == {"Cpp.Passes": True, "TestGqa.test_sizes": False, "TestGqa.test_plain": False}
    whole = ort.run()
    assert (whole.status, list(whole.tests)) == (0, ["Cpp.Passes"])
    assert "leaves out 1 Python test file" in str(whole.json["problems"])
    assert ort.run("--filter", "Typo.*").status == 2
    assert (
        "--file test_gqa.py --filter '*TestGqa.test_plain*'"
        in ort("list", "-f", "test_gqa.py::TestGqa::test_plain").err
    )
    assert not (ort.build / "imported").exists()
    assert not (ort.build / "linked").exists()

    ort.write({".orttui/profiles/onnxruntime/python.toml": "in_whole_run = true"})
    assert list(ort.run("--filter", "Cpp.*").tests) == ["Cpp.Passes"]
    assert not (ort.build / "imported").exists()
    assert ort.run().column("outcome") == {"Cpp.Passes": "pass", "TestGqa.test_plain": "pass"} | SIZES


@pytest.mark.parametrize("asking", [("--filter", "TestGqa.test_sizes[2]"), ("--find", "test_sizes[2]")])
def test_an_instance_is_found_before_its_file_was_ever_collected(project, asking):
    assert project({"test_gqa.py": PARAMETERS}).run(*asking).column("outcome") == {"TestGqa.test_sizes[2]": "fail"}


def test_a_rerun_follows_tests_that_gain_their_parameters(project):
    ort = project({"test_gqa.py": PARAMETERS.replace("import pytest", "import pytest, late")})
    assert ort.run("--filter", "*sizes*").column("outcome") == {"TestGqa.test_sizes": "error"}
    ort.write({"late.py": ""}, TESTS)
    assert ort.run("--failed").column("outcome") == SIZES
    assert ort.run("--failed").column("outcome") == {"TestGqa.test_sizes[2]": "fail"}


def test_a_result_is_out_of_date_after_a_change_to_what_it_tested(project):
    ort = project({"test_a.py": "import helper\ndef test_it(): pass", "helper.py": "", "test_b.py": ""})
    ort.run("--binary", "test_a.py")
    workspace = Workspace.open(ort.build)

    def changes(file):
        before = workspace.catalog().by_name["test_a.py"].program_id
        ort.write({file: "# edited"})
        return workspace.catalog().by_name["test_a.py"].program_id != before

    assert not changes(f"{TESTS}/test_b.py")
    assert not changes("build/onnxruntime/__pycache__/x.pyc")
    assert changes(f"{TESTS}/helper.py")
    assert changes(f"{TESTS}/conftest.py")
    assert changes(f"{TESTS}/test_a.py")
    assert changes("build/onnxruntime/capi/onnxruntime_pybind11_state.so")
    assert changes("onnxruntime/python/tools/quantization/scales.py")


TREE = {
    "test_session.py": "import onnxruntime\nMODEL = 'mul.onnx'\ndef test_it(): pass",
    "onnxruntime_test_python_dmlgraph.py": "import onnxruntime\ndef test_it(): pass",
    "quantization/test_scale.py": "from onnxruntime.quantization import SCALE\ndef test_it(): pass",
    "transformers/test_gqa.py": "from gqa_helper import (\n  node,  # a comment\n)\ndef test_it(): pass",
    "transformers/gqa_helper.py": "import inner\nnode = 'Softmax'",
    "transformers/inner.py": "",
    "transformers/benchmark.py": "",
    "transformers/conftest.py": "",
    "transformers/test_data/x.onnx": "",
}
SESSION, SCALE, GQA = "test_session.py", "quantization/test_scale.py", "transformers/test_gqa.py"


def reached(ort, file, *more):
    done = ort("list", "--json", "--affected-by", file, *more)
    return [test["binary"] for test in done.json["tests"]], " ".join(done.json["warnings"])


@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        (f"{TESTS}/transformers/test_gqa.py", [GQA]),
        (f"{TESTS}/onnxruntime_test_python_dmlgraph.py", ["onnxruntime_test_python_dmlgraph.py"]),
        (f"{TESTS}/transformers/inner.py", [GQA]),
        (f"{TESTS}/transformers/conftest.py", [GQA]),
        (f"{TESTS}/transformers/test_data/x.onnx", [GQA]),
        ("onnxruntime/python/tools/quantization/scales.py", [SCALE]),
        ("onnxruntime/__init__.py", [SESSION, SCALE]),
    ],
)
def test_a_change_on_the_python_side_selects_the_files_that_use_it(project, file, wanted):
    assert reached(project(TREE), file)[0] == wanted


def test_a_source_of_the_bindings_selects_all_python_tests_and_no_cpp_test(project):
    ort, binding = project(TREE), "onnxruntime/python/onnxruntime_pybind_state.c"
    lists = f"""
        cmake_minimum_required(VERSION 3.20)
        project(onnxruntime C)
        enable_testing()
        add_library(onnxruntime_pybind11_state MODULE {binding})
        add_executable(onnxruntime_test_all main.c)
        add_test(NAME onnxruntime_test_all COMMAND onnxruntime_test_all)
    """
    ort.write({"CMakeLists.txt": lists, binding: "int bound;", "main.c": "int main() {}"})
    (ort.build / "bin/onnxruntime_test_all").unlink()
    cmake(ort.build)
    assert reached(ort, binding)[0] == [SESSION, SCALE, GQA]


def test_a_deleted_helper_turns_its_tests_red(project):
    ort = project(TREE)
    ort.commit()
    (ort.root / TESTS / "transformers/inner.py").unlink()
    assert ort.run("--affected").column("outcome") == {"test_gqa.test_it": "error"}


def test_a_change_to_cpp_names_python_tests_and_runs_them_only_when_asked(project):
    ort, cpu = project(TREE), "onnxruntime/core/providers/cpu"
    ort.write(
        {
            f"{cpu}/cpu_execution_provider.cc": "class ONNX_OPERATOR_KERNEL_CLASS_NAME(k, d, 1, Softmax);",
            f"{cpu}/softmax.cc": "ONNX_CPU_OPERATOR_KERNEL(Softmax, 1, Builder(), Softmax);",
            "onnxruntime/test/softmax_test.cc": 'TEST(Cpp, Passes) { OpTester test("Softmax"); }',
            "build/bin/onnxruntime_test_all.tests": "file onnxruntime/test/softmax_test.cc\nCpp.Passes\n",
            "onnxruntime/core/framework/frame.cc": "",
        }
    )
    tests, warnings = reached(ort, f"{cpu}/softmax.cc")
    assert tests == ["onnxruntime_test_all"]
    assert f"may also reach 1 Python test file: {GQA}." in warnings
    assert reached(ort, "onnxruntime/core/framework/frame.cc")[0] == ["onnxruntime_test_all"]
    assert reached(ort, f"{cpu}/softmax.cc", "--label", "python")[0] == [GQA]
    assert reached(ort, "onnxruntime/core/framework/frame.cc", "--label", "python")[0] == [SESSION, SCALE, GQA]


def test_python_code_that_nothing_can_test_is_named(project, tmp_path):
    tests, warnings = reached(project(TREE), f"{TESTS}/transformers/benchmark.py")
    assert (tests, "No Python test of this build imports" in warnings) == ([], True)
    without = PythonProject(tmp_path / "without", TREE, bindings=False)
    tests, warnings = reached(without, f"{TESTS}/{GQA}")
    assert (tests, "This build has no Python bindings" in warnings) == ([], True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("folder = '../elsewhere'", "python.toml:1: '../elsewhere' must be a plain relative path"),
        ("[copies]\n'/etc' = 'a'", "python.toml:2: '/etc' must be a plain relative path"),
        ("when = 'A AND'", "python.toml:1: when is not a CMake condition"),
        ("in_whole_runs = true", "python.toml:1: unknown key"),
    ],
)
def test_a_bad_profile_is_refused_with_its_line(project, text, cause):
    ort = project({})
    ort.write({".orttui/profiles/onnxruntime/python.toml": text})
    done = ort("list")
    assert (done.status, cause in done.err) == (2, True)


async def test_the_screen_shows_them_unimported_and_runs_one_with_its_instances(project):
    ort = project({"test_gqa.py": PARAMETERS})
    async with opened(ort.build) as user:
        assert "test_gqa.py" in user.text
        assert not (ort.build / "imported").exists()
        await user.filter("test_sizes", then="enter")
        await user.until("1 unexpected")
        assert "test_sizes[2]" in user.text
        assert "assert 2 == 1" in user.text
