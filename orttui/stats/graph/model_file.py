"""Opens an ONNX file without its external weights, and names what is wrong with one that won't open."""

from pathlib import Path

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import ModelProto

from orttui.model.errors import OrttuiError
from orttui.system.files import read_bytes

_PROTOBUF_LIMIT = 2**31


def _read(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size >= _PROTOBUF_LIMIT:
        raise OrttuiError(f"{path}: an ONNX file cannot be 2 GiB or more. Is this the model's external data?")
    if path.exists() and not path.is_file():
        raise OrttuiError(f"{path}: this is not a regular file. Give the path of an .onnx model.")
    return read_bytes(path)


def open_model(path: Path) -> ModelProto:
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
