import contextlib
import shutil
import threading

import psutil
import pytest

from orttui.model.errors import CancelledError, OrttuiError
from orttui.project.workspace import Workspace
from orttui.run.external import backtrace, reproduce_line
from orttui.system import programs
from tests.support.command import is_alive


def needs(debugger):
    return pytest.mark.skipif(not shutil.which(debugger), reason=f"needs {debugger}")


def trace(zoo, *names, debugger="gdb", when=lambda: False, **options):
    zoo.write("config.toml", f'debugger = "{debugger}"')
    workspace, output, cancel = Workspace.open(zoo.build), [], threading.Event()

    def take(data):
        output.append(data)
        if when():
            cancel.set()

    (binary,) = workspace.catalog().binaries
    backtrace(workspace, binary, names, 5, workspace.settings.run._replace(**options), take, cancel)
    return b"".join(output).decode()


@pytest.mark.parametrize("debugger", [pytest.param(name, marks=needs(name)) for name in ("gdb", "lldb")])
@pytest.mark.parametrize("test", ["Segfaults", "ExitsWithZero"])
def test_the_backtrace_reaches_the_crashing_test(zoo, debugger, test):
    text = trace(zoo, f"Crash.{test}", debugger=debugger)
    assert f"Crash_{test}_Test::TestBody" in text
    assert "did not crash" not in text


@needs("gdb")
def test_the_debugged_test_runs_as_in_a_run_and_says_if_it_does_not_crash(zoo):
    assert "did not crash" in trace(zoo, "Probe.Environment", environment={"ZOO_VALUE": "a $b"})
    assert (zoo.notes("environment"), zoo.notes("seeds")) == ([f"a $b {zoo.build}"], ["5"])


def test_the_copied_command_has_the_options_and_the_profiles_environment(zoo):
    flags = ("-Donnxruntime_USE_TENSORRT=ON", "-Donnxruntime_TENSORRT_HOME=/trt")
    workspace = Workspace.open(zoo.configure("add_test(NAME zoo COMMAND ${ZOO})", *flags, project="onnxruntime").build)
    options = workspace.settings.run._replace(shuffle=True, arguments=("--extra",), environment={"ZOO_VALUE": "a"})
    (binary,) = workspace.catalog(options=options).binaries
    line = reproduce_line(workspace, binary, ["Basic.Passes"], 5, options)
    for part in ("--gtest_shuffle", "--extra", "ZOO_VALUE=a", "/trt/lib", "ORT_TENSORRT_FP16_ENABLE=0"):
        assert part in line


@needs("gdb")
def test_a_cancelled_backtrace_leaves_no_process(zoo):
    zoo.script(A="print started\nsleep 600000")
    with pytest.raises(CancelledError):
        trace(zoo, "Script.A", when=lambda: zoo.notes("starts"))
    assert not [pid for pid in psutil.pids() if runs(pid, zoo.program)]


def runs(pid, program):
    with contextlib.suppress(psutil.Error):
        return is_alive(pid) and psutil.Process(pid).exe() == str(program)
    return False


def test_a_missing_debugger_is_named(zoo):
    with pytest.raises(OrttuiError, match="no-such-gdb"):
        trace(zoo, "Crash.Segfaults", debugger="no-such-gdb")


def test_windows_starts_a_batch_file_with_its_arguments_as_text(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "WINDOWS", True)
    monkeypatch.setattr(shutil, "which", {"code": "Code Folder/code.CMD"}.get)
    assert programs.startable(["code", "--goto", "R&D.cc:3"]) == '"Code Folder/code.CMD" --goto "R&D.cc:3"'
    assert programs.startable(["a.exe", "x&y"]) == ["a.exe", "x&y"]
    with pytest.raises(OSError, match="pair of %"):
        programs.startable(["a.bat", "%PATH%"])
    (tmp_path / "check.BAT").touch()
    assert programs.is_executable(tmp_path / "check.BAT")
