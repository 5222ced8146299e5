"""Operator signatures and kernels, as listed by each release of onnxruntime-gpu.

operators.json is derived from ONNX Runtime, copyright (c) Microsoft Corporation, under the MIT License.
"""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Formal(NamedTuple):
    name: str
    variable: str
    """The type variable, such as T."""
    only_type: str
    mixed: bool
    """A variadic whose arguments may differ in type."""


class Kernel(NamedTuple):
    types: Mapping[str, frozenset[str]]
    cpu_inputs: Sequence[int]
    cpu_outputs: Sequence[int]


class Operator(NamedTuple):
    inputs: Sequence[Formal]
    outputs: Sequence[Formal]
    cuda: Sequence[Kernel]
    cpu: Sequence[Kernel]


@cache
def _table() -> Any:
    return json.loads(files(__package__).joinpath("operators.json").read_bytes())


def listed_versions() -> list[str]:
    """The newest first."""
    return list(_table()["releases"])


@cache
def _operators(version: str) -> dict[str, dict[str, Any]]:
    """The table holds the newest release in full, and what differs in each older one."""
    operators: dict[str, dict[str, Any]] = {}
    for listed, changes in _table()["releases"].items():
        for name, entries in changes.items():
            operators[name] = {since: listed for since, listed in (operators.get(name, {}) | entries).items() if listed}
        if listed == version:
            break
    return operators


@cache
def newest_opset(version: str) -> int:
    return max(int(since) for name, entries in _operators(version).items() if name[0] == ":" for since in entries)


def _formal(described: str) -> Formal:
    name, variable, only = described.split(":")
    return Formal(name, variable, only.rstrip("*"), only.endswith("*"))


def _kernel(types: dict[str, int], reads: Sequence[int] = (), writes: Sequence[int] = ()) -> Kernel:
    type_sets = _table()["type_sets"]
    return Kernel({name: frozenset(type_sets[index].split()) for name, index in types.items()}, reads, writes)


@cache
def find_operator(version: str, domain: str, op_type: str, opset: int | None) -> Operator | None:
    """With no opset the newest version, as ONNX Runtime takes for a domain that is not imported."""
    versions = _operators(version).get(f"{domain}:{op_type}", {})
    since = max((int(version) for version in versions if opset is None or int(version) <= opset), default=None)
    if since is None:
        return None
    inputs, outputs, cuda, cpu = versions[str(since)]
    return Operator(
        list(map(_formal, inputs)),
        list(map(_formal, outputs)),
        [_kernel(*kernel) for kernel in cuda],
        [_kernel(types) for types in cpu],
    )


def find_kernel(
    operator: Operator, kernels: Sequence[Kernel], inputs: Sequence[str | None], outputs: Sequence[str | None]
) -> tuple[Kernel | None, bool]:
    """The kernel for these types (None: argument left out), and whether an unknown type decided it."""
    # The first argument that is present speaks for its type variable.
    bound: dict[str, str] = {}
    arguments = [*zip(operator.inputs, inputs, strict=False), *zip(operator.outputs, outputs, strict=False)]
    for formal, actual in arguments:
        if actual is not None:
            bound.setdefault(formal.variable, actual)
            bound.setdefault(formal.name, actual)
    for kernel in kernels:
        asked = [(bound[name], allowed) for name, allowed in kernel.types.items() if name in bound]
        if all(not actual or actual in allowed for actual, allowed in asked):
            return kernel, not all(actual for actual, _ in asked)
    return None, False
