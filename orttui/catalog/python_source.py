"""Reads the tests and the imports of Python files without running them. Any syntax will do, also a broken one."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from orttui.model.errors import OrttuiError
from orttui.model.graphs import reachable
from orttui.system import cache
from orttui.system.files import Stamp, read_text, stamp

_DEFINITION = re.compile(r"\n([ \t]*)(?:class[ \t]+(\w+)[ \t]*(?:\(([^)]*)\))?|(?:async[ \t]+)?def[ \t]+(\w+))")
_IMPORT = re.compile(r"\n[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|(?:\\\n|[^\n#;])+)")
_IMPORTED_NAME = re.compile(r"(?:^|[,(])[\s\\]*([\w.]+)")
_COMMENT = re.compile(r"#.*")


class PythonSource(NamedTuple):
    """What one file declares."""

    tests: list[tuple[str, int]]
    """The name and the line of each. Only pytest knows their parameters, and what a class inherits from elsewhere."""
    imports: list[str]
    """The dotted names that may be modules. A relative one starts with its dots."""


def _declared_tests(text: str, module: str) -> Iterator[tuple[str, int]]:
    """`text` starts with a newline."""
    enclosing: list[tuple[int, str]] = []  # the indentation and, for a class, its name
    methods: dict[str, dict[str, int]] = {module: {}}
    unittest_classes, collected = set(), {module}
    line = position = 0
    for found in _DEFINITION.finditer(text):
        line, position = line + text.count("\n", position, found.start() + 1), found.start() + 1
        indentation, class_name, function = len(found[1]), found[2], found[4]
        while enclosing and enclosing[-1][0] >= indentation:
            enclosing.pop()
        outer = [name for _, name in enclosing]
        enclosing.append((indentation, class_name or ""))
        if not all(outer):
            continue  # it is local to a function
        if class_name:
            suite, bases = ".".join([*outer, class_name]), re.findall(r"\w+", found[3] or "")
            methods[suite] = {name: at for base in bases for name, at in methods.get(base, {}).items()}
            if any(base.endswith("TestCase") or base in unittest_classes for base in bases):
                unittest_classes.add(suite)
            if class_name.startswith("Test") or suite in unittest_classes:
                collected.add(suite)
        elif function.startswith("test"):
            methods[".".join(outer) or module][function] = line
    for suite in filter(collected.__contains__, methods):
        yield from ((f"{suite}.{name}", at) for name, at in methods[suite].items())


def _imports(text: str) -> Iterator[str]:
    for parent, names in _IMPORT.findall(text):
        if parent:
            yield parent
        separator = "." if parent.strip(".") else ""
        yield from (parent + separator + name for name in _IMPORTED_NAME.findall(_COMMENT.sub("", names)))


def parse_source(text: str, stem: str) -> PythonSource:
    """A test outside any class has the file's stem for its suite."""
    text = "\n" + text.replace("\r\n", "\n")
    return PythonSource(list(_declared_tests(text, stem.replace(".", "_"))), list(dict.fromkeys(_imports(text))))


def files_under(path: str) -> Iterator[str]:
    """With forward slashes, and without hidden folders and Python's caches. A file stands for itself."""
    if os.path.isfile(path):  # noqa: PTH113 - it never raises
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        start = folder.replace(os.sep, "/")
        yield from (f"{start}/{name}" for name in sorted(names) if name[0] != ".")


def python_files_under(path: str) -> list[str]:
    return [file for file in files_under(path) if file.endswith(".py")]


def text_of(file: str) -> str:
    """Empty if it cannot be read. pytest says why when it is run."""
    try:
        return read_text(Path(file)) if os.path.isfile(file) else ""  # noqa: PTH113
    except OrttuiError:
        return ""


def read_sources(subject: str, files: Iterable[str]) -> dict[str, PythonSource]:
    """They are cached together under `subject`, each until it changes."""
    known = cache.load("python-sources", subject, None, dict[str, tuple[Stamp, PythonSource]]) or {}
    now = {}
    for file in files:
        stamped = stamp(file)
        if file in known and known[file][0] == stamped:
            now[file] = known[file]
        else:
            now[file] = (stamped, parse_source(text_of(file), Path(file).stem))
    if now != known:
        cache.store("python-sources", subject, None, now)
    return {file: source for file, (_, source) in now.items()}


class ImportGraph:
    """Which of some files each one imports. In doubt it does, since tests add folders to the path as they run."""

    def __init__(self, sources: Mapping[str, PythonSource], modules: Mapping[str, list[str]] = {}) -> None:
        """`modules` gives the files of a package's dotted names."""
        self._sources, self._modules = sources, modules
        self._direct: dict[str, list[str]] = {}
        self._meanings: dict[tuple[str, str], list[str]] = {}
        self._by_ending: dict[str, list[str]] = {}
        for file in sources:
            self._by_ending.setdefault(_module_path(file).rpartition("/")[2], []).append(file)

    def _at(self, path: str) -> list[str]:
        return [file for file in (f"{path}.py", f"{path}/__init__.py") if file in self._sources]

    def _files_of(self, name: str, folder: str) -> list[str]:
        dots = len(name) - len(name.lstrip("."))
        path = name[dots:].replace(".", "/")
        if dots:
            return self._at(posixpath.normpath(posixpath.join(folder, "../" * (dots - 1), path)))
        if name.partition(".")[0] in self._modules:
            return self._modules.get(name, [])
        namesakes = self._by_ending.get(path.rpartition("/")[2], ())
        return self._at(f"{folder}/{path}") or [file for file in namesakes if _module_path(file).endswith(f"/{path}")]

    def _run_by(self, name: str, folder: str) -> list[str]:
        """Importing `a.b.c` runs `a` and `a.b` too."""
        if (name, folder) not in self._meanings:
            parent = name.rpartition(".")[0]
            above = self._run_by(parent, folder) if parent.strip(".") else []
            self._meanings[name, folder] = above + self._files_of(name, folder)
        return self._meanings[name, folder]

    def _imported_by(self, file: str) -> list[str]:
        if file not in self._direct:
            folder, names = posixpath.dirname(file), self._sources[file].imports
            self._direct[file] = list(dict.fromkeys(found for name in names for found in self._run_by(name, folder)))
        return self._direct[file]

    def used_by(self, test_file: str) -> list[str]:
        """The file itself, what pytest loads for it, and all that these import. The nearest come first."""
        folders = [test_file[: slash.start()] for slash in re.finditer("/", test_file)]
        loaded = [f"{folder}/conftest.py" for folder in folders] + [f"{folders[-1]}/__init__.py"]
        return reachable([test_file, *filter(self._sources.__contains__, loaded)], self._imported_by)


def _module_path(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__")
