"""A model at one optimisation level. Its file is opened without the external weights."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto, TensorProto

from orttui.model.errors import OrttuiError
from orttui.stats.graph.graph import Graph, read_graph
from orttui.stats.graph.order import CycleError, topological_order
from orttui.system.files import read_bytes

_PROTOBUF_LIMIT = 2**31


@dataclass(eq=False)
class Model:
    path: Path
    proto: ModelProto
    graph: Graph
    guesses: list[str] = field(default_factory=list)
    """Why this may not be the graph that the partitioner sees."""
    runtime: str = ""
    """The onnxruntime that optimised it."""
    optimiser_version: str = ""

    @cached_property
    def opsets(self) -> dict[str, int]:
        return {"" if opset.domain == "ai.onnx" else opset.domain: opset.version for opset in self.proto.opset_import}

    @cached_property
    def local_functions(self) -> set[tuple[str, str]]:
        return {(function.domain, function.name) for function in self.proto.functions}

    @cached_property
    def input_symbols(self) -> set[str]:
        """The names of its inputs' free dimensions."""
        return {dim.dim_param for value in self.proto.graph.input for dim in value.type.tensor_type.shape.dim} - {""}

    @cached_property
    def external_files(self) -> list[str]:
        """The files that hold its weights, relative to the model."""
        tensors = []
        for _, graph in self.graph.bottom_up():
            tensors += [
                *graph.proto.initializer,
                *(attribute.t for node in graph.constants for attribute in node.proto.attribute),
            ]
        entries = (
            entry
            for tensor in tensors
            if tensor.data_location == TensorProto.EXTERNAL
            for entry in tensor.external_data
        )
        return sorted({str(entry.value) for entry in entries if entry.key == "location"})

    def missing_files(self) -> list[str]:
        return [name for name in self.external_files if not (self.path.parent / name).is_file()]

    def require_weights(self) -> None:
        if missing := self.missing_files():
            raise OrttuiError(
                f"{self.path}: its external data file {missing[0]} is missing, and onnxruntime needs it. "
                "Only the raw graph's uniform stats, estimate and check work without the weights."
            )


def _read(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size >= _PROTOBUF_LIMIT:
        raise OrttuiError(f"{path}: an ONNX file cannot be 2 GiB or more. Is this the model's external data?")
    if path.exists() and not path.is_file():
        raise OrttuiError(f"{path}: this is not a regular file. Give the path of an .onnx model.")
    return read_bytes(path)


def read_proto(path: Path) -> ModelProto:
    data = _read(path)
    if not data:
        raise OrttuiError(f"{path}: the file is empty.")
    if data.startswith(b"version https://git-lfs"):
        raise OrttuiError(f"{path}: this is a Git LFS pointer, not the model. Run `git lfs pull`.")
    if data[4:8] == b"ORTM" or path.suffix == ".ort":
        raise OrttuiError(
            f"{path}: this is an ORT format (.ort) model, which is not partitioned by node stats. "
            "Give the .onnx file that it was converted from."
        )
    try:
        model: ModelProto = ModelProto.FromString(data)
    except (DecodeError, RecursionError) as error:
        if "depth" in str(error).lower() or isinstance(error, RecursionError):
            raise OrttuiError(f"{path}: its subgraphs are nested too deeply for protobuf to read.") from error
        raise OrttuiError(f"{path}: this is not an ONNX model, or it is truncated or corrupt.") from error
    if not model.HasField("graph"):
        raise OrttuiError(f"{path}: it holds no graph: this is not an ONNX model, or it is truncated.")
    if not model.opset_import:
        raise OrttuiError(f"{path}: it imports no opset, so onnxruntime would refuse it. Is it truncated?")
    return model


def load_model(path: Path) -> Model:
    proto = read_proto(path)
    model = Model(path, proto, read_graph(proto.graph))
    try:
        for _, graph in model.graph.bottom_up():
            graph.order = topological_order(graph.nodes)
    except CycleError as error:
        raise OrttuiError(f"{path}: the graph has a cycle, at or after node {error}.") from error
    if model.graph.outer_names:
        name = min(model.graph.outer_names)
        model.guesses.append(f"nothing produces the value {name}, so onnxruntime would refuse this model")
    return model
