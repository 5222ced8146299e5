"""What both front ends say about a check, new stats and a verification."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from orttui.model.text import count, one_line
from orttui.stats.check import Check, key_warnings
from orttui.stats.generate.generated import Generated
from orttui.stats.level_fit import LevelFit
from orttui.stats.partition.placement import Placement
from orttui.stats.partition.plan import Plan
from orttui.stats.setting import SETTING_NAME, path_warnings, setting_value
from orttui.stats.thresholds import FIXED_OFFLOAD_KB, OWN_LIMIT, Limits, Margin, Standing
from orttui.stats.verify import Status, Verification

Tone = Literal["plain", "good", "warning", "bad", "muted"]
TEST_MODEL = "tiny_gpt2_beamsearch.onnx"
"""The model of ONNX Runtime's own partitioning tests."""
TONES: dict[Standing, Tone] = {Standing.HOLDS: "good", Standing.FRAGILE: "warning", Standing.FAILS: "bad"}


class Line(NamedTuple):
    text: str
    tone: Tone = "plain"


def signed_percent(margin: Margin) -> str:
    if margin.percent is None:
        return "n/a"
    if abs(margin.percent) >= 999.5:
        return ">999%" if margin.percent > 0 else "<-999%"
    return f"{margin.percent:+.{1 if abs(margin.percent) < 99.95 else 0}f}%"


def _listed(items: Sequence[str], most: int | None, tone: Tone = "muted") -> Iterator[Line]:
    yield from (Line(f"    {one_line(item)}", tone) for item in items[:most])
    if most is not None and len(items) > most:
        yield Line(f"    and {len(items) - most:,} more", "muted")


def source_of(plan: Plan) -> str:
    return f"{plan.level} graph, {f'by {plan.runtime}' if plan.runtime else 'read from the file'}"


def headline(check: Check) -> Line:
    matched = f"{check.matched:,} of {count(len(check.plan.nodes), 'node')} matched"
    if check.stale:
        matched += f", {len(check.missing):,} missing, {count(len(check.orphans), 'orphan row')}"
    if check.file.ort_rows is None:
        return Line(f"✗ onnxruntime rejects this file; as meant, {matched}", "bad")
    if check.file.problems:
        return Line(f"✗ onnxruntime misreads this file; as meant, {matched}", "bad")
    return Line(f"✗ stale: {matched}", "bad") if check.stale else Line(f"✓ fresh: {matched}", "good")


def findings(check: Check, fit: LevelFit, most: int | None) -> Iterator[Line]:
    """`most` bounds each list."""
    if problems := check.file.problems:
        yield Line(f"✗ {count(len(problems), 'line')} that onnxruntime does not read as meant:", "bad")
        first_rejection = [problem for problem in problems if problem.kind == "rejects"][:1]
        ordered = dict.fromkeys([*first_rejection, *problems])
        yield from _listed(list(map(str, ordered)), most, "plain")
    if fit.note:
        yield Line(f"! {fit.note}", "warning") if fit.level else Line(fit.note, "muted")
    yield from (Line(f"! {warning}", "warning") for warning in check.warnings)
    if check.missing:
        yield Line(f"✗ {count(len(check.missing), 'node')} with no row, silently costing 0:", "bad")
        yield from _listed([node.key for node in check.missing], most)
    if check.orphans:
        yield Line(f"! {count(len(check.orphans), 'orphan row')} that no node looks up:", "warning")
        yield from _listed(check.orphans, most)
    if check.renames:
        yield Line(f"! {count(len(check.renames), 'likely rename')} (same name, other hash):", "warning")
        yield from _listed([f"{one.old_key} → {one.new_key}, {one.cost:,} bytes" for one in check.renames], most)


def certainty(check: Check, placement: Placement) -> Iterator[Line]:
    if guesses := check.guesses(placement):
        yield from (Line(f"? A guess, not exact: {guess}.", "warning") for guess in guesses)
    else:
        yield Line(f"Predicted for the full CUDA provider of onnxruntime {check.plan.kernels_version}.", "muted")


def prediction(check: Check, limits: Limits) -> Iterator[Line]:
    ledger = check.ledger
    placement = ledger.place(limits.in_force)
    yield Line(f"{check.file_bytes:,} bytes in the file, {ledger.needed:,} needed on CUDA.")
    if placement.limit is None:
        where = "With no limit"
    else:
        limit = f"{limits.own_kb:,} KiB" if limits.own_kb is not None else "the GPU's free memory"
        where = f"At {limit} ({placement.limit:,} bytes), margin {placement.margin:+,}"
    yield Line(f"{where}: {count(placement.cuda_nodes, 'node')} on CUDA and {placement.cpu_nodes:,} on the CPU.")
    yield Line(f"Smallest limit that offloads nothing: {ledger.smallest_limit_kb:,} KiB.")
    margins = {margin.name: margin for margin in limits.margins(ledger, check.file_bytes)}
    spoken = [margins[OWN_LIMIT]] if OWN_LIMIT in margins else []
    if check.plan.model.name == TEST_MODEL and limits.own_kb != FIXED_OFFLOAD_KB:
        spoken.append(margins[f"fixed {FIXED_OFFLOAD_KB:,} KiB"])
    for margin in spoken:
        test = "LargeLimit" if margin.expect == "fits" else "CPUOffloaded"
        subject = f"{test} at {margin.limit // 1024:,} KiB" if margin.is_test else "Your limit"
        yield Line(f"{margin.standing.symbol} {subject}: {margin.sentence}.", TONES[margin.standing])
    if check.missing:
        yield Line("Nodes with no row are not charged, so real use can pass the limit.", "muted")
    yield from certainty(check, placement)


def settings(generated: Generated, path: Path, limits: Limits) -> dict[str, str]:
    large, offload = limits.factors.limits_kb(generated.total)
    chosen = {"large": large, "offload": offload} | ({} if limits.own_kb is None else {"own": limits.own_kb})
    return {name: setting_value(limit_kb, path) for name, limit_kb in chosen.items()}


def generation_warnings(generated: Generated, path: Path | None) -> list[str]:
    plan = generated.plan
    guesses = (f"A guess: {guess}." for guess in plan.guesses)
    return [
        *generated.notes,
        *plan.warnings,
        *key_warnings(plan),
        *guesses,
        *(path_warnings(path) if path else ()),
    ]


def generation(generated: Generated, check: Check, path: Path | None, limits: Limits) -> Iterator[Line]:
    """With no path the stats served only a check."""
    plan = generated.plan
    rows = f"{count(len(generated.writable_rows), f'{generated.mode} row')}, {generated.total:,} bytes in all"
    yield Line(f"✓ {rows}{f': {path.absolute()}' if path else ''}", "good")
    yield Line(f"Keys: {source_of(plan)}.")
    if generated.runtime:
        yield Line(f"{'Measured' if generated.mode == 'measured' else 'Shapes'} by {generated.runtime}.")
    if plan.level == "raw":
        yield Line("Raw keys suit the C++ tests. A session that optimises needs the basic graph's.", "muted")
    yield from (Line(f"! {warning}", "warning") for warning in generation_warnings(generated, path))
    if path:
        yield Line(f"{SETTING_NAME}:")
        names = {
            "large": f"{limits.factors.large:g}x",
            "offload": f"{limits.factors.offload:g}x",
            "own": "yours",
        }
        for name, value in settings(generated, path, limits).items():
            placement = check.ledger.place(int(value.partition(",")[0]) * 1024)
            outcome = f"{placement.offloaded:,} offloaded" if placement.offloaded else "nothing offloaded"
            yield Line(f"  {names[name]}, {placement.cuda_nodes:,} on CUDA, {outcome}:", "muted")
            yield Line(f"    {value}")


def verification(result: Verification, most: int | None) -> Iterator[Line]:
    if result.status is Status.VERIFIED:
        yield Line(f"✓ verified: {result.reason}", "good")
    else:
        label = "differs from the prediction" if result.status is Status.DIFFERS else "not verified"
        yield Line(f"✗ {label}: {result.reason}", "bad")
    yield Line(f"Ran {result.runtime}.")
    placement = result.placement
    yield Line(f"Predicted: {count(placement.cuda_nodes, 'node')} on CUDA, {placement.cpu_nodes:,} on the CPU.")
    if result.cuda_nodes is None:
        return
    yield Line(f"Real:      {count(result.cuda_nodes, 'node')} on CUDA.")
    yield Line(f"  {'predicted':<28}{'cost':>12}{'':5} │{'logged':>7}{'cost':>12}{'consumed':>14}", "muted")
    steps = list(result.side_by_side())
    for index, (ours, real, agree) in enumerate(steps):
        if most is None or not agree or index < most or index >= len(steps) - most or not (real and real.taken):
            left = f"{one_line(ours.node.label, 27):<28}{ours.cost:>12,} {_place(ours.taken)}" if ours else ""
            right = (
                f"{real.node_index:>7}{real.cost:>12,}{real.would_consume:>14,} {_place(real.taken)}" if real else ""
            )
            yield Line(f"{'✓' if agree else '✗'} {left:<45} │{right}", "plain" if agree else "bad")
        elif index == most:
            yield Line("  … further steps that agree are left out", "muted")
    yield Line("The provider's other messages:", "muted")
    yield from _listed([line for line in result.log.lines if not line.startswith("CUDA_EP Node:")], most)


def _place(taken: bool) -> str:
    return "CUDA" if taken else "cut "
