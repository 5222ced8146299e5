"""onnxruntime's arena, as it grows under `arena_extend_strategy=kSameAsRequested`."""

from bisect import bisect_left, insort
from typing import NamedTuple

MOST_DEAD_BYTES = 128 * 2**20
"""A chunk is handed out whole unless this much, or half of it, would be left."""


class Chunk(NamedTuple):
    """A stretch of the arena. Chunks sort as the best fit is searched."""

    size: int
    start: int


class Arena:
    """It never gives memory back, and never joins what it took from the GPU at different times."""

    def __init__(self) -> None:
        self.held = 0
        self._free: list[Chunk] = []
        self._free_at: dict[int, Chunk] = {}
        """By both ends."""

    def take(self, size: int) -> Chunk:
        if (place := bisect_left(self._free, (size, 0))) == len(self._free):
            self.held += size
            return Chunk(size, 2 * self.held - size)  # with a gap, so that it has no neighbour
        chunk = self._remove(self._free[place])
        if chunk.size - size < min(size, MOST_DEAD_BYTES):
            return chunk
        self.give_back(Chunk(chunk.size - size, chunk.start + size))
        return Chunk(size, chunk.start)

    def give_back(self, chunk: Chunk) -> None:
        for end in (chunk.start, chunk.start + chunk.size):
            if neighbour := self._free_at.get(end):
                chunk = Chunk(chunk.size + self._remove(neighbour).size, min(chunk.start, neighbour.start))
        insort(self._free, chunk)
        self._free_at[chunk.start] = self._free_at[chunk.start + chunk.size] = chunk

    def _remove(self, chunk: Chunk) -> Chunk:
        del self._free[bisect_left(self._free, chunk)], self._free_at[chunk.start]
        del self._free_at[chunk.start + chunk.size]
        return chunk
