"""The one sentence that says how things stand, and what to do next."""

from typing import Literal, NamedTuple

from orttui.model.text import count, one_line, some_names
from orttui.stats.check.check import Check
from orttui.stats.check.thresholds import Fit, Limits, Margin, Safety
from orttui.stats.report.wording import TONES, Line, headline, short_bytes, verdict

NextStep = Literal["rewrite", "write", "tests", "memory", "copy", "details"]


class Answer(NamedTuple):
    """Both front ends lead with it. The panel adds the key of the next step."""

    line: Line
    next_step: NextStep


def _about_tests(margins: list[Margin], *, own_stats: bool) -> Answer:
    if unsafe := [margin for margin in margins if margin.standing is not Safety.HOLDS]:
        worst = next((margin for margin in unsafe if margin.standing is Safety.FAILS), unsafe[0])
        return Answer(verdict(worst), "details" if own_stats else "write")
    how = ": they make their own stats and read no file" if own_stats else " with these stats"
    return Answer(Line(f"✓ The partitioning tests hold{how}.", "good"), "tests")


def _about_fit(check: Check, fit: Fit, margin: Margin) -> Line:
    whole, memory = f"The whole model, with a peak of {short_bytes(fit.whole)},", short_bytes(fit.memory)
    if fit.limit_kb is None:
        return Line(f"✓ {whole} fits in {memory}; leave the setting out, as any limit leaves nodes on the CPU.", "good")
    if fit.whole > fit.memory:
        kept = f"{fit.placement.cuda_nodes:,} of {count(check.ledger.candidates, 'node')}"
        advice = f"a limit of {fit.limit_kb:,} KiB keeps the most on CUDA, {kept}"
        return Line(f"✗ {whole} does not fit in {memory}; {fit.placement.fatal or advice}.", "bad")
    if offloaded := margin.placement.offloaded:
        cut = f"as onnxruntime's limit, that size would offload {count(offloaded, 'node')}"
        return Line(f"! {whole} fits in {memory}, but {cut}: give it {fit.limit_kb:,} KiB.", "warn")
    if margin.standing in (Safety.FAILS, Safety.UNPROVEN):
        return verdict(margin)
    return Line(f"{margin.standing.symbol} {whole} fits in {memory}.", TONES[margin.standing])


def answer(check: Check, limits: Limits) -> Answer:
    margins, placement, lifetimes = limits.shown(check), limits.place(check), check.lifetimes
    tests = limits.tests_for(check.plan)
    own_stats = bool(tests) and not any(test.stats for test in tests)
    if not (check.sound or own_stats):
        return Answer(headline(check), "rewrite" if check.file.problems else "write")
    if tests:
        return _about_tests([margin for margin in margins if margin.test], own_stats=own_stats)
    fit = limits.fit(check)
    # The limit in force comes last, and the sentence about the fit speaks for it.
    for margin in margins[:-1] if fit else margins:
        if margin.standing is Safety.FAILS and not lifetimes.missing:
            return Answer(verdict(margin), "details")
    if fit:
        return Answer(_about_fit(check, fit, margins[-1]), "copy")
    if lifetimes.missing:
        return Answer(
            Line(f"? The peak is unknown without sizes for {some_names(lifetimes.missing)}.", "warn"), "memory"
        )
    if (peak := check.peak(placement)).bytes is None:
        return Answer(Line(f"? The peak is unknown, as {one_line(peak.unknown)}.", "warn"), "details")
    if not margins:
        size = short_bytes((lifetimes.without_the_setting or peak).bytes or 0)
        return Answer(Line(f"At its peak this session holds {size} of GPU memory."), "memory")
    kept = f"{placement.cuda_nodes:,} of {count(check.ledger.candidates, 'node')}"
    return Answer(Line(f"This limit keeps {kept} on CUDA, with a peak of {short_bytes(peak.bytes)}."), "copy")
