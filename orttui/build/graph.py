"""What each target is made from, read from the files that CMake generated. Nothing is run or written."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from orttui.build.paths import TreePaths, name_of
from orttui.detect.build import Build
from orttui.model.errors import OrttuiError
from orttui.system import cache
from orttui.system.files import Stamp, are_unchanged, modified_ns, read_text, stamp

PROGRAM, PLUGIN = "program", "plugin"

_NINJA_LINE = re.compile(r"^(build|include|subninja) (.*)", re.M)
_NINJA_WORD = re.compile(r"(?:\$.|[^$ :])+|:")
_NINJA_ESCAPE = re.compile(r"\$(?:\{cmake_ninja_workdir\}|(.))")
_NINJA_LINKER = re.compile(r"_(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)_LINKER__")
_MAKE_RULE = re.compile(r"^([^#\s.%$].*?) ?: (.+)", re.M)
_MAKE_ESCAPE = re.compile(r"\\([ #])|\$(\$)")
LOADABLE = {"EXECUTABLE": PROGRAM, "SHARED_LIBRARY": PLUGIN, "MODULE_LIBRARY": PLUGIN}


@dataclass
class BuildGraph:
    """The files and targets of a build, each with what it is made from."""

    inputs: dict[str, list[str]] = field(default_factory=dict)
    """By a file's path or a target's node."""
    loadable: dict[str, str] = field(default_factory=dict)
    """The nodes that a test could start or load without linking them, each a PROGRAM or a PLUGIN."""
    lists: list[str] = field(default_factory=list)
    """The files that configuring reads."""
    named: dict[str, str] = field(default_factory=dict)
    """The node of a target's or a test binary's name."""
    opaque: list[str] = field(default_factory=list)
    """Nodes whose inputs are not all known."""
    targets: dict[str, str] = field(default_factory=dict)
    """For each of `loadable`, the word that makes the build tool build it."""
    modules: list[str] = field(default_factory=list)
    """The libraries that can only be loaded, never linked, as far as the files tell."""
    made_at: int = 0
    read_from: dict[str, Stamp] = field(default_factory=dict)


class _GraphReader:
    """Reads the files of Ninja, of Make or of CMake's file API."""

    def __init__(self, build: Build, paths: TreePaths) -> None:
        self._build, self._paths = build, paths
        self.graph = BuildGraph()

    def _text(self, path: Path) -> str:
        self._paths.check_cancel()
        self.graph.read_from[str(path)] = stamp(path)
        return read_text(path).replace("\r\n", "\n")

    def _node(self, written: str) -> str:
        return self._paths.path_of(f"{self._build.folder}/{written}" if _is_relative(written) else written)

    def _ninja_statements(self, name: str) -> Iterator[list[str]]:
        for keyword, rest in _NINJA_LINE.findall(re.sub(r"\$\n *", "", self._text(self._build.folder / name))):
            self._paths.check_cancel()
            words = [_NINJA_ESCAPE.sub(r"\1", word) if "$" in word else word for word in _NINJA_WORD.findall(rest)]
            if keyword == "build":
                yield words
            elif words and str(self._build.folder / words[0]) not in self.graph.read_from:
                yield from self._ninja_statements(words[0])

    def read_ninja(self, start: Path) -> None:
        for words in self._ninja_statements(start.name):
            colon = words.index(":")
            outputs, rule = [word for word in words[:colon] if word != "|"], words[colon + 1]
            inputs = [self._node(word) for word in words[colon + 2 :] if word[0] != "|"]
            if rule == "RERUN_CMAKE":
                self.graph.lists += inputs
                continue
            for output in outputs:
                self.graph.inputs.setdefault(self._node(output), []).extend(inputs)
                if name_of(output) == output:
                    self.graph.named[output] = self._node(output)
            if linker := _NINJA_LINKER.search(rule):
                self.graph.loadable[self._node(outputs[0])] = LOADABLE[linker[1]]
                self.graph.targets[self._node(outputs[0])] = outputs[0]
                if linker[1] == "MODULE_LIBRARY":
                    self.graph.modules.append(self._node(outputs[0]))

    def _make_rules(self, path: Path) -> Iterator[tuple[str, str]]:
        for rule in _MAKE_RULE.findall(self._text(path)):
            output, source = (self._node(_MAKE_ESCAPE.sub(r"\1\2", part.strip('"'))) for part in rule)
            self.graph.inputs.setdefault(output, []).append(source)
            yield output, source

    def read_makefiles(self, start: Path) -> None:
        graph = self.graph
        depends = self._text(start).partition("CMAKE_MAKEFILE_DEPENDS")[2]
        graph.lists = [self._node(path) for path in re.findall(r'"(.*)"', depends.partition("\n  )")[0])]
        rules = list(self._make_rules(start.with_name("Makefile2")))
        # A target that is left out of `all` may be in no rule but the one that cleans it.
        folders = {
            node.rpartition("/")[0] for rule in rules for node in rule if node.endswith((".dir/all", ".dir/clean"))
        }
        for folder in folders:
            target = f"{folder}/all"
            graph.named[name_of(folder).removesuffix(".dir")] = target
            graph.inputs.setdefault(target, []).append(f"{folder}/build")
            rules = list(self._make_rules(self._paths.root / folder / "build.make"))
            for made in (source for output, source in rules if output == f"{folder}/build"):
                graph.inputs.setdefault(made, []).append(target)  # which holds its add_dependencies()
                if f"{folder}/link.txt" in graph.inputs[made] and not made.endswith((".a", ".lib")):
                    graph.loadable[made] = PLUGIN if re.search(r"\.(so|dylib|dll)\b", name_of(made)) else PROGRAM
                    graph.targets[made] = name_of(folder).removesuffix(".dir")

    def read_file_api(self, start: Path) -> None:
        graph, replies = self.graph, start.parent
        files = {reply["kind"]: reply["jsonFile"] for reply in json.loads(self._text(start))["objects"]}
        model = json.loads(self._text(replies / files["codemodel"]))
        source = Path(model["paths"]["source"])
        configurations = model["configurations"]
        chosen = next(
            (configuration for configuration in configurations if configuration["name"] == self._build.config),
            configurations[0],
        )
        for entry in chosen["targets"]:
            target = json.loads(self._text(replies / entry["jsonFile"]))
            node = graph.named[target["name"]] = f"<{target['id']}>"
            if artifacts := target.get("artifacts"):
                made = self._node(artifacts[0]["path"])
                graph.inputs[node], node = [made], made
            graph.lists += [self._paths.path_of(source / path) for path in target["backtraceGraph"]["files"]]
            # Headers count only through includes. A custom command's inputs are not in the reply.
            sources = [
                source_entry for source_entry in target.get("sources", []) if "compileGroupIndex" in source_entry
            ]
            graph.inputs[node] = [self._paths.path_of(source / source_entry["path"]) for source_entry in sources]
            graph.inputs[node] += [f"<{dependency['id']}>" for dependency in target.get("dependencies", [])]
            if target["type"] in LOADABLE:
                graph.loadable[node] = LOADABLE[target["type"]]
                graph.targets[node] = target["name"]


def _is_relative(written: str) -> bool:
    return not written.startswith(("/", "\\")) and written[1:2] != ":"


def _starts(build: Build) -> Iterator[tuple[Path, Callable[[_GraphReader, Path], None]]]:
    generator = build.flags.get("CMAKE_GENERATOR", "")
    if "Ninja" in generator:
        yield (
            build.folder / (f"build-{build.config}.ninja" if build.multi_config else "build.ninja"),
            _GraphReader.read_ninja,
        )
    elif "Makefiles" in generator:
        yield build.folder / "CMakeFiles" / "Makefile.cmake", _GraphReader.read_makefiles
    for index in sorted((build.folder / ".cmake/api/v1/reply").glob("index-*.json"))[-1:]:
        yield index, _GraphReader.read_file_api


def read_graph(build: Build, paths: TreePaths) -> BuildGraph | None:
    """None if the build has no files that tell it, as with Visual Studio or Xcode."""
    for start, read in _starts(build):
        key = ("build-graph", (str(start.parent), build.config, str(paths.root)), str(start))
        stored = cache.load(*key, BuildGraph)
        if stored and are_unchanged(stored.read_from):
            return stored
        reader = _GraphReader(build, paths)
        try:
            read(reader, start)
        except (OrttuiError, ValueError, LookupError, TypeError):  # missing, or half written
            paths.check_cancel()
            continue
        reader.graph.made_at = modified_ns(start)
        cache.store(*key, reader.graph)
        return reader.graph
    return None
