"""What the user says about a model's inputs."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from orttui.model.errors import OrttuiError


@dataclass(frozen=True)
class Inputs:
    files: tuple[Path, ...] = ()
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    dims: Mapping[str, int] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)


def _pairs(items: Iterable[str], pattern: str, example: str) -> Iterable[tuple[str, str]]:
    for item in items:
        name, _, value = item.rpartition("=")
        if not name or not re.fullmatch(pattern, value.strip()):
            raise OrttuiError(f"{item!r}: write it like {example}")
        yield name.strip(), value.strip()


def _value(text: str) -> object:
    for spelling in (text, f"[{text}]", text.lower()):
        try:
            return json.loads(spelling)
        except (ValueError, RecursionError):
            continue
    return text


def parse_inputs(
    files: Iterable[Path] = (),
    shapes: Iterable[str] = (),
    dims: Iterable[str] = (),
    values: Iterable[str] = (),
) -> Inputs:
    shape_pattern = r"[\[(]?(\d{1,12}(\s*[x,]\s*\d{1,12})*,?)?[\])]?"
    return Inputs(
        tuple(files),
        {
            name: tuple(map(int, re.findall(r"\d+", shape)))
            for name, shape in _pairs(shapes, shape_pattern, "input_ids=2x16")
        },
        {name: int(size) for name, size in _pairs(dims, r"\d{1,12}", "batch_size=2")},
        {name: _value(value) for name, value in _pairs(values, r".+", "max_length=20 or ids=[[1,2,3]]")},
    )
