"""Times the source reader, and scores it against what real builds have.

Usage: python tests/benchmarks/source_scan.py ORT_SOURCE [REFERENCE_DATA]
       python tests/benchmarks/source_scan.py TREE [--registered FOLDER] [-DNAME=VALUE ...]

FOLDER holds `<variant>.txt` for any of the profile's variants: the names of the tests that CMake
registers there, one a line or as `ctest -N` prints them. A tree with no profile has the variant `default`.
"""

import argparse
import json
import lzma
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from orttui.detect.profile import load_profiles
from orttui.source.tree import SourceTree

BINARIES = ("onnxruntime_test_all", "onnxruntime_provider_test")
# The flags of the reference builds, beyond their variant's.
BUILT = {
    "cpu": {},
    "cuda-minimal": {},
    "cuda": {"onnxruntime_USE_FLASH_ATTENTION": "OFF", "onnxruntime_USE_MEMORY_EFFICIENT_ATTENTION": "OFF"},
}
BEST_LAST = ["absent", "unknown", "present"]


def profile_of(tree: Path):
    profiles = load_profiles()
    known = (one for one in profiles.values() if any((tree / marker).exists() for marker in one.markers))
    return next(known, profiles["generic"])


def listing_of(tree: Path, variant: str, defines: dict[str, str]):
    profile = profile_of(tree)
    return SourceTree(tree, profile).listing((profile.flags_of(variant) if profile.variants else {}) | defines)


def built_tests(data: Path, variant: str) -> set[tuple[str, str]]:
    found = set()
    for binary in BINARIES:
        listing = json.loads(lzma.decompress((data / "builds" / variant / f"{binary}.list.json.xz").read_bytes()))
        for suite in listing["testsuites"]:
            found |= {(binary, f"{suite['name']}.{test['name']}") for test in suite["testsuite"]}
    return found


def declared(name: str) -> str:
    """`Prefix/Suite.Test/0` and `Suite/0.Test` are declared as `Suite.Test`."""
    suite, _, test = name.partition(".")
    parts = suite.split("/")
    is_typed = len(parts) > 1 and "/" not in test
    return f"{parts[-2 if is_typed else -1]}.{test.partition('/')[0]}"


def score_onnxruntime(source: Path, data: Path) -> dict[str, object]:
    built = {variant: built_tests(data, variant) for variant in BUILT}
    said = {
        variant: {(test.binary, test.name): test.presence.value for test in listing_of(source, variant, flags).tests}
        for variant, flags in BUILT.items()
    }
    pair = ("cpu", "cuda-minimal")
    differing = {test for test in built[pair[0]] ^ built[pair[1]] if "/" not in test[1]}
    placed = sum(
        all(said[one].get(test) == ("present" if test in built[one] else "absent") for one in pair)
        for test in differing
    )
    result: dict[str, object] = {"differing": len(differing), "placed": placed}
    for variant in BUILT:
        real = {(binary, declared(name)) for binary, name in built[variant]}
        result[f"{variant}: built, and called"] = Counter(said[variant].get(test, "nothing") for test in real)
        others = (presence for test, presence in said[variant].items() if test[0] in BINARIES and test not in real)
        result[f"{variant}: not built, and called"] = Counter(others)
    return result


def score_registered(listing, names: Path) -> dict[str, object]:
    """A registration that is listed by case counts as its best case."""
    text = names.read_text()
    real = set(re.findall(r"^ *Test +#\d+: (\S+)", text, re.M) or text.split())
    said = {
        test.binary: test.presence.value
        for test in sorted(listing.tests, key=lambda one: BEST_LAST.index(one.presence))
    }
    alive = {(test.binary, test.file, test.line) for test in listing.tests if test.presence != "absent"}
    return {
        "registered, and called": Counter(said.get(name, "nothing") for name in real),
        "not registered, and called": Counter(presence for name, presence in said.items() if name not in real),
        "dead": [f"{one.name} at {one.file}:{one.line}" for one in listing.dead],
        "dead, yet registered by no other call": [
            one.name
            for one in listing.dead
            if one.name in real and not any(row[0] == one.name and row[1:] != (one.file, one.line) for row in alive)
        ],
    }


def timed(tree: Path, variant: str, defines: dict[str, str]) -> str:
    command = [sys.executable, "-m", "orttui", "list", str(tree), "--json"]
    command += [f"-D{name}={value}" for name, value in defines.items()]
    command += [] if variant == "default" else ["--variant", variant]
    before, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return f"{time.perf_counter() - start:.2f} s wall, {sum(os.times()[2:4]) - before:.2f} s CPU"


def show(result: dict[str, object]) -> None:
    for key, value in result.items():
        print(f"  {key}: {dict(value) if isinstance(value, Counter) else value}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path)
    parser.add_argument("data", type=Path, nargs="?", default=Path(__file__).resolve().parents[3] / "shared" / "data")
    parser.add_argument("--registered", type=Path, metavar="FOLDER")
    parser.add_argument("-D", action="append", default=[], dest="defines", metavar="NAME=VALUE")
    given = parser.parse_args()
    profile, defines = profile_of(given.tree), dict(text.split("=", 1) for text in given.defines)
    is_ort = profile.name == "onnxruntime"
    for variant in ["cuda-minimal"] if is_ort else [one.name for one in profile.variants] or ["default"]:
        with tempfile.TemporaryDirectory() as home:
            os.environ["ORTTUI_HOME"] = home
            print(
                f"{variant}: cold {timed(given.tree, variant, defines)}; cached {timed(given.tree, variant, defines)}"
            )
            if is_ort:
                show(score_onnxruntime(given.tree, given.data))
                continue
            listing = listing_of(given.tree, variant, defines)
            show({"rows": Counter(test.presence.value for test in listing.tests), "warnings": len(listing.warnings)})
            if given.registered and (names := given.registered / f"{variant}.txt").exists():
                show(score_registered(listing, names))


if __name__ == "__main__":
    main()
