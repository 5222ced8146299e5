"""What differs between releases of onnxruntime, as seen in each one's CUDA provider."""

import re
from dataclasses import dataclass
from functools import cached_property

from orttui.stats.partition.operators import listed_versions
from orttui.stats.session import LAYER_SETTING_NAME


@dataclass(frozen=True)
class Release:
    version: str
    source: str = ""
    """Where the version was learnt."""
    unlisted_build: str = ""
    """A build option that leaves kernels out."""

    @cached_property
    def number(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d{1,9}", self.version)[:2]))

    @cached_property
    def listed_version(self) -> str:
        """The nearest release whose kernels are known."""
        versions = listed_versions()
        return next((version for version in versions if Release(version).number <= self.number), versions[-1])

    @property
    def is_checked(self) -> bool:
        return Release(self.listed_version).number == self.number

    @property
    def stops_for_good(self) -> bool:
        """After a miss in a subgraph, CUDA is offered no other graph."""
        return self.number < (1, 26)

    @property
    def estimates_without_a_file(self) -> bool:
        return self.number >= (1, 25)

    def knows(self, layer_setting: str) -> bool:
        return self.number >= ((1, 28) if layer_setting == LAYER_SETTING_NAME else (1, 25))

    @property
    def asks_tuned_kernels(self) -> bool:
        """Kernels whose workspace depends on the GPU add it to their node's cost."""
        return self.number >= (1, 31)

    @property
    def needs_known_workspace(self) -> bool:
        """Under a budget, MatMulNBits is always charged its workspace, and attention with none known is declined."""
        return self.number >= (1, 32)
