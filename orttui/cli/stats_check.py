"""`orttui stats check`."""

from pathlib import Path

import click

from orttui.cli import stats_options as options
from orttui.cli.output import print_json, say
from orttui.cli.stats_output import show_check, write_file
from orttui.stats.context import context_at
from orttui.stats.documents import check_document, placement_document
from orttui.stats.open_model import OpenModel
from orttui.stats.values import Expect, Factors, Limits, collector_paused


@click.command()
@click.argument("model", type=options.FILE)
@click.argument("stats", type=options.FILE)
@click.option("--limit-kb", type=options.LIMIT, help="The limit in KiB. Default: the GPU's free memory.")
@click.option(
    "--expect",
    type=click.Choice([expect.value for expect in Expect]),
    help="What the limit should do. Default: fits, but offloads at the test's 5000.",
)
@click.option("--rewrite", is_flag=True, help="Rewrite STATS so that onnxruntime reads it as meant.")
@click.option("--carry-over", is_flag=True, help="Rewrite STATS with the costs of likely renames moved.")
@click.option("--all-levels", is_flag=True, help="Try other optimisation levels even on a large model.")
@options.factor_options
@options.common_options
@options.yes_option
@options.verbose_option
@click.pass_context
@collector_paused()
def check(
    ctx: click.Context,
    model: Path,
    stats: Path,
    limit_kb: int | None,
    expect: str | None,
    rewrite: bool,
    carry_over: bool,
    all_levels: bool,
    large_factor: float,
    offload_factor: float,
    graph: str,
    python: Path | None,
    build: Path | None,
    as_json: bool,
    yes: bool,
    verbose: bool,
) -> None:
    """Find stale keys and predict placement. Exits 1 when STATS is stale or misread."""
    context = context_at(build, python)
    opened = OpenModel(context, model, graph)
    result = opened.check(stats)
    if rewrite or carry_over:
        write_file(stats, result.rewritten(carry_over=carry_over), yes=yes)
        result = opened.check(stats)
    fit = opened.find_level(result, at_any_cost=all_levels)
    factors = Factors(large_factor, offload_factor)
    limits = Limits(limit_kb, Expect(expect) if expect else None, factors, context.cuda_gpu())
    if as_json:
        nodes = {"placement": placement_document(result, limits)} if verbose else {}
        print_json(check_document(result, fit, limits) | nodes)
    else:
        show_check(result, fit, limits, None if verbose else options.LIST_LENGTH)
        if not result.sound:
            say()
        if result.file.problems:
            say("Add --rewrite for a clean file that onnxruntime reads as meant.")
        if result.renames:
            say("Add --carry-over to move the costs of the likely renames to their new keys.")
        if result.stale:
            say(f"For a new file: orttui stats generate MODEL --graph {graph} --mode measured -o STATS")
    if not result.sound:
        ctx.exit(1)
