"""How stats are made, and the comment in which a generated file remembers it."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, unquote

from orttui.model.errors import OrttuiError
from orttui.stats.session import LEVELS, SessionSetup, named_values, parse_config, parse_dims
from orttui.system.files import encoding_of, read_bytes

MODES = ("uniform", "estimate", "measured")
NODE_BYTES = 1024
MAX_NODE_BYTES = 2**40
_SHAPE = r"[\[(]?(?:\d{1,12}(?:\s*[x,]\s*\d{1,12})*,?)?[\])]?"
_ORIGIN = re.compile(r"(?:^|\r)[^\w\r\n]*# ?orttui: ([^\r\n,;\t\"]*)", re.MULTILINE)


@dataclass(frozen=True)
class GivenInputs:
    """What the user says about a model's inputs."""

    files: tuple[Path, ...] = ()
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.files or self.shapes or self.dims or self.values)

    def words(self) -> dict[str, list[str]]:
        """As typed, by the name of the option."""
        return {
            "inputs": list(map(str, self.files)),
            "shape": [f"{name}={'x'.join(map(str, shape))}" for name, shape in self.shapes.items()],
            "dim": [f"{name}={size}" for name, size in self.dims.items()],
            "value": [f"{name}={json.dumps(value, separators=(',', ':'))}" for name, value in self.values.items()],
        }

    def over(self, recorded: "GivenInputs") -> "GivenInputs":
        """Changes recorded inputs name by name. Sizes that are now given in another way replace the recorded ones."""
        if not (self.files or self.shapes or self.dims):
            return replace(recorded, values={**recorded.values, **self.values})
        return GivenInputs(
            self.files,
            {**recorded.shapes, **self.shapes} if self.shapes else {},
            {**recorded.dims, **self.dims} if self.dims else {},
            self.values if self.files else {**recorded.values, **self.values},
        )


def _value(text: str) -> object:
    for spelling in (text, f"[{text}]", text.lower()):
        try:
            return json.loads(spelling)
        except (ValueError, RecursionError):
            continue
    return text


def parse_inputs(
    files: Iterable[Path] = (), shapes: Iterable[str] = (), dims: Iterable[str] = (), values: Iterable[str] = ()
) -> GivenInputs:
    typed_shapes = named_values(shapes, _SHAPE, "input_ids=2x16")
    typed_values = named_values(values, r".+?", "max_length=20 or ids=[[1,2,3]]")
    return GivenInputs(
        tuple(files),
        {name: tuple(map(int, re.findall(r"\d+", shape))) for name, shape in typed_shapes.items()},
        parse_dims(dims),
        {name: _value(value) for name, value in typed_values.items()},
    )


@dataclass(frozen=True)
class Recipe:
    mode: str = "uniform"
    node_bytes: int = NODE_BYTES
    inputs: GivenInputs = field(default_factory=GivenInputs)
    fill: bool = False
    """Gives the nodes that a measured run did not reach their estimate."""
    exact_bytes: bool = False
    """The user chose `node_bytes`, so it stays even where a test needs another."""

    def changed(self, mode: str | None, node_bytes: int | None, inputs: GivenInputs, fill: bool) -> "Recipe":
        """With the options that the user gives. One that the mode would not use is refused."""
        mode = mode or self.mode
        if mode != "uniform" and node_bytes is not None:
            raise OrttuiError(f"Bytes a node (--node-bytes) need the mode uniform, not {mode}.")
        if mode != "measured" and (inputs.values or fill):
            raise OrttuiError(f"Values and filling (--value, --fill) need the mode measured, not {mode}.")
        if mode == "uniform" and inputs:
            raise OrttuiError("Inputs and shapes (--inputs, --shape, --dim) need the mode estimate or measured.")
        exact = self.exact_bytes or node_bytes is not None
        return Recipe(mode, node_bytes or self.node_bytes, inputs.over(self.inputs), fill or self.fill, exact)

    @property
    def used_inputs(self) -> GivenInputs:
        """The others are kept for a change of mode."""
        if self.mode == "uniform":
            return GivenInputs()
        return self.inputs if self.mode == "measured" else replace(self.inputs, values={})


@dataclass(frozen=True)
class Origin:
    recipe: Recipe
    setup: SessionSetup
    version: str
    made_up: tuple[str, ...] = ()
    """Sizes that nobody gave. They are made up anew each time."""
    unsized: int = 0
    """The nodes whose outputs an estimate counted as 0."""

    def comment(self, model: Path) -> str:
        """One line without commas or quotes, so that it survives a spreadsheet. Paths start at the model."""
        recipe, setup = self.recipe, self.setup
        words = {"mode": [recipe.mode], "graph": [setup.level], "onnxruntime": [self.version]}
        words |= recipe.used_inputs.words()
        words |= {
            "inputs": [_relative(path, model.parent) for path in recipe.used_inputs.files],
            "node-bytes": [str(recipe.node_bytes)] if recipe.mode == "uniform" else [],
            "fill": ["yes"] if recipe.fill and recipe.mode == "measured" else [],
            "free-dim": [f"{name}={size}" for name, size in setup.free_dims.items()],
            "session-config": [f"{key}={value}" for key, value in setup.config.items()],
            "made-up": list(self.made_up),
            "unsized": [str(self.unsized)] if self.unsized else [],
        }
        pairs = (f"{name}={value}" for name, values in words.items() for value in values)
        return "# orttui: " + " ".join(quote(pair, "=/[]():+*", errors="surrogateescape") for pair in pairs)

    def facts(self) -> Iterator[str]:
        yield from (self.recipe.mode, f"{self.setup.level} graph", f"onnxruntime {self.version}")
        yield from (word for words in self.recipe.inputs.words().values() for word in words)
        yield from (f"{name}={value}" for name, value in {**self.setup.free_dims, **self.setup.config}.items())
        yield from (f"{word} (made up)" for word in self.made_up)


def _relative(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.absolute().as_posix()


def parse_origin(data: bytes, model: Path) -> Origin | None:
    """None for a file that has no such comment. A damaged one is an error."""
    text = data.decode(encoding_of(data), "replace")
    if "orttui: " not in text or not (match := _ORIGIN.search(text)):
        return None
    words = defaultdict(list)
    for word in match[1].split():
        name, _, value = unquote(word, errors="surrogateescape").partition("=")
        words[name].append(value)
    mode, level, node_bytes, unsized = ("".join(words[name]) for name in ("mode", "graph", "node-bytes", "unsized"))
    are_numbers = all(re.fullmatch(r"([1-9][0-9]{0,12})?", number) for number in (node_bytes, unsized))
    if mode not in MODES or level not in LEVELS or not are_numbers:
        raise OrttuiError("its mode, its graph or its numbers make no sense")
    files = (model.parent / name for name in words["inputs"])
    inputs = parse_inputs(files, words["shape"], words["dim"], words["value"])
    return Origin(
        Recipe(mode, int(node_bytes or NODE_BYTES), inputs, bool(words["fill"])),
        SessionSetup(level, parse_config(words["session-config"]), parse_dims(words["free-dim"])),
        "".join(words["onnxruntime"]),
        tuple(words["made-up"]),
        int(unsized or 0),
    )


def origin_of(stats: Path | None, model: Path) -> Origin | None:
    """None also for a file that is absent or damaged: checking it says so."""
    try:
        return parse_origin(read_bytes(stats), model) if stats and os.path.isfile(stats) else None  # noqa: PTH113
    except OrttuiError:
        return None
