import re
from pathlib import Path

import pytest

from orttui.detect.profile import load_profiles
from orttui.impact.affected import affected_by
from orttui.impact.operators import operators_of
from orttui.model.tests import TestCase


class Tree:
    """Source files, with the cases that a listing of them would hold."""

    def __init__(self, root, profile):
        self.root, self._profile = root, profile
        self.listed = []

    @property
    def profile(self):
        return load_profiles(self.root)[self._profile]

    def write(self, files, folder=""):
        for name, content in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def list(self, binary, *files):
        for file in files:
            for number, line in enumerate((self.root / file).read_text().split("\n"), 1):
                for suite, name in re.findall(r"^\s*TEST(?:_F)?\((\w+), (\w+)\).*[^\\]$", line):
                    self.listed.append(TestCase(binary, f"{suite}.{name}", f"/home/dev/project/{file}", number))
        return self

    def operators(self, cancel=None):
        found = operators_of(self.root, self.profile, self.listed, cancel)
        return {test.name: " ".join(names) for test, names in found.items()}

    def affected(self, *files, build=None, programs=None, cancel=None):
        paths = [Path(file) for file in files]
        return affected_by(paths, self.root, self.profile, build, programs or {}, self.listed, cancel)

    def chosen(self, *files, **options):
        found = self.affected(*files, **options)
        return "all" if found.everything else " ".join(sorted(test.name for test in found.reasons))


@pytest.fixture
def ort(tmp_path):
    return Tree(tmp_path / "ort", "onnxruntime")


@pytest.fixture(scope="session")
def make_tree():
    return Tree
