"""Recorded failures of one variant, and whether a new failure is the same one."""

from dataclasses import dataclass, field
from pathlib import Path

from orttui.expect.signature import LAST_OUTPUT, last_lines, signatures_of
from orttui.model.tests import FAILING, Expected, Outcome, Result, TestId
from orttui.run.capture import TOO_MANY_FAILURES
from orttui.system.toml_file import Kinds, TomlFile

_KEYS: Kinds = {
    **dict.fromkeys(("name", "binary", "outcome", "signal", "reason"), str),
    **dict.fromkeys(("flaky", "environment"), bool),
    "signatures": list,
}
# A shell or CI adds its own lines after a crash.
_LINES_AFTER_A_LOGGED_CRASH = 5


@dataclass(frozen=True)
class Entry:
    name: str
    binary: str = ""
    """Empty when it was recorded from a log, which doesn't say."""
    outcome: Outcome = Outcome.FAIL
    signatures: frozenset[str] = frozenset()
    signal: str = ""
    flaky: bool = False
    environment: bool = False
    reason: str = ""
    line: int = field(default=0, compare=False)

    @property
    def expected(self) -> Expected:
        if self.flaky:
            return Expected.FLAKY
        return Expected.CRASH if self.outcome is Outcome.CRASH else Expected.FAIL

    def difference(self, result: Result, *, from_log: bool) -> str:
        """How this failure differs from the recorded one; empty if it doesn't."""
        outcome = result.flaked or result.outcome
        if outcome is not self.outcome:
            return f"recorded as {self.outcome}, now {outcome}"
        if self.signal and result.signal != self.signal and not from_log:
            return f"recorded with {self.signal}, now {result.signal or 'an exit'}"
        if TOO_MANY_FAILURES in result.failures:
            return "too many failures to compare"
        now = signatures_of(result)
        new = now - self.signatures
        if from_log and not self.signatures.isdisjoint(last_lines(result, _LINES_AFTER_A_LOGGED_CRASH)):
            new = {signature for signature in new if not signature.startswith(LAST_OUTPUT)}
        if self.signatures and not now:
            return "its recorded message is gone"
        return f"new failure: {min(new)}" if new else ""


class Baseline:
    def __init__(self, path: Path, variant: str) -> None:
        self.path = path
        self.variant = variant
        self.text = ""
        self.origin = ""
        self.entries: list[Entry] = []
        self._by_name: dict[str, list[Entry]] = {}
        if path.exists():
            self._read(TomlFile(path))

    def _read(self, file: TomlFile) -> None:
        file.check(file.data, {"variant": str, "origin": str, "test": (list, dict)})
        if file.data.get("variant", self.variant) != self.variant:
            cause = f"it was recorded for the variant {file.data['variant']}, not {self.variant}"
            raise file.error(file.line_of("variant"), cause)
        self.text, self.origin = file.text, file.data.get("origin", "")
        for table, line in file.tables("test"):
            file.check(table, _KEYS, line, required=("name",))
            if table.get("outcome", Outcome.FAIL) not in FAILING:
                raise file.error(file.line_of("outcome", line), f"outcome must be one of {', '.join(sorted(FAILING))}")
            table["outcome"] = Outcome(table.get("outcome", Outcome.FAIL))
            table["signatures"] = frozenset(file.strings(table, "signatures", line))
            entry = Entry(**table, line=line)
            namesakes = self._by_name.setdefault(entry.name, [])
            if twin := next((one for one in namesakes if one.binary == entry.binary), None):
                raise file.error(line, f"{entry.name} is already listed on line {twin.line}")
            namesakes.append(entry)
            self.entries.append(entry)

    def find(self, test: TestId, *, any_binary: bool = False) -> Entry | None:
        if namesakes := self._by_name.get(test.name):
            for binary in (test.binary, ""):
                for entry in namesakes:
                    if entry.binary == binary:
                        return entry
            if any_binary:
                return namesakes[0]
        return None
