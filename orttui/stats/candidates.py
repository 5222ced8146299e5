"""The models and stats files to offer."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from orttui.stats.checkout import TEST_MODEL, PartitionTest
from orttui.stats.context import StatsContext
from orttui.system.programs import head_of

_MOST_FILES = 50_000


class Candidate(NamedTuple):
    path: Path
    label: str


class Candidates(NamedTuple):
    models: list[Candidate]
    stats: list[Candidate]

    def opening_model(self, context: StatsContext) -> Path | None:
        """That of the partitioning tests."""
        names = {test.model for test in context.checkout.read_tests()[0]} if context.checkout else set()
        return next((model.path for model in self.models if model.path.name in (names or {TEST_MODEL})), None)


def _is_stats(path: Path) -> bool:
    return path.suffix in (".txt", ".csv") and ("stats" in path.name.lower() or b"#name," in head_of(path, 16))


def _files(folder: Path, *, deep: bool) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(folders) if deep else []
        yield from (Path(root, name) for name in sorted(names) if name.endswith((".onnx", ".txt", ".csv")))


def find_candidates(context: StatsContext) -> Candidates:
    """Those of the source's testdata, which is what git tracks, else of the build's; then the current folder's."""
    places = [
        context.checkout and context.checkout.testdata,
        context.build_folder and context.build_folder / "testdata",
    ]
    testdata = next((place for place in places if place and place.is_dir()), None)
    found = []
    if context.demo_folder:
        found += [Candidate(path, path.name) for path in _files(context.demo_folder, deep=False)]
    elif testdata:
        files = islice(_files(testdata, deep=True), _MOST_FILES)
        found += [Candidate(path, path.relative_to(testdata.parent).as_posix()) for path in files]
    if not context.demo_folder:
        found += [Candidate(path.absolute(), path.name) for path in _files(Path(), deep=False)]
    models = sorted(
        (candidate for candidate in found if candidate.path.suffix == ".onnx"),
        key=lambda candidate: candidate.path.name != TEST_MODEL,
    )
    return Candidates(models, [candidate for candidate in found if _is_stats(candidate.path)])


def stats_beside(model: Path, tests: Sequence[PartitionTest]) -> Path | None:
    """The file that a test reads, else one that is named after the model. Tests that make their own stats have none."""
    if tests and not any(test.stats for test in tests):
        return None
    endings = (f"{middle}{suffix}" for middle in ("_node_stats", "_stats") for suffix in (".txt", ".csv"))
    names = [*(test.stats for test in tests if test.stats), *(model.stem + ending for ending in endings)]
    return next(filter(os.path.isfile, (model.parent / name for name in names)), None)


def default_target(model: Path, tests: Iterable[PartitionTest] = ()) -> Path:
    return model.parent / next((test.stats for test in tests if test.stats), f"{model.stem}_node_stats.txt")
