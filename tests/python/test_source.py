"""Reading Python files without running them, and the program that runs them."""

import ast
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from orttui.catalog import pytest_program
from orttui.catalog.python_source import parse_source
from orttui.model.filter import Filter

SOURCE = """\
import os, a.b as c
from . import sibling
from ..up.more import (
    first,  # not_this, nor_this
    second as other,
)
class Base(unittest.TestCase):
    def test_shared(self):
        def test_local(): pass
        class TestLocal:
            def test_no(self): pass
class Derived(
    Base,
):
    @decorated
    async def test_own(self): import late
class Helper:
    def test_no(self): pass
def test_function(): pass
"""


def test_tests_and_imports_are_found():
    source = parse_source(SOURCE.replace("\n", "\r\n"), "test_x")
    assert dict(source.tests) == {
        "test_x.test_function": 19,
        "Base.test_shared": 8,
        "Derived.test_shared": 8,
        "Derived.test_own": 16,
    }
    assert source.imports == ["os", "a.b", ".", ".sibling", "..up.more", "..up.more.first", "..up.more.second"]


PIECES = ["class ", "def ", "Test", "test_a", "(", ")", ":", "\n", "  ", "import ", "from ", ".", ",", "\\", "TestCase"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_tests_on_lines_that_define_them(text):
    for name, line in parse_source(text, "m").tests:
        assert name.rpartition(".")[2] in text.split("\n")[line - 1].partition("def ")[2]


@given(st.text("ab.[é*?:-", max_size=8), st.text("ab.[é-", min_size=1, max_size=4))
def test_the_program_reads_a_filter_as_orttui_does(text, name):
    assert pytest_program.name_matcher(text)(name) == Filter(text).matches(name)


def test_the_program_suits_an_older_python_without_orttui():
    text = Path(pytest_program.__file__).read_text()
    ast.parse(text, feature_version=(3, 10))
    assert not [name for name in parse_source(text, "").imports if name.startswith(("orttui", "."))]
