"""Options for regenerated stats, from the text of a form."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.stats.generate.inputs import parse_inputs
from orttui.stats.open_model import MAX_NODE_BYTES, MODES, NODE_BYTES, Recipe
from orttui.stats.setting import MAX_LIMIT_KB
from orttui.stats.thresholds import MAX_FACTOR, Factors
from orttui.system.programs import split_command

FIELDS = {
    "mode": ("Mode", ", ".join(MODES)),
    "node_bytes": ("uniform: bytes a node", str(NODE_BYTES)),
    "large": ("LargeLimit factor", f"{Factors().large:g}"),
    "offload": ("CPUOffloaded factor", f"{Factors().offload:g}"),
    "files": ("measured: input files", "inputs.npz or a test-data folder"),
    "shapes": ("measured: shapes", "input_ids=2x16 mask=2x16"),
    "dims": ("measured: dimensions", "batch_size=2"),
    "values": ("measured: values", "max_length=20"),
    "fill": ("measured: fill gaps", "no; yes estimates the nodes that do not run"),
    "python": ("Python", "this build's onnxruntime, else the bundled one"),
}
"""The label and the hint of each."""


@dataclass(frozen=True)
class Options:
    recipe: Recipe = field(default_factory=Recipe)
    factors: Factors = field(default_factory=Factors)
    python: Path | None = None
    typed: Mapping[str, str] = field(default_factory=dict)

    def with_next_mode(self) -> "Options":
        mode = MODES[(MODES.index(self.recipe.mode) + 1) % len(MODES)]
        return replace(self, recipe=replace(self.recipe, mode=mode), typed={**self.typed, "mode": mode})


def _whole_number(text: str, what: str, least: int, most: int) -> int:
    if re.fullmatch(r"[0-9]{1,20}|[0-9]{1,3}([,_ ][0-9]{3}){1,6}", text):
        number = int(re.sub(r"\D", "", text))
        if least <= number <= most:
            return number
    raise OrttuiError(f"{what}: {text!r} is not a whole number from {least} to {most:,}.")


def parse_limit(text: str) -> int | None:
    return _whole_number(text, "The limit in KiB", 0, MAX_LIMIT_KB) if text else None


def _factor(text: str, default: float) -> float:
    if text and not (re.fullmatch(r"[0-9]*\.?[0-9]+", text) and 0 < float(text) <= MAX_FACTOR):
        raise OrttuiError(f"The factor {text!r} is not a number above 0, such as 0.5.")
    return float(text or default)


def _path(text: str) -> Path:
    return Path(os.path.expanduser(text))  # noqa: PTH111 - Path's raises on ~nobody


def parse_options(typed: Mapping[str, str]) -> Options:
    text = {name: typed.get(name, "").strip() for name in FIELDS}
    if (mode := text["mode"].lower() or MODES[0]) not in MODES:
        raise OrttuiError(f"The mode is one of {', '.join(MODES)}.")
    if text["fill"].lower() not in ("", "yes", "y", "no", "n"):
        raise OrttuiError("Fill gaps is yes or no.")
    try:
        files, *named = (split_command(text[name]) for name in ("files", "shapes", "dims", "values"))
    except ValueError as error:
        raise OrttuiError(f"The inputs cannot be split into words: {error}.") from error
    node_bytes = _whole_number(text["node_bytes"] or str(NODE_BYTES), "Bytes a node", 1, MAX_NODE_BYTES)
    return Options(
        Recipe(mode, node_bytes, parse_inputs(map(_path, files), *named), text["fill"].lower().startswith("y")),
        Factors(_factor(text["large"], Factors().large), _factor(text["offload"], Factors().offload)),
        _path(text["python"]) if text["python"] else None,
        text,
    )
