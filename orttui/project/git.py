"""What git knows of the source tree."""

import os
import re
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.model.text import decode, one_line
from orttui.system.files import read_bytes

_TEST_START = re.compile(r"[ +](?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+)\s*,\s*(\w+)")


def _git(root: Path, *arguments: str) -> str:
    # A folder of a clone can look like a bare repository, with commands in its config.
    command = ["git", "-C", str(root), "-c", "safe.bareRepository=explicit", *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise OrttuiError(f"{root}: cannot run git: {error.strerror}") from error
    if done.returncode:
        raise OrttuiError(f"{root}: git can't tell what changed: {one_line(decode(done.stderr), 200)}")
    return os.fsdecode(done.stdout)


def changed_files(root: Path, revision: str) -> list[Path]:
    """Files that differ from the revision, untracked ones too, relative to the root. A rename gives both names."""
    names = _git(root, "ls-files", "--others", "--exclude-standard", "-z")
    names += _git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", "--end-of-options", revision, "--")
    files = [Path(name) for name in names.split("\0") if name]
    builds = [file.parent for file in files if file.name == "CMakeCache.txt" and file.parent.parts]
    return [file for file in files if not any(map(file.is_relative_to, builds))]


def _range_of(root: Path, commit: str) -> tuple[str, str]:
    """Its first parent, and itself. The first commit is compared with an empty tree."""
    own, *parents = _git(root, "rev-list", "--parents", "-1", "--end-of-options", f"{commit}^{{commit}}", "--").split()
    return parents[0] if parents else _git(root, "hash-object", "-t", "tree", "--stdin").strip(), own


def files_of_commit(root: Path, commit: str) -> list[Path]:
    names = _git(root, "diff", "--name-only", "--no-renames", "--relative", "-z", *_range_of(root, commit), "--")
    return [Path(name) for name in names.split("\0") if name]


def versions_in(root: Path, since: str | None, commit: str | None) -> Callable[[str], list[tuple[str, str]]]:
    """Gives a file's text before and after each part of the change that it differs in, as far as git can tell."""
    revisions = _range_of(root, commit) if commit else ()

    def text_at(revision: str, path: str) -> str:
        return _git(root, "cat-file", "blob", "--end-of-options", f"{revision}:./{path}")

    @cache
    def versions(path: str) -> list[tuple[str, str]]:
        try:
            pairs = [(text_at(since, path), os.fsdecode(read_bytes(root / path)))] if since else []
            pairs += [(text_at(revisions[0], path), text_at(revisions[1], path))] if revisions else []
        except OrttuiError:
            return []
        return [(old, new) for old, new in pairs if old != new]

    return versions


def edited_tests(root: Path, files: list[Path], since: str | None, commit: str | None) -> set[tuple[str, str]]:
    """The fixture and the name of each test that the change adds or edits in these files."""
    revisions = [*([(since,)] if since else []), *([_range_of(root, commit)] if commit else [])]
    edited = set()
    for sides in revisions if files else ():
        options = ("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--unified=1000000")
        diff = _git(root, "--literal-pathspecs", "diff", *options, "--end-of-options", *sides, "--", *map(str, files))
        test = None
        for line in diff.split("\n"):
            if start := _TEST_START.match(line):
                test = (start[1], start[2])
            if test and line.startswith(("+", "-")):
                edited.add(test)
            if line.startswith((" }", "+}", "diff ")):
                test = None
    return edited


def commit_of(root: Path) -> str:
    """Empty outside a checkout."""
    try:
        return _git(root, "rev-parse", "--verify", "HEAD").strip()
    except OrttuiError:
        return ""
