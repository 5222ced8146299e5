"""Turns a project's registrations into one row for each test, and finds those that no flags can reach."""

import re

from orttui.condition.guard import ABSENT, PRESENT, UNKNOWN, Guard, both, satisfiable, state_of
from orttui.condition.value import MARK, shown
from orttui.model.filter import Filter
from orttui.model.flags import is_true_constant
from orttui.source.cases import Case, Cases
from orttui.source.cmake.found import Premise, SourceRegistration
from orttui.source.cmake.state import CMakeState
from orttui.source.inputs import is_inside
from orttui.source.values import DeadRegistration, Kind, Presence, SourceListing, SourceTest

_PRESENCE = {ABSENT: Presence.ABSENT, UNKNOWN: Presence.UNKNOWN, PRESENT: Presence.PRESENT}
_RANK = {presence: state for state, presence in _PRESENCE.items()}
_NO_GUARD = Guard(PRESENT, "", "", 0)
_Call = tuple[str, str, int]
"""A test's name, with the file and the line of the call that registers it."""
_ONE_CASE = re.compile(r"[^*?:.\-]+\.[^*?:\-]+")


def _is_selected(case: Case, selection: Filter) -> bool:
    suite, _, test = case.name.partition(".")
    name = {Kind.PARAM: f"{case.name}/0", Kind.TYPED: f"{suite}/0.{test}"}.get(case.kind, case.name)
    return bool(selection.select([f"{prefix}/{name}" if prefix else name for prefix in case.prefixes or ("",)]))


class _Rows:
    """Turns registrations and declared cases into the rows of a listing."""

    def __init__(self, cmake: CMakeState) -> None:
        self._cmake = cmake
        self._cases = Cases(cmake)
        self._executables = {name: name for name, target in cmake.found.targets.items() if target.kind == "EXECUTABLE"}
        self._executables = {self._file_name(name): name for name in self._executables} | self._executables
        switches = [guard for _, guard in cmake.get_property("TESTING").items]
        is_enabled = cmake.found.is_partial or any(state_of(guard) == PRESENT for guard in switches)
        self._testing = None if is_enabled else max(switches, key=state_of, default=None)
        """The guard of enable_testing(), without which CTest has no tests."""
        self.rows: dict[tuple[str, str], SourceTest] = {}
        self.runs: dict[str, str] = {}
        """The target that each row's binary is."""

    def _file_name(self, target: str) -> str:
        name = self._cmake.get_property("TARGET", target, "OUTPUT_NAME").text
        return name if name and MARK not in name else target

    def _timeout(self, registration: SourceRegistration) -> float | None:
        text = self._cmake.get_property("TEST", registration.name, registration.folder, "TIMEOUT").text
        return float(text) if re.fullmatch(r"\d+(\.\d*)?", text) and state_of(registration.guard) else None

    def _is_disabled(self, registration: SourceRegistration) -> bool:
        return is_true_constant(
            self._cmake.get_property("TEST", registration.name, registration.folder, "DISABLED").text
        )

    def _labels(self, registration: SourceRegistration) -> tuple[str, ...]:
        get, folder = self._cmake.get_property, registration.folder
        items = get("TEST", registration.name, folder, "LABELS").items + get("DIRECTORY", folder, "LABELS").items
        least = state_of(registration.guard)
        return tuple(sorted({text for text, guard in items if text and MARK not in text and state_of(guard) >= least}))

    def _sources(self, registration: SourceRegistration, target: str | None) -> tuple[str, ...]:
        if target is None:
            return ()
        final = self._cmake.get_property("TARGET", target, "SOURCES").items
        items = final if state_of(registration.guard) == PRESENT else registration.sources or final
        paths = [text for text, guard in items if state_of(guard)] or [text for text, _ in items]
        written = self._cmake.found.targets[target].written
        return tuple(dict.fromkeys(shown(written.get(path, path)) for path in paths))

    def _keep(self, row: SourceTest) -> None:
        old = self.rows.get((row.binary, row.name))
        if old is None or _RANK[row.presence] > _RANK[old.presence]:
            self.rows[row.binary, row.name] = row

    def add(self, ways: list[SourceRegistration]) -> None:
        """`ways` are all the registrations of one name, the one that counts first."""
        self._cmake.files.monitor.check()
        best, listed = ways[0], set()
        ways = [
            best,
            *[way for way in ways[1:] if state_of(best.guard) != PRESENT or not state_of(way.guard)],
        ]
        has_cases = False
        for way in ways:
            target = self._executables.get(way.target)
            if target is not None and (target, way.filter) not in listed:
                listed.add((target, way.filter))
                state = self._add_cases(way, target)
                has_cases |= state is not None and (state > ABSENT or not state_of(best.guard) or best.by_case)
        if not has_cases:
            name, site = shown(best.name), best.site
            guard = both(best.guard, self._testing)
            if best.by_case and best.target in self._executables:
                cause = "CTest gets a test for each gtest case, and none was found in its sources"
                guard = both(guard, Guard(UNKNOWN, cause, site.file, site.line))
            state, reason, file, line = guard or _NO_GUARD
            if target := self._executables.get(best.target):
                self.runs[name] = target
            sources = self._sources(best, target)
            row = (name, name, Kind.CTEST, site.file, site.line, _PRESENCE[state], reason, file, line)
            properties = self._timeout(best), self._is_disabled(best), self._labels(best)
            self._keep(SourceTest(*row, site.written_name, sources, *properties))

    def add_unregistered(self) -> None:
        """A project that does not use CTest: any program with gtest cases is a test binary."""
        for name in dict.fromkeys(self._executables.values()):
            target, declared = self._cmake.found.targets[name], self._cmake.get_property("TARGET", name).items
            guard = max((guard for _, guard in declared), key=state_of, default=None)
            self._add_cases(SourceRegistration(name, name, True, "", guard, (), target.site, target.folder, ()), name)

    def _add_cases(self, registration: SourceRegistration, target: str) -> int | None:
        """Returns the best state of any source file that holds a case; None if none does."""
        cases, binary = self._cases.of(target), shown(registration.name)
        if not cases:
            return None
        site, text = registration.site, registration.filter
        if state_of(registration.guard) and (unread := self._cases.unread_sources(target)):
            cause = f"only configuring tells the sources {unread[0]} of {target}, so their tests are not listed"
            self._cmake.found.warnings[f"{site.file}:{site.line}: {cause}"] = None
        if registration.by_case or (_ONE_CASE.fullmatch(text) and "." in binary):
            binary = self._file_name(target)
        selection = Filter(text) if text and MARK not in text else None
        properties = self._timeout(registration), self._is_disabled(registration), self._labels(registration)
        best = None
        self.runs[binary] = target
        for case in cases:
            if selection is None or _is_selected(case, selection):
                state, reason, file, line = both(registration.guard, case.guard) or _NO_GUARD
                best = max(best or ABSENT, case.source_state if state_of(registration.guard) else ABSENT)
                row = binary, case.name, case.kind, case.file, case.line, _PRESENCE[state], reason, file, line
                self._keep(SourceTest(*row, site.written_name, (case.source,), *properties))
        return best


def _conflict(premises: tuple[Premise, ...]) -> list[Premise]:
    """The fewest premises that cannot hold together."""
    needed = list(premises)
    for premise in premises:
        rest = [other for other in needed if other is not premise]
        if not satisfiable([other.formula for other in rest]):
            needed = rest
    return needed


def _call_of(registration: SourceRegistration) -> _Call:
    return registration.name, registration.site.file, registration.site.line


def _dead_registrations(cmake: CMakeState, registrations: list[SourceRegistration]) -> dict[_Call, DeadRegistration]:
    """A call is dead only if every way through its macro is.

    That includes the ways that register nothing yet, but keep something for later or were not followed.
    """
    by_call: dict[_Call, list[SourceRegistration]] = {}
    for registration in registrations:
        by_call.setdefault(_call_of(registration), []).append(registration)
    dead = {}
    for call, ways in by_call.items():
        if MARK in call[0] or any(state_of(way.guard) == PRESENT or way.is_open_ended for way in ways):
            continue
        cmake.files.monitor.check()
        paths = [*[way.premises for way in ways], *cmake.uncertainty.escapes.get(call[1:], [])]
        if not any(satisfiable([premise.formula for premise in path]) for path in paths):
            first, *others = [premise.text for premise in _conflict(ways[-1].premises)]
            cause = f"{' and '.join(others)}, which {first} rules out" if others else f"{first} never holds"
            dead[call] = DeadRegistration(*call, cause)
    return dead


def _best_first(
    cmake: CMakeState, ways: list[SourceRegistration], dead: dict[_Call, DeadRegistration]
) -> list[SourceRegistration]:
    """The registrations of one name. Of those that fail, the call that CMake reaches explains the most."""
    can_register = any(_call_of(way) not in dead for way in ways)

    def explained(way: SourceRegistration) -> SourceRegistration:
        cause = dead.get(_call_of(way))
        if cause is None or (can_register and state_of(way.guard) == ABSENT):
            return way
        return way._replace(guard=Guard(ABSENT, f"can never register: {cause.reason}", cause.file, cause.line))

    def rank(way: SourceRegistration) -> tuple[int, bool, bool, bool]:
        is_reached, is_alive = state_of(way.site_guard) != ABSENT, _call_of(way) not in dead
        return state_of(way.guard), is_reached, is_alive, way.target in cmake.found.targets

    return sorted(map(explained, ways), key=rank, reverse=True)


def listing_of(cmake: CMakeState, focus: str | None) -> tuple[SourceListing, dict[str, str]]:
    """The rows, and the target of each binary. With a `focus`, only the tests that the lists in that folder name."""
    registrations = cmake.found.registrations
    if focus:
        named = {
            registration.name for registration in registrations if is_inside(registration.site.file, focus)
        } | cmake.found.named_in_focus
        registrations = [registration for registration in registrations if registration.name in named]
    dead = _dead_registrations(cmake, registrations)
    groups: dict[tuple[str, bool], list[SourceRegistration]] = {}
    for registration in registrations:
        state = state_of(registration.guard)
        if state == UNKNOWN and cmake.get_property("TEST", registration.name, registration.folder).defined:
            registration = registration._replace(guard=None)  # each of the undecided branches registers it
        if state > ABSENT or MARK not in registration.name:
            groups.setdefault((registration.name, registration.by_case), []).append(registration)
    rows = _Rows(cmake)
    if not cmake.found.registrations and not focus:
        rows.add_unregistered()
    for ways in groups.values():
        rows.add(_best_first(cmake, ways, dead))
    return SourceListing(list(rows.rows.values()), list(cmake.found.warnings), list(dead.values())), rows.runs
