"""The rows of a stats file, and their one correct spelling."""

from collections.abc import Iterable, Mapping

HEADER = "#name,input_sizes,initializers_sizes,total_dynamic_sizes,total_temp_allocations"
SIZE_LIMIT = 2**64
Sizes = tuple[int, ...]
"""Bytes of inputs, initializers, dynamic outputs and temporary allocations."""
Rows = Mapping[str, Sizes]


def costs_of(rows: Rows) -> dict[str, int]:
    return {key: sum(sizes) % SIZE_LIMIT for key, sizes in rows.items()}


def total_of(rows: Rows) -> int:
    return sum(map(sum, rows.values()))


def render(rows: Rows, comments: Iterable[str] = ()) -> bytes:
    lines = [HEADER, *comments, *("{},{},{},{},{}".format(key, *rows[key]) for key in sorted(rows))]
    return "\n".join([*lines, ""]).encode("utf-8", "surrogateescape")
