import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.impact.outline import Construct, definitions_in, without_comments
from orttui.impact.outline import tests_in as heads_in


def found_in(text):
    return definitions_in(without_comments(text))


def outline(text):
    return [f"{one.form} {one.owner}:{one.name}{'+' if one.is_shared else ''}" for one in found_in(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("int f(int a = g()) { return {}; }", ["function :f+"]),
        ("static int f() {}\nnamespace { void g() {} }\nvoid h();", ["function :f", "function :g", "prototype :h+"]),
        ('extern "C" { void f() {} }\nextern int count;', ["function :f+", "prototype :count+"]),
        ("template <class T, int N = 2>\nstd::vector<T> A<T>::f() const {}", ["function A:f+"]),
        ("A::A(int x) : a_{x}, b_(x), c_{x} {}\nint after;", ["function A:A+", "variable :after+"]),
        ("std::function<void(int)> f = [](int) { g(); };", ["variable :f+"]),
        ('const char* kNames[] = {"}", ";"};', ["variable :kNames+"]),
        (
            "struct API A final : B<C> {\n public:\n  void f() {}\n  int x;\n};",
            ["class :A", "function A:f", "variable A:x"],
        ),
        ("template void Run<float>(float*);", ["function :Run+"]),
        (
            "#define F(x) \\\n  { x }\nREGISTER(A, b())\nREGISTER(B);\nvoid f() {}",
            ["macro :F", "call :", "call :", "function :f+"],
        ),
        ("INSTANTIATE_TEST_SUITE_P(All, Suite, Values(1));", ["instantiation :Suite+"]),
        ("void f() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n}}\nvoid g() {}", ["function :f+", "function :g+"]),
        ("void f() { R\"x(\n} )\" )x\"; '}'; 1'000; /* } */ }  // {\nvoid g() {}", ["function :f+", "function :g+"]),
    ],
)
def test_finds_definitions(text, expected):
    assert outline(text) == expected


def test_a_test_has_a_head_in_each_branch():
    text = "#if A\nTEST(S, One) {\n#else\nTEST(S, DISABLED_One) {\n#endif\n}\nTEST(S, Two) {}"
    assert [heads_in(one.text) for one in found_in(text)] == [["S.One", "S.DISABLED_One"], ["S.Two"]]


STATEMENTS = [
    "x = {1, {2}};",
    '"}";',
    "'{';",
    "// }\n",
    "/* {\n */",
    'R"(\n")";',
    "if (a) { b(); }",
    "\n#if X\n#endif\n",
]


@given(st.lists(st.lists(st.sampled_from(STATEMENTS), max_size=5), max_size=5))
def test_each_test_keeps_its_lines(bodies):
    tests = [f"TEST(S, T{number}) {{ {' '.join(body)} }}" for number, body in enumerate(bodies)]
    found = found_in("\n".join(tests))
    assert [one.form for one in found] == [Construct.TEST] * len(tests)
    line = 1
    for text, one in zip(tests, found, strict=True):
        assert (one.first, one.last) == (line, line + text.count("\n"))
        line = one.last + 1


@given(st.lists(st.sampled_from([*"{}();#\"'<>\n\\", "/*", "//", 'R"(', "class A", "namespace", "#else", "TEST", "f"])))
def test_broken_code_keeps_its_lines(pieces):
    text = "".join(pieces)
    assert without_comments(text).count("\n") == text.count("\n")
    assert all(1 <= one.first <= one.last <= text.count("\n") + 1 for one in found_in(text))


def test_deep_nesting_is_no_error():
    assert outline("namespace a {" * 5000 + "}" * 5000 + "void f() {}")[-1] == "function :f+"
