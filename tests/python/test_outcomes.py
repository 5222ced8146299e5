"""What becomes of Python tests in a run, with the real pytest."""

import subprocess
import threading
import venv

from orttui.model.options import RunOptions
from orttui.project.workspace import Workspace
from orttui.run.external import backtrace, debugger_call
from tests.support.command import orttui
from tests.support.python_project import PROVIDER, TESTS

KINDS = """
    import unittest
    import pytest

    class TestUnit(unittest.TestCase):
        def test_passes(self): print("no newline", end="")
        def test_fails(self):
            print("no newline", end="")
            self.assertEqual(1 + 1, 3)
        def test_subtests(self):
            for size in (1, 2, 3):
                with self.subTest(size=size):
                    self.assertEqual(size, 1)
        def test_fails_then_skips(self):
            with self.subTest("first"):
                self.fail("wrong")
            self.skipTest("too late")
        def test_skips_a_subtest(self):
            with self.subTest("first"):
                self.skipTest("only this part")
            with self.subTest("second"): pass
        def test_skips_all_subtests(self):
            with self.subTest("first"):
                self.skipTest("needs CUDA")
        @unittest.skip("needs CUDA")
        def test_skipped(self): pass
        @unittest.expectedFailure
        def test_should_have_failed(self): pass
        def test_exits(self): raise SystemExit(0)

    class BrokenClass(unittest.TestCase):
        @classmethod
        def setUpClass(cls): raise RuntimeError("no model")
        def test_a(self): pass
        def test_b(self): pass

    class TestTearDown(unittest.TestCase):
        @classmethod
        def tearDownClass(cls): raise RuntimeError("left a mess")
        def test_last(self): pass

    @pytest.mark.parametrize("text", ["a-b", "a+b", "x:*?", "a/DISABLED_b", "é (1 ms)", "[       OK ] x", "a\\nb"])
    def test_id(text): assert text != "a+b"

    @pytest.mark.xfail(reason="a known bug")
    def test_xfail(): assert False
    @pytest.mark.xfail
    def test_xpass(): pass
    @pytest.mark.xfail(strict=True)
    def test_strict_xpass(): pass
    def test_captures(capfd): print("hidden")

    class TestOuter:
        class TestInner:
            def test_größe(self): pass
"""


def test_each_kind_of_test_gets_its_own_outcome(project):
    ort = project({"test_kinds.py": KINDS})
    ort.commit()
    done = ort.run("--label", "python", PYTEST_ADDOPTS="-k passes")
    assert (done.status, done.errors) == (1, "")
    assert done.column("outcome") == {
        "TestUnit.test_passes": "pass",
        "TestUnit.test_fails": "fail",
        "TestUnit.test_subtests": "fail",
        "TestUnit.test_fails_then_skips": "fail",
        "TestUnit.test_skips_a_subtest": "pass",
        "TestUnit.test_skips_all_subtests": "skip",
        "TestUnit.test_skipped": "skip",
        "TestUnit.test_should_have_failed": "fail",
        "TestUnit.test_exits": "fail",
        "BrokenClass.test_a": "error",
        "BrokenClass.test_b": "error",
        "TestTearDown.test_last": "fail",
        "test_kinds.test_id[a-b]": "pass",
        "test_kinds.test_id[a+b]": "fail",
        "test_kinds.test_id[x:*?]": "pass",
        "test_kinds.test_id[a/DISABLED_b]": "pass",
        "test_kinds.test_id[\\xe9 (1 ms)]": "pass",
        "test_kinds.test_id[[       OK ] x]": "pass",
        "test_kinds.test_id[a\\nb]": "pass",
        "test_kinds.test_xfail": "skip",
        "test_kinds.test_xpass": "pass",
        "test_kinds.test_strict_xpass": "fail",
        "test_kinds.test_captures": "pass",
        "TestOuter.TestInner.test_größe": "pass",
    }
    messages = done.column("message")
    assert messages["TestUnit.test_fails"] == f"{ort.root}/{TESTS}/test_kinds.py:8: Failure\nAssertionError: 2 != 3"
    assert [text in messages["TestUnit.test_subtests"] for text in ("1 != 1", "2 != 1", "3 != 1")] == [0, 1, 1]
    assert "subtest size=3" in str(done.tests["TestUnit.test_subtests"]["failures"])
    assert messages["TestUnit.test_skipped"] == "needs CUDA"
    assert "a known bug" in messages["test_kinds.test_xfail"]
    assert "RuntimeError: no model" in messages["BrokenClass.test_b"]
    assert ort.git("status", "--porcelain", "--ignored") == "!! build/\n"

    again = ort.run("--failed")
    red = {name: outcome for name, outcome in done.column("outcome").items() if outcome in ("fail", "error")}
    assert again.column("outcome") == red


def test_a_test_that_ends_its_process_is_blamed_and_the_rest_go_on(project):
    text = """
        import ctypes, os, time, pytest
        def test_before(): pass
        def test_segfault(): ctypes.string_at(0)
        def test_leaves(): os._exit(0)
        def test_stops_pytest(): pytest.exit("enough", returncode=0)
        def test_hangs(): time.sleep(600)
        def test_after(): pass
    """
    done = project({"test_ends.py": text}).run("--label", "python", "--timeout", 3)
    assert list(done.column("outcome").values()) == ["pass", "crash", "crash", "crash", "timeout", "pass"]
    assert (done.status, done.tests["test_ends.test_segfault"]["signal"]) == (1, "SIGSEGV")


def test_a_bad_exit_after_the_last_test_is_an_error(project):
    text = "import atexit, os\ndef test_a(): atexit.register(os._exit, 3)"
    done = project({"test_exit.py": text}).run("--label", "python")
    assert (done.status, done.column("outcome")) == (1, {"test_exit.test_a": "pass"})
    assert "status 3" in done.errors


def test_a_file_that_cannot_be_collected_is_never_green(project):
    starts = {
        "exits": "import sys; sys.exit(0)",
        "leaves": "import os; os._exit(0)",
        "raises": "raise ValueError('bad table')",
        "syntax": "def broken(:",
        "torch": "import no_such_torch.nn",
        "folder": "import conf.utils",
        "skips": "import pytest; pytest.skip('needs CUDA', allow_module_level=True)",
    }
    files = {f"test_{name}.py": f"{start}\ndef test_it(): pass" for name, start in starts.items()}
    files |= {"conf/conftest.py": "import no_such_plugin", "conf/test_conf.py": "def test_it(): pass"}
    ort = project(files | {"test_script.py": "print('a script')"})
    done = ort.run("--label", "python")
    causes = {
        "test_exits.test_it": "SystemExit: 0",
        "test_leaves.test_it": "Python exited with status 0 while it was imported",
        "test_raises.test_it": "ValueError: bad table",
        "test_syntax.test_it": "SyntaxError",
        "test_torch.test_it": "the Python package no_such_torch is not installed for /",
        "test_folder.test_it": "the Python package conf is not installed for /",
        "test_conf.test_it": "the Python package no_such_plugin is not installed for /",
    }
    others = {"test_skips.test_it": "skip", "test_script.py": "disabled"}
    assert (done.status, done.column("outcome")) == (1, dict.fromkeys(causes, "error") | others)
    for name, cause in (causes | {"test_skips.test_it": "needs CUDA"}).items():
        assert cause in done.tests[name]["message"].partition("\n")[0]
    faults = {name: test["reason"] for name, test in done.tests.items() if test["verdict"] == "environment"}
    assert faults == {
        "test_torch.test_it": "a Python package is missing: no_such_torch",
        "test_folder.test_it": "a Python package is missing: conf",
        "test_conf.test_it": "a Python package is missing: no_such_plugin",
    }
    assert "importlib" not in done.tests["test_torch.test_it"]["message"]
    assert ort.run("--binary", "test_script.py").status == 2
    assert ort.run("--filter", "Cpp.*:test_raises.*").column("outcome") == {
        "Cpp.Passes": "pass",
        "test_raises.test_it": "error",
    }
    assert ort.run("--filter", "Cpp.*").status == 0


def test_a_missing_pytest_or_interpreter_is_named(project, tmp_path):
    venv.create(tmp_path / "bare")
    python = tmp_path / "bare/bin/python"
    ort = project({"test_a.py": "def test_it(): pass"}, interpreter=python)
    done = ort.run("--label", "python")
    assert done.status == 1
    assert f"the Python package pytest is not installed for {python}" in done.tests["test_a.test_it"]["message"]
    assert done.column("verdict") == {"test_a.test_it": "environment"}
    python.unlink()
    assert f"{python}: No such file" in ort.run("--failed").tests["test_a.test_it"]["message"]


USES_THE_BUILD = f"""
    import multiprocessing, pathlib, subprocess, sys
    import onnxruntime
    from onnxruntime.quantization import SCALE
    from helper import WANTED

    def folder(): return onnxruntime.FOLDER
    def test_bindings(): assert onnxruntime.BINDINGS == "first"
    def test_scale(): assert SCALE == WANTED
    def test_provider(): assert (folder() / "capi/{PROVIDER}").read_text() == "first"
    def test_children():
        code = "import onnxruntime; print(onnxruntime.FOLDER)"
        assert subprocess.check_output([sys.executable, "-c", code], cwd="/", text=True).strip() == str(folder())
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(folder) == pathlib.Path.cwd() / "onnxruntime"
"""


def test_tests_use_the_builds_package_and_never_an_old_copy(project):
    ort = project({"test_build.py": USES_THE_BUILD, "helper.py": "WANTED = 1"})
    ort.write({"helper.py": "WANTED = 0", "test_build.py": ""}, "build")
    ort.commit()
    unbuilt = ort.run("--label", "python", "--no-build")
    assert unbuilt.status == 1  # although the interpreter has the wheel
    assert "the build has no Python package" in unbuilt.tests["test_build.test_scale"]["message"]
    assert ort.run("--label", "python").status == 0
    assert ort.git("status", "--porcelain", "--ignored") == "!! build/\n"

    ort.write({"onnxruntime/python/tools/quantization/scales.py": "SCALE = 2", f"build/{PROVIDER}": "second"})
    quick = ("--label", "python", "--filter", "-*children")
    as_built = ort.run(*quick, "--no-build")
    assert f"old copies of {PROVIDER}, scales.py" in str(as_built.json["problems"])
    assert list(ort.run(*quick).column("outcome").values()) == ["pass", "fail", "fail"]
    ort.write({"onnxruntime/python/onnxruntime_pybind_state.cc": "second"})
    assert list(ort.run(*quick).column("outcome").values()) == ["fail", "fail", "fail"]


def test_a_file_that_writes_beside_itself_does_so_in_the_build(project):
    ort = project({"test_whisper.py": "def test_it(): open(__file__ + '.onnx', 'w').close()"})
    assert ort.run("--label", "python").status == 0
    assert [path.parent for path in ort.root.rglob("*.onnx")] == [ort.build]


def test_a_file_gets_the_source_folder_that_it_counts_on(project):
    ort = project({"test_gpt2_to_onnx.py": "import models.gpt2\ndef test_it(): pass"})
    ort.write({"onnxruntime/python/tools/transformers/models/gpt2.py": ""})
    assert ort.run("--label", "python").column("outcome") == {"test_gpt2_to_onnx.test_it": "pass"}


def test_two_files_with_one_name_are_kept_apart(project):
    text = "from {} import OK\ndef test_it(): assert OK"
    files = {"a/test_gqa.py": text.format("common"), "a/common.py": "OK = True"}
    files |= {"a/b/test_gqa.py": text.format("b.common"), "a/b/common.py": "OK = False", "a/b/__init__.py": ""}
    done = project(files).run("--label", "python")
    outcomes = {test["binary"]: test["outcome"] for test in done.json["tests"]}
    assert outcomes == {"a/test_gqa.py": "pass", "a/b/test_gqa.py": "fail"}


def test_the_seed_decides_random_inputs_but_not_names(project):
    text = """
        import random, numpy, pytest
        @pytest.mark.parametrize("name", {"a", "b", str(random.random())})
        def test_named(name): pass
        def test_draws(): pytest.fail(f"{random.random()} {numpy.random.rand()}")
    """
    ort = project({"test_random.py": text})
    first, same, other = (ort.run("--label", "python", "--seed", seed) for seed in (5, 5, 6))
    drawn = [done.tests["test_random.test_draws"]["message"].split()[-2:] for done in (first, same, other)]
    assert drawn[0] == drawn[1]
    assert set(drawn[0]).isdisjoint(drawn[2])
    assert list(other.column("outcome").values()) == ["pass", "pass", "pass", "fail"]


def test_a_recorded_failure_stays_known_until_another_statement_fails(project):
    text = "import unittest\nclass T(unittest.TestCase):\n  def test_it(self):\n    a, b = {}\n"
    text += "    self.assertEqual(a, 1)\n    self.assertEqual(b, 1)\n"
    ort = project({"test_known.py": text.format("1, 2")})
    assert ort.run("--label", "python").status == 1
    assert ort("expect", "record", "--yes").status == 0
    ort.write({"test_known.py": "# moved down\n" + text.format("1, 2")}, TESTS)
    assert ort.run("--label", "python").column("verdict") == {"T.test_it": "xfail"}
    ort.write({"test_known.py": text.format("2, 1")}, TESTS)
    assert ort.run("--label", "python").column("verdict") == {"T.test_it": "unexpected"}


def test_a_failure_stops_in_pdb_and_its_backtrace_is_pythons(project, monkeypatch):
    ort = project({"test_a.py": "def test_it():\n    size = 41\n    assert not size"})
    assert ort.run("--label", "python").status == 1
    monkeypatch.setattr("orttui.run.external.DEBUGGERS", ())
    workspace = Workspace.open(ort.build)
    test = (workspace, workspace.catalog().by_name["test_a.py"], ["test_a.test_it"], 1)
    command, folder, environment = debugger_call(*test, RunOptions())
    stopped = subprocess.run(command, cwd=folder, env=environment, input=b"p size + 1\nq\n", capture_output=True)
    assert b"(Pdb) 42" in stopped.stdout
    printed = bytearray()
    backtrace(*test, RunOptions(arguments=("--gtest_break_on_failure",)), printed.extend, threading.Event())
    assert b"test_a.py:3: in test_it" in printed
    assert b"Pdb" not in printed


def test_bisect_finds_the_culprit_and_its_command_reproduces(project):
    text = "marks = []\ndef test_marks(): marks.append(1)\ndef test_victim(): assert not marks"
    ort = project({"test_order.py": text})
    assert ort.run("--label", "python").status == 1
    found = orttui("bisect", "test_order.test_victim", "--json", cwd=ort.root, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").json
    assert found["culprits"] == ["test_order.test_marks"]
    again = subprocess.run(found["command"], shell=True, capture_output=True, text=True)
    assert (again.returncode, "[  FAILED  ] test_order.test_victim" in again.stdout) == (1, True)
