"""Writes orttui's table of operators and kernels from onnxruntime-gpu's own listing.

`python -m tests.stats.cuda_oracle.kernel_table [FOLDER...]` takes the installed release, and an older one from each
folder that `pip install --no-deps --target FOLDER onnxruntime-gpu==VERSION` has filled.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.stats.cuda_oracle import stand_in

TABLE = Path(__file__).resolve().parents[3] / "orttui" / "stats" / "partition" / "operators.json"
CREDIT = "Derived from ONNX Runtime, copyright (c) Microsoft Corporation, under the MIT License."
# Slots of the C API's function tables, which only ever grow at the end.
GET_EP_API, INPUT_MEMORY, OUTPUT_MEMORY = 317, 38, 39
OPEN_ENDED = 2**31 - 1


def memory_readers(package: Path):
    """The Python package does not say which arguments a kernel keeps on the CPU; the C API does."""
    table = ctypes.POINTER(ctypes.c_void_p)
    library = ctypes.CDLL(str(next(package.glob("libonnxruntime.so.*"))))
    library.OrtGetApiBase.restype = table
    api = ctypes.CFUNCTYPE(table, ctypes.c_uint32)(library.OrtGetApiBase()[0])(24)
    ep_api = ctypes.CFUNCTYPE(table)(api[GET_EP_API])()
    reader = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.POINTER(ctypes.c_int))
    return reader(ep_api[INPUT_MEMORY]), reader(ep_api[OUTPUT_MEMORY])


def on_cpu(read, kernel) -> list[int]:
    native = ctypes.c_void_p.from_address(id(kernel) + object.__basicsize__)
    memory = ctypes.c_int()
    return [index for index in range(32) if not read(native, index, ctypes.byref(memory)) and memory.value < 0]


def short(type_name: str) -> str:
    return type_name[7:-1] if type_name.startswith("tensor(") else type_name


def formals(parameters, schema) -> list[str]:
    """`name:T`, with the type itself for a T that allows only one; `*` marks variadics of mixed types."""
    allowed = {one.type_param_str: one.allowed_type_strs for one in schema.type_constraints}
    described = []
    for parameter in parameters:
        types = allowed.get(parameter.typeStr, [parameter.typeStr])
        only = short(types[0]) if len(types) == 1 else ""
        mixed = "*" if parameter.option.name == "Variadic" and not parameter.isHomogeneous else ""
        described.append(f"{parameter.name}:{parameter.typeStr}:{only}{mixed}")
    return described


def collect() -> dict:
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as native

    inputs, outputs = memory_readers(Path(native.__file__).parent)
    kernels = defaultdict(list)
    for kernel in native.get_all_opkernel_def():
        kernels[kernel.provider, kernel.domain, kernel.op_name].append(kernel)

    def matching(provider, schema):
        for kernel in kernels[f"{provider}ExecutionProvider", schema.domain, schema.name]:
            first, last = kernel.version_range
            if first == schema.since_version or first <= schema.since_version <= last != OPEN_ENDED:
                yield kernel

    def types(kernel):
        return {
            name: " ".join(sorted(map(short, allowed))) for name, allowed in sorted(kernel.type_constraints.items())
        }

    operators = defaultdict(dict)
    schemas = sorted(native.get_all_operator_schema(), key=lambda s: (s.domain, s.name, s.since_version))
    for schema in (schema for schema in schemas if "nhwc" not in schema.domain):
        cuda = [[types(one), on_cpu(inputs, one), on_cpu(outputs, one)] for one in matching("CUDA", schema)]
        cpu = [types(one) for one in matching("CPU", schema)]
        entry = [formals(schema.inputs, schema), formals(schema.outputs, schema), cuda, cpu]
        operators[f"{schema.domain}:{schema.name}"][str(schema.since_version)] = entry
    return {"onnxruntime": onnxruntime.__version__, "operators": operators}


def listing_of(site: Path | None) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        environment = {"ORT_DISABLE_TELEMETRY": "1", **os.environ}
        environment |= stand_in.build(Path(folder), site and site / "onnxruntime")
        if site:
            environment["PYTHONPATH"] = str(site.absolute())
        result = Path(folder, "listing.json")
        subprocess.run([sys.executable, "-m", __spec__.name, "--inner", result], env=environment, check=True)
        return json.loads(result.read_text())


def number_types(operators: dict, type_sets: dict[str, int]) -> None:
    """Also sorts the kernels, which onnxruntime lists in the order of a hash table."""
    for versions in operators.values():
        for *_, cuda, cpu in versions.values():
            for types in [*(kernel[0] for kernel in cuda), *cpu]:
                types.update({name: type_sets.setdefault(allowed, len(type_sets)) for name, allowed in types.items()})
            cuda.sort(key=json.dumps)
            cpu.sort(key=json.dumps)


def changes(older: dict, newer: dict) -> dict:
    """The versions of each operator that `older` has otherwise; null for one that it lacks."""
    found = defaultdict(dict)
    for name in sorted({*older, *newer}):
        for since in sorted({*older.get(name, {}), *newer.get(name, {})}, key=int):
            if (entry := older.get(name, {}).get(since)) != newer.get(name, {}).get(since):
                found[name][since] = entry
    return found


def render(listings: list[dict]) -> str:
    """The newest release in full, then what differs in each older one. One operator a line, for a readable diff."""
    type_sets, newer, releases = {}, {}, []
    for listing in sorted(listings, key=lambda one: list(map(int, one["onnxruntime"].split("."))), reverse=True):
        number_types(operators := listing["operators"], type_sets)
        lines = (f'"{name}":{json.dumps(v, separators=(",", ":"))}' for name, v in changes(operators, newer).items())
        releases.append(f'"{listing["onnxruntime"]}": {{\n' + ",\n".join(lines) + "\n}")
        newer = operators
    head = json.dumps({"source": CREDIT, "type_sets": list(type_sets)}, indent=0)[:-2]
    return head + ',\n"releases": {\n' + ",\n".join(releases) + "\n}}\n"


if __name__ == "__main__":
    if sys.argv[1:2] == ["--inner"]:
        Path(sys.argv[2]).write_text(json.dumps(collect()))
    else:
        TABLE.write_text(render([listing_of(site) for site in (None, *map(Path, sys.argv[1:]))]))
