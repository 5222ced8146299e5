"""Reads what the CUDA provider logs while it partitions."""

import re
from typing import NamedTuple

_STEP = re.compile(r"CUDA_EP Node: (\d+) Memory usage : (\d+) would be consumed (\d+) threshold: (\d+)")
_ABOUT_PARTITIONING = re.compile(
    r"(?:CUDA_EP |CUDA kernel not |ORT optimization- Force fallback|Resource estimation |Dropping the ).*"
)


class Step(NamedTuple):
    """One node, weighed against the limit."""

    node_index: int
    cost: int
    would_consume: int
    limit: int

    @property
    def taken(self) -> bool:
        return self.would_consume < self.limit


class ProviderLog(NamedTuple):
    lines: list[str]
    steps: list[Step]


def read_log(text: str) -> ProviderLog:
    lines = [line.rstrip() for line in _ABOUT_PARTITIONING.findall(text)]
    return ProviderLog(lines, [Step(*map(int, match.groups())) for match in map(_STEP.match, lines) if match])
