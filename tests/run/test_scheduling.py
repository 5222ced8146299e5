import os
import subprocess

import pytest

from orttui.model.binary import Binary, Launch
from orttui.model.tests import TestId
from orttui.run.plan import choose_batch, make_units
from tests.support.command import ORTTUI, orttui


def test_many_tests_share_a_process(zoo):
    assert zoo.run("Odd.*:Script.*:OtherScript.*", "-j", 1).status == 0
    assert len(zoo.notes("starts")) == 1


def test_a_suite_stays_in_one_process_unless_allowed(zoo):
    assert zoo.run("SharedFile.*", "-j", 3).status == 0
    assert len(zoo.notes("starts")) == 1
    zoo.run("SharedFile.*", "-j", 3, "--split-suites")
    assert len(zoo.notes("starts")) > 2


@pytest.mark.parametrize("file", ["config.toml", "profiles/generic/profile.toml"])
def test_only_the_suites_named_as_splittable_are_split(zoo, file):
    zoo.write(file, 'splittable = ["Scr*"]')
    assert zoo.run("SharedFile.*", "-j", 3).status == 0
    assert len(zoo.notes("starts")) == 1
    assert zoo.run("Script.*", "-j", 3).status == 0
    assert len(zoo.notes("starts")) == 3


@pytest.mark.parametrize("rule", ["RESOURCE_LOCK gpu", "RUN_SERIAL ON"])
def test_ctests_locks_hold_within_and_across_binaries(zoo, rule):
    tests = "".join(f"add_test(NAME {name} COMMAND ${{ZOO}})\n" for name in "abc")
    zoo.configure(f"{tests}set_tests_properties(a b c PROPERTIES {rule})")
    done = zoo.run("Locked*", "-j", 6)
    assert (done.status, len(done.json["tests"])) == (0, 6)


def test_the_longest_suite_goes_first_and_workers_get_even_shares():
    times = {"A.t": 100, "B.t": 900, "C.t": 400, "D.t": 400}
    binary = Binary("b", Launch(("b",), "."), is_gtest=True, names=list(times), start_seconds=0.2)
    remembered = {TestId("b", name): ms for name, ms in times.items()}
    units = make_units(binary, dict.fromkeys(times, 1), remembered, split_suites=False)
    first = choose_batch(units, [], 1, None)
    second = choose_batch([unit for unit in units if unit not in first], [0.9], 0, None)
    assert [[unit.names[0] for unit in batch] for batch in (first, second)] == [
        ["B.t"],
        ["C.t", "D.t", "A.t"],
    ]


def test_ctests_folder_environment_and_timeout_apply(zoo):
    zoo.configure(
        "add_test(NAME zoo COMMAND ${ZOO})\nset_tests_properties(zoo PROPERTIES TIMEOUT 1 "
        f"WORKING_DIRECTORY {zoo.scratch} ENVIRONMENT ZOO_VALUE=a ENVIRONMENT_MODIFICATION ZOO_VALUE=string_append:b)"
    )
    assert zoo.run("Probe.Environment:Hang.Forever").tests["Hang.Forever"]["outcome"] == "timeout"
    assert zoo.notes("environment") == [f"ab {zoo.scratch}"]


def test_plain_ctest_tests_end_as_ctest_says(zoo):
    cases = {
        "passes": ("true", "", "pass"),
        "fails": ("false", "", "fail"),
        "inverted": ("false", "WILL_FAIL ON", "pass"),
        "unmatched": ("echo no", "PASS_REGULAR_EXPRESSION yes", "fail"),
        "matched": ("echo oops", "FAIL_REGULAR_EXPRESSION oo+ps", "fail"),
        "skips": ("exit 77", "SKIP_RETURN_CODE 77", "skip"),
        "off": ("false", "DISABLED ON", "disabled"),
        "uses": ("test -e made", "FIXTURES_REQUIRED f", "pass"),
        "makes": ("sleep 0.2 && touch made", "FIXTURES_SETUP f", "pass"),
        "breaks": ("false", "FIXTURES_SETUP g", "fail"),
        "stranded": ("true", "FIXTURES_REQUIRED g", "error"),
    }
    zoo.configure(
        "".join(
            f'add_test(NAME {name} COMMAND sh -c "{line}")\nset_tests_properties({name} PROPERTIES LABELS x {rule})\n'
            for name, (line, rule, _) in cases.items()
        )
    )
    assert zoo.run("*", "-j", 4).column("outcome") == {name: case[2] for name, case in cases.items()}
    assert set(zoo.run("uses").tests) == {"uses", "makes"}


def test_an_unbuilt_binary_is_never_green(zoo):
    zoo.configure("add_test(NAME zoo COMMAND ${ZOO} --gtest_filter=Script.*)\nadd_test(NAME later COMMAND ${ZOO}2)")
    done = zoo("run", "--json")
    assert (done.status, done.tests["later"]["outcome"]) == (1, "not-run")
    assert "Not built: later" in zoo.run("Script.*").err


def test_the_seed_is_reused_on_a_rerun(zoo):
    seed = zoo.run("Probe.Environment").json["seed"]
    zoo("run", "--last")
    assert zoo.notes("seeds") == [str(seed)] * 2
    zoo.run("Probe.EvenSeed", "--seed", 7)
    zoo.run("Basic.Fails", "--seed", 8)
    assert zoo("run", "--failed", "--json").column("seed") == {"Basic.Fails": 8, "Probe.EvenSeed": 7}


def test_a_failure_that_passes_alone_is_flaky(zoo):
    zoo.script(A="once\nfail the first time", B="fail always")
    done = zoo.run("Script.*", "--retries", 2)
    assert done.column("verdict") == {"Script.A": "flaky", "Script.B": "unexpected"}
    assert "the first time" in done.tests["Script.A"]["message"]
    assert len(zoo.notes("starts")) == 4
    for extra, status in (([], 0), (["--fail-flaky"], 1)):
        zoo.script(A="once\nfail the first time")
        assert zoo.run("Script.A", "--retries", 1, *extra).status == status


def test_repeat_gives_one_outcome_with_a_pass_rate_and_seeds(zoo):
    done = zoo("run", "-f", "Probe.EvenSeed", "--repeat", 4, ORT_TEST_RANDOM_SEED_VALUE="10")
    assert done.status == 1
    assert "passed 2 of 4 (50%); failing seeds: 11, 13" in done.out
    test = zoo.run("Probe.EvenSeed", "--until-failure", ORT_TEST_RANDOM_SEED_VALUE="10").tests["Probe.EvenSeed"]
    assert (test["outcome"], test["seed"], len(test["attempts"])) == ("fail", 11, 2)


def test_a_launcher_wraps_each_process(zoo):
    zoo.run("Probe.Environment", "--launcher", "env 'ZOO_VALUE=a b'")
    assert zoo.notes("environment")[0].startswith("a b ")
    assert "cannot start no-such-tool" in zoo.run("Basic.Passes", "--launcher", "no-such-tool").errors


def test_the_workers_take_the_gpus_in_turn(zoo, fake_gpus):
    fake_gpus((9, 0), (9, 0))
    zoo.as_ort("USE_CUDA").script(A="sleep 1000", C="sleep 1000")
    assert "on 2 workers" in zoo.run("Script.A:OtherScript.C").err
    assert sorted(zoo.notes("starts")) == ["GPU-0abc", "GPU-1abc"]
    assert "on 1 worker," in zoo.run("Basic.Passes", CUDA_VISIBLE_DEVICES="1").err


def test_workers_share_the_cores_and_keep_two_threads_at_least(zoo):
    zoo.write("profiles/generic/profile.toml", 'thread_variables = ["ZOO_VALUE"]')

    def threads(*arguments, tests="Probe.Environment:Script.A", **environment):
        done = zoo.run(tests, *arguments, **environment)
        value = zoo.notes("environment")[-1].split(" ")[0]
        return value, f"ZOO_VALUE={value}" in done.err

    zoo.script(A="sleep 200")
    assert threads("-j", 1) == ("", False)
    assert threads("-j", 2, tests="Probe.Environment") == ("", False)
    assert threads("-j", 1024) == ("2", True)
    assert threads("-j", 4, ZOO_VALUE="0") == ("0", False)
    assert threads("-j", 4, "--env", "ZOO_VALUE=7") == ("7", False)
    zoo.configure("add_test(NAME zoo COMMAND ${ZOO})\nset_tests_properties(zoo PROPERTIES ENVIRONMENT ZOO_VALUE=5)")
    assert threads("-j", 1024)[0] == "5"


def test_the_command_to_reproduce_a_failure_has_the_threads_that_it_failed_with(zoo):
    zoo.as_ort().script(A="sleep 200")
    zoo.run("Basic.Fails:Script.A", "-j", 1024)
    assert "ORT_INTRA_OP_NUM_THREADS=2 " in zoo("bisect", "Basic.Fails", "--json").json["command"]


def test_a_test_out_of_gpu_memory_is_retried_alone(zoo):
    zoo.script(A="once\nfail CUDA failure 2: out of memory", B="fail CUDA failure 2: out of memory")
    done = zoo.run("Script.*", "-j", 2)
    assert done.column("verdict") == {"Script.A": "flaky", "Script.B": "environment"}
    assert "run again alone" in done.tests["Script.A"]["message"]


def test_select_by_source_file_and_by_git(demo):
    def selected(*arguments):
        done = orttui("run", "--json", "--filter=-Soak*", *arguments, cwd=demo)
        return set(done.column("binary").values())

    assert selected("--file", "op_test.cc") == {"demo_op_test"}
    (demo / ".gitignore").write_text("build\n")
    for command in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"],
    ):
        subprocess.run(["git", *command], cwd=demo, check=True, capture_output=True)
    assert selected("--changed") == set()
    with (demo / "test/session_test.cc").open("a") as file:
        file.write("// edited\n")
    assert selected("--changed") == {"demo_session_test"}


def test_two_processes_on_one_build_keep_both_runs(zoo):
    both = [
        subprocess.Popen([*ORTTUI, "run", zoo.build, "-f", text], stdout=subprocess.DEVNULL)
        for text in ("Odd.*", "Script.*")
    ]
    assert [process.wait() for process in both] == [0, 0]
    assert sorted(run["counts"]["pass"] for run in zoo("history", "--json").json["runs"]) == [2, 5]


@pytest.mark.parametrize(
    ("first", "then"),
    [(["-f", "Odd.*:Many.*x7"], 6), (["--binary", "zoo", "-f", "Odd.a_b"], 1), (["-f", "Odd.*", "--shard", "1/1"], 5)],
)
def test_a_rerun_takes_in_tests_written_since_only_where_it_stood_for_them(zoo, first, then):
    zoo("run", *first)
    os.utime(zoo.program)
    assert len(zoo("run", "--last", "--json", ZOO_MODE="many").tests) == then


@pytest.mark.parametrize("arguments", [["--shard", "1/2"], ["--shard", "2/2"], ["--only-expected"], ["--file", "a.cc"]])
def test_no_selection_hides_a_listing_that_failed(zoo, arguments):
    assert zoo("run", *arguments, ZOO_MODE="crash-listing").status == 1


@pytest.mark.parametrize("shard", ["1/2", "2/2"])
def test_every_shard_misses_an_unbuilt_binary(zoo, shard):
    zoo.program.unlink()
    assert zoo("run", "--shard", shard).status == 1


def test_a_binary_that_once_failed_to_list_is_rerun_once(zoo):
    zoo.configure("add_test(NAME zoo COMMAND ${ZOO} --gtest_filter=Script.*)")
    zoo("run", ZOO_MODE="crash-listing")
    assert list(zoo("run", "--failed", "--json").tests) == ["Script.A", "Script.B"]
    assert zoo("run", "--failed").status == 2
