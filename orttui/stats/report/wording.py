"""What both front ends say about a check, new stats and a verification."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from orttui.model.text import count, one_line
from orttui.stats.check.check import Check, key_warnings
from orttui.stats.check.groups import CostGroup, count_layers, layers_within
from orttui.stats.check.staleness import LevelFit, why_stale
from orttui.stats.check.thresholds import OWN_LIMIT, OWN_MEMORY, Limits, Margin, Safety
from orttui.stats.check.verify import Status, Verification
from orttui.stats.checkout import Expect
from orttui.stats.generate.generated import Generated
from orttui.stats.open_model import LayerAssignment, PlannedWrite
from orttui.stats.partition.placement import Placement
from orttui.stats.partition.plan import Plan
from orttui.stats.session import KIB, LAYER_SETTING_NAME, SETTING_NAME, path_warnings, setting_value

Tone = Literal["", "good", "warn", "bad", "dim"]
TONES: dict[Safety, Tone] = {
    Safety.HOLDS: "good",
    Safety.FRAGILE: "warn",
    Safety.UNPROVEN: "warn",
    Safety.FAILS: "bad",
}


class Line(NamedTuple):
    text: str
    tone: Tone = ""


class Unit(NamedTuple):
    """All figures of a column share one."""

    name: str
    bytes: int

    @classmethod
    def of(cls, largest: int) -> "Unit":
        power = next((power for power in range(6) if abs(largest) < 999.5 * KIB**power), 6)
        return cls(("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")[power], KIB**power)

    def figure(self, size: int) -> str:
        if self.bytes == 1 or not size:
            return str(size)
        return "<0.1" if 0 < size * 20 < self.bytes else f"{size / self.bytes:.1f}"


def short_bytes(size: int) -> str:
    unit = Unit.of(size)
    return f"{size / unit.bytes:.{int(unit.bytes > 1 and abs(size) < 99.95 * unit.bytes)}f} {unit.name}"


def tail(name: str, width: int) -> str:
    """Names of nodes differ at the end, so a long one loses its start."""
    name = one_line(name)
    return name if len(name) <= width else "…" + name[len(name) - width + 1 :]


def distance(margin: Margin) -> str:
    """From the limit, with no sign: a test may want either side. Far over the limit, a multiple says more."""
    if (percent := margin.room_percent) is None:
        return "n/a"
    if percent <= -999.5:
        times = 1 - percent / 100
        return f"{times:.0f}x over" if times < 99_999 else f"{times:.0e}x over"
    return f"{abs(percent):.{1 if abs(percent) < 99.95 else 0}f}% {'under' if percent > 0 else 'over'}"


def meaning(margin: Margin) -> str:
    """Goes after the distance."""
    if margin.room < 0 and margin.is_test and margin.standing is not Safety.FAILS:
        return ", as the test wants"
    return " it" if margin.name == OWN_MEMORY else " the limit"


def copies(number: int) -> str:
    return f"{number:,} {'copy' if number == 1 else 'copies'}"


def _listed(items: Sequence[str], most: int | None, tone: Tone = "dim") -> Iterator[Line]:
    yield from (Line(f"    {one_line(item)}", tone) for item in items[:most])
    if most is not None and len(items) > most:
        yield Line(f"    and {len(items) - most:,} more", "dim")


def source_of(plan: Plan) -> str:
    return f"{plan.level} graph, {f'by {plan.runtime}' if plan.runtime else 'read from the file'}"


def headline(check: Check) -> Line:
    if check.file.is_absent:
        return Line(f"No stats file: the costs of {count(len(check.plan.nodes), 'node')} are onnxruntime's estimate")
    matched = f"{check.matched:,} of {count(len(check.plan.nodes), 'node')} matched"
    if check.stale:
        matched += f", {len(check.missing):,} missing, {count(len(check.orphans), 'orphan row')}"
    if check.file.ort_rows is None:
        return Line(f"✗ onnxruntime rejects this file; as meant, {matched}", "bad")
    if check.file.problems:
        return Line(f"✗ onnxruntime misreads this file; as meant, {matched}", "bad")
    if check.stale:
        return Line(f"✗ stale: {matched}", "bad")
    if check.light_rows:
        return Line(f"! {matched}, but with {count(len(check.light_rows), 'row')} below the node's weights", "warn")
    return Line(f"✓ fresh: {matched}{'; the costs are invented' if check.invented else ''}", "good")


def light_rows(check: Check) -> str:
    if not (rows := check.light_rows):
        return ""
    short = sum(row.weight_bytes - row.cost for row in rows)
    return f"{count(len(rows), 'row')} below the weights that the node alone brings, by {short_bytes(short)} in all."


def findings(check: Check, fit: LevelFit, most: int | None) -> Iterator[Line]:
    """`most` bounds each list."""
    if reason := why_stale(check, fit):
        yield Line(f"Why: {reason}.")
    if problems := check.file.problems:
        yield Line(f"✗ {count(len(problems), 'line')} that onnxruntime does not read as meant:", "bad")
        first_rejection = [problem for problem in problems if problem.kind == "rejects"][:1]
        ordered = dict.fromkeys([*first_rejection, *problems])
        yield from _listed(list(map(str, ordered)), most, "")
    if fit.note:
        yield Line(f"! {fit.note}", "warn") if fit.level else Line(fit.note, "dim")
    yield from (Line(f"! {warning}", "warn") for warning in check.warnings)
    if light := check.light_rows:
        yield Line(f"! {light_rows(check)}", "warn")
        yield from _listed(
            [f"{node.label}: {cost:,} bytes for {size:,} of weights" for node, cost, size in light], most
        )
    if check.missing:
        yield Line(f"✗ {count(len(check.missing), 'node')} with no row, silently costing 0:", "bad")
        yield from _listed([node.key for node in check.missing], most)
    if check.orphans:
        yield Line(f"! {count(len(check.orphans), 'orphan row')} that no node looks up:", "warn")
        yield from _listed(check.orphans, most)
    if check.renames:
        yield Line(f"! {count(len(check.renames), 'likely rename')} (same name, other hash):", "warn")
        yield from _listed(
            [f"{rename.old_key} → {rename.new_key}, {rename.cost:,} bytes" for rename in check.renames], most
        )
    if check.origin:
        yield Line(f"Made as: {one_line(', '.join(check.origin.facts()), 400)}.", "dim")


def certainty(check: Check, placement: Placement) -> Iterator[Line]:
    release = check.plan.release
    if guesses := check.guesses(placement):
        yield from (Line(f"? A guess, not exact: {guess}.", "warn") for guess in guesses)
    else:
        yield Line(f"Predicted for the full CUDA provider of onnxruntime {release.version} ({release.source}).", "dim")
    if check.peak(placement).bytes is not None:
        yield Line("The peak is of a session that is opened as the snippet does. The CUDA context comes on top.", "dim")


def memory(check: Check, placement: Placement) -> str:
    weights, peak = f"{short_bytes(placement.weight_bytes)} of weights", check.peak(placement)
    if peak.bytes is None:
        return f"{weights}, {'invented costs' if check.invented else 'peak unknown'}"
    return f"peak {short_bytes(peak.bytes)}, with {weights}"


def _subject(margin: Margin) -> str:
    if test := margin.test:
        return f"{margin.title} ({test.place})"
    if margin.name == OWN_LIMIT and margin.is_test:
        return f"{'LargeLimit' if margin.expect is Expect.FITS else 'CPUOffloaded'} at {margin.limit // KIB:,} KiB"
    return margin.name[0].upper() + margin.name[1:]


def verdict(margin: Margin) -> Line:
    return Line(f"{margin.standing.symbol} {_subject(margin)}: {margin.sentence}.", TONES[margin.standing])


def prediction(check: Check, limits: Limits) -> Iterator[Line]:
    ledger, placement = check.ledger, limits.place(check)
    in_file = "" if check.file.is_absent else f", of {check.file_bytes:,} in the file"
    yield Line(f"onnxruntime counts {ledger.needed:,} bytes for CUDA{in_file}. That sum decides where nodes go.")
    if placement.limit is None:
        where = "With no limit"
    else:
        is_given = limits.own_kb is not None or limits.memory_kb is not None
        limit = f"{placement.limit // KIB:,} KiB" if is_given else "the GPU's free memory"
        side = "under" if ledger.needed < placement.limit else "over"
        where = f"At {limit} ({placement.limit:,} bytes) it is {abs(placement.limit - ledger.needed):,} {side}"
    yield Line(f"{where}: {count(placement.cuda_nodes, 'node')} on CUDA and {placement.cpu_nodes:,} on the CPU.")
    yield Line(f"On CUDA: {memory(check, placement)}.")
    if (unknown := check.peak(placement).unknown) and not (check.invented or limits.tests):
        yield Line(f"The peak is unknown, as {one_line(unknown)}.", "dim")
    crossing = f"{copies(placement.copies)} between CPU and GPU"
    if placement.cuts:
        index = placement.cuts[0].start
        node = f"{one_line(check.plan.nodes[index].label)} ({short_bytes(ledger.costs[index])})"
        yield Line(f"The limit is crossed at {node}: {crossing}, against {ledger.place(None).copies:,} with no cut.")
    else:
        yield Line(f"{crossing}.")
    if check.plan.setup.budgeted:
        yield Line(f"Smallest limit that offloads nothing: {ledger.smallest_limit_kb:,} KiB.")
    if check.missing:
        yield Line("Nodes with no row are not charged, so real use can pass the limit.", "dim")
    yield from certainty(check, placement)


def group_table(groups: Sequence[CostGroup], placement: Placement) -> Iterator[Line]:
    width = min(40, max((len(group.name) for group in groups), default=0))
    has_limits = any(group.limit_kb for group in groups)
    weights, cost = Unit.of(max((group.weights for group in groups), default=0)), Unit.of(placement.ledger.needed)
    header = f"{'':>3} {'':<{width}} {'on CUDA':>9} {f'weights {weights.name}':>11} {f'cost {cost.name}':>9}"
    yield Line(f"{header} {f'running {cost.name}':>11}" + (f" {'limit KiB':>11}" if has_limits else ""), "dim")
    for group in groups:
        on_cuda = f"{group.cuda_nodes(placement)}/{len(group.members)}"
        text = f"{group.layer or '':>3} {tail(group.name, width):<{width}} {on_cuda:>9}"
        text += f" {weights.figure(group.weights):>11} {cost.figure(group.cost):>9} {cost.figure(group.running):>11}"
        yield Line(text + (f" {group.limit_kb:>11,}" if has_limits else ""))
    if total := count_layers(groups):
        within = layers_within(groups, placement.limit_kb)
        yield Line("A row's limit puts it, and the rows above it, on the GPU.", "dim")
        if placement.limit is not None:
            yield Line(f"This limit puts the first {within:,} of {count(total, 'layer')} on the GPU.")


def layer_assignment(assignment: LayerAssignment | str) -> Iterator[Line]:
    if isinstance(assignment, str):
        yield Line(f"No {LAYER_SETTING_NAME}: {assignment}.", "dim")
        return
    placement = assignment.placement
    yield Line(
        f"The first {count(assignment.layers, 'layer')} by name, with no limit and no stats file: "
        f"{count(placement.cuda_nodes, 'node')} on CUDA, {short_bytes(placement.weight_bytes)} of weights, "
        f"{copies(placement.copies)}."
    )
    yield Line(f"{LAYER_SETTING_NAME}:")
    yield Line(f"    {assignment.value}")


def settings(generated: Generated, path: Path, limits: Limits) -> dict[str, str]:
    large, offload = limits.factors.limits_kb(generated.total)
    chosen = {"large": large, "offload": offload} | ({} if limits.own_kb is None else {"own": limits.own_kb})
    return {name: setting_value(limit_kb, path) for name, limit_kb in chosen.items()}


def generation_warnings(generated: Generated, path: Path | None) -> list[str]:
    plan = generated.plan
    guesses = (f"A guess: {guess}." for guess in plan.guesses)
    return [*generated.notes, *plan.warnings, *key_warnings(plan), *guesses, *(path_warnings(path) if path else ())]


def generation(check: Check, generated: Generated, path: Path | None, limits: Limits) -> Iterator[Line]:
    """With no path the stats served only a check."""
    plan, mode = generated.plan, generated.recipe.mode
    rows = f"{count(len(generated.writable_rows), f'{mode} row')}, {generated.total:,} bytes in all"
    yield Line(f"✓ {rows}{f': {path.absolute()}' if path else ''}", "good")
    if check.invented:
        yield Line("These costs are invented. They serve tests; to fit a model, estimate or measure.", "warn")
    else:
        yield Line(f"With all on CUDA: {short_bytes(check.ledger.place(None).weight_bytes)} of weights.")
    yield Line(f"Keys: {source_of(plan)}.")
    if generated.runtime:
        yield Line(f"{'Measured' if mode == 'measured' else 'Shapes'} by {generated.runtime}.")
    yield from (Line(f"! {warning}", "warn") for warning in generation_warnings(generated, path))
    if path:
        yield Line(f"{SETTING_NAME}:")
        for name, limit_kb in _offered_limits(check, limits).items():
            placement = check.ledger.place(limit_kb * KIB)
            outcome = f"{placement.offloaded:,} offloaded" if placement.offloaded else "nothing offloaded"
            yield Line(f"  {name}, {placement.cuda_nodes:,} on CUDA, {outcome}:", "dim")
            yield Line(f"    {setting_value(limit_kb, path)}")


def _offered_limits(check: Check, limits: Limits) -> dict[str, int]:
    offered = {test.name: test.limit_kb() for test in limits.tests_for(check.plan) if test.stats}
    if any(limits.factors) or (check.invented and not offered):
        names = (f"{factor:g}x" for factor in limits.factors.in_force)
        offered |= dict(zip(names, limits.factors.limits_kb(check.file_bytes), strict=True))
    if limits.own_kb is not None and limits.own_kb not in offered.values():
        offered["yours"] = limits.own_kb
    return offered or {"the smallest that takes all": check.ledger.smallest_limit_kb}


def write_review(write: PlannedWrite) -> Iterator[Line]:
    """What the user should know before agreeing."""

    def standing(margin: Margin | None) -> str:
        return f"{margin.standing.symbol} {margin.standing:<8} {distance(margin):>11}" if margin else "–"

    for margin in write.failing:
        yield Line(f"✗ After this write, {margin.title} would fail: {margin.sentence}.", "bad")
    yield from (Line(f"! {warning}", "warn") for warning in write.warnings)
    if write.margins:
        width = max(len(after.title) for _, after in write.margins)
        yield Line(f"{'threshold':<{width}}  {'before':<22}    after", "dim")
        for before, after in write.margins:
            yield Line(f"{after.title:<{width}}  {standing(before):<22}  → {standing(after)}", TONES[after.standing])
    if write.build_copy:
        yield Line(f"The build's copy is refreshed too: {write.build_copy}", "dim")


def verification(result: Verification, most: int | None) -> Iterator[Line]:
    placement = result.placement
    if result.status is Status.VERIFIED:
        yield Line(f"✓ verified: {result.reason}", "good")
    else:
        label = "differs from the prediction" if result.status is Status.DIFFERS else "not verified"
        yield Line(f"✗ {label}: {result.reason}", "bad")
    yield Line(f"Ran {result.runtime}.")
    yield Line(
        f"Predicted: {count(placement.cuda_nodes, 'node')} on CUDA, {placement.cpu_nodes:,} on the CPU, "
        f"{copies(placement.copies)}, {placement.weight_bytes:,} bytes of weights."
    )
    if result.cuda_nodes is not None:
        rest = "" if result.failure else f", {copies(result.log.copies)}, {result.log.allocated:,} bytes allocated"
        yield Line(f"Real:      {count(result.cuda_nodes, 'node')} on CUDA{rest}.")
        if placement.limit is not None and result.log.allocated > placement.limit:
            yield Line(f"! The weights alone took more than the limit of {placement.limit:,} bytes.", "warn")
        if lines := [line for line in result.log.lines if most is None or not line.startswith("CUDA_EP Node:")]:
            yield Line("The provider's log (-v shows each node):", "dim")
            yield from _listed(lines, most)
    yield from _peaks(result)
    yield from certainty(result.check, placement)
    yield headline(result.check)


def _peaks(result: Verification) -> Iterator[Line]:
    real = result.measured
    if real.bytes is None:
        yield Line(f"? The peak was not measured, as {one_line(real.unknown)}.", "warn")
        return
    estimate, in_use = result.check.peak(result.placement), short_bytes(real.in_use_bytes or 0)
    if real.provider.startswith("CUDA"):
        yield Line(f"Peak, measured:  {short_bytes(real.bytes)}, of which {in_use} were in use at once.")
    else:
        yield Line(f"Peak, measured:  {short_bytes(real.bytes)} on the CPU, for all nodes' tensors and no weights.")
    if estimate.bytes is None:
        yield Line(f"Peak, estimated: unknown, as {one_line(estimate.unknown)}.")
        return
    tensors = short_bytes(estimate.activation_bytes or 0)
    yield Line(f"Peak, estimated: {short_bytes(estimate.bytes)} on CUDA, of which {tensors} are tensors.")
    if real.provider.startswith("CUDA") and real.bytes > estimate.bytes:
        yield Line("! The estimate is too low for this model: go by the measured peak.", "warn")
