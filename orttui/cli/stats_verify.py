"""`orttui stats verify`."""

from pathlib import Path

import click

from orttui.cli import stats_options as options
from orttui.cli.output import print_json
from orttui.cli.stats_output import show
from orttui.stats import wording
from orttui.stats.context import context_at
from orttui.stats.documents import verify_document
from orttui.stats.open_model import OpenModel
from orttui.stats.values import Status


@click.command()
@click.argument("model", type=options.FILE)
@click.argument("stats", type=options.FILE)
@click.option("--limit-kb", type=options.LIMIT, required=True, help="The limit in KiB.")
@options.common_options
@options.verbose_option
@click.pass_context
def verify(
    ctx: click.Context,
    model: Path,
    stats: Path,
    limit_kb: int,
    graph: str,
    python: Path | None,
    build: Path | None,
    as_json: bool,
    verbose: bool,
) -> None:
    """Open a real CUDA session and hold it against the prediction.

    Exits 1 when it differs or STATS is stale, and 2 when there is no usable CUDA provider.
    """
    opened = OpenModel(context_at(build, python), model, graph)
    check = opened.check(stats)
    result = opened.verify(check, limit_kb)
    if as_json:
        print_json(verify_document(result, check))
    else:
        show(wording.verification(result, None if verbose else options.LIST_LENGTH))
        show([*wording.certainty(check, result.placement), wording.headline(check)])
    if result.status is Status.UNAVAILABLE:
        ctx.exit(2)
    if result.status is not Status.VERIFIED or not check.sound:
        ctx.exit(1)
