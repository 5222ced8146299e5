"""The forms that set what to run, and how."""

import math
from collections.abc import Callable
from pathlib import Path

from textual.widget import Widget

from orttui.model.errors import OrttuiError
from orttui.model.options import Shard
from orttui.select.request import Request
from orttui.system.programs import join_command, split_command
from orttui.ui.dialogs.form import Choice, Field, Text, Toggle, Values, ask, whole_number


def _seconds(text: str) -> float | None:
    try:
        seconds = float(text) if text else None
    except ValueError:
        seconds = math.nan
    if seconds is not None and not seconds >= 0:
        raise ValueError("it must be a number of seconds, 0 or more")
    return seconds


def _words(text: str) -> tuple[str, ...]:
    return tuple(split_command(text))


def _variables(text: str) -> dict[str, str]:
    settings = [word.partition("=") for word in split_command(text)]
    if not all(name and equals for name, equals, _ in settings):
        raise ValueError("write each as NAME=VALUE")
    return {name: value for name, _, value in settings}


def ask_options(owner: Widget, request: Request, then: Callable[[Request], object]) -> None:
    def read(values: Values) -> Request:
        of_request = {name: values.pop(name) for name in ("shard", "expected_failures", "fail_fast")}
        values["retries"] = values["retries"] or 0
        return request._replace(options=options._replace(**values), **of_request)

    options = request.options
    timeout = "" if options.timeout is None else f"{options.timeout:g}"
    variables = join_command([f"{name}={value}" for name, value in options.environment.items()])
    fields: dict[str, Field] = {
        "jobs": whole_number("Jobs", options.jobs, 1, 1024, "as many as there is room for"),
        "timeout": Text("Timeout (s)", timeout, "CTest's, else 600; 0 for none", _seconds),
        "retries": whole_number("Retries", options.retries, 0),
        "seed": whole_number("Seed", options.seed, 0, hint="a new one each run"),
        "launcher": Text("Launcher", join_command(options.launcher), "such as: valgrind --error-exitcode=9", _words),
        "environment": Text("Environment", variables, "NAME=VALUE NAME=VALUE", _variables),
        "arguments": Text("Arguments", join_command(options.arguments), "for each gtest program", _words),
        "labels": Text("Labels", join_command(options.labels), "only tests with these CTest labels", _words),
        "require_provider": Text(
            "Must run on", join_command(options.require_provider), "a provider, such as cuda", _words
        ),
        "preset": Text("Test preset", options.preset, "from CMakePresets.json"),
        "shard": Text("Shard", str(request.shard or ""), "I/N", lambda text: Shard.parse(text) if text else None),
        "expected_failures": Choice("Expected failures", request.expected_failures, ("run", "skip", "only")),
        "build": Toggle("Build first", options.build),
        "shuffle": Toggle("Shuffle", options.shuffle),
        "run_disabled": Toggle("Run disabled tests", options.run_disabled),
        "batch": Toggle("Batch cases", options.batch),
        "split_suites": Toggle("Split suites", options.split_suites),
        "allow_xpass": Toggle("Allow xpass", options.allow_xpass),
        "fail_flaky": Toggle("Flaky fails the run", options.fail_flaky),
        "fail_fast": Toggle("Stop at a failure", request.fail_fast),
    }
    ask(owner, "Run options", fields, read, then)


def ask_repeat(owner: Widget, request: Request, then: Callable[[Request], object]) -> None:
    def read(values: Values) -> Request:
        times = values["times"]
        until_failure = times != 1 and (values["until_failure"] or times is None)
        return request._replace(options=request.options._replace(repeat=times or 1, until_failure=until_failure))

    fields: dict[str, Field] = {
        "times": whole_number("Times", 20, 1, hint="empty: until it fails"),
        "until_failure": Toggle("Stop at a failure"),
    }
    ask(owner, "Repeat the selection", fields, read, then)


def ask_change(owner: Widget, then: Callable[[Request], object]) -> None:
    def read(values: Values) -> Request:
        request = Request(
            affected_by=tuple(map(Path, values["files"])),
            affected_since=values["since"] or None,
            commit=values["commit"] or None,
            top=values["top"],
        )
        if not request.only_affected:
            raise OrttuiError("Give files, a revision or a commit.")
        return request

    fields: dict[str, Field] = {
        "files": Text("Files", "", "from here, or from the source root", _words),
        "since": Text("Changes since", "", "a git revision, such as main"),
        "commit": Text("Commit", "", "the files of one commit"),
        "top": whole_number("Only the likeliest", None, 1, hint="all that it reaches"),
    }
    ask(owner, "Tests that a change can reach", fields, read, then)
