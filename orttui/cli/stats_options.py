"""The options that the stats commands share, and the model and session that they describe."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from orttui.cli.output import json_option
from orttui.model.errors import OrttuiError
from orttui.stats.check.thresholds import MAX_FACTOR, Factors, Limits
from orttui.stats.context import context_at
from orttui.stats.defaults import Opening, open_with_defaults
from orttui.stats.generate.recipe import origin_of
from orttui.stats.runtime.worker import typed_python
from orttui.stats.session import (
    LAYER_SETTINGS,
    LEVELS,
    SETTING_NAME,
    SessionSetup,
    parse_config,
    parse_dims,
    parse_limit,
    parse_setting,
)

Command = TypeVar("Command", bound=Callable[..., Any])
FILE = click.Path(path_type=Path, readable=False)


def _stacked(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _factor(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value <= MAX_FACTOR:
        raise click.BadParameter(f"give a number above 0, up to {MAX_FACTOR}.")
    return value


def _limits(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> int | None:
    try:
        limits = set(map(parse_limit, texts))
    except OrttuiError as error:
        raise click.BadParameter(str(error)) from error
    if len(limits) > 1:
        raise click.BadParameter(f"give one limit, not {' and '.join(texts)}.")
    return min(limits, default=None)


session_options = _stacked(
    click.option(
        "--limit",
        "--limit-kb",
        "limit_kb",
        metavar="SIZE",
        multiple=True,
        callback=_limits,
        help="Your limit: 4G, 600M, or a number of KiB.",
    ),
    click.option(
        "--graph",
        type=click.Choice(LEVELS),
        help="raw is what the C++ tests partition; basic is what an ordinary session does. "
        "Default: the one that the stats file was made for, else raw for a test's model and basic for any other.",
    ),
    click.option("--session-config", metavar="KEY=VALUE", multiple=True, help="A config entry of your session."),
    click.option("--free-dim", metavar="NAME=N", multiple=True, help="A free-dimension override of your session."),
    click.option("--python", metavar="PATH", help="Use the onnxruntime of this Python, and predict for its version."),
    click.option("--build", type=FILE, help="A build or a checkout. Default: the one around MODEL, else around here."),
    json_option,
)
factor_options = _stacked(
    click.option("--large-factor", type=float, callback=_factor, help="A limit that should fit, times the total."),
    click.option("--offload-factor", type=float, callback=_factor, help="One that should offload, times the total."),
)
size_options = _stacked(
    click.option("--shape", multiple=True, metavar="NAME=2x16", help="An input's shape."),
    click.option("--dim", multiple=True, metavar="NAME=N", help="The size of a named dimension."),
)
memory_option = click.option(
    "--memory",
    "memory_kb",
    metavar="SIZE",
    multiple=True,
    callback=_limits,
    help="The GPU memory that you have. Without --limit, takes the limit that keeps the most on the GPU within it.",
)
yes_option = click.option("-y", "--yes", is_flag=True, help="Replace a file without asking.")
verbose_option = click.option("-v", "--verbose", is_flag=True, help="Do not shorten lists.")


@dataclass(frozen=True)
class SessionRequest:
    """What `session_options` were given."""

    model: Path
    stats: Path | None
    limit_kb: int | None
    graph: str | None
    config: dict[str, str]
    free_dims: dict[str, int]
    python: Path | None
    build: Path | None
    has_setting: bool

    @classmethod
    def read(cls, model: Path, stats: Path | None, given: dict[str, Any]) -> "SessionRequest":
        """The resource setting may come as a config entry, as long as it agrees with the rest."""
        config, limit_kb = parse_config(given["session_config"]), given["limit_kb"]
        if (setting := config.pop(SETTING_NAME, None)) is not None:
            own_kb, file = parse_setting(setting, model)
            if limit_kb not in (None, own_kb):
                raise click.UsageError(f"--limit and {SETTING_NAME}={setting} give different limits.")
            if stats and (file is None or file.resolve() != stats.resolve()):
                raise click.UsageError(f"{SETTING_NAME}={setting} does not name the stats file {stats}.")
            limit_kb, stats = own_kb, stats or file
        python = typed_python(given["python"]) if given["python"] else None
        free_dims = parse_dims(given["free_dim"])
        return cls(
            model, stats, limit_kb, given["graph"], config, free_dims, python, given["build"], setting is not None
        )

    def open(self, *, budgeted: bool = True) -> Opening:
        """What is not given is as the stats file records it."""
        setup = SessionSetup(config=self.config, budgeted=budgeted)
        if level := self.graph or ("basic" if self.free_dims else None):
            origin = origin_of(self.stats, self.model)
            recorded = origin.setup if origin else SessionSetup()
            free_dims = {**(recorded.free_dims if level != "raw" else {}), **self.free_dims}
            setup = SessionSetup(level, {**recorded.config, **self.config}, free_dims, budgeted)
        context = context_at(self.build, self.python, self.model)
        return open_with_defaults(context, self.model, self.stats, setup, keep_level=level is not None)

    def limits(self, opening: Opening, factors: Factors, *, gpu: bool = True) -> Limits:
        found = opening.opened.context.cuda_gpu() if gpu else None
        return Limits(self.limit_kb, None, factors, found, tuple(opening.tests))

    @property
    def is_budgeted(self) -> bool:
        """Layers that are assigned to devices need no resource setting."""
        has_setting = self.stats is not None or self.limit_kb is not None or self.has_setting
        return has_setting or LAYER_SETTINGS.isdisjoint(self.config)

    def without_a_file(self) -> "SessionRequest":
        """Only an ordinary session has any use for a limit with no stats file."""
        if self.stats is None and (self.limit_kb is not None or self.has_setting):
            return replace(self, graph=self.graph or "basic")
        return self
