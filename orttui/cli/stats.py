"""`orttui stats`: generate, check and verify the node stats of resource-aware partitioning."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from orttui.cli import stats_options as options
from orttui.cli.output import print_json, remark, say
from orttui.cli.stats_options import SessionRequest
from orttui.cli.stats_output import show, show_check, show_warnings, write_file
from orttui.model.text import one_line
from orttui.stats.check.check import Check
from orttui.stats.check.groups import by_layer, by_operator, count_layers, layers_within, limit_for_layers
from orttui.stats.check.staleness import LevelFit
from orttui.stats.check.thresholds import Factors
from orttui.stats.check.verify import Status
from orttui.stats.checkout import Expect
from orttui.stats.file.saving import save_temporary
from orttui.stats.generate.recipe import MAX_NODE_BYTES, MODES, origin_of, parse_inputs
from orttui.stats.open_model import collector_paused
from orttui.stats.report import documents, wording
from orttui.stats.report.answer import answer
from orttui.stats.report.snippets import LANGUAGES, snippet
from orttui.stats.report.wording import Line
from orttui.stats.session import KIB, SETTING_NAME, setting_value

_LIST_LENGTH = 8


@click.group()
def stats() -> None:
    """Generate, check and verify node stats for CUDA partitioning."""


@stats.command()
@click.argument("model", type=options.FILE)
@click.option("-o", "--output", type=options.FILE, help="The file to write. Default: a new temporary one.")
@click.option(
    "--mode",
    type=click.Choice(MODES),
    help="Where costs come from. Default: as -o records, else uniform for a test's model and estimate for any other.",
)
@click.option("--node-bytes", type=click.IntRange(1, MAX_NODE_BYTES), help="uniform: each node's cost.")
@click.option("--inputs", type=options.FILE, multiple=True, help="An .npz file or a test-data folder.")
@options.size_options
@click.option("--value", multiple=True, metavar="NAME=V", help="measured: an input's value, or a JSON list.")
@click.option("--fill", is_flag=True, help="measured: estimate the nodes that the run does not reach.")
@click.option("--check", "then_check", is_flag=True, help="Show the margins. Without -o, keep no file.")
@options.factor_options
@options.session_options
@options.yes_option
@click.pass_context
@collector_paused()
def generate(ctx: click.Context, /, model: Path, output: Path | None, then_check: bool, **given: Any) -> None:
    """Write a stats file with the keys that MODEL has now."""
    request = SessionRequest.read(model, output, given)
    if request.has_setting:
        raise click.UsageError(f"generate prints {SETTING_NAME}: give it --limit and -o instead.")
    origin = origin_of(output, model)
    inputs = parse_inputs(given["inputs"], given["shape"], given["dim"], given["value"])
    opening = request.open()
    mode = given["mode"] or ("uniform" if given["node_bytes"] and not origin else None)
    opened, recipe = opening.opened, opening.recipe.changed(mode, given["node_bytes"], inputs, given["fill"])
    factors = Factors(given["large_factor"], given["offload_factor"])
    limits, warnings = request.limits(opening, factors, gpu=then_check), opening.warnings
    if origin and not given["as_json"]:
        say(f"Starting from how the file was made: {one_line(', '.join(origin.facts()), 400)}.", "dim")
    generated = opened.generate(recipe, limits.tests_for(opened.plan))
    path, backup, failing = output, None, []
    if output:
        write = opened.plan_write(output, generated.content, limits)
        backup = write_file(write, yes=given["yes"])
        failing = [*write.warnings, *(wording.verdict(margin).text[2:] for margin in write.failing)]
    elif not then_check:
        path = save_temporary(model, generated.content)
    result = opened.check_generated(generated)
    if given["as_json"]:
        checked = {"check": documents.check_document(result, LevelFit(), limits)} if then_check else {}
        print_json(documents.generate_document(generated, path, backup, limits, [*warnings, *failing]) | checked)
    else:
        show(wording.generation(result, generated, path, limits))
        show_warnings(warnings)
        if then_check:
            say()
            show_check(result, LevelFit(), limits, [], _LIST_LENGTH)
    if then_check and not result.sound:
        ctx.exit(1)


@stats.command()
@click.argument("model", type=options.FILE)
@click.argument("stats", type=options.FILE, required=False)
@click.option(
    "--expect", type=click.Choice([choice.value for choice in Expect]), help="Exit 1 unless the limit does this."
)
@click.option("--strict", is_flag=True, help="Exit 1 unless every threshold that applies holds.")
@click.option("--by", type=click.Choice(["layer", "op"]), help="Add the cost of each layer, or of each operator.")
@click.option("--layers", type=click.IntRange(0), help="Take the limit that puts the first N layers on the GPU.")
@click.option("--rewrite", is_flag=True, help="Rewrite STATS so that onnxruntime reads it as meant.")
@click.option("--carry-over", is_flag=True, help="Rewrite STATS with the costs of likely renames moved.")
@click.option("--all-levels", is_flag=True, help="Try other optimisation levels even on a large model.")
@click.option("--snippet", type=click.Choice(LANGUAGES), help="Print only the code that opens this session.")
@options.memory_option
@options.size_options
@options.factor_options
@options.session_options
@options.yes_option
@options.verbose_option
@click.pass_context
@collector_paused()
def check(
    ctx: click.Context, /, model: Path, stats: Path | None, by: str | None, layers: int | None, **given: Any
) -> None:
    """Find stale keys, and predict placement and peak memory. Without STATS, the costs are onnxruntime's own estimate.

    The default limit is the GPU's free memory. Exits 1 when STATS is stale or misread.
    """
    request = SessionRequest.read(model, stats, given).without_a_file()
    stats, rewrite = request.stats, given["rewrite"] or given["carry_over"]
    if rewrite and stats is None:
        raise click.UsageError("--rewrite and --carry-over need STATS.")
    if layers is not None and (request.limit_kb is not None or request.has_setting):
        raise click.UsageError("--layers sets the limit, so it does not go with another one.")
    sizes = parse_inputs(shapes=given["shape"], dims=given["dim"])
    opening = request.open(budgeted=layers is not None or request.is_budgeted)
    opened = opening.opened
    result = opened.check(stats, sizes=sizes)
    if sizes:
        _ = result.lifetimes  # sizes that do not suit the model are refused before anything is printed or written
    limits, warnings = (
        request.limits(opening, Factors(given["large_factor"], given["offload_factor"])),
        opening.warnings,
    )
    limits = replace(limits, own_expect=given["expect"] and Expect(given["expect"]), memory_kb=given["memory_kb"])
    if limits.own_expect and layers is None and limits.memory_kb is None and limits.in_force(result) is None:
        raise click.UsageError("--expect needs a limit, and no GPU is visible to take one from: add --limit.")
    if rewrite and stats:
        content = result.rewritten(carry_over=given["carry_over"])
        write_file(opened.plan_write(stats, content, limits), yes=given["yes"])
        result = opened.check(stats, sizes=sizes)
    fit = opened.find_level(result, at_any_cost=given["all_levels"])

    in_layers = by_layer(result.ledger) if by == "layer" or layers is not None else []
    if layers is not None:
        limit_kb = limit_for_layers(in_layers, layers)
        expect = Expect.FITS if limit_kb >= result.ledger.smallest_limit_kb else Expect.OFFLOADS
        limits = replace(limits, own_kb=limit_kb, own_expect=limits.own_expect or expect)
    placement = limits.place(result)
    if layers is None and count_layers(in_layers) and placement.cuts and placement.limit is not None:
        layers = layers_within(in_layers, placement.limit // KIB)
    assignment = "" if layers is None else opened.assign_layers(in_layers, layers)
    groups = by_operator(result.ledger) if by == "op" else in_layers
    code = given["snippet"] and snippet(given["snippet"], result, limits)

    if given["as_json"]:
        document = documents.check_document(result, fit, limits, warnings) | documents.groups_document(
            groups, placement
        )
        document["layer_assignment"] = documents.assignment_document(assignment)
        document |= {"snippet": code} if code else {}
        print_json(document | ({"placement": documents.placement_document(result, limits)} if given["verbose"] else {}))
    elif code:
        for line in dict.fromkeys([answer(result, limits).line, wording.headline(result)]):
            remark(line.text)
        click.echo(code)
    else:
        show_check(result, fit, limits, warnings, None if given["verbose"] else _LIST_LENGTH)
        if by:
            show([Line(""), *wording.group_table(groups, placement)])
        if (best := limits.fit(result)) and best.limit_kb not in (None, placement.limit_kb):
            show([Line(""), Line(f"To keep the most on CUDA, {SETTING_NAME}:")])
            show([Line(f"    {setting_value(best.limit_kb, stats)}")])
        elif layers is not None:
            show([Line(""), Line(f"{SETTING_NAME}:"), Line(f"    {setting_value(placement.limit_kb, stats)}")])
            show(wording.layer_assignment(assignment))
        show(Line(advice) for advice in _advice(result, opening.is_for_tests, request.graph))
    if not limits.accept(result, expected=bool(given["expect"]), strict=given["strict"]):
        ctx.exit(1)


def _advice(result: Check, is_for_tests: bool, graph: str | None) -> list[str]:
    advice = []
    if result.file.problems:
        advice.append("Add --rewrite for a clean file that onnxruntime reads as meant.")
    if result.renames:
        advice.append("Add --carry-over to move the costs of the likely renames to their new keys.")
    if result.stale or result.light_rows:
        level, mode = result.plan.level, ""
        if not is_for_tests:
            level = graph or "basic"
            mode = " --mode estimate" if result.invented else "" if result.origin else " --mode measured"
        advice.append(f"For a new file: orttui stats generate MODEL --graph {level}{mode} -o STATS")
    return ["", *advice] if advice else []


@stats.command()
@click.argument("model", type=options.FILE)
@click.argument("stats", type=options.FILE, required=False)
@options.size_options
@options.session_options
@options.verbose_option
@click.pass_context
def verify(ctx: click.Context, /, model: Path, stats: Path | None, **given: Any) -> None:
    """Open a real CUDA session, hold it against the prediction, and measure its peak.

    Exits 1 when it differs or STATS is stale, and 2 when there is no usable CUDA provider.
    """
    request = SessionRequest.read(model, stats, given).without_a_file()
    has_limit = request.limit_kb is not None
    if not has_limit and (request.stats or request.has_setting):
        raise click.UsageError("Give the limit to verify: --limit.")
    sizes = parse_inputs(shapes=given["shape"], dims=given["dim"])
    opened = request.open(budgeted=has_limit).opened
    result = opened.verify(opened.check(request.stats, sizes=sizes), request.limit_kb)
    if given["as_json"]:
        print_json(documents.verify_document(result))
    else:
        show(wording.verification(result, None if given["verbose"] else _LIST_LENGTH))
    if result.status is Status.UNAVAILABLE:
        ctx.exit(2)
    if result.status is not Status.VERIFIED or not result.check.sound:
        ctx.exit(1)
