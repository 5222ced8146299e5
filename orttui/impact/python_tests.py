"""The Python test files that a change reaches."""

import posixpath
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property
from pathlib import Path

from orttui.build.paths import name_of
from orttui.catalog.python_files import PythonFiles
from orttui.catalog.python_source import ImportGraph, PythonSource, python_files_under, read_sources, text_of
from orttui.impact.ranking import Likelihood
from orttui.model.flags import Flags
from orttui.model.suffixes import HEADERS, SOURCES
from orttui.system.toml_file import texts

# On the scale of the ranking of C++ tests, where the scores for one changed file add up to less than one.
_OWN_FILE, _IMPORTED, _NAMED, _ANY_TEST = 1.0, 0.1, 0.01, 0.0001
_DOCUMENTS = (".md", ".rst")

Reached = dict[str, Likelihood]
"""By the path of a test file."""


class PythonReach:
    """Follows changed files to Python test files. All paths are absolute, with forward slashes."""

    def __init__(self, found: PythonFiles, flags: Flags, binary_folder: Path | None, changed: Collection[str]) -> None:
        self._binary_folder = binary_folder
        self._found, self._settings, self._changed = found, found.settings, changed
        self._suited = [file for file in found.test_files if found.settings.suits(file, flags)]
        self._text_of = cache(text_of)

    def _package_folders(self) -> Iterator[tuple[str, str]]:
        """Each path in the package, with a source of it."""
        for copy, sources in self._settings.copies.items():
            if copy.partition("/")[0] == self._settings.package:
                yield from ((copy, f"{self._found.root}/{source}") for source in texts(sources))

    def _is_left_out(self, copy: str) -> bool:
        """Whether the package has been built without this folder, as it is without the one for training."""
        top = self._binary_folder
        if top is None or copy.endswith(".py"):
            return False
        return (top / self._settings.package / "__init__.py").exists() and not (top / copy).exists()

    def is_python_code(self, path: str) -> bool:
        """Whether it is a Python file among the tests or among the package's sources."""
        tops = (self._found.folder, *(source for _, source in self._package_folders()))
        return path.endswith(".py") and any(f"{path}/".startswith(f"{top}/") for top in tops)

    @cached_property
    def _used(self) -> dict[str, list[str]]:
        """By test file. A deleted file counts for those that still import it."""
        found, changed = self._found, list(filter(self.is_python_code, self._changed))
        modules: dict[str, list[str]] = {self._settings.package: []}
        for copy, source in self._package_folders() if changed else ():
            if self._is_left_out(copy):
                continue
            for file in {*python_files_under(source), *(path for path in changed if path.startswith(source))}:
                name = (copy + file.removeprefix(source)).removesuffix(".py").removesuffix("/__init__")
                modules.setdefault(name.replace("/", "."), []).append(file)
        sources = dict.fromkeys(changed, PythonSource([], [])) | read_sources(found.folder, found.files)
        if changed:
            sources |= read_sources(found.root, sorted({file for files in modules.values() for file in files}))
        graph = ImportGraph(sources, modules)
        return {file: graph.used_by(file) for file in found.test_files}

    def _having(self, word: str, pattern: str = "") -> list[str]:
        """The test files that have this word and this pattern, themselves or in a helper."""
        contents = ((file, self._text_of(file)) for file in self._found.files)
        holders = {file for file, text in contents if word in text and re.search(pattern, text)}
        return [file for file in self._suited if not holders.isdisjoint(self._used[file])]

    def _naming(self, path: str) -> Reached:
        name = name_of(path)
        return dict.fromkeys(self._having(name), Likelihood(_NAMED, f"its file names {name}"))

    def _by_data(self, path: str) -> Reached:
        """A test may put the name together, so a file that none names is for all tests of the nearest folder."""
        folder, reached = path, self._naming(path)
        while not reached and folder != self._found.folder:
            folder = posixpath.dirname(folder)
            beside = (file for file in self._suited if posixpath.dirname(file) == folder)
            reached = dict.fromkeys(beside, Likelihood(_ANY_TEST, f"{name_of(path)} is in its folder"))
        return reached

    def of_python_side(self, path: str) -> Reached:
        """For the tests themselves, their helpers and data, the package and the bindings. Empty for other files."""
        name, relative = name_of(path), path.removeprefix(f"{self._found.root}/")
        if any(fnmatchcase(relative, pattern) for pattern in self._settings.bindings):
            return self.of_any_code(f"{name} is part of the Python bindings")
        if self.is_python_code(path):
            reached = {
                file: Likelihood(_IMPORTED / self._used[file].index(path), f"its file imports {name}")
                for file in self._suited
                if path in self._used[file][1:]
            }
            return reached | ({path: Likelihood(_OWN_FILE, f"declared in {name}")} if path in self._used else {})
        if path.startswith(f"{self._found.folder}/") and not path.endswith(_DOCUMENTS):
            return self._by_data(path)
        return {}

    def of_other_data(self, path: str) -> Reached:
        return {} if path.endswith((*SOURCES, *HEADERS, *_DOCUMENTS, ".py")) else self._naming(path)

    def of_operator(self, operator: str) -> Reached:
        # In quotes, or called as in ONNX's text format.
        word = re.escape(operator)
        files = self._having(operator, rf"""["':]{word}["']|= (?:[a-z.]+\.)?{word} ?[(<]""")
        return dict.fromkeys(files, Likelihood(_NAMED, f"its file names the operator {operator}"))

    def of_any_code(self, why: str) -> Reached:
        """Those in the top folder test the bindings themselves, and come first."""
        return {file: Likelihood(_ANY_TEST / file.count("/"), why) for file in self._suited}
