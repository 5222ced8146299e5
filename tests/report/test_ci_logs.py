"""Whatever fails around the tests is an error, unless a test's failure explains it."""

import lzma
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from orttui.model.errors import CancelledError, OrttuiError
from orttui.triage.triage import TriageRequest, triage
from tests.support.logs import (
    KNOWN,
    KNOWN_CRASH,
    PASSING,
    errors_of,
    gtest_log,
    outcomes_of,
    triaged,
    verbose_ctest_log,
    verdicts_of,
)

pytestmark = pytest.mark.usefixtures("shop")

STEP_FAILED = "##[error]Process completed with exit code 1.\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "build.py", line 9, in <module>\n    main()\n'


def called(command, status):
    return f"{TRACEBACK}subprocess.CalledProcessError: Command '{command}' returned non-zero exit status {status}.\n"


FAULTS = {
    "ninja": "FAILED: CMakeFiles/b.dir/b.cc.o \nb.cc:3:1: error: no\nninja: build stopped: subcommand failed.\n",
    "link": "FAILED: [code=1] b_test\nninja: build stopped: subcommand failed.\n",
    "make": "make[2]: *** [CMakeFiles/b.dir/build.make:76: CMakeFiles/b.dir/b_test.cc.o] Error 1\n",
    "msvc": "D:\\a\\b.cc(3,1): error C2065: 'x': undeclared identifier [D:\\a\\b.vcxproj]\n",
    "cmake": "CMake Error at CMakeLists.txt:4 (find_package):\n",
    "loader": "./b_test: error while loading shared libraries: libcudnn.so.9: cannot open shared object file\n",
    "glibc": "./b: /lib/libc.so.6: version `GLIBC_2.38' not found (required by ./b)\n",
    "missing": "run.sh: line 4: ./b_test: No such file or directory\n",
    "segfault": "run.sh: line 3:   412 Segmentation fault      (core dumped) ./b_test\n",
    "bare-abort": "Aborted (core dumped)\n",
    "macos": "run.sh: line 3: 412 Abort trap: 6           ./b_test\n",
    "kill": "Killed\n",
    "kill-status": "##[error]Process completed with exit code 137.\n",
    "timeout-status": "##[error]Process completed with exit code 124.\n",
    "windows-status": "##[error]Process completed with exit code -1073741819.\n",
    "other-status": "##[error]Bash exited with code '23'.\n",
    "signal": f"{TRACEBACK}subprocess.CalledProcessError: Command '['./b']' died with <Signals.SIGSEGV: 11>.\n",
    "python-script": called(["/usr/bin/python3", "onnxruntime_test_python.py"], 1),
    "import": f"{TRACEBACK}ModuleNotFoundError: No module named 'onnx'\n",
    "import-then-exit": f"{TRACEBACK}ModuleNotFoundError: No module named 'onnx'\n{STEP_FAILED}",
    "unittest": "Ran 3 tests in 0.1s\n\nFAILED (errors=1, skipped=1)\n",
    "pytest": "=========== 2 failed, 31 passed, 1 warning in 4.20s ===========\n",
    "pytest-quiet": "3 passed, 1 error in 0.12s\n",
    "pytest-cut": "======= test session starts =======\ntest_a.py ..\n",
    "github-cancel": "##[error]The operation was canceled.\n",
    "github-web": "Error: The operation was canceled.\n",
    "github-unknown": "##[error]No space left on device\n",
    "azure-timeout": "##[error]The job running on agent a1 ran longer than the maximum time of 60 minutes.\n",
    "gitlab-timeout": "ERROR: Job failed: execution took longer than 1h0m0s seconds\n",
    "gitlab-cut": "Job's log exceeded limit of 4194304 bytes.\n",
    "jenkins-abort": "Finished: ABORTED\n",
    "next-step": f"##[group]Run ./lint\nbad style\n{STEP_FAILED}",
    "next-azure-step": "##[section]Starting: Lint\n##[error]Cmd.exe exited with code '1'.\n",
    "next-gitlab-command": "$ ./lint\nERROR: Job failed: exit code 1\n",
    "next-jenkins-step": "[Pipeline] sh\n+ ./lint\nERROR: script returned exit code 1\nFinished: FAILURE\n",
    "second-failed-step": STEP_FAILED * 2,
    "other-make-target": "make: *** [Makefile:9: docs] Error 1\n",
    "sanitizer": "==7==ERROR: LeakSanitizer: detected memory leaks\n",
}
PREFIXES = ["", "2026-01-02T03:04:05.1234567Z ", "job\tstep\t2026-01-02T03:04:05.1234567Z ", "03:04:05  "]


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_even_beside_a_known_failure(fault):
    for tests in (PASSING, KNOWN, verbose_ctest_log(KNOWN), KNOWN_CRASH + "Aborted\n"):
        for prefix in PREFIXES:
            report = triaged(prefixed(prefix, tests + FAULTS[fault]))
            assert (report.exit_status, report.unexpected) == (1, 0), (tests, prefix)


@pytest.mark.parametrize("fault", ["ninja", "loader", "segfault", "kill", "unittest", "next-step"])
def test_a_later_failure_does_not_explain_an_earlier_fault(fault):
    assert triaged(FAULTS[fault] + KNOWN).errors


ECHOES = {
    "github": STEP_FAILED + "Post job cleanup.\nCleaning up orphan processes\n",
    "github-action": "##[error]Action failed: The process '/usr/bin/docker' failed with exit code 1\n",
    "azure": "##[error]Bash exited with code '1'.\n##[section]Starting: Publish\n"
    "##[error]There are one or more test failures detected in result files.\n",
    "gitlab": "Running after_script\n$ rm -rf tmp\nERROR: Job failed: exit code 1\n",
    "jenkins": "[Pipeline] { (Declarative: Post Actions)\n[Pipeline] sh\nERROR: script returned exit code 1\n"
    "Finished: FAILURE\n",
    "jenkins-freestyle": "Build step 'Execute shell' marked build as failure\nFinished: FAILURE\n",
    "make": "make[1]: *** [Makefile:71: test] Error 1\nmake: *** [Makefile:3: all] Error 2\n"
    "##[error]Process completed with exit code 2.\n",
    "ninja": "FAILED: CMakeFiles/test.util \nninja: build stopped: subcommand failed.\n" + STEP_FAILED,
    "wrapper": called(["docker", "run", "image"], 1) + STEP_FAILED,
}


@pytest.mark.parametrize("echo", ECHOES)
def test_a_job_that_failed_only_for_a_known_failure_is_green(echo):
    by_build_py = verbose_ctest_log(KNOWN) + called(["/usr/bin/ctest", "--verbose"], 8)
    for tests in (KNOWN, KNOWN + PASSING, KNOWN + called(["./a_test"], 1), by_build_py):
        for prefix in PREFIXES:
            report = triaged(prefixed(prefix, tests + ECHOES[echo]))
            assert (report.exit_status, report.problems) == (0, []), (tests, prefix, report.errors)
    assert triaged(PASSING + ECHOES[echo]).exit_status == 1


HEALTHY = """##[group]Run if ! ./check; then echo "##[error]failed with exit code 3"; fi
  grep -q "Segmentation fault" log && echo "Killed"
-- Performing Test HAVE_X - Failed
-- Could NOT find Foo (missing: FOO_DIR)
[12/900] Building CXX object CMakeFiles/a.dir/error_test.cc.o -Werror
a.cc:3:1: warning: unused variable 'failed'
    0 Error(s)
Aborted: 0
Test project created
Start testing: the server
ERROR: pip's dependency resolver does not currently take into account all the packages that are installed.
[  OK  ] Started Docker.
2026-01-02 03:04:05,678 util.run [DEBUG] - Subprocess completed. Return code: 0
Process exited with code 0
Traceback (most recent call last):
ValueError: a test printed this on purpose
Ran 9 tests in 1.0s

OK (skipped=2, expected failures=1)
======= test session starts =======
======= 5 passed, 2 xfailed, 3 warnings in 1.50s =======
\tFailed Test Cases:
##[warning]Node 16 is deprecated.
"""


def test_a_healthy_job_is_quiet():
    for prefix in PREFIXES:
        report = triaged(prefixed(prefix, HEALTHY + PASSING + HEALTHY))
        assert (report.exit_status, report.errors, report.problems) == (0, [], [])


def test_what_a_test_prints_is_not_a_failed_step():
    noise = "".join(text for name, text in FAULTS.items() if name != "sanitizer")
    assert triaged(PASSING.replace("A.Two\n", f"A.Two\n{noise}")).exit_status == 0
    assert triaged(verbose_ctest_log(noise, "   Passed ")).exit_status == 0


def test_a_program_that_shows_no_test():
    for start in ("Note: Google Test filter = A.*\n", "[==========] Runn"):
        assert "a process began" in errors_of(triaged(PASSING + start))
    assert [one.kind for one in triaged(PASSING + gtest_log()).problems] == ["no-tests"]


def test_a_print_before_a_marker_is_no_job():
    log = gtest_log("A.One", "A.Two", "A.Three").replace("[ RUN      ] A.Two", "[W:log] [ RUN      ] A.Two")
    assert triaged(log).exit_status == 0


def test_trouble_that_the_job_passed_over_is_a_warning():
    report = triaged(f"{PASSING}{FAULTS['import']}##[group]Run upload\n")
    assert (report.exit_status, [one.kind for one in report.problems]) == (0, ["passed-over"])
    assert "No module named 'onnx'" in report.problems[0].message
    assert triaged("Current runner version: '2.3'\n" + PASSING).problems[0].kind == "unfinished-job"


@pytest.mark.parametrize("runner", [["-m", "unittest", "test_it"], ["-m", "pytest"], ["-m", "pytest", "-q"]])
def test_real_python_suites(shop, runner):
    for value, status in ((1, 0), (22, 1)):
        Path("test_it.py").write_text(
            f"import unittest\nclass T(unittest.TestCase):\n  def test_a(self): self.assertEqual(1, {value})\n"
        )
        done = subprocess.run(
            [sys.executable, *runner],
            env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert triaged(KNOWN.encode() + done.stdout).exit_status == status


@pytest.mark.parametrize(
    ("ending", "verdict", "status"),
    [
        ("Aborted (core dumped)\n##[error]Process completed with exit code 134.\n", "xfail", 0),
        (f"{TRACEBACK}subprocess.CalledProcessError: Command '['./z']' died with <Signals.SIGABRT: 6>.\n", "xfail", 0),
        ("##[error]Process completed with exit code 139.\n", "unexpected", 1),
        ("Aborted\nAborted\n", "xfail", 1),
        ("", "xfail", 1),
    ],
)
def test_the_lines_after_a_crash_tell_its_signal(ending, verdict, status):
    report = triaged(KNOWN_CRASH + ending)
    assert (verdicts_of(report), report.exit_status) == ({"Z.Dies": verdict}, status)


@pytest.mark.parametrize("form", ["job {}\tTest\t2026-01-02T03:04:05.1234567Z ", "job-{} | ", "[{}] "])
def test_any_number_of_jobs_and_mixed_lines(form):
    names = [first + second for first in "abcdefgh" for second in "abcde"]
    logs = [verbose_ctest_log(gtest_log(f"{name}.Runs"), "   Passed ") for name in names]
    logs[-1] = verbose_ctest_log("no luck")
    jobs = [prefixed(form.format(name), log).splitlines(True) for name, log in zip(names, logs, strict=True)]
    mixed = [line for row in range(max(map(len, jobs))) for job in jobs for line in job[row : row + 1]]
    for lines in (mixed, [line for job in jobs for line in job]):
        report = triaged("".join(lines))
        assert (report.counts, report.errors) == ({"pass": 39, "fail": 1}, [])


def test_a_failure_in_one_job_or_step_does_not_explain_anothers():
    first = prefixed("linux\tTest\t2026-01-02T03:04:05.1234567Z ", KNOWN)
    assert "(in mac)" in errors_of(triaged(f"{first}mac\tTest\t2026-01-02T03:04:05.1234567Z {STEP_FAILED}"))
    assert triaged(f"{first}linux\tLint\t2026-01-02T03:04:05.1234567Z {STEP_FAILED}").errors


def test_a_known_failure_does_not_cover_for_another_run_of_its_test():
    other = KNOWN_CRASH.replace("giving up", "heap is corrupt")
    for log in (KNOWN_CRASH + "Aborted\n" + other + "Aborted\n", other + "Aborted\n" + KNOWN_CRASH + "Aborted\n"):
        assert verdicts_of(triaged(log)) == {"Z.Dies": "unexpected"}
    report = triaged("".join(gtest_log(("A.Known", f"no kernel {n}" if n != 700 else "odd")) for n in range(1500)))
    assert (report.unexpected, report.results[0].failures[0].text) == (1, "Failed\nodd")


RESPACED = {
    "as it was": lambda text: text,
    "collapsed": lambda text: re.sub(" +", " ", text),
    "indented": lambda text: prefixed("    ", text),
    "quoted": lambda text: prefixed("> ", text),
    "padded": lambda text: text.replace("\n", "  \t\n"),
}


@pytest.mark.parametrize("form", RESPACED)
def test_pastes(form):
    change = RESPACED[form]
    report = triaged(change(verbose_ctest_log(KNOWN)))
    assert (verdicts_of(report), report.exit_status) == ({"A.One": "ok", "A.Known": "xfail"}, 0)
    names = "[  FAILED  ] Cart.Totals\n[  FAILED  ] Some/Till.Opens/1, where GetParam() = 1\n"
    summary = "[==========] 9 tests from 2 test suites ran. (5 ms total)\n[  FAILED  ] 2 tests, listed below:\n"
    for paste in (names, summary + names):
        report = triaged(change(paste))
        assert outcomes_of(report) == {"Cart.Totals": "fail", "Some/Till.Opens/1": "fail"}
        assert len(report.errors) == 1
    report = triaged(change("The following tests FAILED:\n\t  2 - cart (SEGFAULT)\n\t 11 - a b (Timeout)   slow\n"))
    assert (outcomes_of(report), len(report.errors)) == ({"cart": "crash", "a b": "timeout"}, 1)


def test_a_closing_list_that_is_printed_again_adds_nothing():
    again = "1: [  FAILED  ] A.Known (1 ms)\n1: [  FAILED  ] 1 test, listed below:\n1: [  FAILED  ] A.Known\n"
    report = triaged(verbose_ctest_log(KNOWN) + again)
    assert (len(report.tests), report.errors) == (2, [])


def test_fail_fast_is_incomplete_but_a_skip_is_not(zoo):
    def log(text, *flags):
        return subprocess.run([zoo.program, f"--gtest_filter={text}", *flags], capture_output=True).stdout

    report = triaged(log("Basic.*:Script.*", "--gtest_fail_fast"))
    assert report.counts == {"not-run": 4, "pass": 1, "fail": 1}
    assert "4 tests never ran" in errors_of(report)
    assert triaged(log("Basic.Fails:Basic.Skips")).counts == {"fail": 1, "skip": 1}
    no_reason = log("Basic.Fails:Basic.Skips").replace(b"not today", b"").replace(b": Skipped", b"0: Skipped")
    assert triaged(no_reason).counts == {"fail": 1, "not-run": 1}
    assert triaged(no_reason, build=zoo.build).counts == {"fail": 1, "skip": 1}


def shard(number, total, *tests):
    return gtest_log(*tests, shard=(number, total))


A1, A2, B1, B2 = shard(1, 2, "A.a", "A.c"), shard(2, 2, "A.b"), shard(1, 2, "B.a", "B.c"), shard(2, 2, "B.b")


@pytest.mark.parametrize(
    ("files", "missing"),
    [
        ({"a.0.log": A1, "a.1.log": A2, "b.0.log": B1, "b.1.log": B2}, ""),
        ({"first.log": A1, "second.log": A2}, ""),
        ({"shard-1.log": A1 + B1, "shard-2.log": A2 + B2}, ""),
        ({"s1.log": shard(1, 2, "C.a"), "s2.log": shard(2, 2)}, ""),
        ({"a.0.log": A1, "a.1.log": A2, "b.0.log": B1}, "b: a shard is missing: no report for 2/2"),
        ({"shard-1.log": A1 + B1, "shard-2.log": A2}, "shard-1: a shard is missing: no report for 2/2"),
        ({"ci.log": A1 + B2}, "ci: a shard is missing: no report for 2/2"),
        ({"a.log": A1, "again.log": A1}, "a: a shard is missing: no report for 2/2"),
    ],
)
def test_shards_are_counted_for_each_program(files, missing):
    assert errors_of(triaged(files)) == missing


def test_a_build_tells_what_the_logs_lack(zoo):
    zoo.configure(
        "add_test(NAME zoo COMMAND ${ZOO} --gtest_filter=Script.*:SharedFile.*)\nadd_test(NAME lint COMMAND true)"
    )
    report = triaged(gtest_log("Script.A", "Script.B"), build=zoo.build)
    assert (report.exit_status, report.part) == (1, "2 of 6 tests")
    assert "no result of lint" in errors_of(report)
    assert re.search(r"not cover 4 tests .*lint \(its only test\)", report.problems[0].message)
    assert "zoo (3 of 5, such as SharedFile.A)" in report.problems[0].message
    assert not triaged(gtest_log("Script.A", "Script.B"), build=zoo.build, filter="Script.*").problems
    whole = subprocess.run(["ctest"], cwd=zoo.build, capture_output=True).stdout
    assert not triaged(whole, build=zoo.build).problems


@pytest.mark.parametrize(
    "command",
    [
        "cmake /ort/cmake -Donnxruntime_USE_TENSORRT=OFF -Donnxruntime_USE_CUDA=ON -Donnxruntime_CUDA_MINIMAL=ON",
        "cmake -S . \\\n  -D onnxruntime_USE_CUDA:BOOL=ON \\\n  -Donnxruntime_CUDA_MINIMAL=1",
        "Command line arguments:\n  --build_dir build --use_cuda --enable_cuda_minimal_build --test",
        "./build.sh --use_cuda --cmake_extra_defines onnxruntime_CUDA_MINIMAL=ON",
    ],
)
def test_the_logs_flags_suggest_its_variant(command):
    log, ort = f"{command}\n{PASSING}", {"profile": "onnxruntime"}
    assert triaged(log, **ort).problems[0].hint.endswith("give --variant cuda-minimal")
    assert [one.kind for one in triaged(log, variant="cuda", **ort).problems] == ["other-variant"]
    assert not triaged(log, variant="cuda-minimal", **ort).problems


def test_defines_choose_the_variant_and_the_rules():
    flags = {"onnxruntime_CUDA_MINIMAL": "ON"}
    assert triaged(PASSING, profile="onnxruntime", variant="cuda", defines=flags).variant == "cuda-minimal"
    with pytest.raises(OrttuiError, match="onnxruntime_USE_CUDA"):
        triaged(PASSING, profile="onnxruntime", defines={"USE_CUDA": "ON"})
    Path(".orttui/rules.toml").write_text('version = 1\n[[rule]]\nreason = "r"\nwhen = "TINY"\nsignature = "no kernel"')
    assert [triaged(KNOWN, defines={"TINY": value}).exit_status for value in ("ON", "OFF")] == [0, 1]


def test_reading_can_be_cancelled():
    Path("ci.log").write_text(PASSING)
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        triage(TriageRequest([Path("ci.log")]), None, cancel)


def test_real_logs_inside_a_ci_job_have_no_errors(shared):
    sample = lzma.decompress((shared / "builds/cuda/sample.log.xz").read_bytes()).decode(errors="replace")
    job = prefixed(PREFIXES[1], HEALTHY + verbose_ctest_log(sample, "   Passed ") + sample)
    report = triaged(job, variant="cuda")
    assert (report.exit_status, report.counts, report.problems) == (0, {"pass": 236}, [])
