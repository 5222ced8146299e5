"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orttui.model.flags import parse_defines
from orttui.model.text import printable

F = TypeVar("F", bound=Callable[..., Any])
ANY_PATH = click.Path(path_type=Path, readable=False)

profile_option = click.option("--profile", default="", help="The project profile, if it is not recognised.")
variant_option = click.option("--variant", default="", help="A variant of the project, built here or not.")
filter_option = click.option(
    "--filter",
    "-f",
    "text",
    default="",
    callback=lambda _, __, text: printable(text),
    help="A gtest filter, such as 'Conv*-*Fp16*'.",
)
label_option = click.option(
    "--label",
    "-L",
    "labels",
    multiple=True,
    metavar="REGEX",
    help="Only tests with a CTest label that matches; if repeated, each must.",
)
preset_option = click.option(
    "--preset", metavar="NAME", help="Use a CMake test preset: its build, variables and filter."
)
brief_option = click.option("--brief", is_flag=True, help="With --json, leave out the tests that need no attention.")
require_provider_option = click.option(
    "--require-provider", multiple=True, metavar="NAME", help="Fail unless a test is seen to run there, as in 'cuda'."
)
allow_xpass_option = click.option("--allow-xpass", is_flag=True, help="An expected failure may pass.")


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def apply(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


defines_option = click.option(
    "-D",
    "defines",
    multiple=True,
    callback=lambda _, __, words: parse_defines(words),
    metavar="NAME=VALUE",
    help="Set a CMake flag.",
)
location_options = together(
    click.argument("path", required=False, type=ANY_PATH),
    click.option("--config", "-C", help="The configuration, such as Debug, where there are several."),
    profile_option,
)
report_options = together(
    click.option("--junit", type=ANY_PATH, metavar="FILE", help="Write a JUnit XML report."),
    click.option("--markdown", type=ANY_PATH, metavar="FILE", help="Write a Markdown summary."),
)
