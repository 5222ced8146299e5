"""Expected status by test and variant."""

import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from orttui.catalog.lister import Progress
from orttui.model.errors import CancelledError
from orttui.model.names import declared_names
from orttui.model.tests import Expectation, Expected, TestCase, TestId
from orttui.project.matrix_columns import Column, columns_on_offer, first_columns
from orttui.project.variant_view import VariantView, view_of
from orttui.project.workspace import Workspace


@dataclass(frozen=True)
class Matrix:
    """The expected status of each test in each column that has been read. It never changes, so threads may share it."""

    views: Mapping[Column, VariantView] = field(default_factory=dict)
    cases: list[TestCase] = field(default_factory=list)
    by_column: Mapping[Column, Mapping[TestId, Expectation]] = field(default_factory=dict)
    differing: Collection[TestId] = frozenset()

    @property
    def variants(self) -> list[str]:
        return [column.variant for column in self.views]

    @property
    def cells(self) -> list[tuple[Expectation, ...]]:
        """One row a case, one cell a variant."""
        return [tuple(cells[case.id] for cells in self.by_column.values()) for case in self.cases]

    @property
    def warnings(self) -> list[str]:
        """Those that only some variants have start with their names."""
        variants: dict[str, list[str]] = {}
        for column, view in self.views.items():
            dead = [
                f"{call.file}:{call.line}: {call.name} can never register: {call.reason}" for call in view.source.dead
            ]
            for text in dict.fromkeys(view.warnings + view.source.warnings + dead):
                variants.setdefault(text, []).append(column.variant)
        return [
            text if len(names) == len(self.views) else f"{', '.join(names)}: {text}" for text, names in variants.items()
        ]

    def labels_of(self, test: TestId) -> set[str]:
        return {label for view in self.views.values() for label in view.labels_of(test)}


def _cases_of(views: Collection[VariantView]) -> dict[TestId, TestCase]:
    """A built program's tests stand for their declarations in the source."""
    cases: dict[TestId, TestCase] = {}
    for catalog in filter(None, (view.catalog for view in views)):
        for case in catalog.cases():
            if catalog.by_name[case.binary].built:
                cases.setdefault(case.id, case)
    listed = {name for test in cases for name in declared_names(test.name)}
    for view in views:
        for case in view.source_only_cases():
            if case.name not in listed:
                cases.setdefault(case.id, case)
    return cases


def _matrix_of(views: Mapping[Column, VariantView], earlier: Matrix, cancel: threading.Event | None) -> Matrix:
    cases = _cases_of(views.values())
    by_column = {}
    for column, view in views.items():
        if cancel and cancel.is_set():
            raise CancelledError
        known = earlier.by_column.get(column, {})
        by_column[column] = {test: known.get(test) or view.expectation(test) for test in cases}
    # Not knowing what a variant does is no difference.
    rows = zip(cases, *(cells.values() for cells in by_column.values()), strict=True)
    differing = {test for test, *row in rows if len({cell.expected for cell in row} - {Expected.UNKNOWN}) > 1}
    return Matrix(views, list(cases.values()), by_column, differing)


def with_next_column(
    workspace: Workspace,
    matrix: Matrix,
    columns: list[Column],
    cancel: threading.Event | None = None,
    progress: Progress | None = None,
) -> Matrix:
    """Reads the first of these columns that the matrix lacks, and leaves out those that are not among them."""
    views = dict(matrix.views)
    if missing := next((column for column in columns if column not in views), None):
        views[missing] = view_of(workspace, missing.variant, dict(missing.defines), cancel, progress)
    return _matrix_of({column: views[column] for column in columns if column in views}, matrix, cancel)


def build_matrix(workspace: Workspace, progress: Progress | None = None, also: str = "") -> Matrix:
    """All at once: the screen's variants, the others that the profile names a build after, and `also`."""
    names = [workspace.variant, *(column.variant for column in first_columns(workspace))]
    bases = {variant.name for variant in workspace.profile.variants}
    names += [column.variant for column, note in columns_on_offer(workspace).items() if note or column.variant in bases]
    views = {
        Column(name): view_of(workspace, name, progress=progress) for name in dict.fromkeys([*names, also]) if name
    }
    return _matrix_of(views, Matrix(), None)
