"""Small gtest and CTest logs, and triage of them in this process."""

from pathlib import Path

from orttui.triage.triage import TriageRequest, triage

RULE = 'version = 1\n[[rule]]\nreason = "known"\nsignature = "no kernel"\n'
CRASH_ENTRY = (
    'version = 2\nvariant = "default"\n[[test]]\nname = "Z.Dies"\noutcome = "crash"\nsignal = "SIGABRT"\n'
    'last_words = ["giving up"]\n'
)


def gtest_log(*tests, shard=None):
    """Each test is a name, or a name and the message with which it fails."""
    tests = [(test, "") if isinstance(test, str) else test for test in tests]
    failed = [name for name, message in tests if message]
    lines = [f"Note: This is test shard {shard[0]} of {shard[1]}."] if shard else []
    lines.append(f"[==========] Running {len(tests)} tests from 1 test suite.")
    for name, message in tests:
        lines.append(f"[ RUN      ] {name}")
        lines += ["a.cc:7: Failure", "Failed", message] if message else []
        lines.append(f"[  FAILED  ] {name} (1 ms)" if message else f"[       OK ] {name} (1 ms)")
    lines.append(f"[==========] {len(tests)} tests from 1 test suite ran. (2 ms total)")
    lines.append(f"[  PASSED  ] {len(tests) - len(failed)} tests.")
    lines += [f"[  FAILED  ] {len(failed)} tests, listed below:"] if failed else []
    lines += [f"[  FAILED  ] {name}" for name in failed]
    return "\n".join(lines) + "\n"


def verbose_ctest_log(output, status="***Failed "):
    failed = int("Passed" not in status)
    return (
        "Test project /b\n    Start 1: unit\n\n1: Test command: /b/unit\n"
        + "".join(f"1: {line}\n" for line in output.splitlines())
        + f"1/1 Test #1: unit ......{status}   0.01 sec\n\n"
        + f"{100 - 100 * failed}% tests passed, {failed} tests failed out of 1\n"
        + ("\nThe following tests FAILED:\n\t  1 - unit (Failed)\nErrors while running CTest\n" if failed else "")
    )


PASSING = gtest_log("A.One", "A.Two")
KNOWN = gtest_log("A.One", ("A.Known", "no kernel"))
KNOWN_CRASH = "[==========] Running 1 test from 1 test suite.\n[ RUN      ] Z.Dies\ngiving up\n"


def knowing_project(folder: Path):
    """A source tree with no build, which knows the failure of KNOWN and the crash of KNOWN_CRASH."""
    (folder / ".orttui/baselines").mkdir(parents=True)
    (folder / "CMakeLists.txt").write_text("project(shop NONE)\n")
    (folder / ".orttui/rules.toml").write_text(RULE)
    (folder / ".orttui/baselines/default.toml").write_text(CRASH_ENTRY)


def triaged(content, name="ci.log", **request):
    """The report for one file, or for a dict of them, written into the current folder."""
    files = content if isinstance(content, dict) else {name: content}
    for file, data in files.items():
        Path(file).write_bytes(data.encode() if isinstance(data, str) else data)
    return triage(TriageRequest([Path(file) for file in files], **request)).report


def errors_of(report):
    return "\n".join(map(str, report.errors))


def outcomes_of(report):
    return {result.id.name: result.outcome for result in report.results}


def verdicts_of(report):
    return {result.id.name: judgement.verdict for result, judgement in report.tests}
