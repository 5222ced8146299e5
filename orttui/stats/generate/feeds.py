"""A shape and a value for each input of a model: given by the user, or else made up."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray
from onnx import ValueInfoProto, helper

from orttui.model.errors import OrttuiError, near_matches
from orttui.model.text import some_names
from orttui.stats.generate.input_files import Feed, read_feeds
from orttui.stats.generate.recipe import GivenInputs
from orttui.stats.graph.model import Model
from orttui.stats.graph.tensors import type_name

HOW_TO_GIVE = "Give an .npz file or a test-data folder (--inputs), or shapes and values (--shape, --dim, --value)."
_GENERATORS = {"BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"}
# The search that ONNX Runtime measured its own stats file with.
_SEARCH_BATCH, _SEARCH_PROMPT, _NEW_TOKENS, _BEAMS = 3, 12, 8, 4
_SEQUENCE = 4
_ZERO_FILLED = ("type_ids", "segment", "position", "use_cache")
Shape = tuple[int, ...]


class InputSizes(NamedTuple):
    shapes: dict[str, Shape]
    dims: dict[str, int]


def _describe(value: ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    dims = [dim.dim_param or (str(dim.dim_value) if dim.dim_value > 0 else "?") for dim in tensor.shape.dim]
    shape = f"[{', '.join(dims)}]" if tensor.HasField("shape") else " of unknown shape"
    return f"{value.name} ({type_name(value.type)}{shape})"


def describe_inputs(values: Iterable[ValueInfoProto]) -> str:
    """A decoder has two cache inputs a layer: one stands for all that differ only in a number."""
    kinds: dict[str, list[str]] = {}
    for described in map(_describe, values):
        name, _, rest = described.partition(" (")
        kinds.setdefault(re.sub(r"\d+|key\b|value\b", "", name) + rest, []).append(described)
    return some_names([first + (f" and {len(others)} like it" if others else "") for first, *others in kinds.values()])


def _is_total(symbol: str) -> bool:
    """The length of the cache and the new tokens together, as in `past_sequence_length + 1`."""
    return symbol.startswith("total") or (symbol.startswith("past") and "+" in symbol)


def _is_past(symbol: str) -> bool:
    return symbol.startswith("past") and not _is_total(symbol)


def _is_length(symbol: str) -> bool:
    return ("seq" in symbol or "len" in symbol) and not _is_past(symbol) and not _is_total(symbol)


class FeedMaker:
    def __init__(self, model: Model, given: GivenInputs, free_dims: Mapping[str, int]) -> None:
        self._model, self._given, self._free_dims = model, given, free_dims
        self._declared = {value.name: value for value in model.proto.graph.input}
        self.required = [
            value
            for name, value in self._declared.items()
            if name in model.graph.inputs and not value.type.HasField("optional_type")
        ]
        self.symbols = model.input_symbols
        self._generates = any(node.op_type in _GENERATORS for node in model.graph.nodes)
        self.made_up: dict[str, None] = {}
        """Each size and number that nobody gave, as `name=value`."""

    def notes(self) -> Iterator[str]:
        if self.made_up:
            yield f"The costs hold for made-up inputs: {', '.join(self.made_up)}."

    def sizes(self) -> list[InputSizes]:
        """One for each run with other shapes."""
        return list({repr(sizes): sizes for sizes in map(self._sizes, self._given_feeds())}.values())

    def feeds(self) -> list[Feed]:
        return [self._complete(feed) for feed in self._given_feeds()]

    def _refusal(self, cause: str) -> OrttuiError:
        return OrttuiError(f"{self._model.path}: {cause}")

    def _given_feeds(self) -> list[Feed]:
        given, names = self._given, [name for name in self._declared if name in self._model.graph.inputs]
        feeds = [feed for path in given.files for feed in read_feeds(path, names)] or [{}]
        from_files = {name for feed in feeds for name in feed}
        for kind, used, known in (
            ("input", {*given.shapes, *given.values, *from_files}, set(self._declared)),
            ("dimension", set(given.dims), self.symbols),
        ):
            for name in used - known:
                hint = near_matches(name, known) or f" It has: {', '.join(sorted(known)[:12]) or 'none'}."
                raise self._refusal(f"it has no {kind} {name!r}.{hint}")
        for name in from_files & given.values.keys():
            raise self._refusal(f"the input {name} is given twice: in a file, and as a value.")
        lists = {name: value for name, value in given.values.items() if isinstance(value, list)}
        arrays = {name: self._array(name, value, given.shapes.get(name)) for name, value in lists.items()}
        return [feed | arrays for feed in feeds]

    def _sizes(self, feed: Feed) -> InputSizes:
        """Refuses sizes that contradict each other or the model."""
        shapes = dict(self._given.shapes)
        for name, array in feed.items():
            if shapes.setdefault(name, array.shape) != array.shape:
                raise self._refusal(f"the input {name} is given the shape {shapes[name]}, but has {array.shape}.")
        claims = [(name, size, "as a free dimension") for name, size in self._free_dims.items()]
        claims += [(name, size, "as a dimension") for name, size in self._given.dims.items()]
        for name, shape in shapes.items():
            tensor = self._declared[name].type.tensor_type
            pairs = list(zip(tensor.shape.dim, shape, strict=False))
            other_rank = tensor.HasField("shape") and len(tensor.shape.dim) != len(shape)
            if other_rank or any(0 < dim.dim_value != size for dim, size in pairs):
                raise self._refusal(
                    f"the shape {list(shape)} does not suit the input {_describe(self._declared[name])}."
                )
            claims += [(dim.dim_param, size, f"in {name}") for dim, size in pairs if dim.dim_param]
        dims: dict[str, int] = {}
        sources: dict[str, str] = {}
        for symbol, size, source in claims:
            first = sources.setdefault(symbol, source)
            # Real inputs may differ where an exporter has used one name twice.
            in_files = first[3:] in feed and source[3:] in feed
            if dims.setdefault(symbol, size) != size and not in_files:
                raise self._refusal(f"{symbol} is given as {dims[symbol]} {first}, but as {size} {source}.")
        self._make_up_dims(dims, [value for value in self.required if value.name not in shapes])
        for value in self.required:
            if value.name not in shapes and value.type.tensor_type.HasField("shape"):
                declared = value.type.tensor_type.shape.dim
                shape = tuple(dim.dim_value if dim.dim_value > 0 else dims.get(dim.dim_param, 1) for dim in declared)
                shapes[value.name] = shape
                if any(dim.dim_value <= 0 and not dim.dim_param for dim in declared):
                    self.made_up[f"{value.name}={'x'.join(map(str, shape))}"] = None
        return InputSizes(shapes, dims)

    def _make_up_dims(self, dims: dict[str, int], values: list[ValueInfoProto]) -> None:
        """A decoder starts with an empty cache, and its mask covers the cache and the new tokens."""
        known = {symbol.lower(): size for symbol, size in dims.items()}
        length, past, total = (
            next((size for symbol, size in known.items() if test(symbol)), None)
            for test in (_is_length, _is_past, _is_total)
        )
        if length is None:
            length = _SEARCH_PROMPT if self._generates else _SEQUENCE
            length = length if total is None else max(1, total - (past or 0))
        if past is None:
            past = 0 if total is None else max(0, total - length)
        for value in values:
            declared = value.type.tensor_type.shape.dim
            for axis, dim in enumerate(declared):
                if not dim.dim_param or dim.dim_param in dims:
                    continue
                symbol, size = dim.dim_param.lower(), 1
                if axis == len(declared) - 1 and value.name in self._head_sizes:
                    dims[dim.dim_param] = self._head_sizes[value.name]
                    continue
                if "batch" in symbol:
                    size = _SEARCH_BATCH if self._generates else 1
                elif _is_total(symbol):
                    size = past + length
                elif _is_past(symbol):
                    size = past
                elif _is_length(symbol):
                    size = length
                dims[dim.dim_param] = size
                self.made_up[f"{dim.dim_param}={size}"] = None

    @cached_property
    def _head_sizes(self) -> dict[str, int]:
        """The last dimension of each cache input, which some exporters only name."""
        shapes = {value.name: value.type.tensor_type.shape.dim for value in self._model.proto.graph.value_info}
        shapes |= {name: value.type.tensor_type.shape.dim for name, value in self._declared.items()}
        sizes: dict[str, int] = {}
        for node in self._model.graph.nodes:
            if node.op_type == "GroupQueryAttention" and node.inputs[4:] and (query := shapes.get(node.inputs[0])):
                heads = node.number("num_heads") + (0 if node.inputs[1] else 2 * node.number("kv_num_heads"))
                if heads > 0 and query[-1].dim_value > 0:
                    sizes |= dict.fromkeys(node.inputs[3:5], query[-1].dim_value // heads)
        return sizes

    def _complete(self, feed: Feed) -> Feed:
        shapes, values = self._sizes(feed).shapes, self._given.values
        for name in values.keys() - feed.keys():
            feed[name] = self._array(name, values[name], shapes.get(name))
        names = dict.fromkeys([*self._given.shapes, *(value.name for value in self.required)])
        wanted = [self._declared[name] for name in names if name not in feed]
        if needed := [value for value in wanted if value.name not in shapes or not _can_make_up(value)]:
            listed = describe_inputs(needed)
            raise self._refusal(f"these inputs are needed and can't be made up: {listed}. {HOW_TO_GIVE}")
        for name in sorted((value.name for value in wanted), key=lambda name: name == "max_length"):
            array = feed[name] = self._array(name, self._filler(name, feed), shapes[name])
            if array.size == 1 and array.ndim < 2 and array.dtype.kind in "iu":
                self.made_up[f"{name}={array.item()}"] = None
        return feed

    def _filler(self, name: str, feed: Feed) -> object:
        if name == "max_length":
            prompts = [array.shape[1] for array in feed.values() if array.ndim == 2 and array.dtype.kind == "i"]
            return next(iter(prompts), _SEARCH_PROMPT) + _NEW_TOKENS
        if name == "num_beams":
            return _BEAMS
        return 0 if any(word in name for word in _ZERO_FILLED) else 1

    def _array(self, name: str, value: object, shape: Shape | None) -> NDArray[Any]:
        declared = self._declared[name]
        kind = declared.type.optional_type.elem_type if declared.type.HasField("optional_type") else declared.type
        try:
            dtype = helper.tensor_dtype_to_np_dtype(kind.tensor_type.elem_type)
            array = numpy.array(value, dtype=str if dtype.kind == "O" else dtype)
            if shape is None:
                return array.reshape((1,) * (len(kind.tensor_type.shape.dim) - array.ndim) + array.shape)
            # A view: the array is only filled in as it is written out.
            return array.reshape(shape) if array.size == math.prod(shape) else numpy.broadcast_to(array, shape)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise self._refusal(f"{value!r} does not suit the input {_describe(declared)}.") from error


def _can_make_up(value: ValueInfoProto) -> bool:
    return bool(re.fullmatch(r"float|double|float16|bool|string|u?int(8|16|32|64)", type_name(value.type)))
