"""A value for each input of a model: given by the user, or else made up."""

import math
from collections.abc import Mapping
from typing import Any

import numpy
from numpy.typing import NDArray
from onnx import ValueInfoProto, helper

from orttui.model.errors import OrttuiError, near_matches
from orttui.stats.generate.input_files import Feed, read_feeds
from orttui.stats.generate.inputs import Inputs
from orttui.stats.graph.model import Model
from orttui.stats.graph.tensors import type_name

HOW_TO_GIVE = "Give an .npz file or a test-data folder (--inputs), or shapes and values (--shape, --dim, --value)."
_GENERATORS = {"BeamSearch", "GreedySearch", "Sampling", "WhisperBeamSearch"}
# The search that ONNX Runtime measured its own stats file with.
_SEARCH_BATCH, _SEARCH_PROMPT, _NEW_TOKENS, _BEAMS = 3, 12, 8, 4
_SEQUENCE = 4


def describe(value: ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    dims = [dim.dim_param or (str(dim.dim_value) if dim.dim_value > 0 else "?") for dim in tensor.shape.dim]
    shape = f"[{', '.join(dims)}]" if tensor.HasField("shape") else " of unknown shape"
    return f"{value.name} ({type_name(value.type)}{shape})"


class FeedMaker:
    def __init__(self, model: Model, given: Inputs) -> None:
        self._model, self._given = model, given
        self._declared = {value.name: value for value in model.proto.graph.input}
        self.required = [
            value
            for name, value in self._declared.items()
            if name in model.graph.inputs and not value.type.HasField("optional_type")
        ]
        self._generates = any(node.op_type in _GENERATORS for node in model.graph.nodes)
        self.made_up: dict[str, str] = {}
        """What each made-up input was."""

    def feeds(self) -> list[Feed]:
        names = [name for name in self._declared if name in self._model.graph.inputs]
        feeds = [feed for path in self._given.files for feed in read_feeds(path, names)]
        symbols = {dim.dim_param for value in self._declared.values() for dim in value.type.tensor_type.shape.dim}
        named = [*self._given.shapes, *self._given.values, *(name for feed in feeds for name in feed)]
        for kind, used, known in (
            ("input", named, set(self._declared)),
            ("dimension", self._given.dims, symbols - {""}),
        ):
            for name in set(used) - known:
                hint = near_matches(name, known) or f" It has: {', '.join(sorted(known)) or 'none'}."
                raise OrttuiError(f"{self._model.path}: it has no {kind} {name!r}.{hint}")
        return [self._complete(feed) for feed in feeds or [{}]]

    def _complete(self, feed: Feed) -> Feed:
        shapes = {name: array.shape for name, array in feed.items()} | dict(self._given.shapes)
        for name, value in self._given.values.items():
            feed[name] = self._array(self._declared[name], value, shapes.get(name), self._given.dims)
            shapes[name] = feed[name].shape
        dims = {
            dim.dim_param: size
            for name, shape in shapes.items()
            for dim, size in zip(self._declared[name].type.tensor_type.shape.dim, shape, strict=False)
        } | dict(self._given.dims)
        dims.pop("", None)
        wanted = [self._declared[name] for name in self._given.shapes] + self.required
        wanted = list({value.name: value for value in wanted if value.name not in feed}.values())
        if needed := [value for value in wanted if not _can_make_up(value, value.name in shapes)]:
            listed = ", ".join(map(describe, needed))
            raise OrttuiError(
                f"{self._model.path}: these inputs are needed and can't be made up: {listed}. {HOW_TO_GIVE}"
            )
        for declared in sorted(wanted, key=lambda value: value.name == "max_length"):
            array = feed[declared.name] = self._array(
                declared, self._filler(declared, feed), shapes.get(declared.name), dims
            )
            is_one_number = array.size == 1 and array.ndim < 2 and array.dtype.kind in "iu"
            self.made_up[declared.name] = str(array.item()) if is_one_number else f"[{'x'.join(map(str, array.shape))}]"
        return feed

    def _filler(self, declared: ValueInfoProto, feed: Feed) -> object:
        if declared.name == "max_length":
            prompts = [array.shape[1] for array in feed.values() if array.ndim == 2 and array.dtype.kind == "i"]
            return next(iter(prompts), _SEARCH_PROMPT) + _NEW_TOKENS
        if declared.name == "num_beams":
            return _BEAMS
        return 0 if any(word in declared.name for word in ("type_ids", "segment", "position")) else 1

    def _size(self, symbol: str) -> int:
        if "batch" in symbol:
            return _SEARCH_BATCH if self._generates else 1
        if symbol.startswith("past"):
            return 0
        if "seq" in symbol or "len" in symbol:
            return _SEARCH_PROMPT if self._generates else _SEQUENCE
        return 1

    def _array(
        self, declared: ValueInfoProto, value: object, shape: tuple[int, ...] | None, dims: Mapping[str, int]
    ) -> NDArray[Any]:
        tensor = (
            declared.type.optional_type.elem_type if declared.type.HasField("optional_type") else declared.type
        ).tensor_type
        try:
            dtype = helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            array = numpy.array(value, dtype=str if dtype.kind == "O" else dtype)
            if shape is None and array.ndim:
                return array.reshape((1,) * (len(tensor.shape.dim) - array.ndim) + array.shape)
            if shape is None:
                shape = tuple(
                    dim.dim_value if dim.dim_value > 0 else dims.get(dim.dim_param, self._size(dim.dim_param.lower()))
                    for dim in tensor.shape.dim
                )
            # A view: the array is only filled in as it is written out.
            return array.reshape(shape) if array.size == math.prod(shape) else numpy.broadcast_to(array, shape)
        except (ValueError, TypeError, KeyError, OverflowError) as error:
            raise OrttuiError(f"{self._model.path}: {value!r} does not suit the input {describe(declared)}.") from error


def _can_make_up(value: ValueInfoProto, has_shape: bool) -> bool:
    kind = type_name(value.type)
    in_numpy = kind in ("float", "double", "float16", "bool", "string") or kind.endswith(
        ("int8", "int16", "int32", "int64")
    )
    return in_numpy and (has_shape or value.type.tensor_type.HasField("shape"))
