"""Standard output holds the answer; progress and remarks go to standard error."""

import contextlib
import json
import sys
import time
from collections.abc import Callable
from functools import cache

import click
from rich.console import Console

from orttui.model.text import printable

_SECONDS_BETWEEN_PROGRESS = 2
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@cache
def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    """Prints text as text: no markup, no terminal escapes."""
    stream = sys.stderr if stderr else sys.stdout
    if not (style and stream.isatty()):
        print(printable(text), file=stream, flush=True)
    else:
        console(stderr).print(printable(text), style=style)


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
