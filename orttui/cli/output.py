"""Standard output holds the answer; progress and remarks go to standard error."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import click

from orttui.model.text import printable

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BETWEEN_PROGRESS = 2
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Prints text as text: no markup, no terminal escapes."""
    stream = sys.stderr if stderr else sys.stdout
    if not (style and stream.isatty()):
        print(printable(text), file=stream, flush=True)
    elif console.cache_info().currsize or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        console(stderr).print(printable(text), style=style)  # it keeps clear of a live line, and leaves colour out
    else:  # loading rich would add a quarter to a short run
        words = style.split()
        colour = next((word for word in words if word not in ("bold", "dim", "default")), None)
        click.secho(printable(text), err=stderr, fg=colour, bold="bold" in words or None, dim="dim" in words or None)


def remark(text: str, style: str = "yellow") -> None:
    with contextlib.suppress(OSError):  # the terminal may be gone
        say(text, style, stderr=True)


def slow_progress() -> Callable[[str], None]:
    """Says what is being done every few seconds, and nothing about work that is soon over."""
    due = time.monotonic() + _SECONDS_BETWEEN_PROGRESS

    def tell(text: str) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = time.monotonic() + _SECONDS_BETWEEN_PROGRESS
            remark(f"{text}…", "dim")

    return tell


def print_json(document: object) -> None:
    print(json.dumps(document))
