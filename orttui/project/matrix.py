"""Expected status by test and variant."""

import threading
from collections import Counter
from dataclasses import dataclass

from orttui.catalog.lister import Progress
from orttui.model.errors import CancelledError
from orttui.model.flags import Flags
from orttui.model.names import declared_names
from orttui.model.tests import Expectation, Expected, TestCase, TestId
from orttui.project.variant_view import VariantView, view_of
from orttui.project.workspace import Workspace


@dataclass
class Matrix:
    """The expected status of each test in each variant."""

    variants: list[str]
    built: list[bool]
    cases: list[TestCase]
    cells: list[tuple[Expectation, ...]]
    """One row a case, one cell a variant."""
    warnings: list[str]

    def shown(self, hidden: set[str]) -> "Matrix":
        """A variant that leaves most tests out goes last, or nearly every row in view would differ."""

        def is_sparse(column: int) -> bool:
            counts = Counter(row[column].expected for row in self.cells)
            return column > 0 and not self.built[column] and counts[Expected.ABSENT] > 2 * counts[Expected.PASS]

        kept = sorted((index for index, name in enumerate(self.variants) if name not in hidden), key=is_sparse)
        cells = [tuple(row[index] for index in kept) for row in self.cells]
        return Matrix(
            [self.variants[index] for index in kept],
            [self.built[index] for index in kept],
            self.cases,
            cells,
            self.warnings,
        )


def variant_views(
    workspace: Workspace, cancel: threading.Event | None = None, progress: Progress | None = None, also: str = ""
) -> list[VariantView]:
    """This build's variant first, then those that are built or have a baseline, then the rest from the plainest on."""
    names = [workspace.variant, *(variant.name for variant in reversed(workspace.profile.variants))]
    names += [*(name for _, name in workspace.nearby()), *filter(None, [also])]
    own, *others = (view_of(workspace, name, None, cancel, progress) for name in dict.fromkeys(names))
    others.sort(
        key=lambda view: (view.catalog is None, not (view.judge.baseline.entries or view.judge.reference.entries))
    )
    return [own, *others]


def build_matrix(
    workspace: Workspace,
    cancel: threading.Event | None = None,
    custom: tuple[str, Flags] | None = None,
    progress: Progress | None = None,
    also: str = "",
) -> Matrix:
    """`custom` is a variant with more flags, to show first. `also` names one that must have a column."""
    views = variant_views(workspace, cancel, progress, also)
    if custom:
        views.insert(0, view_of(workspace, *custom, cancel, progress))
        views[0].variant += "+flags"
    cases: dict[TestId, TestCase] = {}
    for view in views:
        for case in view.catalog.cases() if view.catalog else ():
            if view.catalog and view.catalog.by_name[case.binary].built:
                cases.setdefault(case.id, case)
    listed = {name for test in cases for name in declared_names(test.name)}
    for view in views:
        if cancel and cancel.is_set():
            raise CancelledError
        for case in view.source_only_cases():
            if case.name not in listed:
                cases.setdefault(case.id, case)
    source = views[0].source
    dead = [f"{call.file}:{call.line}: {call.name} can never register: {call.reason}" for call in source.dead]
    return Matrix(
        [view.variant for view in views],
        [view.catalog is not None for view in views],
        list(cases.values()),
        [tuple(view.expectation(test) for view in views) for test in cases],
        views[0].warnings + source.warnings + dead,
    )
