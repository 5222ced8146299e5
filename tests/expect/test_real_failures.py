"""The failures of two real cuda-minimal builds: known as they are and elsewhere, and new when made worse."""

import csv
import json
import lzma
import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import pytest

from orttui.expect.reference import Reference
from orttui.expect.summary import summarise
from orttui.model.tests import TestId as Id
from tests.expect.judging import Checkout, read

HEAD = r"(?m)^(?:\S+|unknown file): Failure$"
END = r"(?m)^\[  FAILED  \] "
WRONG_VALUE = (
    "/src/checkers.cc:471: Failure\nThe difference between cur_expected[i] and cur_actual[i] is 0.002, which exceeds "
    "tolerance, where\ncur_expected[i] evaluates to 1,\ncur_actual[i] evaluates to 1.002, and\ntolerance evaluates to "
    "0.0001.\ni:7\nGoogle Test trace:\n/src/checkers.cc:649: provider type: CUDAExecutionProvider\n\n"
)
MATCHER = (
    "/src/a.cc:1: Failure\nValue of: outputs\nExpected: has 2 elements\n  Actual: { 1 }\n"
    "Failed to find kernel for Add(14) (node:'n' ep:'CUDAExecutionProvider')\n\n"
)


def real_outputs(folder, cause="minimal:"):
    """Each test's name and console output, with long stack traces thinned to keep this quick."""
    with lzma.open(folder / "results.tsv.xz", "rt") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        wanted = {row["test"] for row in rows if row["cause"].startswith(cause)}
    outputs = {}
    for path in sorted(folder.glob("onnxruntime_*.log.xz")):
        log = lzma.decompress(path.read_bytes()).decode(errors="replace")
        for part in log.split("[ RUN      ] ")[1:]:
            if (name := part.partition("\n")[0]) in wanted:
                own = re.split(r"\n(?:Note: Google Test filter|\[-{10}\])", part)[0].rstrip("\n") + "\n"
                outputs[name] = "[ RUN      ] " + re.sub(r"(\nStack trace:\n  0x.*\n)(?:  0x.*\n)+", r"\1", own)
    return outputs


class Release(NamedTuple):
    version: str
    folder: str
    failures: int
    by_rule: int


RELEASES = [Release("1.24.0", "builds/cuda-minimal", 222, 189), Release("1.28.0", "builds-1.28/cuda-minimal", 226, 191)]


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.version)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def outputs(shared, release):
    return real_outputs(shared / release.folder)


def judge_in(root, version, variant="cuda-minimal"):
    if version:
        (root / "VERSION_NUMBER").write_text(version)
    return Checkout(root).judge(variant)


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """With no source tree, so that the runs of both releases count."""
    return judge_in(tmp_path_factory.mktemp("nothing"), "")


def last(pattern, replacement):
    """Changes only the last match, which a known first failure must not hide."""

    def change(text):
        found = list(re.finditer(pattern, text))
        return text[: found[-1].start()] + found[-1].expand(replacement) + text[found[-1].end() :] if found else text

    return change


def one_more(extra):
    return lambda text: re.sub(END, lambda end: extra + end[0], text) if re.search(END, text) else text + extra


def on_the_cpu(text):
    start = found.start() if (found := re.search(HEAD, text)) else len(text)
    return text[:start] + text[start:].replace("CUDAExecutionProvider", "CPUExecutionProvider")


def repeat_a_miss(text):
    found = re.search(r"(?s)\n(\S+: Failure\nThe difference between .*?\n\n)", text)
    return one_more(found[1])(text) if found else text


def only_crashes(change):
    return lambda text: text if re.search(END, text) else change(text)


WORSE = {
    "the CPU provider": on_the_cpu,
    "the CPU provider, once": last(r"(provider type|execution providers): CUDA", r"\1: CPU"),
    "another provider": last(r"(provider type|execution providers): CUDA", r"\1: Xnnpack"),
    "off by a million": last(r" is \S+, which exceeds", " is 1000000, which exceeds"),
    "NaN": last(r" is \S+, which exceeds", " is nan, which exceeds"),
    "infinity": last(r" is \S+, which exceeds", " is inf, which exceeds"),
    "a lost copy kernel": last(r"(Failed to find kernel|Provider type) for [\w.]+", r"\1 for MemcpyFromHost"),
    "one more wrong value": one_more(WRONG_VALUE),
    "one more of the same miss": repeat_a_miss,
    "a matcher that quotes a rule": one_more(MATCHER),
    "another compared value": last(r"Which is: (?!4-byte).*", "Which is: 12345"),
    "a crash after it": last(END + r".*\n", "Segmentation fault (core dumped)\n"),
    "other last words": only_crashes(lambda text: text + "free(): invalid pointer\n"),
    "another signal": only_crashes(lambda text: text + "Segmentation fault (core dumped)\n"),
    "a sanitizer's crash": only_crashes(
        lambda text: text + "==7==ERROR: AddressSanitizer: heap-use-after-free on address 0x602000000010\n"
    ),
}


def elsewhere(text):
    text = text.replace("/home/dev/onnxruntime", "/mnt/vss/_work/1/s")
    text = re.sub(r"(\.(?:cc|h)):(\d+)", lambda found: f"{found[1]}:{int(found[2]) + 17}", text)
    text = re.sub(r"0x[0-9a-f]{12}", "0x7f00deadbee0", text)
    return re.sub(r"seed: \d+", "seed: 4242", text).replace("2026-12-25", "2027-03-01")


def in_a_release_build(text):
    return re.sub(r"Stacktrace:\n(?:.*\]\n)*", "", text)


def by_msvc(text):
    text = re.sub(r"(\.cc:\d+) (?:[\w:]+ )*?(onnxruntime::[\w:]+)\([^)]*\)(?: const)? ", r"\1 \2 ", text)
    text = re.sub(r"/home/dev/\S+", lambda found: "D:" + found[0].replace("/", "\\"), text)
    text = re.sub(
        r"(?m)^(D:\S+):(\d+): (Failure\n)?", lambda at: f"{at[1]}({at[2]}): {(at[3] and 'error: ') or ''}", text
    )
    return text.replace("unknown file: Failure\n", "unknown file: error: ").replace("\n", "\r\n")


def pasted(text):
    return re.sub(r"(?m)^ +", "", text)


def verdicts(judge, texts):
    return {result.id.name: judge.judge(result).verdict for text in texts for result in read(text)[0]}


def rules_alone(release):
    return {"xfail": release.by_rule, "unexpected": release.failures - release.by_rule}


@pytest.mark.parametrize("change", [str, elsewhere, in_a_release_build, by_msvc, pasted])
def test_all_stay_known_on_another_machine(judge, release, outputs, change):
    results = [result for text in outputs.values() for result in read(change(text))[0]]
    by_rules = replace(judge, reference=Reference("cuda-minimal"))
    by_reference = replace(judge, rules=judge.rules._replace(causes=[]))
    assert Counter(by_rules.judge(result).verdict for result in results) == rules_alone(release)
    assert Counter(by_reference.judge(result).verdict for result in results) == {"xfail": release.failures}


def worsened(outputs, kind):
    return [worse for text in outputs.values() if (worse := WORSE[kind](text)) != text]


@pytest.mark.parametrize("kind", WORSE)
def test_none_is_excused_when_made_worse(judge, outputs, kind):
    if not (worse := worsened(outputs, kind)):
        assert all(re.search(END, text) for text in outputs.values())  # it changes only crashes, and there are none
    assert [name for name, verdict in verdicts(judge, worse).items() if verdict != "unexpected"] == []


@pytest.mark.parametrize("version", ["1.24.0", "1.26.1", "1.28.0", "1.33.0"])
def test_all_are_known_in_a_tree_of_any_version_for_a_cause_in_words(tmp_path, release, outputs, version):
    judge = judge_in(tmp_path, version)
    judgements = [judge.judge(read(text)[0][0]) for text in outputs.values()]
    assert {judgement.verdict for judgement in judgements} == {"xfail"}
    assert [one.reason for one in judgements if "baseline" in one.reason or "cuda-minimal" not in one.reason] == []
    assert bool(judge.problems()) == (version != release.version)


def test_no_fault_of_the_set_up_is_excused(judge, shared, release):
    found = verdicts(judge, real_outputs(shared / release.folder, "setup:").values())
    assert Counter(found.values())["environment"] == 3
    assert set(found.values()) == {"environment", "unexpected"}


def listed(folder):
    for path in folder.glob("*.list.json.xz"):
        for suite in json.loads(lzma.decompress(path.read_bytes()))["testsuites"]:
            yield from (f"{suite['name']}.{test['name']}" for test in suite["testsuite"])


def test_exactly_the_real_failures_are_predicted_and_every_test_is_known(tmp_path, shared, release, outputs):
    unusual = judge_in(tmp_path, release.version).unusual("b", list(listed(shared / release.folder)))
    assert {test.name for test, expectation in unusual.items() if expectation.expected != "disabled"} == set(outputs)


def test_no_later_failure_is_predicted_to_pass_only_because_its_test_is_new(tmp_path, shared):
    earlier, later = (shared / release.folder for release in RELEASES)
    judge, new = judge_in(tmp_path, "1.24.0"), real_outputs(later).keys() - set(listed(earlier))
    assert len(new) > 20
    assert {judge.expectation(Id("b", name)).expected for name in new} == {"unknown"}


def test_with_tensorrt_only_the_rules_excuse_them(checkout, release, outputs):
    found = verdicts(checkout.judge("tensorrt-cuda-minimal"), outputs.values())
    assert Counter(found.values()) == rules_alone(release)


def test_each_has_a_readable_cause(release, outputs):
    summaries = {name: summarise(read(text)[0][0]) for name, text in outputs.items()}
    assert not [one for one in summaries.values() if re.search(r"byte object|/home/|onnxruntime::|^$", one.cause)]
    assert summaries["BiasAddTest.BiasAddTest_HiddenSize_320"][:5] == (
        "Provider type for BiasAdd node with name 'node1' is not set.",
        "CUDAExecutionProvider",
        "",
        "",
        "2589846822" if release.version == "1.24.0" else "1234",
    )
    assert summaries["DecoderMaskedMultiHeadAttentionTest.cuda_cross_attn_fp32"].others == 768
