"""Placement, copies and weights, against what each release's CUDA provider did with the tests' own models."""

import json

import pytest

from orttui.stats.check.verify import predicted_steps
from orttui.stats.partition.operators import listed_versions
from orttui.stats.partition.releases import Release
from orttui.stats.session import KIB
from tests.stats import models
from tests.stats.record import FOLDER, Case

NAMES = ("encoder", "decoder", "branches", "recurrent")


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: models.opened(getattr(models, name)(folder / f"{name}.onnx")) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", listed_versions())
def test_every_listed_release_is_predicted_as_recorded(raw, version, name):
    runs = [run for run in json.loads((FOLDER / f"{version}.json").read_text()) if run["case"][0] == name]
    assert len(runs) >= 2
    for run in runs:
        case = Case(*run["case"])
        if not case.has_file and version not in ("1.25.1", listed_versions()[0]):
            continue  # each starts onnxruntime; the first release with that estimate and the newest stand for all
        check = case.check(raw[name].reopened(case.setup, release=Release(version)))
        placement = check.ledger.place(case.limit_kb and case.limit_kb * KIB)
        on_cuda = [node.label for node, flag in zip(check.plan.nodes, placement.on_cuda, strict=True) if flag]
        assert (on_cuda, check.guesses(placement)) == (run["cuda"], []), case
        assert [step.cost for step in predicted_steps(placement)] == run["costs"], case
        assert placement.copies == run["copies"], case
        # A weight that several graphs share may stay on the CPU, and be copied for each run.
        shared = sum(weight.size for weight in check.plan.weights.shared)
        assert placement.weight_bytes - shared <= run["allocated"] <= placement.allocated_bytes, case
