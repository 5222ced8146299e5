"""How early a commit's own tests come, given only its other files: ./dev bench ranking ORT_SOURCE LISTINGS COMMITS...

LISTINGS is a folder of gtest's `*.list.json.xz`. Each COMMITS is a TSV file, plain or xz, with `commit`, `files`
and `tests`. With `--history CLONE` the ranking also sees the edits to those files, as `--affected` and `--commit` do.
"""

import argparse
import csv
import json
import lzma
import time
from pathlib import Path
from statistics import mean, median

from xopen import xopen

from orttui.detect.profile import load_profiles
from orttui.impact.checkout import Checkout
from orttui.impact.kernels import Kernels
from orttui.impact.links import Links
from orttui.impact.ranking import Ranking
from orttui.impact.settings import load_settings
from orttui.model.tests import TestCase
from orttui.project.git import versions_in


def listed_cases(folder):
    return [
        TestCase(path.name.partition(".")[0], f"{suite['name']}.{test['name']}", test["file"], test["line"])
        for path in sorted(folder.glob("*.list.json.xz"))
        for suite in json.loads(lzma.decompress(path.read_bytes()))["testsuites"]
        for test in suite["testsuite"]
    ]


def ranking_of(source, cases):
    checkout, settings = Checkout(source, None), load_settings(load_profiles()["onnxruntime"])
    placed = [case for case in cases if checkout.listed(case.file)]
    return checkout, Ranking(checkout, Links(checkout, settings, ()), Kernels(checkout, settings, placed), cases)


def score(ranking, cases, path, history):
    early, shares, seconds = [], [], []
    with xopen(path, "rt") as file:
        commits = list(csv.DictReader(file, delimiter="\t"))
    for commit in commits:
        started = time.process_time()
        versions = versions_in(history, None, history and commit["commit"])
        near = ranking.likelihoods(commit["files"].split(), versions)
        order = sorted(cases, key=lambda case: -near[case.id].score if case.id in near else 0)
        seconds.append(time.process_time() - started)
        own = set(commit["tests"].split())
        if places := [place / len(cases) for place, case in enumerate(order) if case.name in own]:
            early.append(places[0] < 0.02)
            shares.append(mean(place < 0.1 for place in places))
    print(
        f"{path.name}: {len(early)} commits, {mean(early):.1%} with a test in the first 2%, "
        f"{mean(shares):.1%} of their tests in the first 10%, median {median(seconds):.2f} s each"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("source", "listings"):
        parser.add_argument(name, type=Path)
    parser.add_argument("commits", type=Path, nargs="+")
    parser.add_argument("--history", type=Path)
    given = parser.parse_args()
    listed = listed_cases(given.listings)
    tree, ranks = ranking_of(given.source, listed)
    for commits_file in given.commits:
        score(ranks, listed, commits_file, given.history)
    tree.save_facts()
