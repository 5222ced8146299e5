"""What each test really ran, as ONNX Runtime's log shows it."""

import lzma
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orttui.detect.profile import load_profiles
from orttui.model.sessions import Sessions
from orttui.read.gtest_reader import GtestReader
from orttui.read.markers import MarkerScanner
from orttui.read.output_store import OutputStore
from orttui.read.session_log import Observing
from orttui.read.session_patterns import load_session_patterns
from tests.support.command import orttui
from tests.support.screen import opened

LEVEL = "ORT_UNIT_TEST_MAIN_LOG_LEVEL"
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
SOURCE = """
static void Check() { OpTester test("Fused"); test.Run(); }
TEST(Op, ReturnsEarly) { if (HasCuda()) Check(); }
TEST(Op, Refused) { OpTester test("Add"); test.Run(OpTester::ExpectResult::kExpectFailure, "shape"); }
TEST(Op, OwnLogger) { Check(); }
TEST(Unit, Plain) { EXPECT_EQ(1, 1); }
"""
TESTS = (
    "Op.Both session Add CPU CPU; session Add CUDA CUDA",
    "Op.CpuOnly session Add CPU CPU; log GraphTransformer GeluFusion modified: 1; log GraphTransformer No modified: 0",
    "Op.FallsBack session Mul CUDA CPU",
    "Op.Declined session Sub",
    "Op.CannotLoad session Sub CPU",
    "Op.ReturnsEarly",
    "Op.Refused",
    "Op.OwnLogger log Creating BFCArena for Cpu with 1",
    "Unit.Plain",
)


@pytest.fixture
def ort(shop):
    with (shop.build / "CMakeCache.txt").open("a") as cache:
        cache.write("CMAKE_PROJECT_NAME:STATIC=onnxruntime\n")
    source = shop.root / "onnxruntime/test/op_test.cc"
    source.parent.mkdir(parents=True)
    source.write_text(SOURCE)
    shop.add("ops", shop.build / "ops")
    shop.tests = lambda *lines: shop.program("ops", "main confirm", f"file {source}", *lines)
    shop.tests(*TESTS)
    return shop


def seen(done):
    return {
        name.partition(".")[2]: (test.get("sessions"), test.get("ran_on"), test.get("ran_nothing", False))
        for name, test in done.tests.items()
    }


EXPECTED = {
    "Both": (2, [CPU, CUDA], False),
    "CpuOnly": (1, [CPU], False),
    "FallsBack": (1, [CPU], False),
    "Declined": (1, [], True),
    "CannotLoad": (1, [], False),
    "ReturnsEarly": (0, [], True),
    "Refused": (0, [], False),
    "OwnLogger": (None, None, False),
    "Plain": (0, [], False),
}


def test_a_run_tells_where_each_test_ran_and_which_ran_nothing(ort):
    done = ort.run()
    assert seen(done) == EXPECTED
    assert (done.status, done.json["providers"]) == (0, {CPU: 3, CUDA: 1})
    assert done.tests["Op.CpuOnly"]["optimisers"] == ["GeluFusion"]
    assert (done.tests["Op.FallsBack"]["fell_back"], done.tests["Op.FallsBack"]["operators_run"]) == ([CUDA], ["Mul"])
    assert "Ran on: CUDA 1, CPU only 2, nothing 2, unknown 1" in ort("run").out


def test_a_verbose_log_and_a_saved_report_tell_the_same_as_the_run(ort, monkeypatch):
    (ort.root / "report.json").write_text(ort.run("--junit", ort.root / "report.xml").out)
    monkeypatch.setenv(LEVEL, "0")
    (ort.root / "ci.log").write_text(ort.ctest("-V").stdout)
    for file in ("ci.log", "report.json", "report.xml"):
        assert seen(ort("triage", file, "--build", ort.build, "--json")) == EXPECTED


def test_ran_finds_tests_by_their_latest_results(ort):
    ort.run()
    assert list(ort("list", "--json", "--find", "ran:cuda").tests) == ["Op.Both"]
    assert list(ort.run("--find", "ran:nothing").tests) == ["Op.Declined", "Op.ReturnsEarly"]


def test_a_program_that_does_not_confirm_the_log_is_unknown_and_never_nothing(ort):
    ort.program("ops", f"file {ort.root}/onnxruntime/test/op_test.cc", "Op.ReturnsEarly")
    assert seen(ort.run()) == {"ReturnsEarly": (None, None, False)}


def output_of(test):
    return Path(test["output"]["path"]).read_bytes()[test["output"]["offset"] :][: test["output"]["length"]]


def test_the_log_changes_nothing_that_is_stored_or_judged_and_a_users_level_wins(ort):
    ort.tests(
        "Op.Fails print first; session Add CUDA CUDA; fail wrong; log later; print last",
        "Op.Crashes print last words; session Add CPU CPU; crash",
    )
    observed, quiet, verbose = (ort.run("--seed", 1, **level) for level in ({}, {LEVEL: "2"}, {LEVEL: "0"}))
    for name in observed.tests:
        assert output_of(observed.tests[name]) == output_of(quiet.tests[name])
        assert b"Session Options" in output_of(verbose.tests[name])
        for key in ("failures", "excerpt", "message", "summary", "verdict", "reason"):
            assert observed.tests[name].get(key) == quiet.tests[name].get(key) == verbose.tests[name].get(key)
    assert seen(observed) == seen(verbose) == {"Fails": (1, [CUDA], False), "Crashes": (1, [CPU], False)}
    assert set(seen(quiet).values()) == {(None, None, False)}


def test_no_log_is_turned_on_where_ctests_patterns_would_see_it(ort):
    ort.gtest("watched", "main confirm", "Watched.Test session Add CPU CPU", FAIL_REGULAR_EXPRESSION="Session")
    assert ort.run("--binary", "watched").status == 0


def test_a_required_provider_must_be_seen_to_run_a_test(ort):
    assert ort.run("--require-provider", "cuda", "--require-provider", CPU).status == 0
    done = ort.run("--require-provider", "cuda", "-f", "Op.FallsBack:Op.ReturnsEarly")
    assert (done.status, done.errors) == (1, "no test ran on cuda, which is required. They ran on: CPU 1, nothing 1")
    assert "no test was seen" in ort.run("--require-provider", "cuda", **{LEVEL: "2"}).errors


def test_compare_names_a_silent_fallback(ort):
    ort.run()
    ort.tests("Op.Both session Add CPU CPU; session Add CUDA CPU", "Op.CpuOnly", "Op.FallsBack session Mul CUDA CUDA")
    ort.run()
    left = ort("compare", "--json").json["left_a_provider"]
    assert [(change["name"], change["after"]["ran_on"]) for change in left] == [("Op.Both", [CPU]), ("Op.CpuOnly", [])]
    assert "2 stopped running on a provider\n  Op.Both: pass on CPU+CUDA" in ort("compare").out


def test_a_gpu_build_whose_tests_all_lack_a_gpu_is_red_and_skips_are_grouped(ort, fake_gpus):
    with (ort.build / "CMakeCache.txt").open("a") as cache:
        cache.write("onnxruntime_USE_CUDA:BOOL=ON\n")
    fake_gpus()
    ort.tests("A.One skip too old", "A.Two skip too old", "Op.ReturnsEarly")
    done = ort("run")
    assert done.status == 1
    assert "2 skip: too old" in done.out
    assert "a fault of the machine: this build needs a GPU" in done.out
    fake_gpus((9, 0))
    assert ort.run().status == 0
    ort.tests("A.One skip CUDA execution provider is not available")
    assert ort.run().status == 1
    (ort.root / "ci.log").write_text(ort.ctest("-V").stdout)
    assert [ort("triage", "ci.log", "--variant", variant).status for variant in ("cuda", "cpu")] == [1, 0]


async def test_the_tree_shows_where_tests_ran_and_one_key_records_the_fallbacks(ort):
    ort.tests(*TESTS, "New.One session A CUDA CPU; fail 1", "New.Two session B CUDA CPU; fail 2", "New.Bug fail 3")
    async with opened(ort.build) as user:
        await user.press("a")
        assert "pass CUDA" in user.text
        assert "∅ ReturnsEarly" in user.text
        await user.filter("ran:nothing")
        assert "2 of 12 match" in user.text
        await user.filter("")
        await user.press("c")
        await user.click_on("unexpected: asked for CUDA, ran on the CPU, and failed")
        await user.press("E", "y")
    verdicts = ort.run("-f", "New.*").column("verdict")
    assert verdicts == {"New.One": "xfail", "New.Two": "xfail", "New.Bug": "unexpected"}


def read(data, folder, size=1 << 16, *, observe=True):
    patterns = load_session_patterns(load_profiles()["onnxruntime"])
    writer, scanner = OutputStore(folder).writer(), MarkerScanner()
    reader = GtestReader("a", writer, observing=Observing(patterns, keeps_lines=False) if observe else None)
    for start in range(0, len(data), size):
        for piece in scanner.feed(data[start : start + size]):
            reader.take(piece)
    attempts = reader.finish().attempts
    writer.close()
    return attempts, b"".join(path.read_bytes() for path in folder.glob("*.log"))


HEAD = b"2027-01-02 03:04:05.678 [V:onnxruntime:Op, a.cc:1 F] "
EXTRA = [
    HEAD + b"Session Options { }\n",
    HEAD + b"Node(s) placed on [CUDAExecutionProvider].\n",
    HEAD + b"[Memory] It allocates 3 bytes\n\n",
    HEAD + b"New partition node group.\nUnsupported nodes on group border: a\nNodes in group: b\n",
]
USUAL = [b"text\n", b"no end 12", b"a.cc:3: Failure\nwrong\n", HEAD.replace(b"V:", b"W:") + b"warned\n"]


@given(st.lists(st.sampled_from(EXTRA + USUAL), max_size=12), st.integers(1, 200))
def test_what_is_left_is_what_the_usual_level_prints_however_it_arrives(tmp_path_factory, pieces, size):
    def log(pieces):
        return b"[ RUN      ] A.B\n" + b"".join(pieces) + b"[  FAILED  ] A.B (1 ms)\n"

    (observed,), stored = read(b"Setting log level to 0\n" + log(pieces), tmp_path_factory.mktemp("a"), size)
    (plain,), usual = read(log(filter(USUAL.__contains__, pieces)), tmp_path_factory.mktemp("b"), observe=False)
    assert (observed.failures, observed.excerpt, stored) == (plain.failures, plain.excerpt, usual)
    assert observed.sessions is None or observed.sessions.opened == pieces.count(EXTRA[0])


def test_a_session_with_a_verbose_level_of_its_own_keeps_its_lines(tmp_path):
    own = HEAD + b"Session Options { session_log_severity_level:0 }\n" + HEAD + b"wanted\n"
    other = HEAD.replace(b":Op,", b":Default,") + b"arena\n"
    _, stored = read(b"[ RUN      ] A.B\n" + EXTRA[0] + own + other + b"[       OK ] A.B (1 ms)\n", tmp_path)
    assert stored == own


def test_the_patterns_read_the_installed_onnxruntime(tmp_path):
    pytest.importorskip("onnxruntime")
    script = """
import onnx.parser, onnxruntime
onnxruntime.set_default_logger_severity(0)
text = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) { a = Identity(x) y = Relu(a) }'
print("[ RUN      ] A.B", flush=True)
onnxruntime.InferenceSession(onnx.parser.parse_model(text).SerializeToString(), providers=["CPUExecutionProvider"])
print("[       OK ] A.B (1 ms)", flush=True)
"""
    log = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=True)
    (result,), stored = read(log.stdout, tmp_path)
    assert result.sessions == Sessions(1, (CPU,), optimisers=("Level1_RuleBasedTransformer",), started=True)
    assert stored == b""


def test_a_real_verbose_log_agrees_with_a_plain_count_of_its_lines(shared):
    log = shared / "builds-1.28/cpu/verbose-sample.log.xz"
    bodies = dict(part.split("\n", 1) for part in lzma.decompress(log.read_bytes()).decode().split("[ RUN      ] ")[1:])
    tests = orttui("triage", log, "--variant", "cpu", "--json").tests
    observed = {name: test for name, test in tests.items() if "sessions" in test}
    assert len(observed) >= 0.99 * len(bodies)
    for name, test in observed.items():
        assert test["sessions"] == bodies[name].count("Session Options {")
        assert test["ran_on"] == [CPU] * (f"placed on [{CPU}]" in bodies[name])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("placed = 'on x'", "must have one group"),
        ("opened = '('", "not a regular expression"),
        ("open = 'a'", "opened"),
    ],
)
def test_a_bad_pattern_is_refused_with_its_line(ort, text, cause):
    file = ort.root / ".orttui/profiles/onnxruntime/sessions.toml"
    file.parent.mkdir(parents=True)
    file.write_text(f"version = 1\n{text}\n")
    done = ort("run")
    assert done.status == 2
    assert "sessions.toml:2: " in done.err
    assert cause in done.err
