"""How code files depend on each other: by includes, and by the names that one defines and another declares."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from orttui.build.paths import name_of, stem_of
from orttui.impact.call_graph import BARE_ARGUMENT, WORD
from orttui.impact.checkout import Checkout, FileFacts, includes_in
from orttui.impact.outline import Construct, definitions_in, without_comments
from orttui.impact.settings import ImpactSettings, matches
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.source.cpp.scan import STRING

_WHOLE_PROGRAM = re.compile(r"\b(?:w?main\s*\(|AddGlobalTestEnvironment\b|listeners\s*\(|operator\s+(?:new|delete)\b)")
_QUOTED = re.compile(STRING)
_NO_LINK = re.compile(rf"{STRING}|\.[A-Za-z_]\w*|->\w+")  # a member is reached through its class
_LARGEST_OUTLINE = 2 << 20


class Symbols(NamedTuple):
    """What one file defines, declares and uses."""

    defines: list[str]
    """The functions and variables that others can link to, and the classes whose members it defines."""
    declares: list[str]
    has_tests: bool
    is_global: bool
    """Whether it acts on every test of its program, as `main` does."""
    suites: list[str]
    """Words that may name a parameterised suite that it instantiates."""
    registers: list[str]
    """The name in each registration, as written."""
    arguments: list[str]
    """What it passes to macros, which may register that."""
    uses: dict[str, str]
    """The words in each thing that it declares, members counting as their class."""


def _symbols_in(text: str, is_header: bool, settings: ImpactSettings) -> Symbols:
    # A larger file is generated data.
    code = without_comments(text[:_LARGEST_OUTLINE])
    found = definitions_in(code)
    classes = {definition.name for definition in found if definition.form is Construct.CLASS}
    bodies = [
        definition
        for definition in found
        if definition.form in (Construct.FUNCTION, Construct.VARIABLE) and definition.owner not in classes
    ]
    # What qualifies a name may be a class or a namespace.
    defines = {
        f"{definition.owner or definition.namespace}::{definition.name}"
        for definition in bodies
        if definition.is_shared
    }
    defines.update(definition.owner for definition in bodies if definition.owner)
    prototypes = [
        definition for definition in found if definition.form is Construct.PROTOTYPE and definition.owner not in classes
    ]
    declares = {f"{definition.owner or definition.namespace}::{definition.name}" for definition in prototypes}
    calls = [
        definition.text
        for definition in found
        if definition.form in (Construct.CALL, Construct.MACRO, Construct.INSTANTIATION)
    ]
    uses: dict[str, set[str]] = {}
    for definition in found:
        words = WORD.findall(_NO_LINK.sub(" ", definition.text))
        # What a macro call declares is named in its arguments.
        names = (
            [definition.owner or definition.name]
            if definition.owner or definition.form is not Construct.CALL
            else BARE_ARGUMENT.findall(definition.text)
        )
        for name in (names or [""]) if is_header else [""]:
            uses.setdefault(name, set()).update(words)
    return Symbols(
        sorted(defines),
        sorted(declares | classes),
        any(definition.form is Construct.TEST for definition in found),
        bool(_WHOLE_PROGRAM.search(code) and _WHOLE_PROGRAM.search(_QUOTED.sub("", code))),
        sorted({word for call in calls for word in WORD.findall(call)}),
        sorted({name for pattern in settings.registers for name in pattern.names_in(code)}),
        sorted({word for call in calls for word in BARE_ARGUMENT.findall(call)}),
        {name: " ".join(words) for name, words in uses.items()},
    )


Chain = tuple[str, ...]
"""The files that lead to a file, and then that file."""


class Links:
    """The includes and the calls between a checkout's files."""

    def __init__(self, checkout: Checkout, settings: ImpactSettings, more_code: Iterable[str]) -> None:
        self._checkout = checkout
        self._code = [*checkout.code, *more_code]
        self._includes = FileFacts(checkout, "includes", None, list[str], lambda path: includes_in(checkout.text(path)))
        self._symbols = FileFacts(
            checkout,
            "symbols",
            settings.texts,
            Symbols,
            lambda path: _symbols_in(checkout.text(path), not path.endswith(SOURCES), settings),
        )
        self._follow = settings.follow
        self._ends = tuple(glob for served in settings.serves for glob in served.paths)
        self._uses: dict[str, list[tuple[str, frozenset[str]]]] = {}
        self._included: dict[str, list[str]] = {}

    def symbols(self, path: str) -> Symbols:
        return self._symbols.of(path)

    def _meant_by(self, include: str, includer: str) -> list[str]:
        found = self._checkout.included(include, includer)
        if not found:
            # A link or a copy made by the build can give a header a folder that the source tree lacks.
            namesakes = self._checkout.ending_in(name_of(include[1:]))
            return [path for path in namesakes if not matches(path, self._follow)]
        if len(found) > 1 and "/" not in include and not matches(includer, self._follow):
            # Other code has no kernel's folder among its include folders.
            return [path for path in found if not matches(path, self._follow)] or found
        return found

    def included_by(self, path: str) -> list[str]:
        if path not in self._included:
            self._checkout.check_cancel()
            found = (meant for include in self._includes.of(path) for meant in self._meant_by(include, path))
            self._included[path] = list(dict.fromkeys(found))
        return self._included[path]

    def all_included_by(self, paths: Iterable[str]) -> list[str]:
        """With the files themselves."""
        found = list(dict.fromkeys(paths))
        seen = set(found)
        for path in found:
            fresh = [included for included in self.included_by(path) if included not in seen]
            seen.update(fresh)
            found += fresh
        return found

    @cached_property
    def includers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.all_included_by(self._code):
            for included in self.included_by(path):
                found.setdefault(included, []).append(path)
        return found

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._code:
            found.setdefault(posixpath.dirname(path), []).append(path)
        return found

    def own_headers(self, source: str) -> list[str]:
        beside = self._by_folder.get(posixpath.dirname(source), [])
        found = dict.fromkeys((*self.included_by(source), *beside) if source.endswith(SOURCES) else ())
        return [path for path in found if path.endswith(HEADERS) and stem_of(path) == stem_of(source)]

    def declaring(self, path: str, elsewhere: Iterable[str] = (), only: list[str] | None = None) -> list[str]:
        """The files that declare what this one defines, among what it includes, in its folder, and `elsewhere`."""
        defined = {name for name in self.symbols(path).defines if only is None or name.rpartition(":")[2] in only}
        included = self.all_included_by([path]) if defined else []
        found = [header for header in included if not defined.isdisjoint(self.symbols(header).declares)]
        # A class must be seen to define its members, but a function need not be.
        if functions := {name for name in defined if "::" in name}:
            others = (*self._by_folder.get(posixpath.dirname(path), ()), *elsewhere)
            found += [other for other in others if not functions.isdisjoint(self.symbols(other).declares)]
        return [header for header in dict.fromkeys(found) if header != path]

    def _uses_in(self, path: str) -> list[tuple[str, frozenset[str]]]:
        if path not in self._uses:
            self._checkout.check_cancel()
            self._uses[path] = [(name, frozenset(words.split())) for name, words in self.symbols(path).uses.items()]
        return self._uses[path]

    def callers(self, path: str, whole: list[str], declaring: list[str]) -> dict[str, Chain]:
        """The files that can call into this one: they see one of these headers, and use a name that leads here.

        Every name of the `whole` headers counts. So does that of any inline code or class that uses one that counts.
        """
        names = {name.rpartition(":")[2] for name in self.symbols(path).defines}
        names.update(name for header in whole for name in self.symbols(header).uses if name)
        chains: dict[str, Chain] = {header: (header,) for header in (*whole, *declaring)}
        chains = {other: (header, other) for header in whole for other in self.declaring(header)} | chains
        found: dict[str, Chain] = {}
        size = 0
        while size != (size := len(names) + len(chains)):
            for current in (pending := list(chains)):
                self._checkout.check_cancel()
                users = [name for name, words in self._uses_in(current) if not names.isdisjoint(words)]
                onward = [] if matches(current, self._ends) else self.includers.get(current, [])
                if users:
                    found.setdefault(current, chains[current])
                if onward and (fresh := [name for name in users if name and name not in names]):
                    names.update(fresh)
                    onward = [*onward, *self.declaring(current, only=fresh)]
                for other in onward:
                    if other not in chains:
                        chains[other] = (*chains[current], other)
                        pending.append(other)
        return found

    def direct_includers(self, header: str) -> dict[str, Chain]:
        """The sources that include it, by themselves or in their own header."""
        found: dict[str, Chain] = {}
        for includer in self.includers.get(header, ()):
            found[includer] = (header, includer)
            owners = [source for source in self.includers.get(includer, ()) if stem_of(source) == stem_of(includer)]
            found |= {source: (header, includer, source) for source in owners}
        return {path: chain for path, chain in found.items() if path.endswith(SOURCES)}

    def headers_near(self, source: str) -> list[str]:
        """Those that it includes from its own folder or the one above."""
        folder = posixpath.dirname(source)
        near = (folder, posixpath.dirname(folder))
        return [path for path in self.included_by(source) if posixpath.dirname(path) in near]
