"""The forms that set how tests run."""

import math
from collections.abc import Callable
from dataclasses import replace

from textual.widget import Widget

from orttui.model.errors import OrttuiError
from orttui.model.options import Shard
from orttui.system.programs import join_command, split_command
from orttui.ui.dialogs.form import Field, ask
from orttui.workspace.request import Request

_SWITCHES = {
    "run_disabled": "Run disabled tests",
    "split_suites": "Split suites",
    "allow_xpass": "Allow xpass",
    "fail_flaky": "Flaky fails the run",
}


def _whole(text: str, label: str, least: int) -> int | None:
    if text and not (text.isdecimal() and len(text) < 11 and int(text) >= least):
        raise OrttuiError(f"{label} must be a whole number, {least} or more.")
    return int(text) if text else None


def _one_of(text: str, label: str, *choices: str) -> str:
    found = [choice for choice in choices if choice.startswith(text.lower())]
    if not found:
        raise OrttuiError(f"{label} must be {' or '.join(choices)}.")
    return found[0]


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _with_options(request: Request, values: list[str]) -> Request:
    jobs, timeout, retries, seed, launcher, shard, expected, *switches = values
    try:
        seconds, command = float(timeout) if timeout else None, tuple(split_command(launcher))
        if seconds is not None and (seconds < 0 or math.isnan(seconds)):
            raise ValueError("it must be 0 or more")
    except ValueError as error:
        raise OrttuiError(f"Check the timeout and the launcher: {error}") from error
    disabled, split, xpass, flaky = (
        _one_of(text, label, "no", "yes") == "yes" for text, label in zip(switches, _SWITCHES.values(), strict=True)
    )
    options = replace(
        request.options,
        jobs=_whole(jobs, "Jobs", 1),
        timeout=seconds,
        retries=_whole(retries, "Retries", 0) or 0,
        seed=_whole(seed, "Seed", 0),
        launcher=command,
        run_disabled=disabled,
        split_suites=split,
        allow_xpass=xpass,
        fail_flaky=flaky,
    )
    expected = _one_of(expected, "Expected failures", "run", "skip", "only")
    return replace(request, options=options, shard=Shard.parse(shard) if shard else None, expected_failures=expected)


def ask_options(owner: Widget, request: Request, then: Callable[[Request], object]) -> None:
    options = request.options
    fields = [
        Field("Jobs", _text(options.jobs), "one a core, or one a GPU"),
        Field("Timeout (s)", _text(options.timeout), "CTest's, else 600; 0 for none"),
        Field("Retries", str(options.retries)),
        Field("Seed", _text(options.seed), "a new one each run"),
        Field("Launcher", join_command(options.launcher), "such as: valgrind --error-exitcode=9"),
        Field("Shard", _text(request.shard), "I/N"),
        Field("Expected failures", request.expected_failures, "run, skip or only"),
        *(Field(label, "yes" if getattr(options, key) else "no", "yes or no") for key, label in _SWITCHES.items()),
    ]
    ask(owner, "Run options", fields, lambda values: _with_options(request, values), then)


def ask_repeat(owner: Widget, request: Request, then: Callable[[Request], object]) -> None:
    def read(values: list[str]) -> Request:
        times, until = (
            _whole(values[0], "Times", 1),
            _one_of(values[1], "Stop at a failure", "no", "yes") == "yes",
        )
        options = replace(request.options, repeat=times or 1, until_failure=times != 1 and (until or times is None))
        return replace(request, options=options)

    fields = [Field("Times", "20", "empty: until it fails"), Field("Stop at a failure", "no", "yes or no")]
    ask(owner, "Repeat the selection", fields, read, then)


def describe(request: Request) -> str:
    """The options that change what a result means, for the status line."""
    options = request.options
    parts = [
        f"via {options.launcher[0]}" if options.launcher else "",
        f"shard {request.shard}" if request.shard else "",
        f"{request.expected_failures} expected failures" if request.expected_failures != "run" else "",
        "with disabled" * options.run_disabled,
    ]
    return ", ".join(filter(None, parts))
