"""From a crash or a failure to the user's own line, with real debuggers and a real sanitizer."""

import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.model.text import without_escapes
from orttui.read.frames import frame_of
from tests.support.command import ORTTUI, orttui
from tests.support.programs import cmake, gtest_arguments
from tests.support.screen import SMALL, opened
from tests.support.terminal import Terminal

FILES = {
    "CMakeLists.txt": """cmake_minimum_required(VERSION 3.16)
project(p CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(GTest REQUIRED)
enable_testing()
add_executable(unit unit.cc)
target_compile_options(unit PRIVATE -g -O0 -w -D_GLIBCXX_ASSERTIONS -fsanitize=address)
target_link_libraries(unit GTest::gtest_main -fsanitize=address)
add_test(NAME unit COMMAND unit)
""",
    "pool.h": """#include <cstring>
int At(std::vector<int> sizes) { return sizes.at(3); }
int Index(std::vector<int> sizes) { return sizes[3]; }
void Fill(size_t size) { memset(new char[2], 0, size); }
void Leave() { exit(0); }
""",
    "tester.h": "void Check(int n) { EXPECT_EQ(n, 1); }\n",
    "unit.cc": """#include <gtest/gtest.h>
#include "pool.h"
#include "tester.h"
TEST(P, Throws) { At({}); }
TEST(P, Asserts) { Index({}); }
TEST(P, Overflows) { Fill(30); }
TEST(P, Exits) { Leave(); }
TEST(P, Fails) {
  Check(1);
  Check(2);
}
""",
}
OWN_LINES = {
    "Throws": "pool.h:2",
    "Asserts": "pool.h:3",
    "Overflows": "pool.h:4",
    "Exits": "pool.h:5",
    "Fails": "unit.cc:10",
}
DEBUGGERS = [
    pytest.param(name, marks=pytest.mark.skipif(not shutil.which(name), reason=f"needs {name}"))
    for name in ("gdb", "lldb")
]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("frames")
    for name, text in FILES.items():
        (root / name).write_text(text)
    cmake("-S", root, "-B", root / "build", *gtest_arguments())
    cmake("--build", root / "build")
    return root


@pytest.fixture
def edited(tmp_path, monkeypatch):
    log = tmp_path / "edited"
    monkeypatch.setenv("EDITOR", f"sh -c 'echo $(basename $1):${{0#+}} > {log}'")
    return lambda: log.read_text().strip()


def use(root, debugger):
    (root / ".orttui").mkdir(exist_ok=True)
    (root / ".orttui/config.toml").write_text(f'debugger = "{debugger}"')


@pytest.mark.parametrize("debugger", DEBUGGERS)
async def test_a_backtrace_and_then_the_editor_land_on_the_users_line(built, edited, debugger):
    use(built, debugger)
    async with opened(built, SMALL) as user:
        await user.press("a")
        for test, place in OWN_LINES.items():
            await user.filter(f"P.{test}")
            await user.press("G", "T")
            assert f"at {place} " in user.text and "Backtrace" in user.text
            assert any(f" {place} " in row.text for row in user.view.pager.rows), user.text
            assert not any("testing::" in row.text or "abort" in row.text for row in user.view.pager.rows[1:])
            await user.press("e", *(["enter"] if test == "Fails" else []))
            assert edited() == place


async def test_a_sanitizers_stack_is_folded_and_each_frame_opens(built, edited):
    async with opened(built) as user:
        await user.filter("P.Overflows", "enter")
        assert "at pool.h:4 Fill" in user.text and "… 1 frame in the sanitizer" in user.text
        assert "frames in GoogleTest" in user.text and "testing::" not in user.text
        await user.press("e")
        assert edited() == "pool.h:4"
        await user.press("tab", "e", "down", "enter")
        assert edited() == "unit.cc:6"
        y = next(y for y, row in enumerate(user.view.pager.rows) if "pool.h:4" in row.text)
        await user.pilot.double_click(user.view.pager, offset=(6, y + 1))
        await user.settle()
        assert edited() == "pool.h:4"


async def test_an_assert_in_the_cpp_library_does_not_open_the_library(built, edited):
    async with opened(built) as user:
        await user.filter("P.Asserts", "enter")
        await user.press("e")
        assert edited() == "unit.cc:5"


@pytest.mark.parametrize("debugger", DEBUGGERS)
@pytest.mark.parametrize("test", ["Throws", "Exits", "Fails"])
def test_the_debugger_runs_a_failed_test_and_selects_the_users_frame(built, debugger, test):
    use(built, debugger)
    orttui("run", built, "--filter", f"P.{test}")
    with Terminal([*ORTTUI, built], (250, 50), PAGER="cat") as terminal:
        terminal.until("e edit")
        terminal.send("d")
        terminal.until(lambda: re.search(rf"(?s){OWN_LINES[test]}.*\({debugger}\)", terminal.text))
        terminal.raw.clear()
        terminal.send("frame\r" if debugger == "gdb" else "frame info\r")
        terminal.until(lambda: re.search(rb"#\d+.*\n", without_escapes(bytes(terminal.raw))))
        assert OWN_LINES[test].encode() in without_escapes(bytes(terminal.raw))
        terminal.send("kill\ry\rquit\r")


@pytest.mark.parametrize(
    ("line", "place", "library"),
    [
        ('#2  Open (name=0x5555 "x at y.cc:3") at /my src/db.cc:12', "/my src/db.cc:12", ""),
        ("#3  0x00007ffff7644472 in __GI_abort () at abort.c:79", "abort.c:79", "libc"),
        ("#4  0x00007ffff749d919 in ?? () from /lib/x86_64-linux-gnu/libstdc++.so.6", ":0", "the C++ library"),
        ("#5  0x00007ffff749d919 in ort::Run() () from /b/libonnxruntime.so", ":0", ""),
        ("#6  0x55 in std::string db::Name<int>() () at /src/stdlib/name.cc:4", "/src/stdlib/name.cc:4", ""),
        ("#7  0x55 in Run () at /src/third_party/googletest/googletest/src/gtest.cc:9", None, "GoogleTest"),
        ("    #1 0x55e3 in Take(int) /src/pool.cc:12:3", "/src/pool.cc:12", ""),
        ("    #1 0x7ff6 in Take C:\\my src\\pool.cc:12", "C:\\my src\\pool.cc:12", ""),
        ("    #0 Race(void*) /src/race.cc:7:10 (unit+0xd2f7) (BuildId: 5e)", "/src/race.cc:7", ""),
        ("    #0 0x7f27 in __asan_memcpy (/src/unit+0x456f6) (BuildId: 5e)", ":0", "the sanitizer"),
        ("    frame #11: 0x0000559f unit`std::vector<int>::at(this=size=0) at vector:11:2", None, "the C++ library"),
        ("    frame #13: 0x0000559f unit`pool::Take(index=3) at c.cc:5:72 [opt]", "c.cc:5", ""),
        ("==12==    at 0x4846828: malloc (vg_replace_malloc.c:381)", None, "the sanitizer"),
        ("==12==    by 0x109186: Take(int) (pool.cc:8)", "pool.cc:8", ""),
    ],
)
def test_frames_in_each_form(line, place, library):
    frame = frame_of(line)
    assert frame.library == library and place in (None, f"{frame.file}:{frame.line}")


@pytest.mark.parametrize("line", ["#1 is the best", "#include <a.h>", "at pool.cc:3", "#12 DONE 0.5s"])
def test_other_lines_are_no_frames(line):
    assert frame_of(line) is None


@given(st.text(st.sampled_from('at from()/:1 "`#'), max_size=30), st.integers(1, 99_999))
def test_no_argument_hides_the_place_of_a_frame(argument, number):
    frame = frame_of(f'#1  0x0000555555562b3f in Check (text="{argument}") at /src/a.cc:{number}')
    assert (frame.file, frame.line, frame.library) == ("/src/a.cc", number, "")
