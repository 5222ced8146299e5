"""Changes a baseline file, keeping it sorted and keeping its comments."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from textwrap import wrap
from typing import Any, NamedTuple

import tomlkit
from filelock import FileLock

from orttui.expect.baseline import BASELINE_VERSION, ENTRY_KEYS, Baseline, Entry, checksums_of
from orttui.expect.fallback import as_fallback
from orttui.expect.judge import Judge
from orttui.expect.line_diff import unified_diff
from orttui.expect.place import CheckPlace
from orttui.expect.signature import Signature, combined
from orttui.model.errors import OrttuiError
from orttui.model.tests import FAILING, Outcome, Result, Verdict
from orttui.model.text import count
from orttui.system.files import read_bytes, write_atomic
from orttui.system.folders import cache_folder, digest


@lru_cache(maxsize=1024, typed=True)  # tomlkit is slow, and most values repeat
def _toml(value: Any) -> str:
    if not isinstance(value, frozenset | tuple):
        return str(tomlkit.item(value).as_string())
    items = tomlkit.array()
    items.extend(sorted(value) if isinstance(value, frozenset) else value)
    return items.multiline(len(items) > 1).as_string()


def _settings(holder: object, blank: object, keys: Iterable[str]) -> list[str]:
    """Only what differs from the defaults is stored."""
    changed = (key for key in keys if getattr(holder, key) != getattr(blank, key))
    return [f"{key} = {_toml(getattr(holder, key))}" for key in changed]


def _comments_in(text: str) -> list[str]:
    outside_strings = re.sub(r'"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\'|(#.*)', lambda found: found[1] or "", text)
    return re.findall(r"#.*", outside_strings)


def _entry_text(entry: Entry, before: str = "") -> str:
    lines = [*_comments_in(before), "[[test]]", *_settings(entry, Entry(""), ENTRY_KEYS)]
    for failure in entry.failures:
        lines += [
            "[[test.failure]]",
            *_settings(failure, Signature(), (key for key in Signature._fields if key != "place")),
        ]
        lines += _settings(failure.place, CheckPlace(), CheckPlace._fields)
    return "\n".join(lines)


class _Block(NamedTuple):
    """The text of one entry."""

    entry: Entry
    own: str
    """With the comments directly above it and inside it."""
    after: str = ""
    """The comments between it and the next entry, which belong to neither."""


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _split(baseline: Baseline) -> tuple[str, list[_Block]]:
    """The file's head, and its entries. tomlkit would give the comments above an entry to the entry before it."""
    lines = baseline.text.split("\n")
    starts = []
    for entry in baseline.entries:
        start = entry.line - 1
        if not lines[start].lstrip().startswith("[["):
            raise OrttuiError(f"{baseline.path}:{entry.line}: write each test as a [[test]] table")
        while start and _is_comment(lines[start - 1]):
            start -= 1
        starts.append(start)
    blocks = []
    for entry, (start, stop) in zip(baseline.entries, pairwise([*starts, len(lines)]), strict=True):
        end = stop
        while _is_comment(lines[end - 1]) or not lines[end - 1].strip():
            end -= 1
        after = "".join(f"\n{line}" for line in lines[end:stop]).rstrip()
        blocks.append(_Block(entry, "\n".join(lines[start:end]), after))
    return "\n".join(lines[: min(starts, default=len(lines))]).strip(), blocks


def _order(entry: Entry) -> tuple[str, str]:
    return entry.name, entry.binary


@dataclass
class BaselineChange:
    """Entries to add to a baseline, to change in it and to remove from it."""

    baseline: Baseline
    origin: str = ""
    project_version: str = ""
    whole_run: bool = False
    tests_run: str = ""
    added: list[Entry] = field(default_factory=list)
    updated: dict[Entry, Entry] = field(default_factory=dict)
    removed: list[Entry] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Tests that failed through a fault of the machine."""
    timed_out: list[str] = field(default_factory=list)
    """Tests whose timeout was not recorded."""
    absent: list[Entry] = field(default_factory=list)
    """Entries that stay though their test is not listed, since it may only lack its data."""

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed) or self._changes_head

    @property
    def _changes_head(self) -> bool:
        is_other_version = self.baseline.text and self.project_version not in ("", self.baseline.project_version)
        return bool(is_other_version or (self.whole_run and not self.baseline.whole_run))

    @property
    def summary(self) -> str:
        return f"{len(self.added)} added, {len(self.updated)} changed, {len(self.removed)} removed"

    @property
    def notes(self) -> list[str]:
        """What the change leaves out, and how to include it."""
        notes = []
        if self.refused:
            failures = count(len(self.refused), "failure")
            notes.append(
                f"Not recorded: {failures} caused by this machine. `expect record --environment` records them."
            )
        if self.timed_out:
            tests = count(len(self.timed_out), "test")
            notes.append(
                f"Not recorded: {tests} that timed out. Raise the time limit, or use `expect record --timeouts`."
            )
        if self.absent:
            tests = count(len(self.absent), "unlisted test")
            notes.append(f"Kept: {tests} whose data may only be absent here. `expect prune --absent` drops them.")
        return notes

    def make_reference(self, results: Iterable[Result]) -> None:
        """For other versions of the project: they may move any check, and have tests that this run lacked."""

        def without_places(entry: Entry) -> Entry:
            placeless = (failure._replace(place=CheckPlace()) for failure in entry.failures)
            return replace(entry, failures=combined(placeless, one_run=True))

        self.added = list(map(without_places, self.added))
        placeless = {old: without_places(new) for old, new in self.updated.items()}
        self.updated = {old: new for old, new in placeless.items() if new != old}
        self.tests_run = checksums_of(result.id.name for result in results)

    def _head(self, head: str) -> str:
        recording = self.added or self.updated or self.whole_run
        settings = {"version": BASELINE_VERSION, "variant": self.baseline.variant} if recording else {}
        document = tomlkit.parse(f"{head}\n" if head else "")
        settings |= {"origin": self.origin, "project_version": self.project_version, "whole_run": self.whole_run}
        for key, value in settings.items():
            if value:
                document[key] = value
        if self.tests_run:
            document["tests_run"] = tomlkit.string("\n".join(wrap(self.tests_run, 120)), multiline=True)
        return document.as_string().strip()

    @property
    def text(self) -> str:
        head, blocks = _split(self.baseline)
        if not any(block.after for block in blocks):  # else they are headings, and the order is someone's choice
            blocks.sort(key=lambda block: _order(block.entry))
        parts, removed = [self._head(head)], set(self.removed)
        waiting = sorted(self.added, key=_order, reverse=True)
        for entry, own, after in blocks:
            while waiting and _order(waiting[-1]) < _order(entry):
                parts.append(_entry_text(waiting.pop()))
            if entry in removed:
                parts.append(after.strip("\n"))
            else:
                parts.append((_entry_text(self.updated[entry], own) if entry in self.updated else own) + after)
        return "\n\n".join(filter(None, [*parts, *map(_entry_text, reversed(waiting))])) + "\n"

    @property
    def diff(self) -> str:
        if not self:
            return ""
        return unified_diff(self.baseline.text.splitlines(), self.text.splitlines(), str(self.baseline.path))

    def apply(self) -> None:
        """Refuses if someone changed the file after the change was worked out."""
        path = self.baseline.path
        try:
            with FileLock(cache_folder() / "locks" / digest(os.path.realpath(path)), timeout=30):
                if Baseline(path, self.baseline.variant).text != self.baseline.text:
                    raise OrttuiError(f"{path}: it changed in the meantime, so nothing was written. Try again.")
                crlf = path.exists() and b"\r\n" in read_bytes(path)
                write_atomic(path, self.text.replace("\n", "\r\n") if crlf else self.text)
        except OSError as error:
            raise OrttuiError(f"{path}: cannot lock it, so nothing was written: {error}") from error


def recording(
    judge: Judge,
    results: Iterable[Result],
    *,
    with_environment: bool,
    with_timeouts: bool,
    everything: bool,
    as_flaky: bool,
) -> BaselineChange:
    """Accepts the unexpected failures, and renews older entries. With `everything`, also what rules explain."""
    change = BaselineChange(judge.baseline)
    added: dict[tuple[str, str], Entry] = {}
    for result in results:
        outcome = result.flaked or result.outcome
        if outcome not in FAILING:
            continue
        judgement = judge.judge(result._replace(outcome=outcome, flaked=None))
        is_fault = judgement.verdict is Verdict.ENVIRONMENT
        if is_fault and not with_environment:
            change.refused.append(result.id.name)
            continue
        old = judge.baseline.find(result.id, any_binary=judge.imported)
        flaky = as_flaky or any(tried is Outcome.PASS for tried, _ in result.attempts)
        if not (judgement.red or (old.signatures if old else everything) or (flaky and not (old and old.flaky))):
            if old and not old.flaky and (placed := old.with_places_of(result, judge.sources)) != old:
                change.updated[old] = placed
            continue
        if outcome is Outcome.TIMEOUT and not with_timeouts:
            change.timed_out.append(result.id.name)
            continue
        binary = "" if judge.imported else result.id.binary
        has_cause = not judgement.red or judgement == as_fallback(result)
        known = old or Entry(result.id.name, binary, reason=judgement.reason if has_cause else "")
        environment = is_fault or (known.environment and not judgement.red)
        entry = replace(known.accepting(result, judge.sources), flaky=flaky or known.flaky, environment=environment)
        if old is None:
            added[entry.name, entry.binary] = entry
        elif entry != old:
            change.updated[old] = entry
    change.added = list(added.values())
    return change


def pruning(baseline: Baseline, is_fixed: Callable[[Entry], bool], is_gone: Callable[[Entry], bool]) -> BaselineChange:
    """A pass says nothing about a flaky entry."""
    removed = [entry for entry in baseline.entries if (not entry.flaky and is_fixed(entry)) or is_gone(entry)]
    return BaselineChange(baseline, removed=removed)
