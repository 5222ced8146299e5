"""The one function that turns a request into tests, for `list`, `run`, the build and the screen."""

import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from orttui.catalog.catalog import Catalog
from orttui.catalog.lister import Freshness, Progress
from orttui.impact.affected import Affected
from orttui.impact.targets import Uncompiled
from orttui.model.errors import OrttuiError, near_matches
from orttui.model.machine import Problem
from orttui.model.options import RunOptions, fresh_seed
from orttui.model.report import Scope
from orttui.model.search import Search
from orttui.model.tests import EXPECTED_TO_FAIL, Expectation, Outcome, TestId
from orttui.model.text import count, some_names
from orttui.project.git import versions_in
from orttui.project.workspace import Workspace
from orttui.select import criteria
from orttui.select.changes import files_of_change, has_unlisted_tests
from orttui.select.earlier import as_last_run, failed_tests
from orttui.select.facts import TestFacts
from orttui.select.order import ranked, red_tests
from orttui.select.python_tests import stale_package, with_renamed_rows
from orttui.select.request import Request


@dataclass(frozen=True)
class Selection:
    """The tests that a request means in one catalog."""

    request: Request
    """With `last` and `failed` spelt out."""
    facts: TestFacts
    seeds: dict[TestId, int]
    """The tests, each with its seed."""
    seed: int
    scope: Scope
    programs: frozenset[str]
    """The binaries that hold a selected test or may gain one. They are built first."""
    to_list: frozenset[str]
    """Those of them whose cached listing could hide a test. Tests that are named one by one need no listing."""
    affected: Affected
    problems: list[Problem]
    is_empty_shard: bool
    ranks: dict[TestId, str]
    """For a change, the tests from the likeliest on, each with the reason for its place. Else empty."""

    @property
    def catalog(self) -> Catalog:
        return self.facts.catalog

    @cached_property
    def binaries(self) -> set[str]:
        return {test.binary for test in self.seeds}

    @property
    def reasons(self) -> dict[TestId, str]:
        """Why each test of a change was chosen, and why it has its place. The likeliest come first."""
        chosen = self.affected.reasons
        return {test: f"{chosen.get(test, 'likely to fail')}; {why}" for test, why in self.ranks.items()}

    @property
    def part(self) -> str:
        """How much of a whole run it is. Empty for all of it."""
        total, size = self.catalog.registered_total, len(self.seeds)
        registered = sum(map(self.catalog.is_registered, self.seeds))
        part = f"{size:,} of {count(total + size - registered, 'test')}" if registered < total else ""
        if self.catalog.filtered_by:
            return f"{part or count(size, 'test')} of the preset {self.catalog.filtered_by}"
        return part

    @property
    def may_run_in_parts(self) -> bool:
        """Whether some of its tests may run before the others are planned."""
        options = self.request.options
        has_fixtures = any(binary.launch.requires for binary in self.catalog.binaries)
        return not (has_fixtures or options.repeat > 1 or options.until_failure)

    @property
    def likeliest_binary(self) -> str:
        """That of the test with the first rank. Empty if the tests have no order."""
        return next((test.binary for test in self.ranks), "")

    def uncompiled(self) -> list[Uncompiled]:
        """The object files of the selected programs that are still older than a changed file in them."""
        binaries = [self.catalog.by_name[name] for name in self.binaries] if self.affected.uncompiled else []
        files = {os.path.realpath(path) for binary in binaries for path in (binary.path, *binary.libraries)}
        return [old for old in self.affected.uncompiled if old.products & files and old.is_still_older()]


def _by_search(facts: TestFacts, text: str, tests: list[TestId], cancel: threading.Event) -> list[TestId]:
    search = Search.parse(text)
    if any(kind == "op" for kind, _ in search.terms):
        facts.read_operators(cancel)
    found = facts.find(search)
    whole = {
        binary.name
        for binary in facts.catalog.binaries
        if criteria.holds_unknown_tests(binary)
        or (binary.unlistable and not search.terms and search.with_words(binary.unlisted))
    }
    generating = {
        TestId(binary.name, name)
        for binary in facts.catalog.binaries
        for name in criteria.may_generate(binary, text.split(), lambda start, name: start in name)
    }
    return [test for test in tests if test.binary in whole or test in generating or found.holds(test)]


def _by_name(facts: TestFacts, request: Request, cancel: threading.Event) -> list[TestId]:
    tests = criteria.by_filter(facts.catalog, request.filter)
    return _by_search(facts, request.find, tests, cancel) if request.find else tests


def _as_asked_for(catalog: Catalog, request: Request, tests: list[TestId], unmet: list[str]) -> list[TestId]:
    """Takes a test that CTest does not run only by its program, by its file, or where nothing else matches."""
    if request.by_source or (request.find and not any(map(catalog.is_registered, tests))):
        return tests
    named = set(criteria.by_filter(catalog, ":".join(unmet))) if unmet else set()
    programs = {name for name in request.binaries if name in catalog.by_name and not catalog.by_name[name].registered}
    programs.update(binary.name for binary in catalog.binaries if binary.package and request.options.labels)
    return [test for test in tests if catalog.is_registered(test) or test in named or test.binary in programs]


def _named_tests(catalog: Catalog, request: Request) -> list[TestId]:
    """A binary that cannot be listed, or is not built, stands in for its tests, so that they are missed loudly."""
    tests = request.tests or ()
    involved = {test.binary for test in tests}
    one_row = [
        TestId(binary.name, binary.name)
        for binary in catalog.binaries
        if binary.name in involved and (binary.error or binary.unlistable or not binary.built) and not binary.package
    ]
    return list(dict.fromkeys([*filter(catalog.case, tests), *criteria.in_groups(catalog, request.groups), *one_row]))


def _seeds(
    workspace: Workspace, request: Request, earlier: Mapping[TestId, int | None]
) -> tuple[int, dict[TestId, int]]:
    """The run's seed, and the tests that keep an earlier one of their own."""
    given = request.options.seed
    if given is None:
        given = _inherited_seed(workspace, request.options)
    if given is not None:
        return given, {}
    own = {test: seed for test, seed in earlier.items() if seed is not None}
    return fresh_seed() if request.seed is None else request.seed, own


def _inherited_seed(workspace: Workspace, options: RunOptions) -> int | None:
    environment = {**os.environ, **options.environment}
    values = (environment.get(name, "") for name in workspace.profile.seed_variables)
    return next((int(value) for value in values if value.isdecimal() and len(value) < 18), None)


def _is_exact(request: Request, tests: list[TestId]) -> bool:
    """Whether the filter is just the names of tests that were found."""
    return bool(request.filter) and set(request.filter.split(":")) <= {test.name for test in tests}


def _to_list(workspace: Workspace, request: Request, tests: list[TestId], programs: set[str]) -> set[str]:
    if request.tests is None and not _is_exact(request, tests):
        return programs
    known = {test.binary for test in tests if test.name != test.binary}
    # A test that its program did not run may have gone with its data.
    troubled = workspace.history.latest(only_trouble=True).values()
    missed = {result.id.binary for result in troubled if result.outcome is Outcome.NOT_RUN}
    return programs & {*(name for name, _ in request.groups), *missed, *(programs - known)}


def _could_gain_tests(catalog: Catalog, request: Request, tests: list[TestId], unmet: list[str]) -> set[str]:
    """The binaries in which a new test would be selected, or a missing one may turn up."""
    if request.tests is not None:
        return {test.binary for test in request.tests} & catalog.by_name.keys()
    if request.binaries and catalog.by_name.keys() >= set(request.binaries):
        return set(request.binaries)
    if request.by_source or _is_exact(request, tests):
        return set()
    has_labels = criteria.label_matcher(request.options.labels)
    return {
        binary.name
        for binary in catalog.binaries
        if (binary.is_gtest or binary.note or not tests)
        and not binary.package  # its source shows a new test, and only the selected files are worth importing
        and (binary.registered or unmet or not tests)
        and any(has_labels(launch.labels) for launch in binary.launches)
    }


def _problems(catalog: Catalog, request: Request, tests: list[TestId], affected: Affected) -> list[Problem]:
    problems = [*affected.untested, *affected.left_out, *stale_package(catalog, {test.binary for test in tests})]
    patterns = [pattern for pattern in request.filter.replace("-", ":", 1).split(":") if pattern.strip("*.")]
    if tests and (unmatched := criteria.without_match(patterns, catalog)):
        problems.append(
            Problem("unmatched-pattern", f"Nothing matches this part of the filter: {some_names(unmatched)}.")
        )
    if affected.everything:
        problems.append(Problem("not-narrowed", f"All tests are selected: {affected.everything}"))
    if not request.names_tests:
        problems += catalog.left_out()
    return problems


def _ranks_of(tests: list[TestId], ranks: dict[TestId, str]) -> dict[TestId, str]:
    chosen = set(tests)
    kept = {test: why for test, why in ranks.items() if test in chosen}
    return kept | {test: "other tests need it" for test in tests if test not in kept} if ranks else {}


def select(
    workspace: Workspace,
    catalog: Catalog,
    asked: Request,
    cancel: threading.Event,
    expectation: Callable[[TestId], Expectation] | None = None,
) -> Selection:
    """`expectation` is for a catalog of another variant than the workspace's own."""
    request, earlier = as_last_run(workspace, asked) if asked.last else (asked, {})
    if asked.failed:
        earlier = failed_tests(workspace, catalog, asked.options)
        request = asked._replace(tests=tuple(earlier), groups=(), seed=next(iter(earlier.values()), None))
    facts = TestFacts(workspace, catalog)
    unmet = criteria.without_match(criteria.positive_patterns(request.filter), catalog, registered_only=True)
    if request.tests is None:
        candidates = _as_asked_for(catalog, request, _by_name(facts, request, cancel), unmet)
    else:
        candidates = _named_tests(catalog, with_renamed_rows(workspace, catalog, request))
    candidates = criteria.with_namesakes(catalog, candidates, by_name=request.tests is None and "-" in request.filter)

    tests = [test for test in candidates if not request.binaries or test.binary in request.binaries]
    if request.options.labels:
        tests = criteria.by_labels(catalog, tests, request.options.labels)
    # What a broken program holds is unknown, so no criterion below may drop it.
    broken = {binary.name for binary in catalog.binaries if binary.error and (binary.registered or request.binaries)}
    unknown = [test for test in tests if test.binary in broken]
    unbuilt = [test for test in tests if not catalog.by_name[test.binary].built]
    programs = _could_gain_tests(catalog, request, tests, unmet)
    if (asked.last or asked.failed) and (asked.filter or asked.find):
        tests = list(filter(set(_by_name(facts, asked, cancel)).__contains__, tests))
    if request.files or request.changed_since:
        files = [
            *map(workspace.project.relative, request.files),
            *files_of_change(workspace, request.changed_since, ()),
        ]
        declared = criteria.by_files(catalog, files)
        if any(has_unlisted_tests(workspace, catalog, file) for file in files):
            declared.update(unbuilt)
            compiled = (binary.name for binary in catalog.binaries if binary.is_gtest and not binary.package)
            programs.update(request.binaries or compiled)
        tests = [test for test in tests if test in declared]
    affected = Affected()
    changed = files_of_change(workspace, request.affected_since, request.affected_by, request.commit)
    if request.only_affected:
        unchanged = request._replace(affected_since=None, affected_by=(), commit=None)
        asked_for = {test.binary for test in _as_asked_for(catalog, unchanged, tests, unmet)}
        versions = versions_in(workspace.project.home, request.affected_since, request.commit)
        affected = facts.affected(changed, cancel, asked_for, versions)
        untouched = affected.untouched.difference(request.binaries)
        # An undo changes nothing against git, but must still turn its red tests green.
        red = red_tests(workspace) if request.failures_first else set()
        reached = [test for test in tests if test in affected.reasons or test in red]
        tests = [test for test in reached if catalog.is_registered(test) or test.binary not in untouched]
    programs.update(test.binary for test in tests)  # after a build, any of them may be in this shard, or be expected
    if request.expected_failures != "run":
        expectation, wanted = expectation or workspace.judge().expectation, request.expected_failures == "only"
        tests = [test for test in tests if (expectation(test).expected in EXPECTED_TO_FAIL) == wanted]
    ranks = (
        ranked(workspace, catalog, request, tests, changed, affected) if request.only_affected or request.top else {}
    )
    if request.top:
        tests = list(filter({*islice(ranks, request.top), *unbuilt}.__contains__, tests))
    any_before_sharding = bool(tests)
    if request.shard:
        tests = criteria.in_shard(tests, request.shard) + list(filter(set(unbuilt).__contains__, tests))
    tests = list(dict.fromkeys(tests + unknown))

    whole_filter = request.tests is None and len(tests) == len(candidates)
    # The one row of a broken program must not widen a rerun to all of that program.
    listed = (test for test in tests if not catalog.by_name[test.binary].error)
    scope = Scope(whole_filter, [] if whole_filter else criteria.whole_groups(catalog, listed))
    tests = criteria.with_fixtures(catalog, tests)
    programs = programs.union(test.binary for test in tests) & catalog.by_name.keys()
    provisional = {name for name in programs if catalog.by_name[name].is_provisional}
    seed, own_seeds = _seeds(workspace, request, earlier)
    return Selection(
        request,
        facts,
        {test: own_seeds.get(test, seed) for test in tests},
        seed,
        scope,
        frozenset(programs),
        frozenset(_to_list(workspace, request, tests, programs) | provisional),
        affected,
        _problems(catalog, request, tests, affected),
        is_empty_shard=any_before_sharding and not tests,
        ranks=_ranks_of(tests, ranks),
    )


def check_binaries(workspace: Workspace, selection: Selection) -> None:
    """Call it after the build, which may add the binary that was asked for."""
    known = selection.catalog.by_name
    for name in selection.request.binaries:
        if name not in known:
            raise OrttuiError(f"{workspace.place} has no test binary {name!r}.{near_matches(name, known)}")


def select_afresh(
    workspace: Workspace,
    request: Request,
    cancel: threading.Event,
    progress: Progress,
    build: Callable[[Selection], bool] = lambda selection: False,
    *,
    list_everything: bool = False,
) -> Selection:
    """Selects from what the programs list now, so that tests which come from data are never missed.

    `build` brings a selection's programs up to date, and returns whether there was work to do. New code or a new
    configuration can bring more programs into the selection, so this goes on until it has settled.
    """
    with_unregistered = list_everything or request.by_source or bool(request.find)
    freshness = Freshness(time.monotonic(), frozenset(), with_unregistered)
    catalog = workspace.catalog(cancel, progress, request.options, freshness)
    while True:
        selection = select(workspace, catalog, request, cancel)
        did_work = build(selection)
        paths = {catalog.by_name[name].path for name in selection.to_list}
        if not did_work and paths <= freshness.programs:
            break
        since = time.monotonic() if did_work else freshness.since
        freshness = Freshness(since, freshness.programs | paths, with_unregistered)
        catalog = workspace.catalog(cancel, progress, request.options, freshness)
        if catalog is selection.catalog and not (did_work and request.only_affected):
            break
    check_binaries(workspace, selection)
    return selection
