"""Options that the stats commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orttui.cli.output import json_option
from orttui.stats.open_model import LEVELS
from orttui.stats.values import MAX_FACTOR, MAX_LIMIT_KB, Factors

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path, readable=False)
LIMIT = click.IntRange(0, MAX_LIMIT_KB)
LIST_LENGTH = 8


def _stacked(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _factor(_: click.Context, __: click.Parameter, value: float) -> float:
    if not 0 < value <= MAX_FACTOR:
        raise click.BadParameter(f"give a number above 0, up to {MAX_FACTOR}.")
    return value


common_options = _stacked(
    click.option(
        "--graph",
        type=click.Choice(LEVELS),
        default="raw",
        show_default=True,
        help="raw is what the C++ tests partition; basic is what a real session does.",
    ),
    click.option("--python", type=FILE, help="Use the onnxruntime of this Python."),
    click.option("--build", type=FILE, help="Use this build's Python package. Default: the build around here."),
    json_option,
)
factor_options = _stacked(
    click.option(
        "--large-factor",
        default=Factors().large,
        callback=_factor,
        show_default=True,
        help="LargeLimit, times the total.",
    ),
    click.option(
        "--offload-factor",
        default=Factors().offload,
        callback=_factor,
        show_default=True,
        help="CPUOffloaded, times the total.",
    ),
)
yes_option = click.option("-y", "--yes", is_flag=True, help="Replace a file without asking.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Do not shorten lists.")
