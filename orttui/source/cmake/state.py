"""The state of one reading of a project: its variables, where it is, and what it has found."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from orttui.condition.arguments import Argument, expand
from orttui.condition.evaluate import FILE_TESTS, Answer, Evaluator, Word
from orttui.condition.guard import ABSENT, UNKNOWN, Guard, atom
from orttui.condition.value import (
    MARK,
    UNSET,
    Item,
    Undecided,
    Value,
    either,
    flatten,
    of_choices,
    of_text,
    shown,
    texts,
    unknowable,
)
from orttui.model.text import one_line
from orttui.source.cmake.found import Found, Premise
from orttui.source.cmake.host import PROBED, host_variables
from orttui.source.cmake.progress import MOST_UNTAKEN_STEPS, Nesting, StepBudget, Uncertainty
from orttui.source.cmake.store import CACHE, PROPERTIES, Store
from orttui.source.cmake.syntax import Command
from orttui.source.inputs import TreeFiles, is_inside, normal
from orttui.source.settings import SourceSettings

_LARGEST_VALUE = 8_000_000
_POLICY_VERSIONS = {"CMP0054": (3, 1), "CMP0077": (3, 13), "CMP0126": (3, 21)}


_DEFINED = re.compile(r"[-/]D(\w+)")
_MATCH = "<match>"
_word = lru_cache(maxsize=4096)(Word)


class CMakeState(Evaluator):
    """CMake's variables and properties at the current command, as far as the source tells them."""

    def __init__(self, root: str, flags: Mapping[str, str], settings: SourceSettings, files: TreeFiles) -> None:
        self.root, self.flags, self.settings, self.files = root, flags, settings, files
        self.store = Store()
        self.store.levels[CACHE] |= {name: of_text(value, True) for name, value in flags.items()}
        self._outside = {
            name: unknowable(name) if value is None else of_text(value, True)
            for name, value in host_variables(flags).items()
        } | {name: unknowable(name) for name in settings.undecided}
        self.probed_prefixes: tuple[str, ...] = ()
        self.macro_values: dict[str, Value] = {}
        self.old_policies: set[str] = set()
        self.commands: set[str] = set()
        self.guard: Guard | None = None
        self.premises: tuple[Premise, ...] = ()
        self.command = self.site = Command("", "", root, 0)
        self.site_guard: Guard | None = None
        """The guard of the call in a list file, before the conditions inside its macro."""
        self.folder = root
        self.varies = False
        """Whether the current command has read anything that other flags could change."""
        self.reads = 0
        self._oversized: set[Hashable] = set()
        self.nesting, self.budget = Nesting(), StepBudget()
        self.uncertainty, self.found = Uncertainty(), Found()

    @property
    def in_untaken_branch(self) -> bool:
        """Whether this is a branch that CMake would not take."""
        return self.guard is not None and self.guard.state == ABSENT

    def _note(self, cause: str) -> None:
        self.found.warnings[f"{self.command.file}:{self.command.line}: {one_line(shown(cause), 400)}"] = None

    def warn(self, cause: str) -> None:
        if not self.in_untaken_branch:
            self._note(cause)

    def doubt(self, what: str = "") -> Guard:
        """The guard of something that the current command leaves undecided."""
        command = self.command
        cause = f"only configuring tells {what}" if what else "it cannot be decided from the source"
        return Guard(UNKNOWN, f"{command.shown}: {cause}", command.file, command.line)

    # Limits

    def spend(self, steps: int) -> None:
        if self.budget.spend(steps):
            self.files.monitor.report(f"Reading {self.site.file.removeprefix(self.root + '/')}")
            if self.budget.has_just_run_out():
                self._note("this takes too long to follow, so the rest of the loops and calls around it is unknown")

    def may_explore(self) -> bool:
        """Whether to take one more step in a macro's branch not taken. Those only add absent tests."""
        self.budget.untaken_steps += 1
        if self.budget.untaken_steps < MOST_UNTAKEN_STEPS:
            return True
        if self.budget.untaken_steps == MOST_UNTAKEN_STEPS:
            self._note("too many branches to follow from here on: some absent tests may not be listed")
        self.pass_over()
        return False

    def _fits(self, key: Hashable, value: Value) -> bool:
        """Stops a value that doubles in a loop before it fills the memory."""
        size = value.size
        self.budget.steps += size >> 12
        if size > _LARGEST_VALUE and key not in self._oversized:
            self._oversized.add(key)
            self.warn("this value has grown too large to follow, so it is unknown from here on")
        return not self._oversized or key not in self._oversized

    # What other flags could change.

    def identity(self, value: Value) -> Hashable:
        return (value, self.uncertainty.version) if value.varies else None

    def escape(self) -> None:
        if self.nesting.calls:
            self.uncertainty.escapes.setdefault((self.site.file, self.site.line), []).append(self.premises)

    def pass_over(self) -> None:
        """Something that could have done anything is not followed."""
        self.uncertainty.new_version()
        self.escape()

    @contextmanager
    def looping(self, *, varies: bool) -> Iterator[None]:
        """With `varies`, other flags could give the loop other rounds."""
        with self.nesting.in_loop(varies=varies):
            yield
        if varies:
            self.uncertainty.new_version()

    def require_version(self, version: tuple[int, ...]) -> None:
        self.old_policies = {policy for policy, since in _POLICY_VERSIONS.items() if version < since}

    def path(self, text: str) -> str:
        return text if text.startswith(MARK) else normal(text, self.folder)

    # Variables

    def _unset(self, name: str, *, is_projects: bool) -> Value:
        """`is_projects` tells that a branch of the project's own code sets it."""
        value = self._outside.get(name)
        if value is None:
            value = self._outside[name] = unknowable(name) if PROBED.fullmatch(name) else Value((), True, defined=False)
        if value.defined is False and self.probed_prefixes:
            # A package may spell its results otherwise than its name.
            is_result = name.endswith("_FOUND") and not is_projects
            if is_result or name.lower().startswith(self.probed_prefixes):
                value = self._outside[name] = unknowable(name)
        return value

    def variable(self, name: str) -> Value:
        self.reads += 1
        value = self.store.levels[-1].get(name)
        if value is not None and value.defined:
            return value
        if name.startswith("CMAKE_MATCH_"):
            return self._match_group(name)
        if name.startswith("CACHE{"):
            name = name[6:-1]
        behind = self.store.levels[CACHE].get(name)
        if behind is None or (behind.defined is False and value is not None):
            behind = self._unset(name, is_projects=bool(value and value.items))
        if value is None or behind.defined is False:
            return value or behind
        if value.defined is False:
            return behind
        if value.if_defined is None:
            return value
        # An undecided branch has set it. Otherwise the cache shows through.
        doubts = (guard for _, guard in value.items if guard and guard.state == UNKNOWN)
        doubt = next(doubts, None) or self.doubt()
        return either([(doubt, behind), (doubt, value.if_defined)])

    def read(self, name: str) -> Value:
        value = self.variable(name)
        if value.varies:
            self.varies = True
        return value

    def _referenced(self, name: str) -> Value:
        value = self.macro_values.get(name) or self.variable(name)
        if value.varies:
            self.varies = True
            if value.defined is False and value.items and self.in_untaken_branch:
                # One branch not taken may use what another has set.
                return Value(tuple([(text, None) for text, _ in value.items]))
        return value

    def words(self, arguments: list[Argument]) -> list[Item]:
        self.varies = False
        words: list[Item] = []
        for argument in arguments:
            words += argument.constant or expand(argument, self._referenced)
        self.budget.steps += len(words) >> 6
        return words

    def assign(self, name: str, value: Value, level: int = -1) -> None:
        if not self._fits(name, value):
            value = unknowable(name)
        if name in self.settings.assume and MARK in value.text:
            value = of_text(self.flags.get(name, self.settings.assume[name]), True)
        elif name.startswith("CMAKE_CXX_FLAGS") and self.guard and self.guard.state == UNKNOWN:
            self.found.undecided_macros.update(
                set(_DEFINED.findall(value.text)) - set(_DEFINED.findall(self.variable(name).text))
            )

        self.store.put(level % len(self.store.levels), name, value)

    def set_items(self, name: str, items: Iterable[Item]) -> None:
        self.assign(name, Value(tuple(items), self.varies))

    def set_text(self, name: str, text: str) -> None:
        self.assign(name, of_choices(text) if isinstance(text, Undecided) else of_text(text, self.varies))

    def set_unknown(self, name: str) -> None:
        self.assign(name, unknowable(name))

    def set_probed(self, name: str) -> None:
        """A flag of the same name is the user's word on what the probe would find."""
        is_given = name in self.flags and "CMAKE_CACHEFILE_DIR" not in self.flags
        self.assign(name, of_text(self.flags[name], True) if is_given else unknowable(name))

    # Properties of targets, tests and folders

    def get_property(self, *key: Hashable) -> Value:
        return self.store.levels[PROPERTIES].get(key, UNSET)

    def set_property(self, key: tuple[str, ...], words: Iterable[Item], *, append: bool = False) -> None:
        old = self.get_property(*key).items if append else ()
        items = old + flatten(words)
        value = Value(() if items == (("", None),) else items, True)
        self.store.put(PROPERTIES, key, value if self._fits(key, value) else unknowable(key[-1]))

    # Conditions

    def has(self, keyword: str, name: str) -> bool | None:
        if keyword in FILE_TESTS:
            path = normal(name, self.folder)
            if not name or keyword not in ("EXISTS", "IS_DIRECTORY") or not is_inside(path, self.root):
                return None if name else False
            return self.files.is_folder(path) or (keyword == "EXISTS" and self.files.is_file(path))
        if keyword == "COMMAND":
            found = name.lower() in self.commands or self.get_property("COMMAND", name.lower()).defined
        else:
            found = self.get_property(keyword, name, *([self.folder] if keyword == "TEST" else [])).defined
        # Packages and fetched projects bring targets and commands of their own.
        is_open = self.found.is_partial or self.probed_prefixes
        return None if found is False and keyword != "TEST" and is_open else found

    def matched(self, match: re.Match[str] | None, known: bool) -> None:
        # One entry stands for all of CMAKE_MATCH_<n>, since branches must copy whatever is set.
        groups = [match[0], *match.groups("")] if match else []
        self.assign(_MATCH, Value((("\0".join(groups) if known else MARK, None),), True))

    def _match_group(self, name: str) -> Value:
        text = self.store.levels[-1].get(_MATCH, UNSET).text
        groups, number = text.split("\0"), name.removeprefix("CMAKE_MATCH_")
        if MARK in text or not number.isdigit():
            return unknowable(name)
        return of_text("".join(groups[int(number) : int(number) + 1]), True)

    def condition(self, arguments: list[Argument]) -> Answer:
        self.varies, self.quotes_protect = False, "CMP0054" not in self.old_policies
        words: list[Word] = []
        for argument in arguments:
            if argument.constant:
                words += [_word(text, argument.quoted) for text, _ in argument.constant]
            else:
                words += [Word(text, argument.quoted) for text in texts(expand(argument, self._referenced))]
        answer = self.evaluate(words)
        # What `${...}` stood for is already part of the words, so the formula would miss it.
        return Answer(answer.truth, atom(object())) if self.varies else answer
