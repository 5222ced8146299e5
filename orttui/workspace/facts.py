"""What tests can be found by besides their names, and which of them a change can reach."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from orttui.catalog.catalog import Catalog
from orttui.model.errors import OrttuiError
from orttui.model.tests import TestCase, TestId
from orttui.workspace.git import changed_files
from orttui.workspace.workspace import Workspace

if TYPE_CHECKING:
    from orttui.impact.affected import Affected


class TestFacts:
    """Each kind is worked out when it is first asked for. Only operators take long."""

    def __init__(
        self,
        workspace: Workspace,
        cases: Callable[[], Iterable[TestCase]],
        case_of: Callable[[TestId], TestCase | None],
        catalog: Catalog | None,
    ) -> None:
        self._workspace, self.cases, self.case_of, self.catalog = workspace, cases, case_of, catalog
        self.declared_labels: Callable[[TestId], Iterable[str]] = lambda test: ()
        """For tests that are known only from the source."""
        self.operators: Mapping[TestId, Sequence[str]] | None = None
        self._tests_by: dict[str, dict[str, list[TestId]]] = {}

    @classmethod
    def of_build(cls, workspace: Workspace, catalog: Catalog) -> "TestFacts":
        return cls(workspace, catalog.cases, catalog.case, catalog)

    @classmethod
    def of_cases(
        cls, workspace: Workspace, cases: Mapping[TestId, TestCase], catalog: Catalog | None = None
    ) -> "TestFacts":
        return cls(workspace, cases.values, cases.get, catalog)

    def labels_of(self, test: TestId) -> list[str]:
        binary = self.catalog.by_name.get(test.binary) if self.catalog else None
        return sorted(binary.launch_of(test.name).labels if binary else self.declared_labels(test))

    def read_operators(self, cancel: threading.Event | None = None) -> Mapping[TestId, Sequence[str]]:
        from orttui.impact.operators import operators_of

        if self.operators is None:
            root, profile = self._workspace.project.root, self._workspace.profile
            known = root and profile.files("impact.toml")
            self.operators = operators_of(root, profile, list(self.cases()), cancel) if root and known else {}
        return self.operators

    def _values(self, kind: str, case: TestCase) -> Iterable[str]:
        if kind == "op":
            return self.read_operators().get(case.id, ())
        return self.labels_of(case.id) if kind == "label" else [case.file if kind == "file" else case.binary]

    def tests_by(self, kind: str) -> Mapping[str, list[TestId]]:
        if kind not in self._tests_by:
            found: dict[str, list[TestId]] = {}
            for case in self.cases():
                for value in self._values(kind, case):
                    found.setdefault(value, []).append(case.id)
            self._tests_by[kind] = found
        return self._tests_by[kind]

    def affected(self, files: Sequence[Path], cancel: threading.Event | None = None) -> "Affected":
        from orttui.impact.affected import affected_by

        workspace, root = self._workspace, self._workspace.project.root
        if root is None:
            raise OrttuiError(f"{workspace.place}: its source tree is not here, so what a change reaches is unknown.")
        programs = {binary.name: binary.path for binary in self.catalog.binaries} if self.catalog else {}
        return affected_by(files, root, workspace.profile, workspace.build, programs, list(self.cases()), cancel)


def files_of_change(workspace: Workspace, since: str | None, named: Iterable[Path]) -> list[Path]:
    """A named file is looked for from the current folder, then from the source root."""
    home, files = workspace.project.home, []
    for file in named:
        if not (found := next(filter(Path.exists, (file.absolute(), home / file)), None)):
            raise OrttuiError(f"{file}: there is no such file, here or in {home}.")
        files.append(workspace.project.relative(found))
    return list(dict.fromkeys(files + (changed_files(home, since) if since else [])))
