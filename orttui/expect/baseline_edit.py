"""Changes a baseline file, keeping it sorted and keeping its comments."""

import difflib
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import pairwise

from orttui.expect.baseline import Baseline, Entry
from orttui.expect.judge import Judge
from orttui.expect.signature import signatures_of
from orttui.model.errors import OrttuiError
from orttui.model.tests import FAILING, Outcome, Result, Verdict
from orttui.system.files import read_bytes, write_atomic
from orttui.system.folders import cache_folder, digest
from orttui.system.toml_file import FORMAT_VERSION

_BLANK = Entry("")


def _toml(value: object) -> str:
    if isinstance(value, frozenset):
        items = [_toml(item) for item in sorted(value)]
        return f"[{''.join(items)}]" if len(items) < 2 else "[\n" + "".join(f"  {item},\n" for item in items) + "]"
    # JSON's strings and booleans are TOML's too, but for DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _fields(entry: Entry) -> dict[str, object]:
    """Only what differs from the defaults is stored."""
    keys = ("name", "binary", "outcome", "signal", "flaky", "environment", "reason", "signatures")
    return {key: getattr(entry, key) for key in keys if getattr(entry, key) != getattr(_BLANK, key)}


def _comments_in(block: str) -> list[str]:
    outside_strings = re.sub(r'"(?:\\.|[^"\\\n])*"|\'[^\'\n]*\'|(#.*)', lambda found: found[1] or "", block)
    return re.findall(r"#.*", outside_strings)


def _block(entry: Entry, before: str = "") -> str:
    lines = [
        *_comments_in(before),
        "[[test]]",
        *(f"{key} = {_toml(value)}" for key, value in _fields(entry).items()),
    ]
    return "\n".join(lines)


def _split(baseline: Baseline) -> tuple[str, dict[Entry, str]]:
    """The file's head, and each entry's text with the comments directly above it."""
    lines = baseline.text.split("\n")
    starts = []
    for entry in baseline.entries:
        start = entry.line - 1
        if not lines[start].lstrip().startswith("[["):
            raise OrttuiError(f"{baseline.path}:{entry.line}: write each test as a [[test]] table")
        while start and lines[start - 1].lstrip().startswith("#"):
            start -= 1
        starts.append(start)
    bounds = [0, *starts, len(lines)]
    head, *blocks = ("\n".join(lines[start:end]).strip() for start, end in pairwise(bounds))
    return head, dict(zip(baseline.entries, blocks, strict=True))


@dataclass
class BaselineChange:
    baseline: Baseline
    origin: str = ""
    added: list[Entry] = field(default_factory=list)
    updated: dict[Entry, Entry] = field(default_factory=dict)
    removed: list[Entry] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """Tests that failed through a fault of the machine."""

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.removed)

    @property
    def summary(self) -> str:
        return f"{len(self.added)} added, {len(self.updated)} changed, {len(self.removed)} removed"

    @property
    def text(self) -> str:
        head, blocks = _split(self.baseline)
        head = head or f"version = {FORMAT_VERSION}\nvariant = {_toml(self.baseline.variant)}"
        if self.origin:
            head = re.sub(r"(?m)^origin\s*=.*\n?", "", head).rstrip() + f"\norigin = {_toml(self.origin)}"
        for entry in self.removed:
            del blocks[entry]
        for old, new in self.updated.items():
            blocks[new] = _block(new, blocks.pop(old))
        blocks |= {entry: _block(entry) for entry in self.added}
        ordered = sorted(blocks, key=lambda entry: (entry.name, entry.binary))
        return "\n\n".join([head, *(blocks[entry] for entry in ordered)]) + "\n"

    @property
    def diff(self) -> str:
        name = str(self.baseline.path)
        before, after = self.baseline.text.splitlines(keepends=True), self.text.splitlines(keepends=True)
        return "".join(difflib.unified_diff(before, after, name, name)) if self else ""

    def apply(self) -> None:
        """Refuses if someone changed the file after the change was worked out."""
        from filelock import FileLock

        path = self.baseline.path
        try:
            with FileLock(cache_folder() / "locks" / digest(str(path.resolve())), timeout=30):
                if Baseline(path, self.baseline.variant).text != self.baseline.text:
                    raise OrttuiError(f"{path}: it changed in the meantime, so nothing was written. Try again.")
                crlf = path.exists() and b"\r\n" in read_bytes(path)
                write_atomic(path, self.text.replace("\n", "\r\n") if crlf else self.text)
        except OSError as error:
            raise OrttuiError(f"{path}: cannot lock it, so nothing was written: {error}") from error


def recording(
    judge: Judge, results: Iterable[Result], *, with_environment: bool, everything: bool, as_flaky: bool
) -> BaselineChange:
    """Accepts the unexpected failures; with `everything`, also those that rules already explain."""
    change = BaselineChange(judge.baseline)
    added: dict[tuple[str, str], Entry] = {}
    for result in results:
        outcome = result.flaked or result.outcome
        if outcome not in FAILING:
            continue
        judgement = judge.judge(replace(result, outcome=outcome, flaked=None))
        is_fault = judgement.verdict is Verdict.ENVIRONMENT
        if is_fault and not with_environment:
            change.refused.append(result.id.name)
            continue
        old = judge.baseline.find(result.id, any_binary=judge.imported)
        flaky = as_flaky or any(tried is Outcome.PASS for tried, _ in result.attempts)
        if not (judgement.red or (everything and not old) or (flaky and not (old and old.flaky))):
            continue
        binary = "" if judge.imported else result.id.binary
        explained = not judgement.red and judgement.file != str(judge.reference.path)
        known = old or Entry(result.id.name, binary, reason=judgement.reason if explained else "")
        # A flaky test fails in several ways, and no one run shows them all.
        earlier = known.signatures if known.flaky and known.outcome is outcome else frozenset()
        entry = replace(
            known,
            outcome=outcome,
            signatures=earlier | signatures_of(result),
            signal=result.signal,
            flaky=flaky or known.flaky,
            environment=is_fault,
        )
        if old is None:
            added[entry.name, entry.binary] = entry
        elif entry != old:
            change.updated[old] = entry
    change.added = list(added.values())
    return change


def pruning(judge: Judge, results: Iterable[Result], has_vanished: Callable[[Entry], bool]) -> BaselineChange:
    """Drops entries that now pass or whose test is gone, never those that merely did not run."""
    passed: dict[Entry, bool] = {}
    for result in results:
        if entry := judge.baseline.find(result.id, any_binary=judge.imported):
            passed[entry] = passed.get(entry, True) and result.outcome is Outcome.PASS and not result.flaked
    gone = [entry for entry in judge.baseline.entries if (passed.get(entry) and not entry.flaky) or has_vanished(entry)]
    return BaselineChange(judge.baseline, removed=gone)
