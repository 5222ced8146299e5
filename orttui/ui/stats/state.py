"""What the panel has open, and what the user has chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orttui.stats import wording
from orttui.stats.comparison import Comparison
from orttui.stats.options import Options
from orttui.stats.values import Check, Limits
from orttui.stats.wording import Line


@dataclass
class PanelState:
    model: Path | None = None
    stats: Path | None = None
    level: str = "raw"
    options: Options = field(default_factory=Options)
    limits: Limits = field(default_factory=Limits)
    comparison: Comparison | None = None
    error: str = ""
    """Why the model is not open."""
    prefers_file: bool = True
    busy: Sequence[str] = ()
    notice: Line | None = None

    @property
    def shows_file(self) -> bool:
        return self.prefers_file and self.comparison is not None and self.comparison.file is not None

    @property
    def shown(self) -> Check | None:
        if self.comparison is None:
            return None
        return self.comparison.file if self.shows_file else self.comparison.regenerated

    def findings(self, most: int | None) -> Iterator[Line]:
        if (comparison := self.comparison) is None or (check := self.shown) is None:
            return
        yield from self._about(comparison, check, most)
        yield from wording.certainty(check, check.ledger.place(None))

    def details(self, most: int) -> Iterator[Line]:
        if (comparison := self.comparison) is None or (check := self.shown) is None:
            return
        yield Line(f"{check.plan.model.name}: {wording.source_of(check.plan)}.")
        yield wording.headline(check)
        yield from wording.prediction(check, self.limits)
        yield Line("")
        for margin in self.limits.margins(check.ledger, check.file_bytes):
            yield Line(f"{margin.standing.symbol} {margin.name}: {margin.sentence}.", wording.TONES[margin.standing])
        yield Line("")
        yield from self._about(comparison, check, most)

    def _about(self, comparison: Comparison, check: Check, most: int | None) -> Iterator[Line]:
        if self.shows_file:
            yield from wording.findings(check, comparison.fit, most)
        else:
            yield from wording.generation(comparison.generated, check, comparison.saved_as, self.limits)
