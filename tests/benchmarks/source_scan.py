"""Scores the source reader against real ONNX Runtime listings, and times it.

Usage: python tests/benchmarks/source_scan.py ORT_SOURCE [REFERENCE_DATA]
"""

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

BINARIES = ("onnxruntime_test_all", "onnxruntime_provider_test")
BUILT = ("cpu", "cuda-minimal")
TIMED = """
import sys
from pathlib import Path
from orttui.source.tree import SourceTree
from orttui.detect.profile import load_profiles
profile = load_profiles()["onnxruntime"]
tree = SourceTree(Path(sys.argv[1]), profile)
for variant in sys.argv[2:]:
    tree.listing(profile.flags_of(variant))
"""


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


def presences(source: Path, variant: str) -> dict[tuple[str, str], str]:
    from orttui.detect.profile import load_profiles
    from orttui.source.tree import SourceTree

    profile = load_profiles()["onnxruntime"]
    listing = SourceTree(source, profile).listing(profile.flags_of(variant))
    return {(test.binary, test.name): test.presence.value for test in listing.tests}


def score(source: Path, data: Path) -> dict[str, object]:
    built = {variant: built_tests(data, variant) for variant in BUILT}
    said = {variant: presences(source, variant) for variant in BUILT}
    differing = {test for test in built[BUILT[0]] ^ built[BUILT[1]] if not re.search("/", test[1])}
    placed = sum(
        all(said[one].get(test) == ("present" if test in built[one] else "absent") for one in BUILT)
        for test in differing
    )
    result: dict[str, object] = {"differing": len(differing), "placed": placed}
    for variant in BUILT:
        real = {(binary, declared(name)) for binary, name in built[variant]}
        result[f"{variant}: built, and called"] = Counter(said[variant].get(test, "nothing") for test in real)
        others = (presence for test, presence in said[variant].items() if test[0] in BINARIES and test not in real)
        result[f"{variant}: not built, and called"] = Counter(others)
    return result


def timed(source: Path, *variants: str) -> str:
    before, start = sum(os.times()[2:4]), time.perf_counter()
    subprocess.run([sys.executable, "-c", TIMED, str(source), *variants], check=True)
    return f"{time.perf_counter() - start:.2f} s wall, {sum(os.times()[2:4]) - before:.2f} s CPU"


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    source = Path(sys.argv[1])
    data = Path(sys.argv[2]) if sys.argv[2:] else Path(__file__).resolve().parents[3] / "shared" / "data"
    with tempfile.TemporaryDirectory() as home:
        os.environ["ORTTUI_HOME"] = home
        print("cold:", timed(source, "cpu"))
        print("cached:", timed(source, "cpu"))
        print("one more variant:", timed(source, "cuda-minimal"))
        for key, value in score(source, data).items():
            print(f"{key}: {dict(value) if isinstance(value, Counter) else value}")
        for variant in ("cuda", "minimal", "no-contrib"):
            print(f"{variant}:", dict(Counter(presences(source, variant).values())))


if __name__ == "__main__":
    main()
