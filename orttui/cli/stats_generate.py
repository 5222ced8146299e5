"""`orttui stats generate`."""

from pathlib import Path

import click

from orttui.cli import stats_options as options
from orttui.cli.output import print_json, say
from orttui.cli.stats_output import show, show_check, write_file
from orttui.stats import wording
from orttui.stats.context import context_at
from orttui.stats.documents import check_document, generate_document
from orttui.stats.open_model import MAX_NODE_BYTES, MODES, NODE_BYTES, OpenModel, Recipe
from orttui.stats.values import (
    Factors,
    Inputs,
    LevelFit,
    Limits,
    collector_paused,
    parse_inputs,
    save_temporary,
)


@click.command()
@click.argument("model", type=options.FILE)
@click.option("-o", "--output", type=options.FILE, help="The file to write. Default: a new temporary one.")
@click.option("--mode", type=click.Choice(MODES), default="uniform", show_default=True, help="Where costs come from.")
@click.option(
    "--node-bytes",
    type=click.IntRange(1, MAX_NODE_BYTES),
    default=NODE_BYTES,
    help="uniform: each node's cost.",
)
@click.option("--inputs", type=options.FILE, multiple=True, help="measured: an .npz file or a test-data folder.")
@click.option("--shape", multiple=True, metavar="NAME=2x16", help="measured: an input's shape.")
@click.option("--dim", multiple=True, metavar="NAME=N", help="measured: the size of a named dimension.")
@click.option("--value", multiple=True, metavar="NAME=V", help="measured: an input's value, or a JSON list.")
@click.option("--fill", is_flag=True, help="measured: estimate the nodes that the run does not reach.")
@click.option("--limit-kb", type=options.LIMIT, help="Also print the setting for this limit.")
@click.option("--check", "then_check", is_flag=True, help="Show the margins. Without -o, keep no file.")
@options.factor_options
@options.common_options
@options.yes_option
@click.pass_context
@collector_paused()
def generate(
    ctx: click.Context,
    model: Path,
    output: Path | None,
    mode: str,
    node_bytes: int,
    inputs: tuple[Path, ...],
    shape: tuple[str, ...],
    dim: tuple[str, ...],
    value: tuple[str, ...],
    fill: bool,
    limit_kb: int | None,
    then_check: bool,
    large_factor: float,
    offload_factor: float,
    graph: str,
    python: Path | None,
    build: Path | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Write a stats file with the keys that MODEL has now."""
    recipe = Recipe(mode, node_bytes, parse_inputs(inputs, shape, dim, value), fill)
    if mode != "measured" and (fill or recipe.inputs != Inputs()):
        raise click.UsageError("--inputs, --shape, --dim, --value and --fill need --mode measured.")
    if mode != "uniform" and node_bytes != NODE_BYTES:
        raise click.UsageError("--node-bytes needs --mode uniform.")
    context = context_at(build, python)
    opened = OpenModel(context, model, graph)
    generated = opened.generate(recipe)
    path, backup = output, None
    if output:
        backup = write_file(output, generated.content, yes=yes)
    elif not then_check:
        path = save_temporary(model, generated.content)
    result = opened.check_generated(generated)
    limits = Limits(limit_kb, None, Factors(large_factor, offload_factor), context.cuda_gpu() if then_check else None)
    if as_json:
        checked = {"check": check_document(result, LevelFit(), limits)} if then_check else {}
        print_json(generate_document(generated, path, backup, limits) | checked)
    else:
        show(wording.generation(generated, result, path, limits))
        if then_check:
            say()
            show_check(result, LevelFit(), limits, options.LIST_LENGTH)
    if then_check and not result.sound:
        ctx.exit(1)
