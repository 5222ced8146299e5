"""What the machine offers, and what is wrong with it."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Gpu:
    """One GPU, numbered as CUDA numbers it."""

    index: int
    name: str
    vendor: str = "nvidia"
    uuid: str = ""
    compute_capability: str = ""
    driver: str = ""
    cuda: str = ""
    free_bytes: int | None = None
    total_bytes: int | None = None

    @property
    def summary(self) -> str:
        parts = [f"{self.name} ({self.compute_capability})" if self.compute_capability else self.name]
        if self.free_bytes is not None and self.total_bytes:
            parts.append(f"{self.free_bytes / 2**30:.1f}/{self.total_bytes / 2**30:.1f} GiB free")
        return " ".join(parts)

    @property
    def versions(self) -> str:
        driver = f"driver {self.driver or 'unknown'}"
        return f"{driver}, CUDA {self.cuda}" if self.cuda else driver


class Problem(NamedTuple):
    """Something to know before a run."""

    kind: str
    message: str
    hint: str = ""
    file: str = ""
    """The source file that it is about, if any."""

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()
