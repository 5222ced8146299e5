"""Asks CTest which tests a build registers."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from orttui.catalog.ctest_inputs import CUSTOM_FILES, SETTINGS_FILES, TESTFILE, ctest_folders, ctest_inputs, first_file
from orttui.catalog.environment import applied, native
from orttui.detect.build import Build
from orttui.model.binary import Launch
from orttui.model.errors import OrttuiError
from orttui.model.text import decode, one_line
from orttui.system import cache
from orttui.system.files import read_text, stamp

Answer = dict[str, Any]
"""`tests` as CTest gives them; `before`, `after` and `ignored` from CTestCustom.cmake; the default `timeout`; and the
`folders` that CTest read."""

_TIMEOUT_SECONDS = 120
# CTest drops the command of a test whose program is missing. Put behind one that exists, it is kept.
_KEEP_COMMANDS = """
function(add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "")
  _add_test("${name}" [==[%s]==] ${given_UNPARSED_ARGUMENTS})
endfunction()
"""
_CUSTOM_LISTS = {"before": "PRE_TEST", "after": "POST_TEST", "ignored": "TESTS_IGNORE"}
_WRITE_LIST = """
file(WRITE "${CMAKE_CURRENT_LIST_DIR}/%(key)s" "")
foreach(item ${CTEST_CUSTOM_%(name)s})
  file(APPEND "${CMAKE_CURRENT_LIST_DIR}/%(key)s" "${item}\\n")
endforeach()
"""
# CTest 3.25 runs these even when it only lists.
_NO_COMMANDS = "unset(CTEST_CUSTOM_PRE_TEST)\nunset(CTEST_CUSTOM_POST_TEST)\n"
_SEPARATORS = {"string": "", "path_list": os.pathsep, "cmake_list": ";"}
# The other properties that CTest acts on. It also lists those that only editors or a project's own scripts read.
_NOT_HONOURED = (
    "ATTACHED_FILES",
    "ATTACHED_FILES_ON_FAIL",
    "COST",
    "FIXTURE_REPEAT_MODE",
    "GENERATED_RESOURCE_SPEC_FILE",
    "MEASUREMENT",
    "PROCESSOR_AFFINITY",
    "RESOURCE_ERROR_ACTION",
    "RESOURCE_GROUPS",
    "TIMEOUT_SIGNAL_GRACE_PERIOD",
    "TIMEOUT_SIGNAL_NAME",
)


class Registration(NamedTuple):
    """One call of add_test, with its properties."""

    name: str
    launch: Launch


def _show(
    ctest: str, build: Build, folders: list[Path], flags: Sequence[str], base: Mapping[str, str], preamble: str = ""
) -> Answer:
    custom = first_file(folders, CUSTOM_FILES)
    # CTest writes logs where it runs, so it runs outside the build, which may be read-only.
    try:
        with tempfile.TemporaryDirectory(prefix="orttui-") as scratch:
            entry = preamble + "".join(f"subdirs([==[{folder.as_posix()}]==])\n" for folder in folders)
            Path(scratch, TESTFILE).write_bytes(os.fsencode(entry))
            if custom:
                lists = "".join(_WRITE_LIST % {"key": key, "name": name} for key, name in _CUSTOM_LISTS.items())
                text = f"include([==[{custom.as_posix()}]==]){lists}{_NO_COMMANDS}"
                Path(scratch, CUSTOM_FILES[0]).write_bytes(os.fsencode(text))
            command = [ctest, "--show-only=json-v1", *(["-C", build.config] if build.config else []), *flags]
            done = subprocess.run(
                list(map(native, command)),
                cwd=scratch,
                env=applied(base),
                capture_output=True,
                stdin=subprocess.DEVNULL,
                timeout=_TIMEOUT_SECONDS,
            )
            if done.returncode or b"Problem reading custom configuration" in done.stderr:
                raise ValueError(one_line(decode(done.stderr), 600))
            answer: Answer = {
                key: read_text(Path(scratch, key)).splitlines() if custom else [] for key in _CUSTOM_LISTS
            }
        tests = json.loads(done.stdout[done.stdout.find(b"{") :].decode(errors="replace"))["tests"]
    except (OSError, ValueError, KeyError, subprocess.TimeoutExpired) as error:
        raise OrttuiError(f"{folders[0] / TESTFILE}: CTest could not list the tests: {error}") from error
    return answer | {"tests": tests}


def _default_timeout(folders: list[Path]) -> float | None:
    """What `include(CTest)` sets up, from DART_TESTING_TIMEOUT."""
    file = first_file(folders, SETTINGS_FILES)
    found = file and re.search(r"^TimeOut: *(\d{1,9})", read_text(file), re.MULTILINE)
    return float(found[1]) or None if found else None


def _ask(build: Build, folders: list[Path], flags: Sequence[str], base: Mapping[str, str]) -> Answer:
    ctest = build.tool("ctest")
    if ctest is None:
        raise OrttuiError(f"{folders[0] / TESTFILE}: ctest is not on the PATH, so it can't be read.")
    answer = _show(ctest, build, folders, flags, base)
    if missing := [test for test in answer["tests"] if "command" not in test]:
        kept = _show(ctest, build, folders, flags, base, _KEEP_COMMANDS % Path(ctest).as_posix())["tests"]
        commands = {test["name"]: test.get("command", [])[1:] for test in kept}
        for test in missing:
            test |= {"command": commands.get(test["name"]) or [test["name"]], "missing": True}
    # A test that exists only in other configurations has this for its command.
    tests = [test for test in answer["tests"] if test["command"] != ["NOT_AVAILABLE"]]
    return answer | {
        "tests": tests,
        "timeout": _default_timeout([*folders, build.folder]),
        "folders": list(map(str, folders)),
    }


def _places_searched(test: dict[str, Any], build: Build, search_path: str) -> list[str]:
    """Where a program's coming or going would change the command that CTest finds."""
    path = Path(test["command"][0])
    if not test.get("missing"):
        return [str(path)]
    working = next(
        (setting["value"] for setting in test.get("properties", []) if setting["name"] == "WORKING_DIRECTORY"), ""
    )
    starts = [""] if path.is_absolute() else [working, str(build.folder), *search_path.split(os.pathsep)]
    configs = [build.config] if build.config else ["Release", "Debug", "MinSizeRel", "RelWithDebInfo"]
    places = [Path(start, path.parent, config, path.name) for start in starts for config in ("", *configs)]
    return [f"{place}{suffix}" for place in places for suffix in ("", ".exe")]


def _is_current(answer: Answer) -> bool:
    return all(list(stamp(path)) == list(was) for path, was in answer["inputs"].items()) and all(
        bool(stamp(path)) == was for path, was in answer["programs"].items()
    )


def ask_ctest(build: Build, flags: Sequence[str], base: Mapping[str, str], earlier: Answer | None = None) -> Answer:
    """`base` is what ctest's own environment has in addition. An `earlier` answer that still holds comes back."""
    folders = ctest_folders(build)
    if not folders:
        return {"tests": [], "before": [], "after": [], "ignored": [], "timeout": None, "folders": []}
    search_path = base.get("PATH", os.environ.get("PATH", ""))
    subject, freshness = (str(build.folder), build.config, tuple(flags)), search_path
    known = earlier if earlier and "inputs" in earlier else cache.load("ctest", subject, freshness, Answer)
    if known and known.get("folders") == list(map(str, folders)) and _is_current(known):
        return known
    # Stamped first, so that a file which changes meanwhile is read again next time.
    inputs = ctest_inputs(build, folders)
    answer = _ask(build, folders, flags, base)
    if inputs is not None:
        inputs |= {word: stamp(word) for word in flags if Path(word).is_absolute()}  # a preset's file of indexes
        places = (place for test in answer["tests"] for place in _places_searched(test, build, search_path))
        answer |= {"inputs": inputs, "programs": {place: bool(stamp(place)) for place in set(places)}}
        cache.store("ctest", subject, freshness, answer)
    return answer


def _environment(settings: list[str], changes: list[str], base: Mapping[str, str]) -> dict[str, str | None]:
    values: dict[str, str | None] = dict(base)
    for setting in settings:
        name, equals, value = setting.partition("=")
        if name:
            values[name] = value if equals else None
    before = dict(values)
    for change in changes:
        name, _, rest = change.partition("=")
        operation, colon, value = rest.partition(":")
        kind, _, side = operation.rpartition("_")
        if colon and operation in ("set", "unset", "reset"):
            values[name] = {"set": value, "unset": None, "reset": before.get(name, os.environ.get(name))}[operation]
        elif colon and kind in _SEPARATORS and side in ("append", "prepend"):
            current = values.get(name, os.environ.get(name)) or ""
            parts = (current, value) if side == "append" else (value, current)
            values[name] = _SEPARATORS[kind].join(parts) if current else value
        else:
            raise ValueError(f"its ENVIRONMENT_MODIFICATION {change} is not NAME=OPERATION:VALUE")
    return values


def _rebaser(build: Build) -> Callable[[str], str]:
    """A copied build must run its own programs, not the original's."""
    old, new = build.configured_in.as_posix(), build.folder.as_posix()

    def rebase(text: str) -> str:
        text = native(text)
        if old == new or text == new or f"{new}/" in text:
            return text
        return new if text == old else text.replace(f"{old}/", f"{new}/")

    return rebase


def _launch(
    test: dict[str, Any], rebase: Callable[[str], str], folder: str, base: Mapping[str, str], timeout: float | None
) -> Launch:
    properties = {setting["name"]: setting["value"] for setting in test.get("properties", [])}
    take = properties.pop

    def paths(key: str) -> list[str]:
        return list(map(rebase, take(key, ())))

    try:
        environment, refusal = _environment(paths("ENVIRONMENT"), paths("ENVIRONMENT_MODIFICATION"), base), ""
    except ValueError as error:
        environment, refusal = {}, str(error)
    skip_code, after_match, own_timeout = (
        take("SKIP_RETURN_CODE", None),
        take("TIMEOUT_AFTER_MATCH", {}),
        take("TIMEOUT", -1),
    )
    return Launch(
        command=tuple(map(rebase, test["command"])),
        folder=rebase(take("WORKING_DIRECTORY", "") or folder),
        environment=tuple(environment.items()),
        timeout=timeout if own_timeout < 0 else own_timeout,
        serial=bool(take("RUN_SERIAL", False)),
        locks=frozenset(take("RESOURCE_LOCK", ())),
        disabled=bool(take("DISABLED", False)),
        will_fail=bool(take("WILL_FAIL", False)),
        skip_code=None if skip_code is None else int(skip_code),
        pass_patterns=tuple(take("PASS_REGULAR_EXPRESSION", ())),
        fail_patterns=tuple(take("FAIL_REGULAR_EXPRESSION", ())),
        skip_patterns=tuple(take("SKIP_REGULAR_EXPRESSION", ())),
        depends=frozenset(take("DEPENDS", ())),
        sets_up=frozenset(take("FIXTURES_SETUP", ())),
        requires=frozenset(take("FIXTURES_REQUIRED", ())),
        cleans_up=frozenset(take("FIXTURES_CLEANUP", ())),
        processors=int(take("PROCESSORS", 1)),
        labels=frozenset(take("LABELS", ())),
        required_files=tuple(paths("REQUIRED_FILES")),
        timeout_patterns=tuple(after_match.get("regex", ())),
        timeout_after_match=after_match.get("timeout", 0.0),
        refusal=refusal,
        not_honoured=tuple(name for name in properties if name in _NOT_HONOURED),
    )


def registrations(answer: Answer, build: Build, base: Mapping[str, str], timeout: float | None) -> list[Registration]:
    """`base` lies under each test's own environment, and `timeout` is for those that have none."""
    rebase, folder = _rebaser(build), build.folder.as_posix()
    timeout = timeout or answer["timeout"]
    return [Registration(test["name"], _launch(test, rebase, folder, base, timeout)) for test in answer["tests"]]


def dependency_cycle(entries: list[Registration]) -> str:
    """CTest runs nothing if its tests wait for each other. Empty if they do not."""
    ordered = [entry for entry in entries if entry.launch.depends or entry.launch.requires or entry.launch.cleans_up]
    if not ordered:
        return ""
    # A fixture stands between its tests as two steps, which keeps the graph as small as the list.
    order: TopologicalSorter[str | tuple[str, str]] = TopologicalSorter()
    for name, launch in entries:
        order.add(name, *launch.depends, *((fixture, "set up") for fixture in launch.requires | launch.cleans_up))
        order.add(name, *((fixture, "used") for fixture in launch.cleans_up))
        for step in (
            *((fixture, "set up") for fixture in launch.sets_up),
            *((fixture, "used") for fixture in launch.requires),
        ):
            order.add(step, name)
    try:
        order.prepare()
    except CycleError as error:
        names = [name for name in error.args[1] if isinstance(name, str)]
        return f"CTest's tests depend on each other in a cycle: {', '.join(dict.fromkeys(names))}"
    return ""
