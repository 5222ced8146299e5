"""The expected status of every test in one variant, whether or not it is built here."""

import threading
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from functools import cached_property

from orttui.catalog.catalog import Catalog
from orttui.catalog.lister import Progress
from orttui.detect.build import Build
from orttui.model.errors import CancelledError, OrttuiError, near_matches
from orttui.model.filter import Filter
from orttui.model.flags import Flags
from orttui.model.names import declared_names
from orttui.model.tests import Expectation, Expected, TestCase, TestId
from orttui.project.workspace import Workspace
from orttui.source.values import Kind, Presence, SourceListing, SourceTest

_BEST_FIRST = (Presence.PRESENT, Presence.UNKNOWN, Presence.ABSENT)
_SURELY_A_TYPO = 0.9


class VariantView:
    """A built binary's listing wins; the source answers for the rest."""

    def __init__(
        self,
        workspace: Workspace,
        variant: str,
        flags: Flags,
        catalog: Catalog | None,
        cancel: threading.Event | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.workspace = workspace
        self.variant = variant
        self.flags = flags
        self.catalog = catalog
        self.judge = workspace.judge(variant, flags)
        self.warnings: list[str] = []
        self._cancel, self._progress = cancel, progress

    @cached_property
    def source(self) -> SourceListing:
        try:
            tree = self.workspace.project.source
            return tree.listing(self.flags, self._cancel, self._progress) if tree else SourceListing()
        except OrttuiError as error:
            if isinstance(error, CancelledError) or not self.workspace.can_run:
                raise
            return SourceListing(warnings=[str(error)])

    @cached_property
    def _declared(self) -> dict[str, list[SourceTest]]:
        by_name: dict[str, list[SourceTest]] = {}
        for test in sorted(self.source.tests, key=lambda test: _BEST_FIRST.index(test.presence)):
            by_name.setdefault(test.name, []).append(test)
        return by_name

    @cached_property
    def _recorded_instances(self) -> dict[str, str]:
        entries = reversed(self.judge.entries)
        return {declared_names(entry.name)[0]: entry.name for entry in entries if "/" in entry.name}

    @cached_property
    def _built_declarations(self) -> set[str]:
        binaries = self.catalog.binaries if self.catalog else []
        return {
            declared
            for binary in binaries
            if binary.built
            for name in binary.names
            for declared in declared_names(name)
        }

    def declaration(self, test: TestId) -> SourceTest | None:
        for name in declared_names(test.name):
            if found := self._declared.get(name):
                return next((candidate for candidate in found if candidate.binary == test.binary), found[0])
        return None

    def _from_source(self, test: TestId) -> Expectation:
        declared = self.declaration(test)
        if declared and declared.presence is not Presence.PRESENT:
            status = Expected.ABSENT if declared.presence is Presence.ABSENT else Expected.UNKNOWN
            return Expectation(status, declared.reason, declared.reason_file, declared.reason_line)
        if declared and declared.disabled:
            return Expectation(Expected.DISABLED, "CTest's DISABLED property is set", declared.file, declared.line)
        expectation = self.judge.expectation(test)
        if expectation.expected is not Expected.PASS:
            return expectation
        if declared is None:
            return Expectation(Expected.UNKNOWN, "it is not built here, and the source doesn't show its conditions")
        if declared.kind in (Kind.PARAM, Kind.TYPED) and (instance := self._recorded_instances.get(test.name)):
            expectation = self.judge.expectation(TestId(test.binary, instance))
            return expectation._replace(reason=f"{expectation.reason}; for {instance}")
        if declared.reason:
            return Expectation(Expected.PASS, declared.reason, declared.reason_file, declared.reason_line)
        return Expectation(Expected.PASS, "no condition, rule or baseline says otherwise", declared.file, declared.line)

    def expectation(self, test: TestId) -> Expectation:
        binary = self.catalog.by_name.get(test.binary) if self.catalog else None
        if binary and binary.built and test.name in binary.index_of:
            if binary.error:
                return Expectation(Expected.UNKNOWN, binary.error)
            launch = binary.launch_of(test.name)
            if launch.disabled:
                return Expectation(Expected.DISABLED, "it is disabled")
            return self.judge.expectation(test, run_disabled=launch.run_disabled)
        if binary and test.name == binary.name and not binary.built:
            return Expectation(Expected.UNKNOWN, "the program is not built")
        from_source = self._from_source(test)
        unlisted = binary and (binary.error or not binary.built)
        if self.catalog is None or unlisted or from_source.expected is Expected.ABSENT:
            return from_source
        if binary is None and not self.catalog.binaries:
            return from_source
        return Expectation(Expected.ABSENT, f"the build in {self.workspace.place} does not list it")

    def source_only_cases(self) -> Iterator[TestCase]:
        for test in self.source.tests:
            if test.name not in self._built_declarations:
                yield TestCase(test.binary, test.name, test.file, test.line)

    def cases(self) -> list[TestCase]:
        """Those of the build, and those that only the source has."""
        built = list(self.catalog.cases()) if self.catalog else []
        extra = list(self.source_only_cases())
        described = {case.binary for case in extra}
        return [case for case in built if case.name != case.binary or case.binary not in described] + extra

    def labels_of(self, test: TestId) -> tuple[str, ...]:
        declared = self.declaration(test)
        return declared.labels if declared else ()


def _check_flags(workspace: Workspace, defines: Flags) -> list[str]:
    tree, profile = workspace.project.source, workspace.profile
    known = {*workspace.flags, *profile.key_flags, *(tree.known_flags() if tree else ())}
    known |= profile.naming_flags
    warnings = []
    for name in defines.keys() - known:
        message = f"Unknown flag {name}: no condition tests it.{near_matches(name, known)}"
        typo = get_close_matches(name.lower(), map(str.lower, known), cutoff=_SURELY_A_TYPO)
        if not name.startswith("CMAKE_") and (typo or profile.flag_prefix + name in known):
            raise OrttuiError(message)
        warnings.append(message)
    return sorted(warnings)


def builds_by_variant(workspace: Workspace) -> dict[str, Build]:
    """The first build nearby of each variant. None counts for one named list, as it has the whole project's tests."""
    builds: dict[str, Build] = {}
    for build, variant in () if workspace.project.lists_file else workspace.nearby():
        builds.setdefault(variant, build)
    return builds


def view_of(
    workspace: Workspace,
    variant: str = "",
    defines: Flags | None = None,
    cancel: threading.Event | None = None,
    progress: Progress | None = None,
) -> VariantView:
    """By default the workspace's own variant."""
    if defines:
        flags = {**(workspace.profile.flags_of(variant) if variant else workspace.flags), **defines}
        view = VariantView(workspace, workspace.profile.variant_of(flags), flags, None, cancel, progress)
        _ = view.source  # read first, it tells the known flags at no further cost
        view.warnings = _check_flags(workspace, defines)
        return view
    if workspace.can_run and variant in ("", workspace.variant):
        catalog = workspace.catalog(cancel, progress) if progress else workspace.catalog(cancel)
        return VariantView(workspace, workspace.variant, workspace.flags, catalog, cancel, progress)
    if variant and (build := builds_by_variant(workspace).get(variant)):
        return view_of(workspace.switched_to(build), cancel=cancel, progress=progress)
    variant = variant or workspace.variant
    return VariantView(workspace, variant, workspace.profile.flags_of(variant), None, cancel, progress)


def tests_not_built(
    workspace: Workspace, catalog: Catalog, matches: Callable[[str], object], cancel: threading.Event | None = None
) -> list[tuple[TestCase, Expectation]]:
    """The tests that the source has and this build leaves out, among those whose name matches."""
    view = VariantView(workspace, workspace.variant, workspace.flags, catalog, cancel)
    found = ((case, view.expectation(case.id)) for case in view.source_only_cases() if matches(case.name))
    return [(case, expectation) for case, expectation in found if expectation.expected is Expected.ABSENT]


def why_missing(workspace: Workspace, catalog: Catalog, text: str) -> str:
    """Why this build has no test that matches the filter; empty if it has one."""
    wanted = Filter(text)
    if any(wanted.select(binary.names) for binary in catalog.binaries):
        return ""
    left_out = tests_not_built(workspace, catalog, wanted.matches)
    unlisted = [binary.name for binary in catalog.binaries if binary.error or not binary.built]
    if left_out:
        reason = left_out[0][1].explanation
    elif unlisted:
        reason = f"{', '.join(unlisted[:3])} could not be listed"
    else:
        reason = "no program lists them"
    return f"This {workspace.variant} build has no {text}: {reason}"
