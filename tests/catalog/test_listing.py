import lzma
import os
import shutil

import pytest

from orttui.catalog.listing import parse_listing
from tests.support.command import orttui
from tests.support.programs import SOURCE, programs_build


def test_lists_cases_with_file_and_line_and_ignores_banners(zoo):
    tests = zoo("list", "--json").tests
    line = (SOURCE / "zoo.cc").read_text().splitlines().index("TEST(Basic, Passes) {}") + 1
    assert (tests["Basic.Passes"]["file"], tests["Basic.Passes"]["line"]) == (str(SOURCE / "zoo.cc"), line)
    assert tests["Basic.DISABLED_Off"]["expected"] == "disabled"
    assert "Looks.LikeATest" not in tests


def test_a_test_is_run_by_name_from_the_cached_listing_until_the_binary_changes(zoo):
    zoo("list")
    zoo.run("Basic.Passes")
    assert len(zoo.notes("listings")) == 1
    os.utime(zoo.program)
    zoo.run("Basic.Passes")
    assert len(zoo.notes("listings")) == 2


def test_a_corrupt_cache_is_made_again(zoo, home):
    before = zoo("list", "--json").json
    for path in (home / "cache").glob("*/*"):
        path.write_bytes(path.read_bytes().replace(b"Basic", b"Bogus")[:-1] + b"\0")
    assert zoo("list", "--json").json == before


@pytest.mark.parametrize(("mode", "cause"), [("crash-listing", "SIGABRT"), ("hang-listing", "timed out")])
def test_a_listing_that_fails_is_an_error_with_its_output(zoo, mode, cause):
    zoo.write("config.toml", f"list_timeout = {1 if mode == 'hang-listing' else 60}")
    for done in (zoo("list", "--json", ZOO_MODE=mode), zoo.run("Basic.*", ZOO_MODE=mode)):
        assert done.status == 1
        assert cause in done.errors
        assert "A banner." in done.json["errors"][0]["output"]


def test_projects_that_register_every_case_get_no_duplicates():
    done = orttui("run", programs_build(), "--json")
    cases = ["Few/Sizes.ArePositive/0", "Few/Sizes.ArePositive/1", "Small.DISABLED_Two", "Small.One"]
    assert sorted((test["binary"], test["name"]) for test in done.json["tests"]) == [
        (binary, name) for binary in ("scanned", "small") for name in cases
    ]
    assert done.status == 0


def test_without_ctest_it_runs_no_unknown_program(zoo):
    (zoo.build / "CTestTestfile.cmake").unlink()
    trap = zoo.build / "deploy_test"
    trap.write_text(f"#!/bin/sh\n# --gtest_list_tests MakeAndRegisterTestInfo\ntouch {zoo.root}/ran\n")
    trap.chmod(0o755)
    shutil.copy(shutil.which("true"), zoo.build / "true_test")
    assert set(zoo("list", "--json").column("binary").values()) == {"zoo"}
    assert not (zoo.root / "ran").exists()


def test_a_lone_executable(zoo, tmp_path):
    lone = shutil.copy(zoo.program, tmp_path / "lone")
    assert orttui("run", lone, "-f", "Basic.Passes").status == 0
    assert "does not link GoogleTest" in orttui("run", shutil.which("true")).err


def test_a_copied_build_runs_its_own_programs(zoo, tmp_path):
    copy = shutil.copytree(zoo.build, tmp_path / "copy")
    assert orttui("detect", copy, "--json").json["binaries"][0]["path"] == str(copy / "zoo")


def test_a_filter_that_ctest_registers_is_kept(zoo):
    zoo.configure("add_test(NAME part COMMAND ${ZOO} --gtest_filter=Basic.*-*Fails --gtest_output=xml:x.xml)")
    done = zoo("run", "--json")
    assert (done.status, len(done.tests)) == (0, 4)
    assert not (zoo.build / "x.xml").exists()


def test_reads_a_real_listing(shared):
    listing = parse_listing(
        lzma.decompress((shared / "builds/cpu/onnxruntime_test_all.list.json.xz").read_bytes()).decode()
    )
    assert len(listing.names) == 1264
    assert (listing.names[0], listing.lines[0]) == ("DenormalTest.DenormalAsZeroTest", 17)
