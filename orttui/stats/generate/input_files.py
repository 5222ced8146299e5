"""Reads inputs from .npz files and from ONNX test-data folders."""

import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from orttui.model.errors import OrttuiError
from orttui.system.files import read_bytes

Feed = dict[str, NDArray[Any]]


def _npz(path: Path) -> Feed:
    try:
        with numpy.load(path, allow_pickle=False) as arrays:
            return dict(arrays)
    except OSError as error:
        raise OrttuiError(f"{path}: cannot read it: {error.strerror or error}") from error
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise OrttuiError(f"{path}: this is not an .npz file of plain arrays, named as the inputs.") from error


def _test_data_set(folder: Path, names: Sequence[str]) -> Feed:
    feed = {}
    for path in folder.glob("input_*.pb"):
        try:
            tensor = TensorProto.FromString(read_bytes(path))
            number = int(re.sub(r"\D", "", path.stem))
            name = tensor.name if tensor.name in names or number >= len(names) else names[number]
            feed[name] = numpy_helper.to_array(tensor, str(folder))
        except (DecodeError, ValueError, TypeError, KeyError) as error:
            raise OrttuiError(f"{path}: this is not an ONNX tensor.") from error
    return feed


def read_feeds(path: Path, names: Sequence[str]) -> list[Feed]:
    """One feed for each run. `names` are the model's inputs, for tensors that are only numbered."""
    if not path.is_dir():
        return [_npz(path)]
    folders = (path, *sorted(path.glob("test_data_set_*")))
    if feeds := [feed for folder in folders if (feed := _test_data_set(folder, names))]:
        return feeds
    raise OrttuiError(f"{path}: it holds no input_N.pb file, and no test_data_set_N folder with one.")
