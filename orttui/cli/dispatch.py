"""Finds the command, and turns errors and signals into exit statuses."""

import contextlib
import importlib
import os
import sys
from pathlib import Path

import click

from orttui import __version__
from orttui.cli.output import remark
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.standing import BAD_INPUT, INTERRUPTED
from orttui.system.signals import on_stop_signal

# Each command's module is imported only when it runs.
_MODULES = {
    "open": "screen",
    "demo": "demo",
    "detect": "detect",
    "list": "listing",
    "run": "run",
    "bisect": "bisect",
    "triage": "triage",
    "expect": "expect",
    "stats": "stats",
    "history": "history",
    "compare": "history",
    "slowest": "history",
}


class _Commands(click.Group):
    """Loads a command only when it is used, and opens the screen when none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        members = vars(importlib.import_module(f"orttui.cli.{_MODULES[cmd_name]}")).values()
        return next(member for member in members if isinstance(member, click.Command) and member.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and not (args and args[0] in (*_MODULES, "--help", "-h", "--version")):
            if args and args[0].isalpha() and not Path(args[0]).exists():
                raise OrttuiError(f"{args[0]}: no such command, file or folder.{near_matches(args[0], _MODULES)}")
            args = ["open", *args]
        return super().parse_args(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="orttui")
def orttui() -> None:
    """Run a CMake + GoogleTest build's tests, and see which failures were expected.

    With no command, `orttui [PATH]` opens the screen. PATH is a build folder, a source tree,
    a CMakeLists.txt or one gtest executable; by default it is found from the current folder.

    Exit status: 0 all as expected, 1 something unexpected, 2 bad usage or input, 130 interrupted.
    """


def _interrupt() -> None:
    raise KeyboardInterrupt


def run_command() -> int:
    try:
        with on_stop_signal(_interrupt):
            status = orttui.main(prog_name="orttui", standalone_mode=False, windows_expand_args=False)
            sys.stdout.flush()
        return status if isinstance(status, int) else 0
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except click.ClickException as error:
        error.show()
    except OrttuiError as error:
        remark(f"orttui: {error}", "red")
    except OSError as error:
        remark(f"orttui: {error.filename or 'output'}: {error.strerror or error}", "red")
        with contextlib.suppress(OSError):  # or Python would fail again when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return BAD_INPUT
