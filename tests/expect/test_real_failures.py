"""The 222 failures of a real cuda-minimal build: known as they are and elsewhere, and new when made worse."""

import csv
import lzma
import re
from collections import Counter
from dataclasses import replace

import pytest

from orttui.expect.baseline import Baseline
from orttui.expect.summary import summarise
from tests.expect.judging import read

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


def real_outputs(shared):
    """Each test's name and console output, with long stack traces thinned to keep this quick."""
    folder = shared / "builds/cuda-minimal"
    with lzma.open(folder / "results.tsv.xz", "rt") as table:
        rows = csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        wanted = {row["test"] for row in rows if row["cause"].startswith("minimal:")}
    outputs = {}
    for path in sorted(folder.glob("onnxruntime_*.log.xz")):
        log = lzma.decompress(path.read_bytes()).decode(errors="replace")
        for part in log.split("[ RUN      ] ")[1:]:
            if (name := part.partition("\n")[0]) in wanted:
                own = re.split(r"\n(?:Note: Google Test filter|\[-{10}\])", part)[0].rstrip("\n") + "\n"
                outputs[name] = "[ RUN      ] " + re.sub(r"(\nStack trace:\n  0x.*\n)(?:  0x.*\n)+", r"\1", own)
    return outputs


@pytest.fixture(scope="module")
def outputs(shared):
    return real_outputs(shared)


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


@pytest.mark.parametrize("change", [str, elsewhere, in_a_release_build, by_msvc, pasted])
def test_all_stay_known_on_another_machine(checkout, outputs, change):
    judge = checkout.judge("cuda-minimal")
    results = [result for text in outputs.values() for result in read(change(text))[0]]
    by_rules = replace(judge, reference=Baseline(checkout.root / "none", "cuda-minimal"))
    by_reference = replace(judge, rules=judge.rules._replace(causes=[]))
    assert Counter(by_rules.judge(result).verdict for result in results) == {"xfail": 189, "unexpected": 33}
    assert Counter(by_reference.judge(result).verdict for result in results) == {"xfail": 222}


def worsened(outputs, kind):
    return [worse for text in outputs.values() if (worse := WORSE[kind](text)) != text]


@pytest.mark.parametrize("kind", WORSE)
def test_none_is_excused_when_made_worse(checkout, outputs, kind):
    assert set(verdicts(checkout.judge("cuda-minimal"), worsened(outputs, kind)).values()) == {"unexpected"}


def test_with_tensorrt_only_the_rules_excuse_them(checkout, outputs):
    found = verdicts(checkout.judge("tensorrt-cuda-minimal"), outputs.values())
    assert Counter(found.values()) == {"xfail": 189, "unexpected": 33}


def test_each_has_a_readable_cause(outputs):
    summaries = {name: summarise(read(text)[0][0]) for name, text in outputs.items()}
    assert not [one for one in summaries.values() if re.search(r"byte object|/home/|onnxruntime::|^$", one.cause)]
    assert summaries["BiasAddTest.BiasAddTest_HiddenSize_320"][:5] == (
        "Provider type for BiasAdd node with name 'node1' is not set.",
        "CUDAExecutionProvider",
        "",
        "",
        "2589846822",
    )
    assert summaries["DecoderMaskedMultiHeadAttentionTest.cuda_cross_attn_fp32"].others == 768
