import pytest

from orttui.source.cmake.reader import ListReader

LISTS = (
    "file(GLOB_RECURSE s src/*.cc)\nadd_executable(u ${s})\nadd_test(u u)\nadd_subdirectory(later)\n"
    "if(EXISTS ${CMAKE_SOURCE_DIR}/marker)\nadd_test(marked x)\nendif()"
)
SOURCE = '#include "h.h"\n#ifdef FROM_HEADER\nTEST(A, Guarded) {}\n#endif\nTEST(A, One) {}'


@pytest.fixture
def cached(project):
    project.lists(LISTS, **{"src/deep/a.cc": SOURCE, "src/deep/h.h": "", "src/b.cc": "TEST(B, One) {}"})
    assert project.present() == {"A.One", "B.One"}
    return project


def test_an_unchanged_tree_is_not_read_again(cached, monkeypatch):
    first = cached.listing(X="1")
    monkeypatch.delattr(ListReader, "read_project")
    assert cached.listing(X="1") == first


@pytest.mark.parametrize(
    ("files", "added"),
    [
        ({"src/b.cc": "TEST(B, One) {} TEST(B, Two) {}"}, "B.Two"),
        ({"src/deep/new/c.cc": "TEST(C, One) {}"}, "C.One"),
        ({"src/deep/h.h": "#define FROM_HEADER"}, "A.Guarded"),
        ({"later/CMakeLists.txt": "add_test(late x)"}, "late"),
        ({"marker": ""}, "marked"),
        ({".orttui/profiles/generic/source.toml": "[defines]\nFROM_HEADER = true"}, "A.Guarded"),
    ],
)
def test_any_change_is_seen(cached, files, added):
    assert cached.write(files).present() == {"A.One", "B.One", added}


def test_a_tree_that_is_kept_open_sees_a_removed_file(cached):
    tree = cached.tree()
    assert len(tree.listing({}).tests) == 4
    (cached.root / "src/b.cc").unlink()
    assert "B.One" not in {test.name for test in tree.listing({}).tests}
