"""The tests that a change to some files can reach. In doubt a test is chosen: a missed one is a false green."""

import re
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from orttui.build.graph import PLUGIN
from orttui.build.paths import name_of
from orttui.detect.build import Build
from orttui.detect.profile import Profile
from orttui.impact.changed_kernels import ChangedKernel, changed_kernels
from orttui.impact.checkout import Checkout
from orttui.impact.edits import Versions
from orttui.impact.kernels import Kernels
from orttui.impact.links import Chain, Links
from orttui.impact.mentions import Mentions, is_cmake
from orttui.impact.ranking import Likelihood, Ranking
from orttui.impact.settings import load_settings, matches, matching
from orttui.impact.tables import operators_registered_anew
from orttui.impact.targets import Built, Targets, Uncompiled
from orttui.impact.uncompiled import uncompiled_objects
from orttui.impact.untested import untested_code
from orttui.model.filter import Filter
from orttui.model.machine import Problem
from orttui.model.names import fixture_of
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.model.tests import TestCase, TestId

_DOCUMENT = re.compile(
    r"(?:docs?|\.github|\.vscode|\.idea|\.devcontainer)/.*"
    r"|(?:.*/)?(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CODEOWNERS)(?:\.\w+)?"
    r"|(?:.*/)?\.(?:git\w+|clang[-\w]+|editorconfig)"
    r"|(?!.*(?:test|data|fixture|golden)[^/]*/).*\.(?:md|rst|adoc)",
    re.S,
)
# What npm, NuGet, Gradle and the like read. No C++ test does, unless it names the file.
_OTHER_PACKAGES = re.compile(
    r"(?!.*(?:test|data|fixture|golden)[^/]*/)(?:.*/)?"
    r"(?:package(?:-lock)?\.json|yarn\.lock|pnpm-lock\.yaml|Podfile(?:\.lock)?|pom\.xml|[^/]+\.(?:csproj|nuspec|gradle))"
)
_EXPORTED = re.compile(r'extern\s*"C"|visibility\s*\(\s*"default"|dllexport')
_LIBRARY_FILE = re.compile(r"(?:lib)?(.+?)(?:\.[\d.]+)?\.(?:so|dylib|dll)(?:\.[\d.]+)?")
_LONGEST_CHAIN = 5
_MOST_NAMED = 3


@dataclass
class Affected:
    """The tests that a change can reach."""

    reasons: dict[TestId, str] = field(default_factory=dict)
    """Why each test was chosen, in one short line."""
    everything: str = ""
    """Why all tests were chosen, when the change could not be narrowed."""
    untouched: set[str] = field(default_factory=set)
    """Even then, these binaries are not built from any of the changed files."""
    uncompiled: list[Uncompiled] = field(default_factory=list)
    near: dict[TestId, Likelihood] = field(default_factory=dict)
    untested: list[Problem] = field(default_factory=list)
    """One for each changed source or header that this build does not compile."""
    compiles_nothing: bool = False
    """That is true of all the changed code."""
    kernels: list[ChangedKernel] = field(default_factory=list)
    """The changed files of kernels that this build compiles."""
    only_kernels: bool = False
    """Each changed source or header is among those, or is not compiled."""
    names: set[str] = field(default_factory=set)
    """The operators that the changed files register, and the classes that they define, as a log may name them."""
    operators: list[str] = field(default_factory=list)
    """Those whose kernels it reaches."""
    left_out: list[Problem] = field(default_factory=list)
    """Names the tests that it may reach, but that run only when asked for."""


class _CannotNarrowError(Exception):
    """A change may reach any test. The message says why."""


class _Project:
    """What is known before any change is followed. Each part is read when it is first needed."""

    def __init__(
        self,
        checkout: Checkout,
        profile: Profile,
        build: Build | None,
        programs: Mapping[str, str],
        cases: Sequence[TestCase],
    ) -> None:
        self.checkout, self.cases = checkout, cases
        self.settings = load_settings(profile)
        self.by_binary: dict[str, list[TestCase]] = {}
        self.by_file: dict[str, list[TestCase]] = {}
        self.parameterised: dict[str, list[TestCase]] = {}
        self.unplaced: dict[str, list[TestCase]] = {}
        """By binary, the cases whose source is not in the tree."""
        places = {file: checkout.listed(file) for file in {case.file for case in cases}}
        for case in cases:
            self.by_binary.setdefault(case.binary, []).append(case)
            if "/" in case.name or not programs.get(case.binary):  # a declared name doesn't show it
                self.parameterised.setdefault(fixture_of(case.name), []).append(case)
            for path in places[case.file]:
                self.by_file.setdefault(path, []).append(case)
            if not places[case.file]:
                self.unplaced.setdefault(case.binary, []).append(case)
        self.targets = Targets(checkout, profile, build, programs, self.by_binary)
        self.kernels = Kernels(checkout, self.settings, [case for case in cases if places[case.file]])
        flags = [value for name, value in build.flags.items() if "_FLAGS" in name] if build else []
        self.mentions = Mentions(checkout, flags)

    @cached_property
    def links(self) -> Links:
        return Links(self.checkout, self.settings, self.targets.generated_code())

    @cached_property
    def test_code(self) -> Collection[str]:
        return dict.fromkeys([*self.by_file, *matching(self.checkout.code, self.settings.test_files or ("*test*",))])

    def names_in(self, paths: Iterable[str]) -> set[str]:
        names: set[str] = set()
        for path in paths:
            if path not in self.test_code and not matches(path, self.settings.operator_tables):
                symbols = self.links.symbols(path)
                names.update(self.kernels.registered_in(symbols), symbols.defines)
        return names


def _shown(chain: Chain, *end: str) -> str:
    names = [*map(name_of, chain), *end]
    return " → ".join(names if len(names) <= _LONGEST_CHAIN else [*names[:2], "…", *names[-2:]])


def _cannot_narrow(chain: Chain, cause: str) -> _CannotNarrowError:
    return _CannotNarrowError(f"{_shown(chain)}{', which' if len(chain) > 1 else ''} {cause}")


class _Search:
    """Follows the changed files outwards, the nearest first, so that each test gets a short reason."""

    def __init__(self, project: _Project) -> None:
        self._project, self._settings = project, project.settings
        self._reached: set[str] = set()
        self._pending: list[Chain] = []
        self._kernels: dict[tuple[str, bool], Chain] = {}
        """By operator, and whether the optimiser may make it."""
        self.reasons: dict[TestId, str] = {}
        self.whole_binaries: dict[str, str] = {}

    @property
    def operators(self) -> list[str]:
        return sorted({operator for operator, _ in self._kernels})

    def _choose(self, cases: Iterable[TestCase], reason: str) -> None:
        for case in cases:
            self.reasons.setdefault(case.id, reason)

    def _reach(self, chain: Chain, paths: Iterable[str]) -> None:
        for path in paths:
            if path not in self._reached:
                self._reached.add(path)
                self._pending.append((*chain, path))

    def _is_ignored(self, path: str) -> bool:
        return matches(path, self._settings.ignore) or bool(
            _DOCUMENT.fullmatch(path) or _OTHER_PACKAGES.fullmatch(path)
        )

    def _is_core(self, path: str) -> bool:
        settings = self._settings
        is_outside = matches(path, settings.reach_all) and not matches(path, settings.follow)
        return path.endswith(SOURCES) and (is_outside or matches(path, settings.operator_tables))

    def _choose_operators(self, chain: Chain, operators: Iterable[str]) -> None:
        is_fused = matches(chain[-1], self._settings.fused_kernels)
        for operator in operators:
            self._kernels.setdefault((operator, is_fused), chain)

    def _choose_own(self, chain: Chain) -> bool:
        """Chooses the file's tests and the operators of its kernels. True if it has kernels."""
        project, path = self._project, chain[-1]
        self._choose(project.by_file.get(path, ()), _shown(chain) if chain[1:] else f"declared in {name_of(path)}")
        if path in project.test_code or not matches(path, self._settings.follow):
            return False
        operators = project.kernels.registered_in(project.links.symbols(path))
        self._choose_operators(chain, operators)
        return bool(operators)

    def _choose_binaries(self, chain: Chain) -> bool:
        """Chooses all of each binary that is built from the file. False if no target is known to use it."""
        project = self._project
        built = project.targets.built_from(chain[-1])
        if built is None:
            return False
        for binary in built.binaries:
            self.whole_binaries.setdefault(binary, chain[0])
            self._choose(project.by_binary[binary], _shown(chain, binary))
        for binary in project.targets.unknown:
            self._choose(project.by_binary[binary], _shown(chain, f"{binary}, which may use any file"))
        for name, kind, is_needed in built.loadable:
            stem = name.removesuffix(".exe")
            if not is_needed and kind == PLUGIN:
                raise _cannot_narrow(chain, f"is part of {name}, a library that any test may load")
            if not is_needed and (cmake := project.mentions.in_cmake(stem, r"(?:TARGET_FILE\w*:|COMMAND\s+)")):
                raise _cannot_narrow(chain, f"is part of {name}, a program that {name_of(cmake)} runs or passes on")
            self._reach((*chain, name), project.mentions.in_code(stem, project.test_code))
            if kind == PLUGIN and (library := _LIBRARY_FILE.fullmatch(name)):
                self._reach((*chain, name), project.mentions.may_load(library[1], project.checkout.code))
        return True

    def _choose_unplaced(self, chain: Chain) -> None:
        """With no source to go by, a case is chosen whenever its binary may hold the file."""
        project = self._project
        waiting = [binary for binary, cases in project.unplaced.items() if cases[0].id not in self.reasons]
        if waiting:
            built = project.targets.built_from(chain[-1])
            if built is None and chain[1:] and project.targets.leaves_out(chain[-1]):
                built = Built([], [])
            for binary in [*built.binaries, *project.targets.unknown] if built else waiting:
                self._choose(project.unplaced.get(binary, ()), _shown(chain, binary))

    def _is_served(self, chain: Chain) -> bool:
        """Whether the profile says what the file is for. One that serves nothing only passes calls along."""
        for paths, operators, tests in self._settings.serves:
            if matches(chain[-1], paths):
                self._choose_operators(chain, operators)
                if tests:
                    wanted = Filter(tests)
                    self._choose((case for case in self._project.cases if wanted.matches(case.name)), _shown(chain))
                    self._choose_unplaced(chain)
                return True
        return False

    def _reach_callers(self, chain: Chain, whole: list[str], declaring: list[str]) -> bool:
        """True if another source calls into the file."""
        links = self._project.links
        callers = links.callers(chain[-1], whole, declaring)
        is_kernel = bool(links.symbols(chain[-1]).registers)
        for caller, way in callers.items():
            # A provider's table names each kernel, but runs one only for its operator.
            if not (is_kernel and matches(caller, self._settings.operator_tables)):
                self._reach((*chain, *way[:-1]), [caller])
        # A changed file's nearest kernels and tests count even if they show no use of it.
        for header in (*whole, *declaring) if len(chain) == 1 else ():
            for way in links.direct_includers(header).values():
                self._choose_own((*chain, *way))
        return any(caller.endswith(SOURCES) and caller != chain[-1] for caller in callers)

    def _is_entry_of_library(self, path: str) -> bool:
        """Whether a program may find the file's functions by their names at run time, so that no code calls them."""
        project = self._project
        texts = map(project.checkout.text, (path, *project.links.own_headers(path)))
        if path in project.by_file or not any(map(_EXPORTED.search, texts)):
            return False
        built = project.targets.built_from(path)
        return built is not None and any(kind == PLUGIN for _, kind, _ in built.loadable)

    def _narrow_source(self, chain: Chain, is_kernel: bool) -> bool:
        """Follows a test's or a kernel's source to its callers. False if that may not find all that it does."""
        project, links, path = self._project, self._project.links, chain[-1]
        symbols = links.symbols(path)
        if symbols.is_global or not project.checkout.stamp(path) or self._is_entry_of_library(path):
            return False
        is_test = path in project.test_code
        holders = (
            [included for included in links.all_included_by([path]) if included in project.by_file] if is_test else []
        )
        if symbols.has_tests and not holders and len(chain) == 1:
            return False  # it is new, or of another build
        for holder in holders:
            self._choose(project.by_file[holder], _shown((*chain, holder)))
        for suite in project.parameterised.keys() & symbols.suites:
            self._choose(project.parameterised[suite], _shown(chain, suite))
        whole, declaring = links.own_headers(path), links.declaring(path, project.test_code if is_test else ())
        if not (whole or declaring or is_kernel or is_test):
            whole = links.headers_near(path)  # it may instantiate their templates
        is_called = self._reach_callers(chain, whole, declaring)
        self._choose_unplaced(chain)
        # Code that nothing seems to call is used in some way that is not seen here.
        is_explained = is_called or (len(chain) > 1 and bool(whole or declaring))
        return is_explained or is_kernel or bool(holders) or symbols.has_tests

    def _visit_source(self, chain: Chain, is_kernel: bool) -> None:
        project, path = self._project, chain[-1]
        is_followed = matches(path, self._settings.follow)
        includers = project.links.includers.get(path, ())
        self._reach(chain, includers)
        if (is_followed or self._is_core(path)) and chain[1:] and not includers and project.targets.leaves_out(path):
            return
        if self._is_core(path):
            raise _cannot_narrow(chain, "is code that any test may run")
        if (is_followed or path in project.by_file) and self._narrow_source(chain, is_kernel):
            return
        if is_followed and project.targets.leaves_out_folder(path):
            return
        if not (self._choose_binaries(chain) or includers or self._is_ignored(path)):
            raise _cannot_narrow(chain, "belongs to no known target, so it may be new or belong to any")

    def _visit_included(self, chain: Chain) -> None:
        """A header whose text has changed, in itself or in what it includes."""
        project, path = self._project, chain[-1]
        if path.endswith(HEADERS) and name_of(path) in project.mentions.forced_headers:
            raise _cannot_narrow(chain, "can be included by the compiler's options, in any source")
        if project.targets.is_build_input(path):
            self._choose_binaries(chain)
        if matches(path, self._settings.follow) and (declaring := project.links.declaring(path)):
            self._reach_callers(chain, [], declaring)  # it holds the bodies of what another header declares

    def _visit_data(self, chain: Chain) -> None:
        """A changed file that no code includes."""
        project, path = self._project, chain[-1]
        name, mentions = name_of(path), project.mentions
        if self._is_ignored(path):
            if matches(path, self._settings.ignore):
                return
            if cmake := mentions.in_cmake(name, r"add_test\s*\([^)]*"):
                raise _cannot_narrow(chain, f"is given to a test in {name_of(cmake)}")
            self._reach(chain, mentions.in_code(name, project.test_code))
            return
        is_built = project.targets.is_build_input(path) and self._choose_binaries(chain)
        if not is_built and (cmake := mentions.in_cmake(name)):
            raise _cannot_narrow(chain, f"is named in {name_of(cmake)}, so it can change any test")
        readers = mentions.in_code(name, project.checkout.code)
        if not readers and not is_built:
            gone = "" if project.checkout.stamp(path) else "does not exist and "
            raise _cannot_narrow(chain, f"{gone}is named by no source, so any test may use it")
        self._reach(chain, [*readers, *mentions.may_open(path, project.test_code)])
        self._choose_unplaced(chain)

    def _follows_entries(self, path: str, versions: Versions) -> bool:
        """Chooses the operators of a table in which only entries have changed. False for any other file."""
        pairs = versions(path) if matches(path, self._settings.operator_tables) else []
        found = [operators_registered_anew(old, new, self._settings) for old, new in pairs]
        if not found or None in found:
            return False
        self._choose_operators((path,), sorted(set().union(*filter(None, found))))
        self._choose_unplaced((path,))
        return True

    def run(self, changed: list[str], versions: Versions) -> None:
        project, settings = self._project, self._settings
        changed = [path for path in changed if not self._follows_entries(path, versions)]
        self._reach((), changed)
        for path in changed:
            if (is_cmake(path) and not matches(path, self._settings.ignore)) or project.targets.configures(path):
                raise _cannot_narrow((path,), "configures the build, so it can change any test")
            passes_calls = any(matches(path, served.paths) and not served.tests for served in settings.serves)
            if self._is_core(path) or passes_calls:
                raise _cannot_narrow((path,), "is code that any test may run")
        for chain in self._pending:
            self._reach(chain, project.links.includers.get(chain[-1], ()))
        with_new_text = set(self._reached)
        for chain in self._pending:
            project.checkout.check_cancel()
            path = chain[-1]
            if self._is_served(chain):
                continue
            is_kernel = self._choose_own(chain)
            if path.endswith(SOURCES):
                self._visit_source(chain, is_kernel)
            elif len(chain) == 1 and path not in project.links.includers:
                self._visit_data(chain)
            elif path in with_new_text:
                self._visit_included(chain)
        for (operator, _), chain in self._kernels.items():
            self._choose(project.kernels.tests_of(operator), _shown(chain, operator))
        for (operator, is_fused), chain in self._kernels.items():
            project.checkout.check_cancel()
            for cases, why in project.kernels.other_tests_of(operator, is_fused):
                self._choose(cases, _shown(chain, why))


def _changed_paths(checkout: Checkout, files: Sequence[Path]) -> list[str]:
    """A folder stands for its files, and a link also for what it points to."""
    paths = []
    for file in files:
        path = checkout.path_of(file)
        if (checkout.root / path).is_dir():
            start = checkout.path_of(checkout.root / path / "_")[:-1]
            paths += [file_path for file_path in checkout.files if file_path.startswith(start)] or [path]
        else:
            paths += [path, checkout.path_of((checkout.root / path).resolve())]
    return list(dict.fromkeys(paths))


def affected_by(
    files: Sequence[Path],
    root: Path,
    profile: Profile,
    build: Build | None,
    programs: Mapping[str, str],
    cases: Sequence[TestCase],
    cancel: threading.Event | None = None,
    versions: Versions = lambda path: [],
) -> Affected:
    """`files` are absolute or relative to `root`. `programs` maps each binary's name to its program's path."""
    if not files or not cases:
        return Affected()
    checkout = Checkout(root, cancel)
    changed = _changed_paths(checkout, files)
    checkout.add(changed)
    project = _Project(checkout, profile, build, programs, cases)
    search = _Search(project)
    code = [path for path in changed if path.endswith(SOURCES + HEADERS) and checkout.stamp(path)]
    found = Affected()
    try:
        found.uncompiled = uncompiled_objects(checkout, project.targets, project.links, changed)
        found.untested = untested_code(code, checkout, profile, project.targets, project.links, project.mentions)
        found.compiles_nothing = 0 < len(found.untested) == len(code)
        compiled = sorted(set(code).difference(problem.file for problem in found.untested))
        found.kernels = changed_kernels(compiled, project.settings, project.links, project.kernels)
        found.only_kernels = len(found.kernels) == len(compiled)
        found.names = project.names_in(compiled)
        found.near = Ranking(checkout, project.links, project.kernels, cases).likelihoods(changed, versions)
        search.run(changed, versions)
    except _CannotNarrowError as error:
        found.untouched = set.intersection(*map(project.targets.leaves_untouched, changed))
        found.reasons, found.everything = dict.fromkeys((case.id for case in cases), str(error)), str(error)
        return found
    finally:
        checkout.save_facts()
    found.reasons = {case.id: search.reasons[case.id] for case in cases if case.id in search.reasons}
    found.operators = search.operators
    if len(search.whole_binaries) == len(project.by_binary):
        names = [*dict.fromkeys(map(name_of, search.whole_binaries.values()))][:_MOST_NAMED]
        found.everything = f"every test program is built from {' or '.join(names)}"
    return found
