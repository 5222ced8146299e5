"""Asks CTest which tests a build registers."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from orttui.detect.build import Build
from orttui.model.binary import Launch
from orttui.model.errors import OrttuiError
from orttui.model.text import decode, one_line

TESTFILE = "CTestTestfile.cmake"
_TIMEOUT_SECONDS = 120
# CTest drops the command of a test whose program is missing. Put behind one that exists, it is kept.
_KEEP_COMMANDS = """
function(add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "" "")
  _add_test("${name}" [==[%s]==] ${given_UNPARSED_ARGUMENTS})
endfunction()
"""


class Registration(NamedTuple):
    name: str
    launch: Launch


def _show(ctest: str, build: Build, preamble: str = "") -> list[dict[str, Any]]:
    # CTest writes logs where it runs, so it runs outside the build, which may be read-only.
    try:
        with tempfile.TemporaryDirectory(prefix="orttui-") as scratch:
            entry = f"{preamble}subdirs([==[{build.folder.as_posix()}]==])\n"
            Path(scratch, TESTFILE).write_text(entry, encoding="utf-8")
            command = [ctest, "--show-only=json-v1", *(["-C", build.config] if build.config else [])]
            done = subprocess.run(
                command, cwd=scratch, capture_output=True, stdin=subprocess.DEVNULL, timeout=_TIMEOUT_SECONDS
            )
        if done.returncode:
            raise ValueError(one_line(decode(done.stderr), 600))
        tests: list[dict[str, Any]] = json.loads(done.stdout[done.stdout.find(b"{") :].decode(errors="replace"))[
            "tests"
        ]
    except (OSError, ValueError, KeyError, subprocess.TimeoutExpired) as error:
        raise OrttuiError(f"{build.folder / TESTFILE}: CTest could not list the tests: {error}") from error
    return tests


def _environment(properties: dict[str, Any], rebase: Callable[[str], str]) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for setting in properties.get("ENVIRONMENT", []):
        name, equals, value = rebase(setting).partition("=")
        if name:
            values[name] = value if equals else None
    before = dict(values)
    for change in properties.get("ENVIRONMENT_MODIFICATION", []):
        name, _, rest = rebase(change).partition("=")
        operation, _, value = rest.partition(":")
        current = values.get(name, os.environ.get(name)) or ""
        if operation in ("set", "unset", "reset"):
            values[name] = {"set": value, "unset": None, "reset": before.get(name, os.environ.get(name))}[operation]
        else:
            separator = {"path": os.pathsep, "cmake": ";"}.get(operation.partition("_")[0], "")
            parts = (current, value) if operation.endswith("append") else (value, current)
            values[name] = separator.join(filter(None, parts))
    return values


def _launch(test: dict[str, Any], build: Build) -> Launch:
    old, new = build.configured_in.as_posix(), build.folder.as_posix()

    def rebase(text: str) -> str:
        # A copied build must run its own programs, not the original's.
        if old == new or text == new or f"{new}/" in text:
            return text
        return new if text == old else text.replace(f"{old}/", f"{new}/")

    properties = {one["name"]: one["value"] for one in test.get("properties", [])}

    def names(key: str) -> frozenset[str]:
        return frozenset(properties.get(key, ()))

    skip_code = properties.get("SKIP_RETURN_CODE")
    return Launch(
        command=tuple(map(rebase, test.get("command") or [test["name"]])),
        folder=rebase(properties.get("WORKING_DIRECTORY") or new),
        environment=tuple(_environment(properties, rebase).items()),
        timeout=properties.get("TIMEOUT") or None,
        serial=bool(properties.get("RUN_SERIAL")),
        locks=names("RESOURCE_LOCK"),
        disabled=bool(properties.get("DISABLED")),
        will_fail=bool(properties.get("WILL_FAIL")),
        skip_code=None if skip_code is None else int(skip_code),
        pass_patterns=tuple(properties.get("PASS_REGULAR_EXPRESSION", ())),
        fail_patterns=tuple(properties.get("FAIL_REGULAR_EXPRESSION", ())),
        skip_patterns=tuple(properties.get("SKIP_REGULAR_EXPRESSION", ())),
        depends=names("DEPENDS"),
        sets_up=names("FIXTURES_SETUP"),
        requires=names("FIXTURES_REQUIRED"),
        cleans_up=names("FIXTURES_CLEANUP"),
    )


def registrations(build: Build) -> list[Registration]:
    if not (build.folder / TESTFILE).is_file():
        return []
    ctest = build.tool("ctest")
    if ctest is None:
        raise OrttuiError(f"{build.folder / TESTFILE}: ctest is not on the PATH, so it can't be read.")
    tests = _show(ctest, build)
    if any("command" not in test for test in tests):
        kept = _show(ctest, build, _KEEP_COMMANDS % Path(ctest).as_posix())
        commands = {test["name"]: test.get("command", [])[1:] for test in kept}
        for test in tests:
            test.setdefault("command", commands.get(test["name"]))
    # A test that exists only in other configurations has this for its command.
    return [Registration(test["name"], _launch(test, build)) for test in tests if test["command"] != ["NOT_AVAILABLE"]]
