import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.controller.result_tree import ResultTree
from orttui.model.search import Search
from orttui.model.tests import TestId
from orttui.select.facts import Found
from orttui.ui.widgets.tree_search import TreeSearch

SOFTMAX, LOG, RESIZE, NEAREST = TESTS = [
    TestId("provider", "SoftmaxOperator.Simple"),
    TestId("provider", "LogSoftmaxOperator.Simple"),
    TestId("provider", "ResizeOpTest.UpSampleLinear"),
    TestId("all", "ResizeOpTest.Nearest"),
]
FACTS = {
    "op": {"Softmax": [SOFTMAX], "LogSoftmax": [LOG], "Resize": [RESIZE, NEAREST]},
    "file": {"C:\\src\\math\\softmax_test.cc": [SOFTMAX, LOG], "/src/tensor/resize-op.cc": [RESIZE, NEAREST]},
    "label": {"gpu": [RESIZE], "multi-gpu": [NEAREST]},
    "binary": {"provider": TESTS[:3], "all": [NEAREST]},
}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("softmax", [SOFTMAX, LOG]),
        ("  LINEAR   resize ", [RESIZE]),
        ("op:softmax", [SOFTMAX]),
        ("OP:Soft", [SOFTMAX, LOG]),
        ("op:", TESTS),
        ("op:resize binary:all", [NEAREST]),
        ("file:math/softmax log", [LOG]),
        ("file:resize-op", [RESIZE, NEAREST]),
        ("label:gpu", [RESIZE]),
        ("op:resize op:softmax", []),
    ],
)
def test_every_word_and_term_narrows(text, found):
    search = Search.parse(text)
    assert list(filter(Found(search.words, search.allowed(FACTS.get)).holds, TESTS)) == found
    assert not Search.parse(text).looks_like_a_filter


@pytest.mark.parametrize(
    ("text", "near"),
    [
        ("sofmax", "Softmax"),
        ("resize linaer", "Linear"),
        ("op:Resze", "op:Resize"),
        ("ResizeOpTest.Naerest", NEAREST.name),
    ],
)
def test_a_slip_gets_near_names(text, near):
    assert Search.parse(text).near_names((test.name for test in TESTS), FACTS.get)[0] == near


@given(
    st.lists(st.from_regex(r"[aB]{1,2}\.[aBé/]{1,3}", fullmatch=True), min_size=1, unique=True),
    st.text("abB.é/*?- ", max_size=5),
)
def test_the_trees_quick_count_is_that_of_its_list(names, text):
    search = TreeSearch(text.strip(), None, names.__contains__)
    found = []
    for leaf in ResultTree({"unit": names}).groups[0].children:
        assert search.count_in(leaf) in (None, len(search.names_in(leaf)))
        found += search.names_in(leaf)
    if text.strip() in names:
        assert found == [text.strip()]
    elif not search.filter:
        assert set(found) == {name for name in names if all(word in name.lower() for word in text.lower().split())}
