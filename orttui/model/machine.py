"""What the machine offers, and what is wrong with it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Gpu:
    index: int
    name: str
    vendor: str = "nvidia"
    uuid: str = ""
    compute_capability: str = ""
    driver: str = ""
    cuda: str = ""
    free_bytes: int | None = None
    total_bytes: int | None = None


@dataclass(frozen=True, slots=True)
class Problem:
    """Something to know before a run."""

    kind: str
    message: str
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.message} {self.hint}".strip()
