"""The panel's forms, and the files that it offers."""

import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.text import one_line
from orttui.stats.candidates import Candidate
from orttui.stats.check.thresholds import MAX_FACTOR, Factors
from orttui.stats.generate.recipe import MAX_NODE_BYTES, MODES, GivenInputs, Recipe, parse_inputs
from orttui.stats.runtime.worker import typed_python
from orttui.stats.session import LEVELS, SETTING_NAME, SessionSetup, parse_config, parse_dims, parse_limit
from orttui.system.programs import join_command, split_command
from orttui.ui.dialogs.form import Choice, Field, Text, Toggle, Values, whole_number
from orttui.ui.looks import Piece
from orttui.ui.stats.state import PanelState


class StatsOptions(NamedTuple):
    recipe: Recipe
    setup: SessionSetup
    factors: Factors
    python: Path | None


def typed_path(text: str) -> Path:
    """As pasted from a shell or a file manager."""
    return Path(os.path.expanduser(text.strip().strip("'\"")))  # noqa: PTH111 - Path's raises on ~nobody


def named_path(text: str) -> Path:
    if not text:
        raise ValueError("give a path")
    return typed_path(text)


def file_choices(candidates: Iterable[Candidate]) -> list[tuple[Piece, Path]]:
    return [((candidate.label, ""), candidate.path) for candidate in candidates]


def typed_file(text: str) -> list[tuple[Piece, Path]]:
    is_path = os.path.isfile(typed_path(text)) or os.path.isabs(typed_path(text))  # noqa: PTH113, PTH117 - never raise
    return [((f"open {text}", "note"), typed_path(text))] if is_path else []


def size_field(label: str, size_kb: int | None) -> Text:
    def parse(text: str) -> int | None:
        return parse_limit(text) if text else None

    return Text(label, "" if size_kb is None else str(size_kb), "4G, 600M, or KiB; empty: the GPU's free memory", parse)


def memory_fields(state: PanelState, missing: Sequence[str], symbols: Container[str]) -> dict[str, Field]:
    """One for each dimension or input that has a size or needs one, then the memory."""
    given = state.recipe.inputs.words()
    sizes = dict(word.rsplit("=", 1) for word in (*given["dim"], *given["shape"]))
    fields: dict[str, Field] = {}
    for name in dict.fromkeys([*sizes, *missing]):
        kind, hint = ("dims", "the largest that you will use") if name in symbols else ("shapes", "a shape, like 2x16")
        fields[f"{kind} {name}"] = Text(one_line(name), sizes.get(name, ""), hint)
    return fields | {"memory": size_field("GPU memory", state.limits.memory_kb)}


def read_memory(values: Values) -> tuple[GivenInputs, int | None]:
    words: dict[str, list[str]] = {"dims": [], "shapes": []}
    for field, text in values.items():
        if text and field != "memory":
            kind, name = field.split(" ", 1)
            words[kind].append(f"{name}={text}")
    return parse_inputs(shapes=words["shapes"], dims=words["dims"]), values["memory"]


def _factor(label: str, value: float | None) -> Text:
    def parse(text: str) -> float | None:
        if text and not (text.replace(".", "", 1).isdecimal() and 0 < float(text) <= MAX_FACTOR):
            raise ValueError("it must be a number above 0, such as 0.5")
        return float(text) if text else None

    return Text(label, f"{value:g}" if value else "", "times the total; empty: only the tests' limits", parse)


def _words(label: str, words: Sequence[str], hint: str, check: Callable[[list[str]], object]) -> Text:
    def parse(text: str) -> list[str]:
        check(found := split_command(text))
        return found

    return Text(label, join_command(words), hint, parse)


def _pairs(values: Mapping[str, object]) -> list[str]:
    return [f"{name}={value}" for name, value in values.items()]


def option_fields(state: PanelState) -> dict[str, Field]:
    recipe, setup, factors = state.recipe, state.setup, state.limits.factors
    words = recipe.used_inputs.words()
    node_bytes = recipe.node_bytes if recipe.exact_bytes and recipe.mode == "uniform" else None
    return {
        "mode": Choice("Mode", recipe.mode, MODES),
        "node_bytes": whole_number("uniform: bytes a node", node_bytes, 1, MAX_NODE_BYTES, "empty: to suit the tests"),
        "dims": _words("Dimensions", words["dim"], "batch_size=2 sequence_length=512", parse_dims),
        "shapes": _words(
            "Shapes", words["shape"], "input_ids=2x16 mask=2x16", lambda words: parse_inputs(shapes=words)
        ),
        "files": _words("Input files", words["inputs"], "inputs.npz or a test-data folder", list),
        "values": _words("measured: values", words["value"], "max_length=20", lambda words: parse_inputs(values=words)),
        "fill": Toggle("measured: estimate gaps", recipe.fill and recipe.mode == "measured"),
        "level": Choice("Graph", setup.level, LEVELS),
        "free_dims": _words("Session: free dims", _pairs(setup.free_dims), "batch_size=1", parse_dims),
        "config": _words("Session: config", _pairs(setup.config), "KEY=VALUE KEY=VALUE", parse_config),
        "python": Text("Python", str(state.python or ""), "this build's onnxruntime, else the bundled one"),
        "large": _factor("A limit that fits", factors.large),
        "offload": _factor("A limit that offloads", factors.offload),
    }


def read_options(values: Values) -> StatsOptions:
    inputs = parse_inputs(map(typed_path, values["files"]), values["shapes"], values["dims"], values["values"])
    config = parse_config(values["config"])
    if SETTING_NAME in config:
        raise OrttuiError(f"The panel makes {SETTING_NAME} from your limit and your stats file.")
    return StatsOptions(
        Recipe().changed(values["mode"], values["node_bytes"], inputs, values["fill"]),
        SessionSetup(values["level"], config, parse_dims(values["free_dims"])),
        Factors(values["large"], values["offload"]),
        typed_python(values["python"]) if values["python"] else None,
    )


def with_next_mode(recipe: Recipe) -> Recipe:
    return replace(recipe, mode=MODES[(MODES.index(recipe.mode) + 1) % len(MODES)])
