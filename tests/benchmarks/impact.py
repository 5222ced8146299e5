"""Scores operators and affected tests against what ONNX Runtime's tests really ran, and times them."""

import argparse
import csv
import json
import lzma
import os
import random
import re
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import median, quantiles

from orttui.detect.build import builds_in
from orttui.detect.profile import load_profiles
from orttui.impact.affected import affected_by
from orttui.impact.operators import operators_of
from orttui.model.names import fixture_of
from orttui.model.tests import TestCase

BINARIES = ("onnxruntime_test_all", "onnxruntime_provider_test")
KERNEL_FOLDERS = ("core/providers/cpu", "core/providers/cuda", "contrib_ops/cpu", "contrib_ops/cuda")
SEED = 11


def rows(path):
    with lzma.open(path, "rt", errors="replace") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def listed_cases(build):
    return [
        TestCase(binary, f"{suite['name']}.{test['name']}", test["file"], test["line"])
        for binary in BINARIES
        for suite in json.loads(lzma.decompress((build / f"{binary}.list.json.xz").read_bytes()))["testsuites"]
        for test in suite["testsuite"]
    ]


def really_run(build):
    return {row["test"]: set(row["operators"].split()) for row in rows(build / "operators_run.tsv.xz")}


def halves(truth):
    """The rules were written with only the first half's answers in view."""
    suites = sorted({fixture_of(name) for name in truth})
    random.Random(SEED).shuffle(suites)
    first = set(suites[::2])
    return [{name: ran for name, ran in truth.items() if (fixture_of(name) in first) == wanted} for wanted in (1, 0)]


def score(found, truth):
    """Recall and precision over pairs of a test and an operator."""
    by_name = {test.name: set(operators) for test, operators in found.items() if test.name in truth}
    right = sum(len(ran & by_name.get(name, set())) for name, ran in truth.items())
    return right / sum(map(len, truth.values())), right / sum(map(len, by_name.values()))


def timed(call):
    started = time.process_time()
    return call(), time.process_time() - started


def report_operators(root, profile, cases, truth):
    found, cold = timed(lambda: operators_of(root, profile, cases))
    _, warm = timed(lambda: operators_of(root, profile, cases))
    print(f"operators of {len(found):,} of {len(cases):,} tests: {cold:.2f} s of CPU cold, {warm:.2f} s warm")
    for title, part in zip(("first half", "held-out half", "both"), (*halves(truth), truth), strict=True):
        recall, precision = score(found, part)
        print(f"  {title:<14}{len(part):6,} tests   recall {recall:.1%}   precision {precision:.1%}")
    return found


def kernel_files(root, known):
    """By a plain search that shares nothing with the product: the operators that each file passes to a macro."""
    found = {}
    for folder in KERNEL_FOLDERS:
        for path in sorted((root / "onnxruntime" / folder).rglob("*.cc")):
            text = path.read_text(errors="replace")
            if re.search(r"ONNX_\w*KERNEL(_EX)?\(", text) and "execution_provider" not in path.name:
                found[path.relative_to(root)] = known.intersection(
                    re.findall(r"\b[A-Z_\d]{5,}\([\s\\]*(\w+)[,)]", text)
                )
    return found


def report_affected(root, profile, build, cases, truth, found, milliseconds):
    programs = {binary: str(build.binary_folder / binary) for binary in BINARIES} if build else {}
    # Where nothing was recorded, the operators read from the source stand in.
    runs = {case.id: truth.get(case.name) or set(found.get(case.id, ())) for case in cases}
    kernels = kernel_files(root, set().union(*runs.values()))
    shares, times, seconds = [], [], []
    needed, missed, everything = Counter(), Counter(), 0
    for path, operators in kernels.items():
        chosen, took = timed(lambda path=path: affected_by([path], root, profile, build, programs, cases))
        for test in (test for test, ran in runs.items() if ran & operators):
            needed[test.name in truth] += 1
            missed[test.name in truth] += test not in chosen.reasons
        everything += bool(chosen.everything)
        shares.append(len(chosen.reasons) / len(cases))
        times.append(sum(milliseconds.get(test, 0) for test in chosen.reasons) / sum(milliseconds.values()))
        seconds.append(took)
    print(f"affected tests of {len(kernels)} kernel files, {'with a build' if build else 'unbuilt'}")
    print(f"  missed {missed[True]} of {needed[True]:,} recorded tests, {missed[False]} of {needed[False]:,} others")
    for title, values in (("share of the tests", shares), ("share of their time", times)):
        print(f"  {title:<20}median {median(values):.1%}   90th percentile {quantiles(values, n=10)[-1]:.1%}")
    print(f"  all tests for {everything} files; CPU: {seconds[0]:.2f} s for the first, median {median(seconds):.2f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="ONNX Runtime 1.24's source tree")
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--build", type=Path, help="a configured CPU build of it")
    arguments = parser.parse_args()
    recorded = arguments.data / "builds" / "cpu"
    profile, cases, truth = load_profiles()["onnxruntime"], listed_cases(recorded), really_run(recorded)
    milliseconds = {(row["binary"], row["test"]): int(row["ms"] or 0) for row in rows(recorded / "results.tsv.xz")}
    build = builds_in(arguments.build.absolute())[0] if arguments.build else None
    with tempfile.TemporaryDirectory() as home:
        os.environ["ORTTUI_HOME"] = home
        found = report_operators(arguments.source, profile, cases, truth)
        report_affected(arguments.source, profile, build, cases, truth, found, milliseconds)


if __name__ == "__main__":
    main()
