import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orttui.condition.plain import holds, variables_in

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")

NAMES = ["A", "B", "C", "D"]
VALUES = [
    *["", "0", "1", "2", "00", "0.0", "-1", "1.5", "1e1", "0x10", "3abc", "1.2.3", "1.10", "1.2", "1.2-rc1"],
    *["ON", "off", "Yes", "n", "y", "IGNORE", "NOTFOUND", "notfound", "x-NOTFOUND", "A", "B", "abc", "a;B;1"],
]
COMPARISONS = [
    kind + order
    for kind in ("", "STR", "VERSION_")
    for order in ("LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL")
]
name = st.sampled_from([*NAMES, "UNSET"])
operand = st.one_of(
    name,
    name.map('"{}"'.format),
    name.map('"${{{}}}"'.format),
    st.sampled_from([value for value in VALUES if value and ";" not in value]),
    st.sampled_from(VALUES).map('"{}"'.format),
)
pattern = st.sampled_from(['"^a"', '"[0-9]+\\\\.[0-9]"', '"(ON|off)$"', '"c?"', '"a{1}"', '"\\\\d"', '"[^a-c]"'])
simple = st.one_of(
    name,
    operand,
    st.builds("{} {} {}".format, operand, st.sampled_from(COMPARISONS), operand),
    st.builds("{} MATCHES {}".format, operand, pattern),
    st.builds("{} IN_LIST {}".format, operand, name),
    name.map("DEFINED {}".format),
)


@st.composite
def chains(draw, terms):
    words = []
    for term in draw(st.lists(terms, min_size=1, max_size=6)):
        words += [draw(st.sampled_from(["AND", "OR"])), draw(st.sampled_from(["", "", "NOT "])) + term]
    return " ".join(words[1:])


conditions = chains(st.one_of(simple, simple, chains(simple).map("({})".format)))
variables = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(VALUES), min_size=2)
soup = st.lists(
    st.sampled_from(["A", "B", "NOT", "AND", "OR", "(A)", "()", "MATCHES", "EQUAL", "DEFINED", "${A}", '"NOT"', "1"]),
    max_size=6,
).map(" ".join)


def by_cmake(folder, expressions, values):
    """None if CMake refuses any."""
    lines = [
        "cmake_minimum_required(VERSION 3.20)",
        *[f'set({key} "{value}")' for key, value in values.items()],
    ]
    lines += [f"if({text})\nmessage(1)\nelse()\nmessage(0)\nendif()" for text in expressions]
    (folder / "check.cmake").write_text("\n".join(lines))
    done = subprocess.run(["cmake", "-P", folder / "check.cmake"], capture_output=True, text=True)
    return None if done.returncode else [line == "1" for line in done.stderr.split()]


@needs_cmake
@settings(max_examples=40)
@given(st.lists(st.one_of(simple, conditions), min_size=10, max_size=10), variables)
def test_conditions_agree_with_cmake(tmp_path, expressions, values):
    mine = {text: holds(text, values) for text in expressions}
    assert mine == dict(zip(expressions, by_cmake(tmp_path, expressions, values), strict=True))


@needs_cmake
@settings(max_examples=100)
@given(soup, variables)
def test_refuses_what_cmake_refuses(tmp_path, text, values):
    try:
        mine = [holds(text, values)]
    except ValueError:
        mine = None
    assert mine == by_cmake(tmp_path, [text], values)


@needs_cmake
def test_every_chain_of_and_and_or_pairs_up_as_in_cmake(tmp_path):
    texts = [
        " ".join(f"{bits >> at & 1} {('AND', 'OR')[joins >> at & 1]}" for at in range(5)).rpartition(" ")[0]
        for bits in range(32)
        for joins in range(16)
    ]
    assert [holds(text, {}) for text in texts] == by_cmake(tmp_path, texts, {})


@needs_cmake
def test_every_pair_of_values_compares_as_in_cmake(tmp_path):
    texts = [
        f'"{one}" {keyword} "{other}"'
        for one in VALUES
        for other in VALUES
        for keyword in ("LESS", "EQUAL", "STRLESS", "VERSION_LESS", "VERSION_EQUAL")
    ]
    assert [holds(text, {}) for text in texts] == by_cmake(tmp_path, texts, {})


@pytest.mark.parametrize("text", ["(A", "A)", "A B", "A AND", '"A', "${A", 'A MATCHES "("', "NOT NOT A"])
def test_a_malformed_condition_says_why(text):
    with pytest.raises(ValueError, match=r"\w+ \w+"):
        holds(text, {"A": "1"})


def test_names_the_variables_but_not_words_compared_as_text():
    text = 'A AND NOT (${B} LESS C OR DEFINED D) OR E STREQUAL Linux OR "x" IN_LIST F OR TEST t OR ON'
    assert variables_in(text) == set("ABCDEF")


def test_importing_it_loads_no_parser():
    code = "import sys, orttui.condition.plain; print('tree_sitter' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
