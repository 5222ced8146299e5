"""Finds the lines by which shells, build tools, Python and CI systems say that something began or failed."""

import re
from enum import Enum, auto
from typing import NamedTuple

from orttui.model.text import decode


class SignKind(Enum):
    """What a line of a log can say about its job."""

    JOB_BEGINS = auto()
    JOB_ENDS = auto()
    STEP_BEGINS = auto()
    CLEAN_UP_BEGINS = auto()
    """Steps that run after a failure, but before the line that reports it."""
    SUITE_BEGINS = auto()
    SUITE_PASSED = auto()
    BUILD_COMMAND = auto()
    # These come from the readers of tests, not from a line.
    TEST_FAILED = auto()
    TEST_CRASHED = auto()
    CTEST_FAILED = auto()
    # A test's failure can explain these.
    DEATH = auto()
    COMMAND_FAILED = auto()
    STEP_FAILED = auto()
    JOB_FAILED = auto()
    LAST_WORDS = auto()
    # Healthy logs have these too.
    TRACEBACK = auto()
    SUSPECT = auto()
    # Nothing explains these.
    NOT_LOADED = auto()
    FAULT = auto()


class Sign(NamedTuple):
    """Something in a log that says how its CI job is going."""

    kind: SignKind
    meaning: str = ""
    line: str = ""
    offset: int = 0
    status: int | None = None
    """An exit status as Python gives it: a signal is negative."""
    context: str = ""
    """The lines around it."""
    order: int = 0
    """Puts the signs that different readers found into the order of the log."""


# Linux's numbers, whatever machine reads the log.
SIGNALS = {2: "SIGINT", 4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL"}
SIGNALS |= {11: "SIGSEGV", 13: "SIGPIPE", 15: "SIGTERM"}
# What a shell prints when a signal has ended its child.
SHELL_DEATHS = {
    "Segmentation fault": 11,
    "Aborted": 6,
    "Abort trap": 6,
    "Bus error": 7,
    "Illegal instruction": 4,
    "Floating point exception": 8,
    "Trace/breakpoint trap": 5,
    "Trace/BPT trap": 5,
    "Killed": 9,
}
_ZSH_DEATHS = {"segmentation fault": 11, "abort": 6, "IOT instruction": 6, "bus error": 7, "killed": 9}
_STATUS = re.compile(
    r"(?i)(?:exit(?:ed)?(?: with)? (?:exit )?(?:code|status)|non-zero code|\] Error)"
    r"[:= ']+(-?(?:0x[0-9a-f]{1,8}|\d{1,10}))"
    r"|died with <Signals\.\w+: (\d{1,2})>"
)
# A script that is echoed before it runs may hold any of the words.
_QUOTED = re.compile(r"\b(?:echo|e?grep|printf|Write-\w+|throw|Select-String) .*[\"']")
_EXCEPTION = re.compile(rb"(?m)^[\w.]+(?:Error|Exception|Fail\w*)\b.*")
_COMPILER_ERROR = re.compile(rb": (?:(?:fatal )?error(?: \w+)?:|undefined reference).{0,300}")
_LONGEST_LINE = 2000
_LONGEST_COMMAND = 1 << 16

_START = r"(?:^|[\d\]|:] +)"  # a prefix that is not learnt yet ends so
_PYTEST_FAILED = rf"(?:{_START}|= |, )[1-9]\d* (?:failed|errors?)(?:, \d+ [\w ]+)* in [\d.]+ ?s"
_CMAKE_FLAGS = r"(?i)cmake(?:\.exe)?[\"']? (?:.* )?(?:[\"']?-D|\\$)"
CTEST_SELECTION = r"\bctest(?:\.exe)?[\"']? (?:.* )?[\"']?(?:-[RELI]|--(?:tests|exclude|label)-\w)"
_NINJA_FAILED = r"FAILED: (?:\[code=\d+\] )?"
_AFTER_DEATH = r"(?: +\(core dumped\)|: (?:[45689]|10|11)\b|$|  +\S)"  # macOS adds the signal's number
_TEST_TARGET = r"[\w-]*(?:test|check|RUN_TESTS)[\w-]*"
_STEP, _BUILD, _PYTHON, _SUITE = "a step failed", "the build failed", "a Python suite failed", "a test suite failed"
_STOPPED, _CUT, _DIED = "the job was cancelled or timed out", "the log was cut", "a process died"
_UNLOADED, _KILLED = "a program could not be loaded", "a process was killed"
_K = SignKind

# Each row: its kind, its meaning, words that find the line quickly, and a pattern that the line must hold.
# The first row that fits a line decides.
_ROWS: list[tuple[SignKind, str, str, str]] = [
    (_K.JOB_BEGINS, "", "Current runner version: |Running with gitlab-runner|Starting: Initialize job", ""),
    (_K.JOB_BEGINS, "", "[Pipeline] Start of Pipeline|Running as SYSTEM", ""),
    (_K.JOB_ENDS, "", "Cleaning up orphan processes|Finishing: Finalize Job|Job succeeded|Finished: SUCCESS", ""),
    (_K.CLEAN_UP_BEGINS, "", "Running after_script|(Declarative: Post Actions)", ""),
    (_K.STEP_BEGINS, "", "##[group]Run |##[section]Starting: |Running subprocess in '", ""),
    (_K.STEP_BEGINS, "", "[Pipeline] ", r"\] (?:sh|bat|powershell|pwsh)$"),
    (_K.STEP_BEGINS, "", "$ ", r"^\$ (?!exit\b|echo\b)"),
    (_K.SUITE_PASSED, "", " - Build complete", ""),
    (_K.SUITE_BEGINS, "the log ends early: a pytest session has no summary", "= test session starts =", ""),
    (_K.FAULT, _PYTHON, "FAILED (", r"FAILED \((?:failures|errors|skipped|expected failures|unexpected successes)=\d"),
    (_K.FAULT, _PYTHON, " failed| error", _PYTEST_FAILED),
    (_K.FAULT, _PYTHON, "FAILED |ERROR ", rf"{_START}(?:FAILED|ERROR) \S+\.py(?:::| - |$)"),
    (_K.FAULT, _PYTHON, "FAIL: test|ERROR: test", r"(?:FAIL|ERROR): test\w* \([\w.]+\)"),
    (_K.FAULT, _PYTHON, "Fatal Python error|INTERNALERROR>", ""),
    (_K.SUITE_PASSED, "", " passed| skipped| deselected|no tests ran| xfailed| collected in", r"\w in [\d.]+ ?s"),
    (_K.SUITE_PASSED, "", "OK\n|OK (", rf"{_START}OK(?: \([\w =,]+\))?$"),
    (_K.FAULT, _SUITE, "Test Run Failed.|Failed!  - Failed:|test result: FAILED|BUILD FAILED in|npm ERR! ", ""),
    (_K.FAULT, _SUITE, "Failed Test Cases:", r"Cases: *\w"),
    (_K.FAULT, "CTest's memory check found defects", "MemCheck log files can be found here", ""),
    (_K.FAULT, _STOPPED, "The operation was canceled|The Operation will be canceled|The job was canceled", ""),
    (_K.FAULT, _STOPPED, "exceeded the maximum execution time|ran longer than the maximum time", ""),
    (_K.FAULT, _STOPPED, "received a shutdown signal|lost communication with the server|hearing from agent", ""),
    (_K.FAULT, _STOPPED, "Finished: ABORTED|Timeout has been exceeded|Build timed out|Build was aborted", ""),
    (_K.FAULT, _STOPPED, "subprocess.TimeoutExpired: |build stopped: interrupted|slurmstepd: error: ", ""),
    (_K.FAULT, _STOPPED, "KeyboardInterrupt", rf"{_START}KeyboardInterrupt\b"),
    (_K.FAULT, _STOPPED, "ERROR: Job failed", r"Job failed(?!.*exit (?:code|status))"),
    (_K.FAULT, _CUT, "log exceeded limit of|truncated due to its large size|[output clipped, log limit", ""),
    (_K.FAULT, _CUT, " KB.. Full Log|<end of output>", ""),
    (_K.NOT_LOADED, _UNLOADED, "error while loading shared libraries|: symbol lookup error: ", ""),
    (_K.NOT_LOADED, _UNLOADED, "' not found (required by |: Library not loaded: ", ""),
    (_K.NOT_LOADED, _UNLOADED, ": cannot execute|Exec format error", ""),
    (
        _K.NOT_LOADED,
        "a test program could not be started",
        "not found|No such file or directory|Permission denied|is not recognized as",
        r"(?:sh|line \d+|sh: \d+): \S*(?<!la)test[^\s/]*: (?:command not|not f|No such|Perm)"
        r"|'\S*test[^\s\\]*' is not recognized",
    ),
    (_K.COMMAND_FAILED, "a command failed", "CalledProcessError: Command ", ""),
    (_K.DEATH, _DIED, "|".join(SHELL_DEATHS), rf"{_START}(?:{'|'.join(SHELL_DEATHS)}){_AFTER_DEATH}"),
    (_K.DEATH, _DIED, "|".join(_ZSH_DEATHS), rf"(?:zsh:|\[\d+\] +\d+) (?:{'|'.join(_ZSH_DEATHS)})\b"),
    (_K.FAULT, _KILLED, "Out of memory: Killed process|OOMKilled", r"Killed process|OOMKilled(?!\W+false)"),
    (_K.LAST_WORDS, _DIED, "terminate called |double free or|free(): |*** stack smashing|(core dumped)", ""),
    (_K.JOB_FAILED, _STEP, "FAILED: ", rf"{_NINJA_FAILED}\S*CMakeFiles[/\\]{_TEST_TARGET}(?:\.util)?(?: |$)"),
    (_K.FAULT, _BUILD, "FAILED: ", rf"{_START}{_NINJA_FAILED}[^\s:]*[/\\._]\S*(?: \S*[/\\.]\S*)* ?$"),
    (_K.FAULT, _BUILD, "ninja: error: |CMake Error|Configuring incomplete, errors|No rule to make target", ""),
    (_K.FAULT, _BUILD, "error C|error LNK", r": (?:fatal )?error (?:C|LNK)\d{4}"),
    (_K.COMMAND_FAILED, _BUILD, "ninja: build stopped|Build FAILED.", ""),
    (_K.COMMAND_FAILED, _BUILD, ": *** [", r"make(?:\.exe)?(?:\[\d+\])?: \*\*\* "),
    (_K.COMMAND_FAILED, "a command failed", "error MSB", r"exited with code|MSB8066"),
    (_K.JOB_FAILED, "CTest failed", "Errors while running CTest", ""),
    (_K.JOB_FAILED, "the job failed", "Finished: FAILURE|Finished: UNSTABLE|test failures detected in result", ""),
    (_K.JOB_FAILED, "the job failed", "Your build exited with ", "with [1-9]"),
    (_K.JOB_FAILED, _STEP, "wrote one or more lines to the standard error", ""),
    (_K.STEP_FAILED, _STEP, "Process completed with exit code|ERROR: Job failed|script returned exit code", ""),
    (_K.STEP_FAILED, _STEP, "marked build as failure|Exited with code exit status", ""),
    (_K.STEP_FAILED, _STEP, " exited with code '", r"(?:Bash|PowerShell|Cmd\.exe) exited"),
    (_K.COMMAND_FAILED, _STEP, "returned a non-zero code|did not complete successfully: exit code", ""),
    (_K.COMMAND_FAILED, _STEP, "##[error]|Error: The process ", r"(?i)exit(?:ed with)? (?:code|status)"),
    (_K.FAULT, _STEP, "##[error]", r"##\[error\] *\S"),
    (_K.TRACEBACK, "a Python script failed", "Traceback (most recent call last):", ""),
    (_K.SUSPECT, "a command failed", "xit code|xited with code|xit status|xited with status", ""),
    (_K.SUSPECT, "a command failed", ": command not found|is not recognized as an internal| build [ERROR] - ", ""),
    (_K.SUSPECT, "a process was ended", "Terminated", rf"{_START}Terminated(?:$|  +\S)"),
    (_K.SUSPECT, "a compiler failed", " error: ", r":\d+:\d+: (?:fatal )?error: "),
    (_K.BUILD_COMMAND, "", "cmake |cmake.exe|cmake.EXE|cmake\" |cmake' ", _CMAKE_FLAGS),
    (_K.BUILD_COMMAND, "", " --build_dir|build.sh |build.bat |build.py ", " --"),
    (_K.BUILD_COMMAND, "", "ctest |ctest.exe|ctest\" |ctest' ", CTEST_SELECTION),
]  # fmt: skip
_TABLE = [(kind, meaning, words.encode().split(b"|"), re.compile(pattern)) for kind, meaning, words, pattern in _ROWS]


def exit_status(text: str) -> int | None:
    """As the shell, make, Python or Windows writes it."""
    if not (found := _STATUS.search(text)):
        return None
    if found[2]:
        return -int(found[2])
    status = int(found[1], 16 if "x" in found[1].lower() else 10)
    if status - 128 in SIGNALS:
        return 128 - status
    return status if -status in SIGNALS else status & 0xFFFFFFFF


def signal_of(status: int | None) -> str:
    """Named as a run names it; empty for an ordinary exit."""
    if status is not None and status < 0:
        return SIGNALS.get(-status, f"signal {-status}")
    return f"exception 0x{status:08X}" if status and 0x80000000 <= status < 0xFFFF0000 else ""


def _line_end(text: bytes, position: int) -> int:
    end = text.find(b"\n", position)
    return len(text) if end < 0 else end


def _context(meaning: str, text: bytes, start: int) -> str:
    if meaning == _BUILD and (error := _COMPILER_ERROR.search(text, start, start + _LONGEST_COMMAND)):
        return decode(text[text.rfind(b"\n", 0, error.start()) + 1 : error.end()][-600:])
    if meaning:
        return decode(b"\n".join(text[max(0, start - 1000) : start].split(b"\n")[-6:])).strip("\n")
    return ""


def _sign(kind: SignKind, meaning: str, line: str, text: bytes, start: int) -> Sign | None:
    status = exit_status(line)
    if kind is _K.DEATH:
        status = -next(number for words, number in (SHELL_DEATHS | _ZSH_DEATHS).items() if words in line)
    elif kind is _K.BUILD_COMMAND:
        if command := re.match(rb"(?:.*\\\n)*.*", text[start : start + _LONGEST_COMMAND]):
            line = decode(command[0])
    elif kind is _K.TRACEBACK and (exception := _EXCEPTION.search(text, start, start + _LONGEST_COMMAND)):
        line = decode(exception[0][:_LONGEST_LINE])
    elif status == 0 or (kind is _K.SUSPECT and "xit" in line and status is None):
        return None
    elif kind is _K.SUSPECT and signal_of(status):
        kind = _K.COMMAND_FAILED
    return Sign(kind, meaning, line, start, status, _context(meaning, text, start))


def find_signs(text: bytes) -> list[Sign]:
    """In their order. `text` is whole lines that no test printed."""
    found: dict[int, Sign | None] = {}
    for kind, meaning, words, pattern in _TABLE if text.strip() else ():
        for word in words:
            position = text.find(word)
            while position >= 0:
                start, end = text.rfind(b"\n", 0, position) + 1, _line_end(text, position)
                if start not in found:
                    # A failed command's status stands at the end of its line.
                    long = end - start > _LONGEST_LINE
                    line = decode(
                        text[start : start + 1700] + b" ... " + text[end - 200 : end] if long else text[start:end]
                    )
                    quoted = meaning and _QUOTED.search(decode(text[start : min(position, start + _LONGEST_LINE)]))
                    if pattern.search(line.rstrip()) and not quoted:
                        found[start] = _sign(kind, meaning, line.strip(), text, start)
                position = text.find(word, end + 1)
    return [sign for _, sign in sorted(found.items()) if sign]
