import resource
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.expect.baseline import Baseline, Entry
from orttui.expect.baseline_edit import BaselineChange
from orttui.expect.signature import normalise
from orttui.model.errors import OrttuiError
from tests.support.command import ORTTUI

ALL = "Script.*:OtherScript.*"


def recorded(zoo, *arguments, **steps):
    zoo.script(**steps)
    zoo.run(ALL)
    assert zoo("expect", "record", "--yes", *arguments).status == 0
    return zoo.root / ".orttui/baselines/default.toml"


def names_in(path):
    return [test["name"] for test in tomllib.loads(path.read_text()).get("test", [])]


def test_recording_shows_the_change_and_waits_for_a_yes(zoo):
    zoo.run("Basic.Fails")
    done = zoo("expect", "record")
    assert (done.status, '+name = "Basic.Fails"' in done.out) == (1, True)
    assert not (zoo.root / ".orttui").exists()


@pytest.mark.parametrize(
    ("before", "now", "verdict"),
    [
        ("fail at /a/b/c.cc:12 0x7ffd1234abcd seed 5", "fail at /x/y.cc:99 0x55aa0000ffff seed 77", "xfail"),
        ("value 3", "value 4", "unexpected"),
        ("fail one", "fail two", "unexpected"),
        ("fail one", "fail one\nfail two", "unexpected"),
        ("fail one", "fail one\nsignal 11", "unexpected"),
        ("signal 6", "signal 6", "xfail"),
        ("signal 6", "signal 11", "unexpected"),
        ("print assert a\nsignal 6", "print assert b\nsignal 6", "unexpected"),
        ("fail one", "", "xpass"),
    ],
)
def test_only_the_same_failure_is_expected(zoo, before, now, verdict):
    recorded(zoo, A=before)
    zoo.script(A=now)
    done = zoo.run("Script.A")
    assert (done.tests["Script.A"]["verdict"], done.status) == (verdict, int(verdict != "xfail"))


def test_a_baseline_belongs_to_its_variant(zoo):
    recorded(zoo.as_ort("USE_CUDA"), A="fail one")
    assert zoo.run("Script.A").status == 0
    zoo.as_ort("CUDA_MINIMAL")
    assert zoo.run("Script.A").status == 1


def test_a_run_is_not_recorded_for_a_variant_configured_after_it(zoo):
    zoo.as_ort().run("Basic.Fails")
    done = zoo.as_ort("USE_CUDA")("expect", "record", "--yes")
    assert done.status == 2
    assert not (zoo.root / ".orttui").exists()


def test_a_flaky_entry_may_pass_or_fail_and_is_not_pruned(zoo):
    path = recorded(zoo, "--flaky", A="fail one")
    assert (zoo.run("Script.A").status, zoo.run("Script.A").tests["Script.A"]["verdict"]) == (0, "flaky")
    zoo.script(A="")
    assert zoo.run("Script.A").status == 0
    zoo("expect", "prune", "--yes")
    assert names_in(path) == ["Script.A"]


def test_the_file_stays_sorted_and_keeps_comments(zoo):
    path = recorded(zoo, B="fail one")
    path.write_text(
        "# Ours.\n" + path.read_text().replace("[[test]]", "# Bug 12.\n[[test]]").replace('"zoo"', '"zoo"  # ask first')
    )
    recorded(zoo, A="fail new", B="fail changed", C="fail new")
    text = path.read_text()
    assert names_in(path) == ["OtherScript.C", "Script.A", "Script.B"]
    assert text.startswith("# Ours.\nversion = 1\n")
    assert '# Bug 12.\n# ask first\n[[test]]\nname = "Script.B"' in text


def test_prune_drops_passes_and_vanished_tests_but_not_those_that_did_not_run(zoo):
    path = recorded(zoo, A="fail a", B="fail b")
    extra = '\n[[test]]\nname = "Gone.Test"\nbinary = "zoo"\n\n[[test]]\nname = "Other.Test"\nbinary = "unbuilt"\n'
    path.write_text(path.read_text() + extra + '\n[[test]]\nname = "Basic.Passes"\n')
    zoo.script(A="", B="")
    zoo.run("Script.A")
    zoo("expect", "prune", "--yes")
    assert names_in(path) == ["Basic.Passes", "Other.Test", "Script.B"]


@pytest.mark.parametrize(
    "damage", ["<<<<<<< HEAD\n", "[[test]]\nnmae = 1\n", '[[test]]\nname = "Script.A"\nbinary = "zoo"\n']
)
def test_a_broken_baseline_is_reported_and_never_overwritten(zoo, damage):
    path = recorded(zoo, A="fail a")
    path.write_text(text := path.read_text() + damage)
    for command in (["run"], ["expect", "record", "--yes"], ["expect", "prune", "--yes"]):
        done = zoo(*command)
        assert done.status == 2
        assert f"{path}:8:" in done.err or f"{path}:9:" in done.err
    assert path.read_text() == text


def test_a_failed_write_loses_nothing(zoo):
    path = recorded(zoo, A="fail a")
    before = path.read_text()
    log = zoo.root / "zoo.log"
    zoo.script(B="fail b")
    log.write_bytes(subprocess.run([zoo.program, "--gtest_filter=Script.*"], capture_output=True).stdout)
    done = subprocess.run(
        [*ORTTUI, "expect", "record", zoo.build, "--from", log, "--yes"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
    )
    assert (done.returncode, path.read_text(), list(path.parent.iterdir())) == (2, before, [path])
    assert f"{path}: cannot write it" in done.stderr


def test_a_change_made_meanwhile_is_not_lost(tmp_path):
    path = tmp_path / "cpu.toml"
    change = BaselineChange(Baseline(path, "cpu"), added=[Entry("A.b")])
    path.write_text("# theirs\n")
    with pytest.raises(OrttuiError, match="changed in the meantime"):
        change.apply()
    assert path.read_text() == "# theirs\n"


@given(st.dictionaries(st.text(min_size=1), st.frozensets(st.text(), max_size=3), min_size=1, max_size=4))
def test_any_name_and_signature_survives_the_file(tmp_path, tests):
    path = tmp_path / "cpu.toml"
    path.unlink(missing_ok=True)
    entries = [Entry(name, signatures=signatures) for name, signatures in sorted(tests.items())]
    BaselineChange(Baseline(path, "cpu"), added=entries).apply()
    assert Baseline(path, "cpu").entries == entries


def test_a_long_signature_still_notices_a_change_in_its_middle():
    assert normalise("a " * 200 + "one" + " b" * 200) != normalise("a " * 200 + "two" + " b" * 200)


def test_the_exported_filter_makes_a_plain_run_green(zoo):
    recorded(zoo, A="fail a", B="signal 6", C="fail c")
    text = zoo("expect", "export").out.strip()
    assert text == "-OtherScript.C:Script.*"
    assert subprocess.run([zoo.program, f"--gtest_filter={ALL}:Odd.*{text}"], capture_output=True).returncode == 0
