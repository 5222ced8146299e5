import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orttui.model.errors import OrttuiError
from orttui.source.cmake.commands import HANDLERS

LIST = 'if(F)\n  add_test(NAME "on" COMMAND x) # é\nelse()\n  add_test(NAME off\nCOMMAND x)\nendif()'


@pytest.mark.parametrize(
    "content",
    [
        LIST.encode("utf-8-sig"),
        LIST.encode("utf-16"),
        LIST.encode("latin-1"),
        LIST.replace("\n", "\r").encode(),
        LIST.replace("é", "\0").encode(),
        LIST.replace("\n", "\r\n").encode(),
        LIST.replace("add_test", "ADD_TEST ").replace("if(", "If(").encode(),
    ],
)
def test_reads_a_list_however_it_was_saved(project, content):
    tests = project.write({"CMakeLists.txt": content}).tests()
    assert {name: (test.presence, test.line) for name, test in tests.items()} == {
        "on": ("absent", 2),
        "off": ("present", 4),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("set(a)\nif(A)\nset(b)", r":2: if\(\) has no endif"),
        ("set(a)\nendif()", r":2: endif\(\) has no if"),
        ("if(A)\nforeach(a b)\nendif()", r":3: endif\(\) has no if\(\); the foreach\(\) at line 2"),
        ("if(A)\nelse()\nelseif(B)\nendif()", r":3: elseif\(\) follows the else"),
        ("set(a)\nadd_test(t x\nset(b)", ":2: not a whole CMake command"),
        ('set(a)\nset(b "c)\nset(d)', ":2: not a whole CMake command"),
        ("set(a)\n<<<<<<< HEAD\nset(b)", ":2: not a whole CMake command"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_list_is_refused_with_its_line(project, text, message):
    with pytest.raises(OrttuiError, match="CMakeLists.txt" + message):
        project.write({"CMakeLists.txt": text}).listing()


def test_trouble_in_a_branch_not_taken_stops_nothing(project):
    project.lists(
        "function(f)\nadd_test(r x)\nf()\nendfunction()\nif(F)\nf()\nadd_subdirectory(sub)\nwhile(1)\n"
        "set(a b)\n"
        "endwhile()\nendif()\nadd_test(t x)",
        **{"sub/CMakeLists.txt": "if("},
    )
    assert project.presences() == {"r": "absent", "t": "present"}
    assert "sub/CMakeLists.txt:1: not a whole" in project.listing().warnings[0]


def test_a_costly_regex_is_unknown_rather_than_a_hang(project):
    project.lists(f'if({"a" * 60}b MATCHES "^(a+)+$")\nadd_test(t x)\nendif()')
    assert project.presences() == {"t": "unknown"}


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("#if 1\nTEST(S, T) {}", "a.cc:1: this #if has no #endif"),
        ("TEST(S, T) {}\n#endif", "a.cc:2: #endif has no #if"),
        (
            "".join(f"#define M{at} M{at + 1} M{at + 1}\n" for at in range(40)) + "TEST(S, M0) {}\nTEST(S, T) {}",
            "a.cc:41: these macros expand without bound",
        ),
    ],
)
def test_a_broken_source_is_a_warning(project, source, warning):
    listing = project.lists("add_executable(u a.cc)\nadd_test(u u)", **{"a.cc": source}).listing()
    assert [test.name for test in listing.tests] == ["S.T"]
    assert warning in listing.warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("skipp = []", ":1: unknown key 'skipp'. Did you mean skip"),
        ('[[macro]]\nname = "m"\nneeds = "A AND"', ":3: not a CMake condition"),
        ("[defines]\nA = []", ":2: A must be"),
        ('[[leave_out]]\npaths = "a"', ":1: when is missing"),
    ],
)
def test_a_broken_source_toml_is_refused_with_its_line(project, text, message):
    with pytest.raises(OrttuiError, match="source.toml" + message):
        project.lists("", **{".orttui/profiles/generic/source.toml": text}).listing()


def test_a_folder_without_a_list_is_refused(project):
    with pytest.raises(OrttuiError, match=r"CMakeLists\.txt: there is no such file"):
        project.write({"a.cc": ""}).tree()


WORDS = """a t 1 -1 "" ${a} ${u} ${g} "${g}" $<1: $<$<BOOL:1>:a> [ a.cc /
    NAME COMMAND TARGET PROPERTY PROPERTIES CACHE
    GET SET APPEND REGEX REPLACE MATCH GLOB RELATIVE VERSION EXPR IN RANGE LISTS TRANSFORM FILTER INSERT TEST
    SUBSTRING PARSE_ARGV PARENT_SCOPE CALL "\\\\2" "(" GLOBAL READ""".split()  # noqa: SIM905
arguments = st.lists(st.sampled_from(WORDS), max_size=6).map(" ".join)
names = st.sampled_from(
    [*sorted(HANDLERS), *["list", "string", "file", "cmake_path"] * 8, "include", "cmake_language", "my_test"]
)
commands = st.one_of(
    st.builds("{}({})".format, names, arguments),
    st.builds(
        "{0}({1})\nadd_test(t x)\nbreak()\nend{0}()".format,
        st.sampled_from(["if", "foreach", "while", "function", "block"]),
        arguments,
    ),
)


@settings(max_examples=40)
@given(st.lists(commands, min_size=15, max_size=15))
def test_nonsense_arguments_never_give_a_traceback(project, lines):
    setup = "add_test(first x)\nfind_path(u x)\nif(F)\nset(g 1)\nendif()\nfunction(all)\n"
    try:
        assert "first" in project.lists(setup + "\n".join(lines) + "\nadd_test(l x)\nendfunction()\nall()").present()
    except OrttuiError as error:
        assert "CMakeLists.txt:" in str(error)


@given(
    st.text(alphabet='if()"#[]=\\${}; \na\0', max_size=30),
    st.text(alphabet="TEST(a,)#if\"'R/*\\\n", max_size=40),
)
def test_arbitrary_text_never_gives_a_traceback(project, cmake, source):
    try:
        assert project.lists(f"add_executable(u a.cc)\nadd_test(u u)\n{cmake}", **{"a.cc": source}).present()
    except OrttuiError as error:
        assert "CMakeLists.txt:" in str(error)


def test_endless_branches_not_taken_cost_absent_tests_only(project, monkeypatch):
    monkeypatch.setattr("orttui.source.cmake.state.MOST_UNTAKEN_STEPS", 10)
    project.lists(
        "function(f i)\nif(F)\nadd_test(gpu${i} x)\nendif()\nadd_test(cpu${i} x)\nendfunction()\n"
        "foreach(i RANGE 19)\nf(${i})\nendforeach()"
    )
    assert project.present() == {f"cpu{number}" for number in range(20)}
    assert "some absent tests may not be listed" in project.listing().warnings[0]
