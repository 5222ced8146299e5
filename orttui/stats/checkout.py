"""An ONNX Runtime checkout: its version, the limits in its partitioning tests, and its test data."""

import ast
import contextlib
import operator
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from orttui.system.files import read_text

TEST_MODEL = "tiny_gpt2_beamsearch.onnx"
"""The model of ONNX Runtime's own partitioning tests."""
FIXED_OFFLOAD_KB, FIXED_LARGE_KB = 5000, 10000
"""Their limits in 1.24."""
_TEST_STATS = "tiny_gpt2_beamsearch_node_stats.txt"
_TEST_SOURCE = "onnxruntime/test/framework/session_state_test.cc"
_TEST = re.compile(r"^[ \t]*TEST(?:_F)?\(\s*\w+,\s*TestResourceAwarePartitioning_?(\w*)\s*\)", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_ARITHMETIC: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: lambda left, right: left // right if isinstance(left + right, int) else left / right,
}


class Expect(StrEnum):
    FITS = "fits"
    OFFLOADS = "offloads"


@dataclass(frozen=True)
class PartitionTest:
    name: str
    expect: Expect
    model: str
    formula: str
    """Its limit in KiB: a number, or C++ arithmetic on the total of the stats."""
    stats: str = ""
    """The file that it reads, beside the model; empty when it makes its own stats."""
    node_bytes: int = 1024
    """A node's cost in its own stats."""
    file: Path | None = None
    line: int | None = None

    def limit_kb(self, total: int = 0) -> int:
        return int(_evaluate(ast.parse(self.formula, mode="eval").body, total))

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.line}" if self.file else "as in 1.24; no checkout found"


def _evaluate(term: ast.expr, total: int) -> float:
    match term:
        case ast.Constant(int() | float() as number):
            return number
        case ast.Name(name) if "total" in name:
            return total
        case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_evaluate(left, total), _evaluate(right, total))
    raise ValueError(term)


def _bodies(source: str) -> Iterator[tuple[str, int, str]]:
    """Each partitioning test's name, first line and text, without comments."""
    code = _STRING_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), source)
    for match in _TEST.finditer(code):
        depth, end = 0, len(code)
        for brace in re.compile(r"[{}]").finditer(code, match.end()):
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                end = brace.end()
                break
        yield match[1], code.count("\n", 0, match.start()) + 1, code[match.start() : end]


def _read_test(name: str, body: str, file: Path, line: int) -> PartitionTest | None:
    offloads = "offload" in name.lower() or re.search(r"_TRUE\(\s*cpu_node_found", body)
    expect = Expect.OFFLOADS if offloads else Expect.FITS
    model = match[1] if (match := re.search(r'([^"/\\]+\.onnx)"', body)) else TEST_MODEL
    if fixed := re.search(r'"0*(\d{1,16}),([^",]+)"', body):
        line += body.count("\n", 0, fixed.start())
        return PartitionTest(name, expect, model, fixed[1], fixed[2], file=file, line=line)
    if derived := re.search(r"\w*(?:limit|threshold)\w*\s*=\s*([^;\"]*total[^;\"]*);", body):
        formula = " ".join(re.sub(r"static_cast<[^>]*>|(?<=\d)[uUlL]+\b", "", derived[1]).split())
        cost = re.search(r"\w*per_node\w*\s*=\s*(\d{1,12})", body)
        line += body.count("\n", 0, derived.start())
        test = PartitionTest(name, expect, model, formula, "", int(cost[1]) if cost else 1024, file, line)
        with contextlib.suppress(SyntaxError, ValueError, ArithmeticError, RecursionError):
            test.limit_kb(2**30)
            return test
    return None


@dataclass(frozen=True)
class OrtCheckout:
    root: Path

    @property
    def testdata(self) -> Path:
        return self.root / "onnxruntime" / "test" / "testdata"

    @cached_property
    def version(self) -> str:
        path = self.root / "VERSION_NUMBER"
        return read_text(path).strip() if path.is_file() else ""

    def read_tests(self) -> tuple[list[PartitionTest], list[str]]:
        """Those that set a limit, and a warning for each whose limit cannot be read."""
        path, tests, warnings = self.root / _TEST_SOURCE, [], []
        for name, line, body in _bodies(read_text(path)) if path.is_file() else ():
            if test := _read_test(name, body, path, line):
                tests.append(test)
            elif re.search(r"ResourceCudaPartitioningSettings|resource_cuda_partitioning_settings", body):
                warnings.append(f"{path}:{line}: the limit of the test {name} cannot be read, so it is not checked.")
        return tests, warnings


def checkout_around(*places: Path | None) -> OrtCheckout | None:
    """That of the first place that lies in one."""
    for place in filter(None, places):
        start = Path(os.path.realpath(place))
        for folder in (start, *start.parents):
            is_versioned = os.path.isfile(folder / "VERSION_NUMBER") and os.path.isdir(folder / "onnxruntime")  # noqa: PTH112, PTH113 - Path's raise without permission
            if is_versioned or os.path.isfile(folder / _TEST_SOURCE):  # noqa: PTH113
                return OrtCheckout(folder)
    return None


def assumed_tests(stats: Path | None) -> list[PartitionTest]:
    """Away from a checkout, the tests' own file is still known by its name. Only tests with fixed limits read it."""
    if stats is None or stats.name != _TEST_STATS:
        return []
    return [
        PartitionTest("LargeLimit", Expect.FITS, TEST_MODEL, str(FIXED_LARGE_KB), _TEST_STATS),
        PartitionTest("CPUOffloaded", Expect.OFFLOADS, TEST_MODEL, str(FIXED_OFFLOAD_KB), _TEST_STATS),
    ]
