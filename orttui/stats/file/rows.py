"""The rows of a stats file: the key under which ONNX Runtime looks a node up, and their one correct spelling."""

from collections.abc import Collection, Iterable, Mapping

import mmh3

HEADER = "#name,input_sizes,initializers_sizes,total_dynamic_sizes,total_temp_allocations"
SIZE_LIMIT = 2**64
Sizes = tuple[int, ...]
"""Bytes of inputs, initializers, dynamic outputs and temporary allocations."""
Rows = Mapping[str, Sizes]


def node_key(label: str, arguments: Iterable[str]) -> str:
    """`label` is the node's name, or its op type; `arguments` are its input names, then its output names."""
    low = 0
    for name in arguments:
        low = mmh3.mmh3_x86_128_utupledigest(name.encode("utf-8", "surrogateescape"), low & 0xFFFFFFFF)[0]
    return f"{label}_{low}"


def label_of(key: str) -> str:
    label, _, digits = key.rpartition("_")
    return label if label and digits.isdecimal() else key


def why_unreadable(key: str) -> str:
    """Why no row of a stats file can hold this key; empty when one can."""
    if "," in key:
        return "a comma"
    if "\n" in key:
        return "a line break"
    return "a leading #" if key.startswith("#") else ""


def unreadable_among(keys: Collection[str]) -> list[str]:
    """Nearly always none, which one look at all of them together shows."""
    together = "".join(keys)
    return [key for key in keys if why_unreadable(key)] if any(sign in together for sign in ",\n#") else []


def total_of(rows: Rows) -> int:
    return sum(map(sum, rows.values()))


def render(rows: Rows, comments: Iterable[str] = ()) -> bytes:
    lines = [HEADER, *comments, *("{},{},{},{},{}".format(key, *rows[key]) for key in sorted(rows))]
    return "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
