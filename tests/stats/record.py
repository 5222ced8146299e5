"""Records what a real CUDA provider does with the tests' own models.

`python -m tests.stats.record [PYTHON]` writes `recordings/VERSION.json` for the onnxruntime of that Python.
"""

import json
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orttui.stats.check.check import Check
from orttui.stats.context import StatsContext
from orttui.stats.file.rows import render
from orttui.stats.file.stats_file import parse_stats
from orttui.stats.open_model import OpenModel
from orttui.stats.partition.releases import Release
from orttui.stats.session import LAYER_SETTING_NAME, SessionSetup
from tests.stats import models

FOLDER = Path(__file__).with_name("recordings")
BY_NAME = "gpu(layers.0/, layers.1/); cpu(layers., lm_head, mask/Gather, mask/Shape)"


class Case(NamedTuple):
    model: str
    limit_kb: int | None
    level: str = "raw"
    has_file: bool = True
    config: tuple[tuple[str, str], ...] = ()
    free_dims: tuple[tuple[str, int], ...] = ()

    @property
    def setup(self) -> SessionSetup:
        return SessionSetup(self.level, dict(self.config), dict(self.free_dims), budgeted=self.limit_kb is not None)

    def check(self, model: OpenModel) -> Check:
        """Costs follow from the keys, and every seventh node or so has no row."""
        if not self.has_file:
            return model.check(None)
        numbers = {node.key: zlib.crc32(node.key.encode()) for node in model.plan.nodes}
        rows = {key: (number % 9000, 0, 0, number % 20000) for key, number in numbers.items() if number % 7}
        return Check(model.plan, parse_stats(Path("stats.csv"), render(rows)))


def cases(release: Release, *, optimised: bool) -> Iterator[Case]:
    limits = {"encoder": (150, 9999), "decoder": (120, 9999), "branches": (10, 45, 100), "recurrent": (25, 9999)}
    for model, limits_kb in limits.items():
        yield from (Case(model, limit_kb) for limit_kb in limits_kb)
        if release.estimates_without_a_file:
            yield Case(model, 60, has_file=False)
        if optimised:
            yield from (Case(model, limit_kb, "basic") for limit_kb in limits_kb)
    yield Case("decoder", None, config=((LAYER_SETTING_NAME, BY_NAME),))
    yield Case("decoder", 100, config=((LAYER_SETTING_NAME, BY_NAME),))
    if optimised:
        sizes = (("batch", 2), ("sequence", 8))
        yield from (Case("encoder", 80, "basic", has_file, free_dims=sizes) for has_file in (True, False))
        yield Case("encoder", 150, "basic", config=(("optimization.disable_specified_optimizers", "ConstantFolding"),))


def record(python: Path | None, folder: Path) -> None:
    lines, context = [], StatsContext(python=python)
    names = ("encoder", "decoder", "branches", "recurrent")
    raw = {name: OpenModel(context, getattr(models, name)(folder / f"{name}.onnx"), SessionSetup()) for name in names}
    release = raw["encoder"].plan.release
    for case in cases(release, optimised=python is None):
        model = raw[case.model].reopened(case.setup)
        result = model.verify(case.check(model), case.limit_kb)
        assert result.status in ("verified", "differs"), result.reason
        real = {
            "cuda": [name or op_type for name, op_type, provider in result.assigned if provider.startswith("CUDA")],
            "costs": [step.cost for step in result.log.steps],
            "copies": result.log.copies,
            "allocated": result.log.allocated,
        }
        lines.append(json.dumps({"case": case} | real, separators=(",", ":")))
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{release.version}.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]) if sys.argv[1:] else None, Path(scratch))
