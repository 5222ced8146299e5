"""The models and stats files to offer."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from orttui.stats.context import StatsContext
from orttui.stats.wording import TEST_MODEL
from orttui.system.programs import head_of

_MOST_FILES = 50_000


class Candidate(NamedTuple):
    path: Path
    label: str


class Candidates(NamedTuple):
    models: list[Candidate]
    stats: list[Candidate]

    def opening_model(self) -> Path | None:
        return next((model.path for model in self.models if model.path.name == TEST_MODEL), None)


def _is_stats(path: Path) -> bool:
    return path.suffix in (".txt", ".csv") and ("stats" in path.name.lower() or b"#name," in head_of(path, 16))


def _files(folder: Path, *, deep: bool) -> Iterator[Path]:
    for root, folders, names in os.walk(folder):
        folders[:] = sorted(folders) if deep else []
        yield from (Path(root, name) for name in sorted(names) if name.endswith((".onnx", ".txt", ".csv")))


def find_candidates(context: StatsContext) -> Candidates:
    """Those of the build's testdata, else of the source's; then those in the current folder."""
    places = [context.build_folder and context.build_folder / "testdata"]
    places.append(context.source_root and context.source_root / "onnxruntime" / "test" / "testdata")
    testdata = next((place for place in places if place and place.is_dir()), None)
    found = []
    if context.demo_folder:
        found += [Candidate(path, path.name) for path in _files(context.demo_folder, deep=False)]
    elif testdata:
        files = islice(_files(testdata, deep=True), _MOST_FILES)
        found += [Candidate(path, path.relative_to(testdata.parent).as_posix()) for path in files]
    if not context.demo_folder:
        found += [Candidate(path.absolute(), path.name) for path in _files(Path(), deep=False)]
    models = sorted((one for one in found if one.path.suffix == ".onnx"), key=lambda one: one.path.name != TEST_MODEL)
    return Candidates(models, [one for one in found if _is_stats(one.path)])


def stats_beside(model: Path) -> Path | None:
    endings = (f"{middle}{suffix}" for middle in ("_node_stats", "_stats") for suffix in (".txt", ".csv"))
    return next(filter(os.path.isfile, (model.parent / f"{model.stem}{ending}" for ending in endings)), None)


def default_target(model: Path) -> Path:
    return model.with_name(f"{model.stem}_node_stats.txt")
