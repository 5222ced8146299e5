import errno
import os
import shutil
import signal
import subprocess

import pytest

from orttui.controller.watching import Relinks, watch_sources
from orttui.project.workspace import Workspace
from orttui.system import file_events
from tests.support.command import ORTTUI, wait_until
from tests.support.programs import cmake, gtest_arguments, programs_build
from tests.support.screen import is_green, opened

PROJECT = """cmake_minimum_required(VERSION 3.16)
project(p CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(GTest REQUIRED)
enable_testing()
add_executable(unit unit.cc)
target_link_libraries(unit GTest::gtest_main)
add_test(NAME unit COMMAND unit)
add_executable(unrelated broken.cc)
"""


def relink(zoo):
    zoo.program.unlink(missing_ok=True)
    shutil.copy(programs_build() / "zoo", zoo.program)


async def test_results_of_an_earlier_program_are_out_of_date(zoo):
    zoo.run("Basic.Passes")
    relink(zoo)
    async with opened(zoo.root) as user:
        assert "pass out of date" in user.text and "out of date" in user.text
        await user.press("full_stop")
        assert "out of date" not in user.text


async def test_a_relink_reruns_failures_first_even_after_the_build_was_deleted(zoo):
    zoo.script(B="fail b")
    async with opened(zoo.root) as user:
        await user.filter("Script.*", "enter")
        await user.press("w")
        zoo.script(B="")
        shutil.rmtree(zoo.build)
        zoo.configure()
        relink(zoo)
        await user.until(lambda: is_green(user, "2 pass"))
        assert len(zoo.notes("starts")) == 2


async def test_saving_builds_only_the_needed_target_and_errors_open_in_the_editor(tmp_path, monkeypatch):
    source, edited = tmp_path / "unit.cc", tmp_path / "edited"
    monkeypatch.setenv("EDITOR", f"sh -c 'echo $0 $1 > {edited}'")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    (tmp_path / "broken.cc").write_text("this does not compile")
    source.write_text("#include <gtest/gtest.h>\nTEST(A, B) {}\n")
    cmake("-S", tmp_path, "-B", tmp_path / "build", *gtest_arguments())
    async with opened(tmp_path) as user:
        assert "not built" in user.text
        await user.press("b")
        assert is_green(user, "1 pass")
        await user.press("W")
        source.write_text("#error oops\n")
        await user.until("✗ The build failed")
        await user.press("e")
        assert edited.read_text() == f"+1 {source}\n"
        source.write_text("#include <gtest/gtest.h>\nTEST(A, B) {}\nTEST(A, New) { FAIL(); }\n")
        await user.until("FAILED: 1 unexpected  1 pass, 1 fail")


def test_a_half_written_program_is_neither_reported_nor_run(zoo):
    catalog, relinks, data = Workspace.open(zoo.root).catalog(), Relinks(), zoo.program.read_bytes()
    relinks.start_from(catalog.stamps_now())

    def looks():
        return [relinks.have_settled(catalog, catalog.stamps_now()) for _ in range(2)]

    zoo.program.write_bytes(data[: len(data) // 2])
    assert looks() == [False, False]
    assert "still being written" in zoo.run("Basic.Passes").errors
    with zoo.program.open("wb") as file:
        file.write(data)
        file.flush()
        assert looks() == [False, False]
    os.utime(zoo.program)
    assert looks() == [False, True]


def test_a_library_that_drops_out_as_a_tests_own_starts_no_rerun():
    relinks, before = Relinks(), {"unit": ((1,), (1,))}
    for after, changed in (({"unit": ((1,), (2,))}, ["unit"]), ({"unit": ((1,),)}, [])):
        relinks.after_run(before, after)
        assert relinks.changed(after) == changed


def test_only_new_contents_of_a_source_outside_builds_are_a_save(zoo):
    saves, generated, last = [], zoo.scratch / "generated.h", zoo.scratch / "last.cc"
    watcher = watch_sources(zoo.root, saves.append)
    for text in ("one", "one", "two"):
        (zoo.scratch / "next.txt").write_text(text)
        (zoo.scratch / "next.txt").replace(generated)
        (zoo.build / "config.h").write_text(text)
        seen = len(saves)
        last.with_suffix(".txt").write_text(str(seen))
        last.with_suffix(".txt").replace(last)
        wait_until(lambda seen=seen: last in saves[seen:])
    watcher.stop()
    assert [path for path in saves if path != last] == [generated, generated]


@pytest.mark.parametrize("name", ["SgemmKernel.S", "kernel.hip", "impl.hxx", "impl.tcc", "rules.cmake"])
def test_a_save_of_any_kind_of_source_is_noticed(zoo, name):
    saves = []
    watcher = watch_sources(zoo.root, saves.append)
    (zoo.scratch / "notes.txt").write_text("")
    (zoo.scratch / name).write_text("")
    assert wait_until(lambda: saves) == [zoo.scratch / name]
    watcher.stop()


def test_it_polls_when_inotify_is_used_up(zoo, monkeypatch):
    class Exhausted(file_events.Observer):
        def schedule(self, *arguments, **options):
            raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr(file_events, "Observer", Exhausted)
    saves = []
    watcher = watch_sources(zoo.root, saves.append)
    (zoo.scratch / "new.cc").write_text("")
    assert wait_until(lambda: saves) == [zoo.scratch / "new.cc"]
    assert "polls instead" in watcher.warning
    watcher.stop()


def test_run_watch_without_the_screen(zoo):
    process = subprocess.Popen(
        [*ORTTUI, "run", zoo.build, "--watch", "-f", "Basic.Passes"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    for _ in range(2):
        assert any("Watching" in line for line in process.stderr)
        if len(zoo.notes("starts")) == 1:
            relink(zoo)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[0].count("All as expected") == 2
    assert process.returncode == 130


async def test_a_rebuilt_library_makes_results_old(zoo):
    zoo.run("Basic.Passes")
    async with opened(zoo.root) as user:
        (zoo.build / "libprovider.so").touch()
        await user.until("pass out of date")


async def test_a_test_registered_in_a_subfolder_meanwhile_is_run(zoo):
    lists = zoo.root / "sub/CMakeLists.txt"
    lists.parent.mkdir()
    lists.write_text("add_test(NAME first COMMAND true)")
    zoo.configure("add_subdirectory(sub)")
    async with opened(zoo.root) as user:
        lists.write_text("add_test(NAME first COMMAND true)\nadd_test(NAME second COMMAND false)")
        cmake(zoo.build)
        await user.press("a")
        assert "FAILED: 1 unexpected  1 pass, 1 fail" in user.text


async def test_rerunning_a_suite_takes_in_its_new_tests(zoo, monkeypatch):
    shutil.copy(programs_build() / "synthetic", zoo.program)
    monkeypatch.setenv("SYNTHETIC_TESTS", "27")
    async with opened(zoo.root) as user:
        await user.press("G", "h", "r")
        assert is_green(user, "2 pass")
        monkeypatch.setenv("SYNTHETIC_TESTS", "60")
        os.utime(zoo.program)
        await user.press("full_stop")
        assert is_green(user, "25 pass")
