"""Commands that look at the source tree. Nothing is ever written."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import filter as matching
from pathlib import Path

from orttui.condition.guard import PRESENT, state_of
from orttui.condition.regex import TooCostly, first_match
from orttui.condition.value import MARK, Item, flatten, opaque, texts
from orttui.model.errors import CancelledError, OrttuiError
from orttui.model.flags import is_false_constant
from orttui.source.cmake.commands.variables import positional
from orttui.source.cmake.host import BUILD_FOLDER
from orttui.source.cmake.state import CMakeState
from orttui.source.inputs import is_inside, normal

COMPILED = (".cc", ".cpp", ".cxx", ".c++", ".C", ".c", ".cu", ".hip", ".mm")
UNDECIDED_MACRO = "__undecided__"
_WILDCARD = re.compile(r"[*?[]")
_TEMPLATE_DEFINE = re.compile(r"^[ \t]*#[ \t]*cmakedefine(01)?[ \t]+(\w+)(.*)", re.M)
_TEMPLATE_VARIABLE = re.compile(r"@(\w+)@|\$\{(\w+)\}")
_HASHES = re.compile(r"MD5|SHA\w+|SIZE|TIMESTAMP|READ_SYMLINK")
_LARGEST_READ = 4_000_000


def _below(cmake: CMakeState, folder: str) -> Iterator[str]:
    yield folder
    cmake.spend(50)
    for name, is_folder in cmake.files.entries(folder).items():
        if is_folder and not cmake.budget.is_exhausted and not Path(folder, name).is_symlink():
            yield from _below(cmake, f"{folder}/{name}")


def glob(cmake: CMakeState, pattern: str, *, recursive: bool = False, folders_too: bool = True) -> list[str]:
    # The root's own name may hold brackets, which are no wildcard.
    start = cmake.root if is_inside(pattern, cmake.root) else pattern.partition("/")[0]
    *steps, last = pattern.removeprefix(start + "/").split("/")
    folders, entries = [start], cmake.files.entries
    for step in steps:
        names = (lambda folder, step=step: matching(entries(folder), step)) if _WILDCARD.search(step) else None
        folders = [f"{folder}/{name}" for folder in folders for name in (names(folder) if names else [step])]
        cmake.spend(len(folders))
    if recursive:
        folders = [inner for folder in folders for inner in _below(cmake, folder)]
    return [
        f"{folder}/{name}"
        for folder in folders
        for name in matching(entries(folder), last)
        if folders_too or not entries(folder)[name]
    ]


def _glob(cmake: CMakeState, words: list[Item]) -> None:
    (action, output), rest = positional(words, 2)
    recursive = action == "GLOB_RECURSE"
    base, folders_too = "", not recursive
    found: list[Item] = []
    pending = list(flatten(rest))[::-1]
    while pending:
        text, guard = pending.pop()
        if text == "RELATIVE":
            base = pending.pop()[0]
        elif text == "LIST_DIRECTORIES":
            folders_too = not is_false_constant(pending.pop()[0])
        elif text not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"):
            pattern = cmake.path(text)
            if MARK in pattern + base or is_inside(pattern, BUILD_FOLDER):
                found.append((opaque(text), guard))
                continue
            paths = glob(cmake, pattern, recursive=recursive, folders_too=folders_too)
            found += [(posixpath.relpath(path, base) if base else path, guard) for path in paths]
            if cmake.budget.is_exhausted and recursive:
                found.append((opaque(text), guard))
    cmake.set_items(output, sorted(found, key=lambda item: item[0]))


def _own_text(cmake: CMakeState, name: str) -> str | None:
    path = cmake.path(name)
    if MARK in path or not is_inside(path, cmake.root) or not cmake.files.is_file(path):
        return None
    if cmake.files.size(path) > _LARGEST_READ:
        cmake.warn(f"{name} is too large to follow, so what is read from it is unknown")
        return None
    try:
        return cmake.files.text(path)
    except CancelledError:
        raise
    except OrttuiError as error:
        cmake.warn(f"{error}, so what is read from it is unknown")
        return None


def _read(cmake: CMakeState, action: str, name: str, options: list[str]) -> str | None:
    given = dict(zip(options[::2], options[1::2], strict=False))
    known = {"LIMIT", "OFFSET"} if action == "READ" else {"REGEX", "LIMIT_COUNT", "ENCODING"}
    is_followed = len(options) % 2 == 0 and set(given) <= known and MARK not in "".join(options)
    text = _own_text(cmake, name) if is_followed else None
    if text is None:
        return None
    cmake.spend(len(text) >> 10)
    if action == "READ":
        start, limit = int(given.get("OFFSET", 0)), int(given.get("LIMIT", _LARGEST_READ))
        return text.encode()[start : start + limit].decode(errors="replace") if given else text
    lines = [line for line in text.split("\n") if line]
    try:
        lines = [line for line in lines if "REGEX" not in given or first_match(given["REGEX"], line)]
    except TooCostly:
        return None
    return ";".join(line.replace(";", "\\;") for line in lines[: int(given.get("LIMIT_COUNT", 0)) or None])


def _file(cmake: CMakeState, words: list[Item]) -> None:
    if words[0][0] in ("GLOB", "GLOB_RECURSE"):
        _glob(cmake, words)
        return
    action, *rest = texts(words)
    if action in ("READ", "STRINGS"):
        text = _read(cmake, action, rest[0], rest[2:])
        cmake.set_text(rest[1], opaque(rest[1]) if text is None else text)
    elif action == "RELATIVE_PATH":
        is_known = MARK not in rest[1] + rest[2]
        relative = posixpath.relpath(rest[2], rest[1]) if is_known else opaque(rest[0])
        cmake.set_text(rest[0], "" if relative == "." else relative)
    elif action in ("TO_CMAKE_PATH", "TO_NATIVE_PATH"):
        cmake.set_text(rest[1], rest[0].replace("\\", "/"))
    elif action == "REAL_PATH":
        cmake.set_text(rest[1], normal(rest[0], rest[3]) if "BASE_DIRECTORY" in rest else cmake.path(rest[0]))
    elif _HASHES.fullmatch(action):
        cmake.set_unknown(rest[1])
    elif action in ("DOWNLOAD", "UPLOAD") and "STATUS" in rest:
        cmake.set_unknown(rest[rest.index("STATUS") + 1])


def _aux_source_directory(cmake: CMakeState, words: list[Item]) -> None:
    folder, output = texts(words)
    names = sorted(name for name in cmake.files.entries(cmake.path(folder)) if name.endswith(COMPILED))
    added = [opaque(folder)] if MARK in folder else [f"{folder}/{name}" for name in names]
    cmake.set_items(output, [*cmake.read(output).items, *[(text, None) for text in added]])


def _configure_file(cmake: CMakeState, words: list[Item]) -> None:
    """Keeps the header that would be written, since tests may be guarded by its macros."""
    source, output, *options = texts(words)
    is_header = re.search(r"\.(h|hh|hpp|hxx|inc)$", output)
    template = _own_text(cmake, source) if is_header and not cmake.in_untaken_branch else None
    if template is None:
        return

    def variable(match: re.Match[str]) -> str:
        if "COPYONLY" in options or (match[2] and "@ONLY" in options):
            return match[0]
        text = cmake.variable(match[1] or match[2]).text
        return UNDECIDED_MACRO if MARK in text else text

    def define(match: re.Match[str]) -> str:
        text = cmake.variable(match[2]).text
        cmake.found.macro_names.add(match[2])
        if match[1]:
            return f"#define {match[2]} {UNDECIDED_MACRO if MARK in text else int(not is_false_constant(text))}"
        line = "" if is_false_constant(text) else f"#define {match[2]}{match[3]}"
        return f"#if {UNDECIDED_MACRO}\n{line}\n#endif" if MARK in text else line

    text = _TEMPLATE_DEFINE.sub(define, _TEMPLATE_VARIABLE.sub(variable, template))
    if state_of(cmake.guard) != PRESENT:
        text = f"#if {UNDECIDED_MACRO}\n{text}\n#endif"
    cmake.found.generated[normal(output, cmake.variable("CMAKE_CURRENT_BINARY_DIR").text or BUILD_FOLDER)] = text


HANDLERS = {"file": _file, "aux_source_directory": _aux_source_directory, "configure_file": _configure_file}
