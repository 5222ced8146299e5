"""The name under which ONNX Runtime looks a node up in a stats file."""

from collections.abc import Iterable

import mmh3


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
