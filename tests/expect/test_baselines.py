import re
import resource
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.expect.baseline import Baseline, Entry
from orttui.expect.baseline_edit import BaselineChange
from orttui.expect.line_diff import unified_diff
from orttui.expect.signature import Signature
from orttui.model.errors import OrttuiError
from orttui.model.tests import Outcome, Result
from orttui.model.tests import TestId as Id
from orttui.project import baselines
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
    assert text.startswith("# Ours.\nversion = 3\n")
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
    lines = path.read_text().count("\n")
    path.write_text(text := path.read_text() + damage)
    for command in (["run"], ["expect", "record", "--yes"], ["expect", "prune", "--yes"]):
        done = zoo(*command)
        assert done.status == 2
        assert f"{path}:{lines + 1}:" in done.err or f"{path}:{lines + 2}:" in done.err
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


SIGNATURES = st.builds(
    Signature,
    *[st.text()] * 4,
    st.lists(st.text(), max_size=2).map(tuple),
    st.integers(1, 10**6),
    st.floats(0, allow_nan=False),
)


@given(st.dictionaries(st.text(min_size=1), st.lists(SIGNATURES, max_size=2).map(tuple), min_size=1, max_size=3))
def test_any_name_and_signature_survives_the_file(tmp_path, tests):
    path = tmp_path / "cpu.toml"
    path.unlink(missing_ok=True)
    entries = [Entry(name, failures=failures) for name, failures in sorted(tests.items())]
    BaselineChange(Baseline(path, "cpu"), added=entries).apply()
    assert Baseline(path, "cpu").entries == entries


def test_pruning_deletes_no_comment_but_the_entrys_own(checkout):
    entry = '# own {0}\n[[test]]\n# inside {0}\nname = "{0}.T"  # beside {0}\n# below {0}\n\n# heading after {0}\n\n'
    path = checkout.write("baselines/cpu.toml", "# head\n\n" + "".join(map(entry.format, "ZAM")))
    passes = [Result(Id("b", f"{name}.T"), Outcome.PASS) for name in "ZM"]
    baselines.prune(checkout.judge(), passes, None).apply()
    kept = "# below {0}\n\n# heading after {0}\n"
    assert path.read_text() == f"# head\n\n{kept.format('Z')}\n{entry.format('A')}{kept.format('M')}"


@pytest.mark.parametrize(("log", "removed"), [("a_test", []), ("b_test", ["B.T"]), ("ci", ["B.T"])])
def test_one_binarys_log_does_not_prune_anothers_entry(checkout, log, removed):
    entry = '[[test]]\nname = "{}"\nbinary = "{}"\n'
    checkout.write("baselines/cpu.toml", entry.format("A.T", "a_test") + entry.format("B.T", "b_test"))
    change = baselines.prune(checkout.judge(), [Result(Id(log, "B.T"), Outcome.PASS)], None)
    assert [entry.name for entry in change.removed] == removed


def test_one_executable_does_not_prune_entries_that_may_be_anothers(zoo):
    path = zoo.write("baselines/default.toml", '[[test]]\nname = "Elsewhere.T"\n')
    assert zoo("expect", "prune", zoo.program, "--yes").status == 0
    assert names_in(path) == ["Elsewhere.T"]
    zoo("expect", "prune", "--yes")
    assert names_in(path) == []


def test_a_tests_key_below_its_failure_is_told_where_to_go(checkout):
    checkout.write("baselines/cpu.toml", '[[test]]\nname = "A.T"\n[[test.failure]]\nmessage = "x"\nflaky = true\n')
    with pytest.raises(OrttuiError, match=":5: flaky belongs to the test"):
        checkout.judge()


def test_an_exit_in_a_test_is_recorded_with_its_status(zoo):
    zoo.run("Crash.ExitsWithZero")
    assert '+exit_status = "0"' in zoo("expect", "record", "--dry-run").out


def test_a_loop_of_links_is_an_error(checkout):
    path = checkout.write("baselines/other.toml", "").with_name("cpu.toml")
    path.symlink_to(path.name)
    with pytest.raises(OrttuiError, match=r"cpu\.toml: cannot read it"):
        checkout.judge()


def test_several_files_follow_one_from_and_a_path_may_stand_among_them(zoo):
    for name in ("Basic.Fails", "Typed/1.IsIntegral"):
        log = subprocess.run([zoo.program, f"--gtest_filter={name}"], capture_output=True).stdout
        (zoo.scratch / name[0]).write_bytes(log)
    done = zoo("expect", "record", "--from", zoo.scratch / "B", zoo.build, zoo.scratch / "T", "--yes", "--json")
    assert done.json["added"] == ["Basic.Fails", "Typed/1.IsIntegral"]
    assert zoo.run("Basic.Fails:Typed*").status == 0


def test_the_exported_filter_makes_a_plain_run_green(zoo):
    recorded(zoo, A="fail a", B="signal 6", C="fail c")
    text = zoo("expect", "export").out.strip()
    assert text == "-OtherScript.C:Script.*"
    assert subprocess.run([zoo.program, f"--gtest_filter={ALL}:Odd.*{text}"], capture_output=True).returncode == 0


def test_a_timeout_is_recorded_only_when_asked(zoo):
    zoo.script(A="sleep 60000", B="fail b")
    zoo("run", "-f", "Script.*", "--timeout", 1)
    done = zoo("expect", "record", "--yes", "--json")
    assert (done.json["added"], done.json["refused"], "--timeouts" in done.err) == (["Script.B"], ["Script.A"], True)
    assert zoo("expect", "record", "--yes", "--json", "--timeouts").json["added"] == ["Script.A"]


def test_prune_keeps_tests_that_may_only_lack_their_data(zoo):
    kept = ["Data/Files.Load/0", "Data/Files.Load/big"]
    entries = (f'[[test]]\nname = "{name}"\nbinary = "zoo"\n' for name in (*kept, "Gone.Test", "Typed/9.IsIntegral"))
    path = zoo.write("baselines/default.toml", "".join(entries))
    assert zoo("expect", "prune", "--yes", "--json").json["absent"] == names_in(path) == kept
    zoo("expect", "prune", "--yes", "--absent")
    assert names_in(path) == []


LINES = st.lists(st.sampled_from(["", "[[test]]"]) | st.integers(0, 30).map(str), max_size=40)


@given(LINES, LINES)
def test_a_diff_turns_the_old_text_into_the_new(old, new):
    patched, position = [], 0
    for line in unified_diff(old, new, "file").splitlines()[2:]:
        if hunk := re.fullmatch(r"@@ -(\d+)(,0)?\S* \+(\d+)(,0)?\S* @@", line):
            start = int(hunk[1]) - (not hunk[2])
            patched, position = patched + old[position:start], start
            assert len(patched) == int(hunk[3]) - (not hunk[4])
            continue
        if line[0] != "+":
            assert old[position] == line[1:]
            position += 1
        if line[0] != "-":
            patched.append(line[1:])
    assert patched + old[position:] == new
