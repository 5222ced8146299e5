"""Reads console output and judges it in this process, with the shipped rules and a scratch project's own."""

from pathlib import Path

from orttui.detect.locate import Location
from orttui.project import baselines
from orttui.project.workspace import Workspace
from orttui.read.account import report_errors
from orttui.read.gtest_reader import GtestReader
from orttui.read.markers import MarkerScanner
from orttui.read.output_store import OutputStore


def read(log, binary="b"):
    reader, scanner = GtestReader(binary, OutputStore(None).writer()), MarkerScanner()
    for piece in (*scanner.feed(log.encode()), *scanner.finish()):
        reader.take(piece)
    record = reader.finish()
    attempts = [*record.attempts, *filter(None, [record.open_test])]
    return attempts, report_errors(binary, record.reports, record.open_test and record.open_test.id.name)


def failed(*output, name="A.T"):
    return read(f"[ RUN      ] {name}\n{''.join(output)}[  FAILED  ] {name} (1 ms)\n")[0][0]


def crashed(*output, name="A.T"):
    return read(f"[ RUN      ] {name}\n{''.join(output)}")[0][0]


def failure(message, *traces, place="/src/a.cc:10"):
    listed = "Google Test trace:\n" + "".join(f"/src/t.cc:5: {trace}\n" for trace in traces) if traces else ""
    return f"{place}: Failure\n{message}\n{listed}\n"


def equality(got, want="2", message="", traces=()):
    text = f"Expected equality of these values:\n  got\n    Which is: {got}\n  want\n    Which is: {want}\n{message}"
    return failure(text.rstrip(), *traces)


def miss(size, message="i:0", traces=()):
    return failure(
        f"The difference between got and want is {size}, which exceeds 0.001, where\ngot evaluates to {size},\n"
        f"want evaluates to 0, and\n0.001 evaluates to 0.001.\n{message}",
        *traces,
    )


class Checkout:
    """A project folder with no build."""

    def __init__(self, root: Path, profile="onnxruntime"):
        self.root = root
        self.workspace = Workspace(Location(root=root), profile)

    def write(self, name, text):
        path = self.root / ".orttui" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def judge(self, variant="cpu", **options):
        return self.workspace.judge(variant, imported=True, **options)

    def verdict(self, result, variant="cpu"):
        return self.judge(variant).judge(result).verdict

    def record(self, *results, variant="cpu", **options):
        change = baselines.record(self.judge(variant), results, **options)
        change.apply()
        return change
