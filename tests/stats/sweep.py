"""Holds predictions against a real CUDA provider: `python -m tests.stats.sweep [--python PYTHON] MODEL...`.

Each model is verified with random, estimated and CPU-measured costs, with no file, and with layers assigned by name.
It prints one JSON line a run, then the counts, and exits 1 if an exact prediction was wrong.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from orttui.model.errors import OrttuiError
from orttui.stats.check.groups import by_layer, count_layers, limit_for_layers
from orttui.stats.check.thresholds import Limits, Safety
from orttui.stats.checkout import Expect
from orttui.stats.context import StatsContext
from orttui.stats.file.rows import render
from orttui.stats.generate.recipe import Recipe
from orttui.stats.open_model import OpenModel
from orttui.stats.session import LAYER_SETTING_NAME, LEVELS, SessionSetup

KINDS = ("random", "estimate", "measured", "no-file", "by-name")


def trial(model: OpenModel, kind: str, dice: random.Random, stats: Path):
    """The model to verify, its check, and a limit."""
    plan = model.plan
    if kind == "random":
        keys = sorted({node.key for node in plan.nodes if dice.random() < 0.95})
        stats.write_bytes(render({key: tuple(dice.randrange(2**18) for _ in range(4)) for key in keys}))
    elif kind != "no-file":
        stats.write_bytes(model.generate(Recipe("estimate" if kind == "by-name" else kind)).content)
    check = model.check(None if kind == "no-file" else stats)
    groups = by_layer(check.ledger)
    layers = dice.randint(0, count_layers(groups))
    if kind == "by-name":
        if not count_layers(groups) or isinstance(assignment := model.assign_layers(groups, layers), str):
            return None
        budgeted = dice.random() < 0.3
        model = model.reopened(replace(plan.setup, config={LAYER_SETTING_NAME: assignment.value}, budgeted=budgeted))
        check = model.check(stats)
        return model, check, check.ledger.smallest_limit_kb * 3 // 4 if budgeted else None
    if kind == "estimate" and layers:
        return model, check, limit_for_layers(groups, layers)
    return model, check, int(check.ledger.smallest_limit_kb * dice.uniform(0.02, 1.3))


def outcome(model: OpenModel, check, limit_kb: int | None) -> dict:
    result = model.verify(check, limit_kb)
    placement, opened = result.placement, result.status in ("verified", "differs")
    own = Limits(limit_kb, Expect.OFFLOADS if placement.offloaded else Expect.FITS).margins(check)[-1]
    said_to_hold = limit_kb is not None and own.standing in (Safety.HOLDS, Safety.FRAGILE)
    return {
        "runtime": result.runtime,
        "limit_kb": limit_kb,
        "status": result.status,
        "exact": not check.guesses(placement),
        "reason": "" if result.status == "verified" else result.reason,
        "cuda_nodes": [placement.cuda_nodes, result.cuda_nodes],
        "copies": [placement.copies, result.log.copies],
        "weights": [placement.weight_bytes, result.log.allocated],
        "copies_right": opened and placement.copies == result.log.copies,
        "weights_bounded": opened and result.log.allocated <= placement.allocated_bytes,
        "said_to_hold": said_to_hold,
        "held_wrongly": said_to_hold and result.log.allocated > limit_kb * 1024,
    }


def sweep(path: Path, level: str, kinds: list[str], options: argparse.Namespace) -> list[dict]:
    found, dice = [], random.Random(f"{path.name} {level} {options.seed} {kinds}")
    try:
        model = OpenModel(StatsContext(python=options.python), path, SessionSetup(level))
        with tempfile.TemporaryDirectory() as folder:
            for kind in kinds * options.runs:
                if kind == "no-file" and not model.plan.release.estimates_without_a_file:
                    continue
                if chosen := trial(model, kind, dice, Path(folder, "stats.csv")):
                    found.append({"model": str(path), "graph": level, "kind": kind} | outcome(*chosen))
                    print(json.dumps(found[-1]), flush=True)
    except OrttuiError as error:
        print(json.dumps({"model": str(path), "graph": level, "error": str(error)}), flush=True)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--python", type=Path)
    parser.add_argument("--graphs", default=",".join(LEVELS))
    parser.add_argument("--kinds", default=",".join(KINDS))
    for name in ("runs", "jobs", "seed"):
        parser.add_argument(f"--{name}", type=int, default=1)
    options = parser.parse_args()
    kinds = options.kinds.split(",")
    batches = [[kind] for kind in kinds] if options.jobs > 1 else [kinds]
    work = [(path, level, batch) for path in options.models for level in options.graphs.split(",") for batch in batches]
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [run for found in pool.map(lambda job: sweep(*job, options), work) for run in found]
    counts = Counter(runs=len(runs), exact_but_wrong=sum(run["exact"] and run["status"] == "differs" for run in runs))
    counts.update(str(run["status"]) for run in runs)
    counts.update({name: sum(run[name] for run in runs) for name, one in runs[0].items() if isinstance(one, bool)})
    print(json.dumps(counts))
    return int(bool(counts["exact_but_wrong"] or counts["held_wrongly"]))


if __name__ == "__main__":
    sys.exit(main())
