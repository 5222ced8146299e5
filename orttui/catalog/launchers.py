"""Finds the gtest program behind a launcher by reading its command and scripts, so that no other test is run."""

import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from orttui.catalog.environment import steers_gtest
from orttui.catalog.executables import links_gtest
from orttui.detect.build import Build
from orttui.model.binary import Launch
from orttui.system.files import stamp
from orttui.system.programs import head_of, holds_any, is_executable, is_native, is_script

# Each starts the rest of its command line once. mpiexec is not here, because each of its ranks prints every test.
_LAUNCHER = re.compile(
    r"env|nice|ionice|chrt|nohup|setsid|stdbuf|time|timeout|taskset|numactl|setarch|prlimit|flock|unshare|xvfb-run"
    r"|dbus-run-session|valgrind|compute-sanitizer|cuda-memcheck|strace|ltrace|qemu-[\w-]+|wine(64)?|sde(64)?"
)
_CMAKE_LAUNCHERS = (("-E", "env"), ("-E", "chdir"), ("-E", "time"))
_DECLARED_LAUNCHERS = ("CMAKE_TEST_LAUNCHER", "CMAKE_CROSSCOMPILING_EMULATOR")
_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|python[\d.]*")
_STARTS_PROGRAMS = (b"\0execv", b"\0posix_spawn")
# gtest_discover_tests writes this, and has then listed the program through the same launcher.
_DISCOVERED = re.compile(r"--gtest_filter=\S+ --gtest_also_run_disabled_tests")

_LONGEST_SCRIPT = 1 << 16
_COMMENT = re.compile(r"(?:^|(?<=\s))#.*", re.MULTILINE)
_SUBSTITUTION = re.compile(r"\$\((?:[^()]|\([^()]*\))*\)|`[^`]*`")
_ALL_ARGUMENTS = re.compile(r"(?<!\S)(?:\$\{?[@*]|%\*)")
_BEFORE_COMMAND = re.compile(r"exec|command|call|if|then|else|!|\{|\w+=.*")
_VARIABLE = re.compile(r"\$\{?(\w+)(:?-[^}]*)?\}?")
_PYTHON_LAUNCH = re.compile(r"(?:run|call|Popen)\(\s*sys\.argv\[1:\]|exec\w+\(\s*sys\.argv\[1\]")
# With these a script would undo orttui's choice of cases, or hide their results.
_STEERING = re.compile(
    r"gtest_(filter|output|repeat|also_run|shard_index|total_shards|brief|fail_fast|flagfile)", re.IGNORECASE
)


def _name(word: str) -> str:
    return word.replace("\\", "/").rpartition("/")[2].removesuffix(".exe")


def _script_text(path: Path) -> str:
    return _COMMENT.sub("", head_of(path, _LONGEST_SCRIPT).decode(errors="replace"))


def _stands_for(name: str, program: str, script: str) -> bool:
    variable = _VARIABLE.fullmatch(name)
    return bool(re.search(rf"\b{variable[1]}=.*{re.escape(program)}", script)) if variable else name == program


def passes_arguments_on(script: str, program: str = "") -> bool:
    """Whether a script runs its arguments as a command, or gives them all to the program of this name."""
    if _STEERING.search(script):
        return False
    if _PYTHON_LAUNCH.search(script):
        return not program
    plain = re.sub(r"""\\\n|["']""", "", _SUBSTITUTION.sub("$result", script))
    for statement in re.split(r"[;&|)\n]", plain):
        before, *after = _ALL_ARGUMENTS.split(statement.lstrip("( \t"))
        names = [_name(word) for word in before.split() if not (_BEFORE_COMMAND.fullmatch(word) or word[0] == "-")]
        if not after or (program and not any(_stands_for(name, program, plain) for name in names)):
            continue
        if all(name == program or _VARIABLE.fullmatch(name) for name in names) or _LAUNCHER.fullmatch(names[0]):
            return True
    return False


def _with_variables_moved(launch: Launch, end: int) -> Launch:
    """gtest's variables go from `env` to the environment, where they are read like a registration's own."""
    moved = [word for word in launch.command[:end] if "=" in word and steers_gtest(word.partition("=")[0])]
    variables = dict(launch.environment) | {name: value for name, _, value in (word.partition("=") for word in moved)}
    kept = tuple(word for word in launch.command[:end] if word not in moved)
    return launch._replace(command=kept + launch.command[end:], environment=tuple(variables.items()))


class Launchers:
    """Looks through the launchers of one build's registrations."""

    def __init__(self, build: Build, programs: Iterable[Path], is_made: Callable[[str], bool]) -> None:
        """`programs` are the build's gtest programs, and `is_made` tells whether the build makes a file."""
        self._folder, self._programs, self._is_made = build.folder, list(programs), is_made
        self._declared = {_name(build.flags.get(name, "").partition(";")[0]) for name in _DECLARED_LAUNCHERS}
        # Thousands of registrations can share one program and one launcher.
        self._is_gtest = cache(self._may_be_gtest)
        self._files_of = cache(self._launcher_files)
        self._wrapped_by = cache(self._program_in_script)

    def seen_through(self, launch: Launch) -> Launch:
        """With `program` and `launcher_files`, if it starts a gtest program that can be listed in the same way."""
        words = launch.command
        if self._is_gtest(words[0], launch.folder):
            return launch
        for index, word in enumerate(words):
            if word.startswith("-"):
                continue
            path, end = Path(launch.folder, word), index
            if self._is_gtest(word, launch.folder) and (stamp(path) or not launch.requires):
                program = path.as_posix()
            elif program := self._wrapped_by(word, launch.folder):
                end += 1
            else:
                continue
            is_discovered = bool(_DISCOVERED.search(" ".join(words[end:])))
            files = self._files_of(words[:end], launch.folder, _name(program) if end > index else "", is_discovered)
            if files is None:
                break
            return _with_variables_moved(launch, end)._replace(program=program, launcher_files=files)
        return launch

    def _may_be_gtest(self, word: str, folder: str) -> bool:
        path = Path(folder, word)
        if stamp(path):
            return is_executable(path) and links_gtest(path)
        return Path(word).is_absolute() and path.suffix in ("", ".exe") and self._is_made(word)

    def _program_in_script(self, word: str, folder: str) -> str:
        """The one gtest program that a script names and gives its arguments to."""
        path = Path(folder, word)
        if not (stamp(path) and path.is_file() and (is_script(path) or path.suffix == ".sh")):
            return ""
        text = re.sub(r"\$0|\$\{0\}", lambda _: f"/{path.name}", _script_text(path))
        names = set(re.findall(r"[\w.+-]+", text))
        named = [program for program in self._programs if program.name in names]
        if len(named) == 1 and passes_arguments_on(text, _name(named[0].name)):
            return named[0].as_posix()
        return ""

    def _launcher_files(
        self, words: Sequence[str], folder: str, wrapped: str, is_discovered: bool
    ) -> tuple[str, ...] | None:
        """The programs and scripts among these words. None if one of them may be more than a launcher.

        With `wrapped`, the last word is a script that is known to start that program.
        """
        files, is_script_next = [], False
        for index, word in enumerate(words):
            if word == "--modify" and _STEERING.search(" ".join(words)):
                return None
            path = Path(folder, word)
            is_file = bool(stamp(path)) and path.is_file() and (is_script_next or is_executable(path))
            found = str(path) if is_file else shutil.which(word)
            if tuple(words[index - 1 : index + 1]) in _CMAKE_LAUNCHERS or not (found or index == 0):
                continue
            is_known = is_discovered or (wrapped and index == len(words) - 1)
            if not (found and (is_known or self._launches(Path(found), words[index + 1 :], folder))):
                return None
            files.append(found)
            is_script_next = bool(_INTERPRETER.fullmatch(_name(word)))
        return tuple(files)

    def _launches(self, path: Path, following: Sequence[str], folder: str) -> bool:
        name = _name(path.name)
        if name == "cmake":
            return tuple(following[:2]) in _CMAKE_LAUNCHERS
        if _INTERPRETER.fullmatch(name):
            if "-c" in following[:-1]:
                return passes_arguments_on(following[following.index("-c") + 1])
            script = next((word for word in following if not word.startswith("-")), "")
            return bool(stamp(Path(folder, script))) and Path(folder, script).is_file()  # it is read in its turn
        if _LAUNCHER.fullmatch(name) or name in self._declared:
            return True
        if is_native(path):
            return path.is_relative_to(self._folder) and holds_any(path, _STARTS_PROGRAMS)
        return passes_arguments_on(_script_text(path))
